"""`battleship train`."""

import itertools
import shlex
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.cli.flags import RECIPE_FLAGS, RULE_FLAGS, with_flags
from battleship_train.cli.progress import progress_bar

RECIPE_HELP = "hunt, hunt-sonar, duel, rangefinder, rangefinder-large, demo, or a TOML file."


@with_flags("rules", RULE_FLAGS, "Rules (override the recipe)")
@with_flags("overrides", RECIPE_FLAGS, "Training (override the recipe)")
def train(
    recipe: Annotated[str | None, typer.Argument(help=RECIPE_HELP, show_default="the one that suits the rules")] = None,
    *,
    out: Annotated[Path | None, typer.Option(help="A new folder for the run.", show_default="runs/RECIPE-N")] = None,
    overrides: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Train a PPO agent from a recipe."""
    recipe = recipe or _suitable_recipe(rules)
    folder = out or unused_folder(Path(recipe).stem)
    started = time.monotonic()
    try:
        with progress_bar() as show:
            import battleship_train

            plan = battleship_train.load_recipe(recipe, **overrides, rules=rules)
            battleship_train.train(plan, folder, lambda done, figures: show(_label(figures), done, plan.total_steps))
    except KeyboardInterrupt:
        saved = f" The agent so far is in {folder}." if (folder / "agent.json").exists() else ""
        print(f"Interrupted.{saved}", file=sys.stderr)
        raise
    print(f"Trained for {plan.total_steps:,} steps in {time.monotonic() - started:.0f} s, and saved in {folder}.")
    print(f"Rank it with: battleship compare {shlex.quote(str(folder))} --baselines")


def _suitable_recipe(rules: dict[str, Any]) -> str:
    if rules.get("game") == "rangefinder" or rules.keys() & {"low", "high", "decimals"}:
        return "rangefinder"
    if rules.get("game") in ("duel", "salvo"):
        return "duel"
    return "hunt-sonar" if rules.get("sonar") else "hunt"


def unused_folder(name: str) -> Path:
    return next(folder for number in itertools.count(1) if not (folder := Path("runs", f"{name}-{number}")).exists())


def _label(figures: dict[str, float]) -> str:
    if "imitation/loss" in figures:
        return f"Imitating: loss {figures['imitation/loss']:.2f}"
    if "game/won" in figures:
        return f"Training: {figures['game/won']:.0%} of duels won"
    return f"Training: {figures['game/turns']:.1f} turns a game" if "game/turns" in figures else "Training"
