"""What the figures were measured on."""

import os
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = ("numpy", "numba", "gymnasium", "torch", "sb3-contrib", "popgym", "open_spiel", "psutil")


def describe() -> str:
    import psutil

    hardware = f"{_processor()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB"
    software = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return f"{hardware}, {platform.system()}\nPython {platform.python_version()}, {software}"


def missing_packages() -> list[str]:
    missing = []
    for name in _PACKAGES:
        try:
            version(name)
        except PackageNotFoundError:
            missing.append(name)
    return missing


def keep_to(cores: int) -> None:
    """Pin this process, where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    return names[0].split(":")[1].strip() if names else platform.processor()
