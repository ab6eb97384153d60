"""What the figures were measured on."""

import os
import platform
import resource
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = ("numpy", "numba", "gymnasium", "torch", "sb3-contrib", "popgym", "open_spiel", "psutil")


def describe() -> str:
    import psutil

    processor = _field("/proc/cpuinfo", "model name") or platform.processor()
    hardware = f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB"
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


def peak_megabytes() -> float:
    """Of this process. On Linux, `getrusage` would count its parent's too."""
    if peak := _field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024 / 1e6
    return megabytes_of(resource.getrusage(resource.RUSAGE_SELF))


def megabytes_of(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _field(file: str, name: str) -> str:
    lines = Path(file).read_text().splitlines() if Path(file).exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), "")
