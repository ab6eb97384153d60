import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # a recipe with two threads would spin while the other worker has their core
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # whatever imports ONNX Runtime first
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

OFFLINE_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(autouse=True, scope="session")
def journals(tmp_path_factory):
    os.environ["BATTLESHIP_JOURNALS"] = str(tmp_path_factory.mktemp("journals"))


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright  # which the runs on the oldest dependencies lack

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # whom the sandbox refuses
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS, chromium_sandbox=not is_root)
        yield browser
        browser.close()
