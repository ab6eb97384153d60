import hashlib
import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.warming import warm

ROOT = Path(__file__).parent.parent


def _kernel_fingerprint():
    """Numba's own cache misses an edit to a callee in another file, so each version of the kernels gets a folder."""
    sources = [
        path.read_bytes()
        for package in ("battleship_env", "agents", "train")
        for path in sorted((ROOT / package).rglob("*.py"))
    ]
    return hashlib.sha256(
        b"".join(source for source in sources if re.search(rb"kernel\n|np\.dtype\(|from numba", source))
    ).hexdigest()[:16]


CACHE = ROOT / ".numba_cache" / _kernel_fingerprint()
os.environ["NUMBA_CACHE_DIR"] = str(CACHE)
os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # a recipe with two threads would spin while the other worker has their core

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    if config.getoption("numprocesses", None) and not CACHE.exists():
        warm(CACHE)


@pytest.fixture(scope="session", autouse=True)
def _one_compile_at_a_time():
    """Workers share the cache. The project is imported only now, as Numba reads its folder on import."""
    from battleship_env.jit.cache import taking_turns_to_compile

    with taking_turns_to_compile():
        yield
