"""Running workloads in short turns, so that a slow spell of the machine falls on all alike.

Each has a process of its own, which gives it its own peak memory and imports only what it needs.
"""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.racing.machine import keep_to, peak_megabytes

Burst = Callable[[], int]  # does a little work, and returns how many steps that was
_burst: Burst  # this process's


class Workload(NamedTuple):
    maker: str  # `module.function` in this package, which returns a `Burst`
    arguments: tuple[Any, ...] = ()
    cores: int = 1
    checkout: Path | None = None  # another one, whose maker and packages are used

    def make(self) -> Any:
        if self.checkout is not None:
            sys.path[:0] = package_folders(self.checkout)
            sys.modules["benchmarks.racing"].__path__ = [str(self.checkout / "benchmarks/racing")]
        module, function = self.maker.split(".")
        return getattr(import_module(f"benchmarks.racing.{module}"), function)(*self.arguments)


class Result(NamedTuple):
    rates: list[float]  # steps a second, by round
    peak_megabytes: float

    def over(self, other: "Result") -> list[float]:
        return [own / theirs for own, theirs in zip(self.rates, other.rates, strict=True)]


def package_folders(checkout: Path) -> list[str]:
    return [str(checkout / folder) for folder in ("", "agents", "train")]


def in_turns(workloads: Mapping[str, Workload], rounds: int, seconds: float) -> dict[str, Result]:
    with ExitStack() as stack:
        processes = {name: stack.enter_context(own_process(each.cores)) for name, each in workloads.items()}
        for name, process in processes.items():
            process.submit(_prepare, workloads[name]).result()
        rates = [[process.submit(_rate, seconds).result() for process in processes.values()] for _ in range(rounds)]
        peaks = [process.submit(peak_megabytes).result() for process in processes.values()]
    return {name: Result([each[index] for each in rates], peaks[index]) for index, name in enumerate(workloads)}


def alone(workload: Workload) -> Any:
    """What the maker returns in a new process."""
    with own_process(workload.cores) as process:
        return process.submit(workload.make).result()


@contextmanager
def own_process(cores: int) -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), keep_to, (cores,)) as process:
        yield process


def median_and_spread(values: Sequence[float], form: str) -> tuple[str, str]:
    """The spread is the middle half."""
    low, middle, high = statistics.quantiles(values, method="inclusive") if values[1:] else 3 * list(values)
    return form.format(middle), f"{form.format(low)} to {form.format(high)}"


def _prepare(workload: Workload) -> None:
    global _burst
    _burst = workload.make()
    _burst()


def _rate(seconds: float) -> float:
    started = time.perf_counter()
    steps = _burst()
    while (elapsed := time.perf_counter() - started) < seconds:
        steps += _burst()
    return steps / elapsed
