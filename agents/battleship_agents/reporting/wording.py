"""Titles and notes, alike in the terminal and on the page."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.evaluation.results import Evaluation, FaultLog
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.statistics import Estimate, Verdict, mean_of, turns_text
from battleship_env import MemoryRules, Rules
from battleship_env.text.dialogue import ReplyLog, total_counts
from battleship_env.text.mentions import BAD_KINDS

NO_FIGURE = "-"
INTERVALS = "± is a 95% interval, and a lopsided one is given by its ends."


class Wording(NamedTuple):
    """What tables, figures and the page say where the metric makes a difference."""

    details: dict[str, Callable[[Evaluation], str]]  # the columns after the score
    penalty: str  # for a fault
    seating: str
    beats: str  # what the win matrix counts
    turns: str  # what the histograms show
    score: str = "win rate"
    tells_illegal_play: bool = True  # or else it is a part of the task, and has a column


_WORDINGS = {
    "turns": Wording(
        {"Median": lambda result: f"{result.median_turns:g}", "Worst": lambda result: str(result.worst_turns)},
        "count as {rules.turn_limit} turns",
        "",
        "fleets on which the row needs fewer turns",
        "turns",
    ),
    "survival": Wording(
        {"Median": lambda result: f"{result.median_turns:g}", "Shortest": lambda result: str(result.worst_turns)},
        "count as 0 turns",
        "",
        "games in which the row's fleet lasts longer",
        "turns that the seeker needed",
        "score",
    ),
    "won": Wording(
        {"Mean turns": lambda result: turns_text(mean_of(result.turns))},
        "count as lost",
        ", seats alternating",
        "duels that the row wins",
        "the agent's own turns, with its wins in blue and its losses in grey",
    ),
    "return": Wording(
        {
            "Mean turns": lambda result: turns_text(mean_of(result.turns)),
            "Repeats": lambda result: f"{result.illegal_actions / result.trial.games:.2f}",
            "Sunk": lambda result: f"{result.won.mean():.1%}",
        },
        "count as {rules.turn_limit} misses",
        "",
        "fleets on which the row's return is higher",
        "turns",
        tells_illegal_play=False,
    ),
}


def wording_for(trial: EvaluationSpec) -> Wording:
    return _WORDINGS[trial.rules.traits.metric]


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
    if isinstance(rules, MemoryRules):
        return rules.choices
    return {name: getattr(rules, name) for name in rules.differences(Rules(game=rules.game))}


def trial_title(trial: EvaluationSpec, per: str = "") -> str:
    rules = trial.rules
    game = rules.game.title() + (f" against {trial.opponent}" if trial.opponent else "") + wording_for(trial).seating
    changes = [f"{name}={value}" for name, value in (rule_changes(rules) | trial.hider_names).items()]
    return ", ".join([game, *changes, counted(trial.games, "game") + per, f"seed {trial.seed}"])


def hider_notes(trial: EvaluationSpec, is_round_robin: bool = False) -> list[str]:
    whose = {"fleets": "The fleets fired at", "own_fleets": "The agent's own fleets"}
    whose = {"fleets": "Both sides' fleets"} if is_round_robin else whose
    return [f"{whose[side]} come from the hider “{name}”." for side, name in trial.hider_names.items() if side in whose]


def reference_notes(trial: EvaluationSpec) -> list[str]:
    """A memory benchmark's scale."""
    if (scores := trial.references) is None:
        return []
    best = "For perfect memory on this board and these fleets, compare with search"
    if scores.perfect_memory is not None:
        best = f"With perfect memory, {scores.agent} scores {trial.metric.text(scores.perfect_memory)}"
    return [
        f"Memoryless play scores {scores.memoryless:.3f}, and never repeating a shot {scores.never_repeating:.3f}.",
        f"{best}.",
        "Built-in agents, saved runs and firing tables see every shot so far.",
    ]


_REASONS_SHOWN = 3


def verdict_notes(verdicts: list[Verdict], most: int = 8) -> list[str]:
    ties = [str(verdict) for verdict in verdicts if not verdict.told_apart]
    if len(ties) > most:
        return [*ties[:most], f"Pairs that also cannot be told apart: {len(ties) - most:,}, listed in the JSON."]
    if ties or len(verdicts) < 2:
        return ties or [str(verdict) for verdict in verdicts]
    return ["These games tell each agent apart from the next."]


def weights_notes(results: list[Evaluation]) -> list[str]:
    return [f"{each.agent} played the weights {' and '.join(each.weights)}." for each in results if each.weights]


