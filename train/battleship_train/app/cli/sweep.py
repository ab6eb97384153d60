"""`battleship sweep`."""

import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from battleship_train.app.cli.flags import RECIPE_FLAGS, RULE_FLAGS, mistake, with_flags, with_loading, with_workers
from battleship_train.app.cli.output import progress_bar, say
from battleship_train.app.cli.train import RECIPE_HELP, allowing, claimed_folder

if TYPE_CHECKING:
    from battleship_train.training.sweep import SweepRun

SOME_RUN_FAILED = 1
_MOST_SEEDS = 10_000


@with_flags("rules", "Rules (override every recipe)", *RULE_FLAGS)
@with_flags("overrides", "Training (override every recipe)", *(flag for flag in RECIPE_FLAGS if flag.name != "seed"))
@with_workers
@with_loading
def sweep(
    recipes: Annotated[list[str], typer.Argument(help=f"{RECIPE_HELP} Name one or more.", show_default=False)],
    *,
    seeds: Annotated[str | None, typer.Option(help="Such as 0,1,2 or 0-9.", show_default="each recipe's own")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the runs.", show_default="runs/sweep-N")] = None,
    loading: dict[str, Any],
    where: dict[str, Any],
    overrides: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Train each recipe with each seed."""
    numbers = None if seeds is None else _seed_list(seeds)
    try:
        with claimed_folder(out, "sweep") as folder, progress_bar() as show:
            import battleship_train

            def report(run: "SweepRun", done: int, total: int) -> None:
                if run.error:
                    say(f"{run.folder} failed: {run.error}", file=sys.stderr)
                show(f"Trained {done} of {total} runs", done, total)

            show("Training the first runs", 0, len(recipes) * len(numbers or [0]))
            runs = battleship_train.sweep(
                recipes, folder, seeds=numbers, progress=report, **loading, **where, **overrides, rules=rules
            )
    except KeyboardInterrupt:
        say("Interrupted." + (f" The finished runs are in {folder}." if folder.exists() else ""), file=sys.stderr)
        raise
    if trained := [run for run in runs if not run.error]:
        say(f"Trained {len(trained)} of {len(runs)} runs:", *(f"  {run.folder}" for run in trained))
        folders = [run.folder for run in trained]
        say(f"Rank them with: battleship compare {shlex.join(map(str, folders))}{allowing(folders)}")
    if len(trained) < len(runs):
        raise typer.Exit(SOME_RUN_FAILED)


def _seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]+)(?:-([0-9]+))?\s*", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not 0 <= last - first < _MOST_SEEDS:
            raise mistake(f"--seeds takes numbers such as 0,1,2 or 0-9, up to {_MOST_SEEDS:,} in a range, not {text!r}")
        seeds += range(first, last + 1)
    return seeds
