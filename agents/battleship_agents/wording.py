"""Figures and titles as text, alike in the terminal and on the page."""

import math

from battleship_agents.intervals import Estimate
from battleship_agents.results import Trial
from battleship_env import Rules

NO_FIGURE = "-"


def turns_text(estimate: Estimate) -> str:
    return f"{estimate.value:.2f}" + (f" ± {estimate.margin:.2f}" if math.isfinite(estimate.margin) else "")


def percent_text(estimate: Estimate) -> str:
    return f"{estimate.value:.1%}" + (f" ± {100 * estimate.margin:.1f}" if math.isfinite(estimate.margin) else "")


def rating_text(estimate: Estimate) -> str:
    value = f"{round(estimate.value)}".replace("-", "−")
    return value + (f" ± {estimate.margin:.0f}" if math.isfinite(estimate.margin) else "")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def shortened(name: str, longest: int) -> str:
    """Cut in the middle, as the names of runs differ most at their ends."""
    kept = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[:kept]}…{name[-kept:]}"


def rule_changes(rules: Rules) -> dict[str, object]:
    """The rules that are not their game's defaults."""
    return {name: getattr(rules, name) for name in rules.differences(Rules(game=rules.preset))}


def trial_title(trial: Trial, per: str = "") -> str:
    rules = trial.rules
    game = rules.preset.title() + (f" against {trial.opponent}, seats alternating" if rules.is_duel else "")
    changes = [f"{name}={value}" for name, value in rule_changes(rules).items()]
    return ", ".join([game, *changes, counted(trial.games, "game") + per, f"seed {trial.seed}"])