def fault_notes(results: list[Evaluation]) -> list[str]:
    notes = []
    for result in results:
        trial = result.trial
        penalty = wording_for(trial).penalty.format(rules=trial.rules)
        notes += _illegal_play(result.agent, result.conduct, trial, result.illegal_actions)
        notes += _faults(result.agent, result.conduct, trial, f"of {trial.games:,} games, which {penalty}")
        notes += reply_notes(result.agent, result.conduct.replies.values(), "which count in its score")
        notes += reply_notes(
            f"The {trial.opponent_role}", result.opponent_conduct.replies.values(), "which favours the agent"
        )
        score = wording_for(trial).score
        opponent = f"The {score} of {result.agent} is too kind: its {trial.opponent_role}, {trial.opponent},"
        notes += _illegal_play(opponent, result.opponent_conduct, trial)
    return notes


def reply_notes(who: str, logs: Collection[ReplyLog], of_random_moves: str) -> list[str]:
    """For a text function: how many replies were bad, and the first of each kind."""
    if not logs:
        return []
    counts = total_counts(logs)
    bad = ", ".join(f"{counts[kind]:,} {kind}" for kind in BAD_KINDS)
    note = f"{who} gave {counts['replies']:,} replies: {bad}."
    if random_moves := counts["random_moves"]:
        share = random_moves / (random_moves + counts["replies"] - sum(counts[kind] for kind in BAD_KINDS))
        note += f" Its retries ran out in {share:.0%} of its moves. Random ones were played, {of_random_moves}."
    firsts = (next((log.examples[kind] for log in logs if kind in log.examples), None) for kind in BAD_KINDS)
    return [note, *(f"  {first.kind}, as {first.reason}: {first.ending!r}" for first in firsts if first)]


def forfeit_notes(duels: list[Evaluation]) -> list[str]:
    """For each agent of a round robin, its first pairing with illegal play and its first with faults."""
    illegal_play: dict[str, list[list[str]]] = defaultdict(list)
    faults: dict[str, list[list[str]]] = defaultdict(list)
    for duel in duels:
        first, second, trial = duel.agent, str(duel.trial.opponent), duel.trial
        for agent, rival, log in ((first, second, duel.conduct), (second, first, duel.opponent_conduct)):
            who = f"Against {rival}, {agent}"
            if lines := _illegal_play(who, log, trial):
                illegal_play[agent].append(lines)
            if lines := _faults(who, log, trial, f"of {trial.games:,} games, which it forfeits"):
                faults[agent].append(lines)
    notes = []
    for shown, *others in (*illegal_play.values(), *faults.values()):
        notes += shown + ([f"  Other pairings in which it did so: {len(others)}."] if others else [])
    return notes


def _illegal_play(who: str, log: FaultLog, trial: EvaluationSpec, actions: int = 0) -> list[str]:
    if not (actions := actions or int(log.illegal.sum())) or not wording_for(trial).tells_illegal_play:
        return []
    note = f"{who} played {actions:,} illegal action{'s' * (actions > 1)}"
    for game in np.flatnonzero(log.illegal)[:1].tolist():
        note += f", the first in {trial.game_text(game)}"
    return [f"{note}."]


def _faults(who: str, log: FaultLog, trial: EvaluationSpec, penalty: str) -> list[str]:
    if not log.faults:
        return []
    examples: dict[str, str] = {}
    for fault in log.faults:
        if fault.reason not in examples:
            examples[fault.reason] = f"  {trial.game_text(fault.game)}: {fault.reason}"
        if len(examples) == _REASONS_SHOWN:
            break
    return [f"{who} failed in {len(log.faults):,} {penalty}:", *examples.values()]


GIVEN_UP = "Hit chance given up is the likeliest cell's chance of a hit less the chosen cell's, summed over a game."
NOT_ALWAYS_A_MISTAKE = (
    "Giving some up is not always a mistake: search and salvo-hard do it on purpose, to shorten the game."
)


def odds_notes(diagnoses: Sequence[Diagnosis]) -> list[str]:
    """What limits the odds that these diagnoses of one trial rest on."""
    rules, notes = diagnoses[0].trial.rules, []
    if estimated := sum(diagnosis.estimated_shots for diagnosis in diagnoses):
        cause = "These rules have too many layouts to count"
        cause = (
            "Where the enemy has moved a ship, or counting is too slow, layouts are sampled"
            if rules.reposition
            else cause
        )
        notes.append(
            f"{cause}, so the odds of {counted(estimated, 'shot')} are estimates. "
            "Their noise overstates what is given up, and none of those shots counts as impossible."
        )
    hider = diagnoses[0].trial.hider_names.get("fleets")
    if (hider or rules.placement) != "uniform":
        drawn_by = f"the hider “{hider}”" if hider else f"{rules.placement} placement"
        notes.append(f"The odds take every fleet as equally likely, though {drawn_by} favours some.")
    if rules.sonar:
        notes.append("A ping is not a shot, and is not judged.")
    return notes
