"""`battleship train`."""

import itertools
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    from battleship_agents.players.neural.card import read_card
    from battleship_agents.statistics import Estimate, metric_for
    from battleship_env.checks import require_extra

    if resume is not None and (recipe or out or rules or overrides.keys() - {"device"}):
        raise mistake("a resumed run keeps its recipe and its folder: give --resume alone, or with --device")
    name = Path(recipe or "").stem
    if recipe is None and resume is None:
        rules = _rules_of_start(overrides["start"], rules, overrides) if overrides.get("start") else rules
        name = (recipe := _suitable_recipe(rules, overrides)).removesuffix("-scratch")
        if recipe == "duel-scratch" and "opponent" in overrides:  # its pool only repeats its opponent
            overrides.setdefault("pool", [overrides["opponent"]])
    started = time.monotonic()
    with claimed_folder(resume or out, name) as folder, _saying_how_to_go_on(folder), progress_bar() as show:
        import battleship_train

        require_extra("train", "train")
        from battleship_train.training.checkpoint import read_checkpoint

        def report(done: int, figures: dict[str, float]) -> None:
            show(_label(figures), done, plan.total_steps)

        if recipe is not None:
            plan = battleship_train.load_recipe(recipe, **overrides, rules=rules)
            battleship_train.train(plan, folder, report, **loading)
        else:
            plan = read_checkpoint(folder).recipe
            battleship_train.resume(folder, report, **loading, **overrides)
    say(f"Trained for {plan.total_steps:,} steps in {time.monotonic() - started:.0f} s, and saved in {folder}.")
    say((card := read_card(folder)).method)
    if (best := card.best_validation) is not None:
        metric = metric_for(card.rules, bool(card.wrapper))
        score = f"{metric.text(Estimate(best.score, best.score - best.margin, best.score + best.margin))} {metric.unit}"
        say(f"Kept the weights that did best on the validation fleets, from step {best.steps:,}: {score}.")
    say(f"Rank it with: battleship compare {shlex.quote(str(folder))} --baselines{allowing([folder])}")


def allowing(folders: list[Path]) -> str:
    """The flag that opening these runs will need, if any."""
    from battleship_agents.players.neural.card import CARD_FILE, read_card

    cards = [read_card(folder) for folder in folders if (folder / CARD_FILE).is_file()]
    return " --allow-code" * any(card.source or card.wrapper for card in cards)


@contextmanager
def _saying_how_to_go_on(folder: Path) -> Iterator[None]:
    from battleship_agents.loading.wrappers import WrapperError

    try:
        yield
    except (KeyboardInterrupt, OSError, WrapperError) as error:
        way_on = ""
        if (folder / "checkpoint.safetensors").is_file():
            command = f"battleship train --resume {shlex.quote(str(folder))}{allowing([folder])}"
            way_on = f" The run so far is in {folder}. Go on with: {command}"
        if isinstance(error, KeyboardInterrupt):
            say(f"Interrupted.{way_on}", file=sys.stderr)
        elif way_on:
            cause = f"{error.filename or folder}: {error.strerror}" if isinstance(error, OSError) else error
            mended = ". That uses the run's own copy of the wrapper: to use a mended one, begin again with --start"
            raise mistake(f"{cause}.{way_on}{mended * isinstance(error, WrapperError)}") from None
        raise


def _rules_of_start(start: str, changes: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    from battleship_agents.loading.resolver import own_rules
    from battleship_agents.players.neural.card import CARD_FILE, read_card

    wrapper = read_card(run).wrapper if ((run := Path(start).expanduser()) / CARD_FILE).is_file() else None
    if wrapper and "wrapper" not in overrides:
        raise mistake(f"{start} was trained with a wrapper: give --wrapper {run / wrapper}, or --wrapper none")
    return own.changed(**changes).to_dict() if (own := own_rules(start)) else changes


def _suitable_recipe(rules: dict[str, Any], overrides: dict[str, Any]) -> str:
    game, fine_tuning = rules.get("game"), bool(overrides.get("start"))
    if game == "rangefinder" or rules.keys() & {"low", "high", "decimals"}:
        return "rangefinder"
    if game == "hide":
        return "hide"
    if game in ("classic", "duel", "salvo"):
        kind = "classic" if game == "classic" else "duel"
        return f"fine-tune-{kind}" if fine_tuning else f"{kind}-scratch"
    if overrides.get("fleets") == "learning":
        return "learning-hider"
    if fine_tuning:
        return "fine-tune"
    return "hunt-sonar" if rules.get("sonar") else "hunt"


@contextmanager
def claimed_folder(given: Path | None, name: str) -> Iterator[Path]:
    """That folder, or else the first `runs/NAME-N` that this command can make, which is removed if it stays empty."""
    if given is not None:
        yield given.expanduser()
        return
    from battleship_env.files.writing import require_folder

    is_first = not (runs := require_folder(Path("runs"))).exists()
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := runs / f"{name}-{number}").mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
            if is_first:
                runs.rmdir()


def _label(figures: dict[str, float]) -> str:
    if "imitation/loss" in figures:
        return f"Imitating: loss {figures['imitation/loss']:.2f}"
    if "game/return" in figures:
        return f"Training: a return of {figures['game/return']:.2f} a game"
    if "game/won" in figures:
        return f"Training: {figures['game/won']:.0%} of duels won"
    return f"Training: {figures['game/turns']:.1f} turns a game" if "game/turns" in figures else "Training"
