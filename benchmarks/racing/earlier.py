"""This checkout beside an earlier one, in all that users wait for. Each does the same work in turn."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from rich.console import RenderableType

from benchmarks.racing.sections import new_table, rates_and_ratios
from benchmarks.racing.starting import GAMES, Cost, run_python
from benchmarks.racing.turns import Workload, in_turns, median_and_spread

_HERE = Path(__file__).resolve().parents[2]
_ENVS = {
    "Hunt, gym.make": Workload("ours.single_hunt"),
    "Duel, gym.make": Workload("ours.single_duel"),
    "Hunt, 1,024 boards": Workload("ours.vector", ("hunt", 1024)),
    "Duel, 1,024 boards": Workload("ours.vector", ("duel", 1024)),
}
# Those that `compare` played by default in the first release.
_FIELD = "random hunt-target parity j2fk2 spiral spiral-switch salvo-easy salvo-medium salvo-hard posterior search ppo"
_LATTICE = "train hunt-lattice --steps 200000"
_BATTLESHIP = "-m", "battleship_train"


def earlier(checkout: Path, rounds: int = 3) -> list[RenderableType]:
    """A checkout's own code runs in this Python, with its own workloads."""
    table = new_table("A whole command", "Seconds then", "Now", "Ratio", "Middle half", "Peak MB then", "Now")
    with tempfile.TemporaryDirectory() as scratch:

        def race(name: str, command: Callable[[Path, str], Cost], times: int = rounds) -> None:
            trees = {"then": checkout, "now": _HERE}
            costs = [[command(tree, f"{scratch}/{name}/{key}{n}") for key, tree in trees.items()] for n in range(times)]
            then, now = zip(*costs, strict=True)
            seconds = [median_and_spread([each.seconds for each in side], "{:.1f}")[0] for side in (then, now)]
            ratio = median_and_spread([new.seconds / old.seconds for old, new in costs], "{:.2f}")
            peaks = [f"{max(each.megabytes for each in side):.0f}" for side in (then, now)]
            table.add_row(name, *seconds, *ratio, *peaks)

        for game, arguments in GAMES.items():
            race(f"{game}, compiling first", lambda tree, out, code=arguments: run_python(*code, cache=out, tree=tree))  # type: ignore[misc]
        for tree in (checkout, _HERE):  # compiles
            _battleship(tree, f"compare {_FIELD} robust --games 2")
            _battleship(tree, "train demo --steps 1 --out", f"{scratch}/warm/{tree == _HERE}")
        race("train demo", lambda tree, out: _battleship(tree, f"train demo --seed {out[-1]} --out", out))
        race(_LATTICE, lambda tree, out: _battleship(tree, f"{_LATTICE} --validation-games 0 --out", out), 1)
        race("evaluate ppo", lambda tree, _: _battleship(tree, "evaluate ppo"), 1)
        race("evaluate robust", lambda tree, _: _battleship(tree, "evaluate robust --games 200000"), 1)
        race("compare", lambda tree, _: _battleship(tree, f"compare {_FIELD}"), 1)
        shots = [
            f"The demo's shots {key}: {_shots(Path(scratch, 'train demo').glob(f'{key}*'))}" for key in ("then", "now")
        ]
    workloads = {f"{name}, then": each._replace(checkout=checkout) for name, each in _ENVS.items()} | _ENVS
    envs = rates_and_ratios(in_turns(workloads, 40, 0.15), [(name, f"{name}, then") for name in _ENVS])
    return [table, *shots, *envs]


def _battleship(tree: Path, words: str, *more: str) -> Cost:
    return run_python(*_BATTLESHIP, *words.split(), *more, tree=tree)


def _shots(runs: Iterable[Path]) -> str:
    from battleship_agents import evaluate

    scores = (evaluate(run).score for run in sorted(runs))
    return ", ".join(f"{score.value:.2f} ± {score.margin:.2f}" for score in scores)
