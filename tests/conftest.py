import hashlib
import os
from pathlib import Path

from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent


def _kernel_fingerprint():
    """Numba's own cache misses an edit to a callee in another file, so each version of the kernels gets a folder."""
    sources = [
        path.read_bytes() for package in ("battleship_env", "agents") for path in sorted((ROOT / package).rglob("*.py"))
    ]
    return hashlib.sha256(
        b"".join(source for source in sources if b"kernel\n" in source or b"np.dtype(" in source)
    ).hexdigest()[:16]


# Workers keep apart, as two that compile at once can garble one cache. Each has one core, so torch gets one thread.
WORKER = os.environ.get("PYTEST_XDIST_WORKER", "gw0")
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / f"{_kernel_fingerprint()}-{WORKER}")
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
