"""`battleship train`."""

import itertools
import shlex
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import RECIPE_FLAGS, RULE_FLAGS, mistake, with_flags, with_loading
from battleship_train.app.cli.output import progress_bar, say

_RECIPES = sorted(path.stem for path in (Path(__file__).parents[2] / "recipes").glob("*.toml"))
RECIPE_HELP = f"A built-in recipe ({', '.join(_RECIPES)}), or a TOML file."
_RESUME_HELP = "Go on with the run in this folder, from its last checkpoint."


@with_flags("rules", "Rules (override the recipe)", *RULE_FLAGS)
@with_flags("overrides", "Training (override the recipe)", *RECIPE_FLAGS)
@with_loading
def train(
    recipe: Annotated[str | None, typer.Argument(help=RECIPE_HELP, show_default="the one that suits the rules")] = None,
    *,
    out: Annotated[Path | None, typer.Option(help="A new folder for the run.", show_default="runs/RECIPE-N")] = None,
    resume: Annotated[Path | None, typer.Option(help=_RESUME_HELP, show_default=False)] = None,
    loading: dict[str, Any],
    overrides: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Train a PPO agent from a recipe."""
    from battleship_agents.loading.resolver import own_rules
    from battleship_agents.players.neural.card import read_card
    from battleship_agents.statistics import Estimate, metric_for
    from battleship_env.checks import require_extra

    if resume is not None and (recipe or out or rules or overrides.keys() - {"device"}):
        raise mistake("a resumed run keeps its recipe and its folder: give --resume alone, or with --device")
    if recipe is None and overrides.get("start") and (own := own_rules(overrides["start"])):
        rules = own.changed(**rules).to_dict()
    recipe = recipe or _suitable_recipe(rules, overrides)
    folder = (resume or out or unused_folder(Path(recipe).stem)).expanduser()
    started = time.monotonic()
    try:
        with progress_bar() as show, _one_report_of_a_full_disk():
            import battleship_train

            require_extra("train", "train")
            from battleship_train.training.checkpoint import read_checkpoint

            def report(done: int, figures: dict[str, float]) -> None:
                show(_label(figures), done, plan.total_steps)

            if resume is None:
                plan = battleship_train.load_recipe(recipe, **overrides, rules=rules)
                battleship_train.train(plan, folder, report, **loading)
            else:
                plan = read_checkpoint(folder).recipe
                battleship_train.resume(folder, report, **loading, **overrides)
    except KeyboardInterrupt:
        say(f"Interrupted.{_way_on(folder)}", file=sys.stderr)
        raise
    except OSError as error:
        if not _way_on(folder):
            raise
        raise OSError(f"{error.filename or folder}: {error.strerror}.{_way_on(folder)}") from None
    say(f"Trained for {plan.total_steps:,} steps in {time.monotonic() - started:.0f} s, and saved in {folder}.")
    card = read_card(folder)
    if (best := card.best_validation) is not None:
        metric = metric_for(card.rules)
        score = f"{metric.text(Estimate(best.score, best.score - best.margin, best.score + best.margin))} {metric.unit}"
        say(f"Kept the weights that did best on the validation fleets, from step {best.steps:,}: {score}.")
    say(f"Rank it with: battleship compare {shlex.quote(str(folder))} --baselines{allowing([folder])}")


def allowing(folders: list[Path]) -> str:
    """The flag that opening these runs will need, if any."""
    from battleship_agents.players.neural.card import CARD_FILE, read_card

    needed = any((folder / CARD_FILE).is_file() and read_card(folder).source for folder in folders)
    return " --allow-code" * needed


@contextmanager
def _one_report_of_a_full_disk() -> Iterator[None]:
    """TensorBoard's thread would print a traceback, as well as hand its error to the run."""
    usual = threading.excepthook
    threading.excepthook = lambda failure: None if isinstance(failure.exc_value, OSError) else usual(failure)
    try:
        yield
    finally:
        threading.excepthook = usual


def _way_on(folder: Path) -> str:
    if not (folder / "checkpoint.safetensors").is_file():
        return ""
    command = f"battleship train --resume {shlex.quote(str(folder))}{allowing([folder])}"
    return f" The run so far is in {folder}. Go on with: {command}"


def _suitable_recipe(rules: dict[str, Any], overrides: dict[str, Any]) -> str:
    game, fine_tuning = rules.get("game"), bool(overrides.get("start"))
    if game == "rangefinder" or rules.keys() & {"low", "high", "decimals"}:
        return "rangefinder"
    if game == "hide":
        return "hide"
    if game in ("classic", "duel", "salvo"):
        return "fine-tune-" * fine_tuning + ("classic" if game == "classic" else "duel")
    if overrides.get("fleets") == "learning":
        return "learning-hider"
    if fine_tuning:
        return "fine-tune"
    return "hunt-sonar" if rules.get("sonar") else "hunt"


def unused_folder(name: str) -> Path:
    return next(folder for number in itertools.count(1) if not (folder := Path("runs", f"{name}-{number}")).exists())


def _label(figures: dict[str, float]) -> str:
    if "imitation/loss" in figures:
        return f"Imitating: loss {figures['imitation/loss']:.2f}"
    if "game/won" in figures:
        return f"Training: {figures['game/won']:.0%} of duels won"
    return f"Training: {figures['game/turns']:.1f} turns a game" if "game/turns" in figures else "Training"
