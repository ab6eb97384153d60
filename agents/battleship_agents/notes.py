"""The sentences under a table: which gaps are real, and who misbehaved."""

from collections import defaultdict

import numpy as np

from battleship_agents.conduct import Conduct
from battleship_agents.results import Evaluation
from battleship_agents.seeds import evaluation_seed
from battleship_agents.verdicts import Verdict

_REASONS_SHOWN = 3


def verdict_notes(verdicts: list[Verdict], most: int = 8) -> list[str]:
    ties = [str(verdict) for verdict in verdicts if not verdict.told_apart]
    if len(ties) > most:
        return [*ties[:most], f"Pairs that also cannot be told apart: {len(ties) - most:,}, listed in the JSON."]
    if ties or len(verdicts) < 2:
        return ties or [str(verdict) for verdict in verdicts]
    return ["These games tell each agent apart from the next."]


def conduct_notes(results: list[Evaluation]) -> list[str]:
    notes = []
    for result in results:
        trial = result.trial
        penalty = "count as lost" if trial.rules.is_duel else f"count as {trial.rules.turn_limit} turns"
        notes += _illegal_play(result.agent, result.conduct, trial.seed, result.illegal_actions)
        notes += _faults(result.agent, result.conduct, f"of {trial.games:,} games, which {penalty}")
        opponent = f"The win rate of {result.agent} is too kind: its opponent, {trial.opponent},"
        notes += _illegal_play(opponent, result.opponent_conduct, trial.seed)
    return notes


def forfeit_notes(duels: list[Evaluation]) -> list[str]:
    """For each agent of a round robin, its first pairing with illegal play and its first with faults."""
    illegal_play: dict[str, list[list[str]]] = defaultdict(list)
    faults: dict[str, list[list[str]]] = defaultdict(list)
    for duel in duels:
        first, second, trial = duel.agent, str(duel.trial.opponent), duel.trial
        for agent, rival, conduct in ((first, second, duel.conduct), (second, first, duel.opponent_conduct)):
            who = f"Against {rival}, {agent}"
            if lines := _illegal_play(who, conduct, trial.seed):
                illegal_play[agent].append(lines)
            if lines := _faults(who, conduct, f"of {trial.games:,} games, which it forfeits"):
                faults[agent].append(lines)
    notes = []
    for shown, *others in (*illegal_play.values(), *faults.values()):
        notes += shown + ([f"  Other pairings in which it did so: {len(others)}."] if others else [])
    return notes


def _illegal_play(who: str, conduct: Conduct, seed: int, actions: int = 0) -> list[str]:
    if not (actions := actions or int(conduct.illegal.sum())):
        return []
    note = f"{who} played {actions:,} illegal action{'s' * (actions > 1)}"
    for game in np.flatnonzero(conduct.illegal)[:1].tolist():
        note += f", the first in game {game} (seed {evaluation_seed(game, seed)})"
    return [f"{note}."]


def _faults(who: str, conduct: Conduct, penalty: str) -> list[str]:
    if not conduct.faults:
        return []
    examples: dict[str, str] = {}
    for fault in conduct.faults:
        examples.setdefault(fault.reason, f"  game {fault.game} (seed {fault.seed}): {fault.reason}")
        if len(examples) == _REASONS_SHOWN:
            break
    return [f"{who} failed in {len(conduct.faults):,} {penalty}:", *examples.values()]
