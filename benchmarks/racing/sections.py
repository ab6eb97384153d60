"""The envs' own speed: beside the peers, with hiders, as they grow, and over a long run."""

import statistics
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table

from battleship_env.fleets.hiders import HIDERS
from benchmarks.racing.turns import Result, Workload, alone, in_turns, median_and_spread

_POPGYM, _OPEN_SPIEL, _COPYING = "POPGym, gym.make", "OpenSpiel's duel", "Only copying 1,024 Hunt boards"
_HUNTS, _FROM_MASKS, _DUELS = "Hunt, 1,024 boards", "… choosing from the masks", "Duel, 1,024 boards"
_UNCOPIED, _POBAX = "… with copy=False", "pobax, 1,024 boards"
_ONE_THREAD, _TWO_THREADS = "Duel, 8,192 boards", "… on two threads"
PEERS = {
    _POPGYM: Workload("peers.popgym"),
    "Hunt, gym.make": Workload("ours.single_hunt"),
    _HUNTS: Workload("ours.vector", ("hunt", 1024)),
    _FROM_MASKS: Workload("ours.vector", ("hunt", 1024, 10, 1, True)),
    _UNCOPIED: Workload("ours.uncopied_hunt"),
    _COPYING: Workload("ours.only_copying", (1024,)),
    _OPEN_SPIEL: Workload("peers.open_spiel"),
    _DUELS: Workload("ours.vector", ("duel", 1024)),
    "Duel, gym.make": Workload("ours.single_duel"),
    _ONE_THREAD: Workload("ours.vector", ("duel", 8192)),
    _TWO_THREADS: Workload("ours.vector", ("duel", 8192, 10, 2), cores=2),
}
_RATIOS = (
    *((name, _POPGYM) for name in ("Hunt, gym.make", _HUNTS, _FROM_MASKS, _UNCOPIED, _COPYING)),
    *((name, _COPYING) for name in (_HUNTS, _FROM_MASKS)),
    *((name, _OPEN_SPIEL) for name in (_DUELS, "Duel, gym.make")),
    (_TWO_THREADS, _ONE_THREAD),
)
_HOW_THE_PEERS_DIFFER = (
    "POPGym's observation is one bit and it has no mask; ours is 700 bytes and a mask, fresh each step.\n"
    "An OpenSpiel step is one random move by either side, with no opponent thinking, and writes 5,115 floats.\n"
    "Our duel's step is the agent's move and salvo-hard's reply, with sonar and the reposition."
)


def peers(rounds: int = 60, seconds: float = 0.15) -> list[RenderableType]:
    alone(Workload("ours.compile_everything"))
    return [*rates_and_ratios(in_turns(PEERS, rounds, seconds), _RATIOS), _HOW_THE_PEERS_DIFFER]


def memory_env(rounds: int = 60, seconds: float = 0.15) -> list[RenderableType]:
    """POPGym's medium task, in its own env and in ours. The same for pobax's, if that is installed."""
    workloads = {
        _POPGYM: Workload("peers.popgym", ((2, 3, 3, 4),)),
        "Memory, gym.make": Workload("ours.single_memory"),
        "Memory, 256 boards": Workload("ours.vector_memory", (256,)),
        "Memory, 1,024 boards": Workload("ours.vector_memory", (1024,)),
        "Memory, 4,096 boards": Workload("ours.vector_memory", (4096,)),
        "1,024 with previous_action": Workload("ours.vector_memory", (1024, "popgym-medium", True)),
        "1,024 of pobax": Workload("ours.vector_memory", (1024, "pobax")),
    }
    pairs = [(name, _POPGYM) for name in list(workloads)[1:]]
    if find_spec("pobax"):
        workloads[_POBAX] = Workload("peers.pobax", (1024,))
        pairs += [(_POBAX, _POPGYM), ("1,024 of pobax", _POBAX)]
    return rates_and_ratios(in_turns(workloads, rounds, seconds), pairs)


def hiding(rounds: int = 40, seconds: float = 0.15, listed: int = 100_000) -> list[RenderableType]:
    alone(Workload("ours.compile_everything"))
    hiders: dict[str, str | int] = {f"… fleets={name}": name for name in HIDERS}
    hiders[f"… a list of {listed:,} fleets"] = listed
    workloads = {name: Workload("ours.hidden_by", (hider,)) for name, hider in {_HUNTS: None, **hiders}.items()}
    workloads |= {
        f"{game.title()}, 1,024 boards": Workload("ours.vector", (game, 1024)) for game in ("hide", "classic")
    }
    return rates_and_ratios(in_turns(workloads, rounds, seconds), [(name, _HUNTS) for name in hiders])


def growth(
    boards: Sequence[int] = (1, 16, 256, 1024, 4096, 16_384, 65_536),
    sides: Sequence[int] = (10, 14, 18, 22, 26),
    rounds: int = 15,
) -> list[RenderableType]:
    alone(Workload("ours.compile_everything"))
    by_boards = {f"{count:,}": (count, 10) for count in boards}
    by_side = {f"{side}×{side}": (1024, side) for side in sides}
    return [_costs("Boards, 10×10", by_boards, rounds), _costs("Size, 1,024 boards", by_side, rounds)]


def memory(marks: tuple[int, ...] = (10**6, 10**7, 5 * 10**7, 10**8)) -> list[RenderableType]:
    """The duel is stepped a twentieth as far, which takes longer."""
    alone(Workload("ours.compile_everything"))
    table = new_table("1,024 boards", "Steps", "Resident MB", "Of the first")
    for game, steps in (("hunt", marks), ("duel", tuple(mark // 20 for mark in marks))):
        sizes = alone(Workload("ours.memory_in_use", (game, steps)))
        for mark, size in zip(steps, sizes, strict=True):
            table.add_row(game.title(), f"{mark:,}", f"{size:.1f}", f"{size / sizes[0]:.3f}×")
    return [table]


def rates_and_ratios(results: Mapping[str, Result], pairs: Sequence[tuple[str, str]]) -> list[RenderableType]:
    """A ratio is taken within each round."""
    rates = new_table("", "Steps/s, median", "Middle half", "Peak MB")
    for name, result in results.items():
        rates.add_row(name, *median_and_spread(result.rates, "{:,.0f}"), f"{result.peak_megabytes:.0f}")
    ratios = new_table("", "Against", "Ratio, median", "Middle half")
    for name, other in pairs:
        ratios.add_row(name, other, *median_and_spread(results[name].over(results[other]), "{:.2f}×"))
    return [rates, ratios]


def new_table(first: str, *others: str) -> Table:
    return Table(first, *(Column(each, justify="right") for each in others), box=box.SIMPLE_HEAD)


def _costs(heading: str, sizes: Mapping[str, tuple[int, int]], rounds: int) -> Table:
    games = ("hunt", "duel")
    columns = [f"{game.title()}, {what}" for game in games for what in ("µs a step", "of the first", "peak MB")]
    workloads = {
        f"{game} {name}": Workload("ours.vector", (game, *size)) for game in games for name, size in sizes.items()
    }
    table, results = new_table(heading, *columns), in_turns(workloads, rounds, 0.15)
    for name in sizes:
        cells = []
        for game in games:
            result, first = results[f"{game} {name}"], results[f"{game} {next(iter(sizes))}"]
            cost, ratio = 1e6 / statistics.median(result.rates), statistics.median(first.over(result))
            cells += [f"{cost:.3g}", f"{ratio:.3g}×", f"{result.peak_megabytes:.0f}"]
        table.add_row(name, *cells)
    return table
