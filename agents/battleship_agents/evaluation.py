"""Playing an agent on the evaluation fleets."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from battleship_agents.ppo.card import read_card
from battleship_agents.registry import RANGEFINDERS, make_agent, make_opponent, saved_agent_folder
from battleship_agents.results import Evaluation, Trial
from battleship_agents.seeds import MAX_SEED, evaluation_seed
from battleship_env import Agent, Rules
from battleship_env.checks import whole_number
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.jit import Array
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_env.match import DEFAULT_OPPONENT, Match, refuse_opponent
from battleship_env.seat import Seat

AgentLike: TypeAlias = str | os.PathLike[str] | Agent
# Called as an agent's games finish, with its name, the games done and the games in all.
Progress: TypeAlias = Callable[[str, int, int], None]

DEFAULT_GAMES = 10_000
MAX_GAMES = 10**8
_BATCH = 500  # even, so that a game's row says who opens it


def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    opponent: AgentLike | None = None,
    progress: Progress | None = None,
    **rule_changes: Any,
) -> Evaluation:
    """Play an agent, given as a name, a saved agent's or a table's path, or an object, on the fleets of `seed`.

    The rules default to a saved agent's own, or else to Hunt's; other keywords change single rules.
    In a duel the agent opens the even games, and the opponent defaults to `salvo-hard`.
    """
    trial = make_trial(choose_rules([agent], rules, rule_changes), games, seed, opponent)
    player = as_agent(agent, trial.rules)
    return play_trial(agent_name(agent), player, trial, make_opponent(opponent, trial.rules), progress)


def choose_rules(agents: Iterable[AgentLike], rules: Rules | None, changes: dict[str, Any]) -> Rules:
    if rules is None:
        rules = next(filter(None, map(own_rules, agents)), None) or Rules()
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as env.unwrapped.rules, not {rules!r}")
    return rules.changed(**changes)


def make_trial(rules: Rules, games: int, seed: int, opponent: AgentLike | None) -> Trial:
    refuse_opponent(rules, opponent)
    name = agent_name(DEFAULT_OPPONENT if opponent is None else opponent) if rules.is_duel else None
    return Trial(rules, whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, MAX_SEED), name)


def as_agent(agent: AgentLike, rules: Rules) -> Agent:
    return make_agent(agent, rules) if isinstance(agent, str | os.PathLike) else agent


def agent_name(agent: AgentLike) -> str:
    return (
        os.fspath(agent) if isinstance(agent, str | os.PathLike) else str(getattr(agent, "name", type(agent).__name__))
    )


def play_trial(
    name: str, agent: Agent, trial: Trial, opponent: str | Agent | None, progress: Progress | None
) -> Evaluation:
    if agent is opponent and hasattr(agent, "begin"):
        raise ValueError("one agent object cannot take both seats, as each would overwrite the other's rows: make two")
    seat = Seat(agent, trial.rules, AGENT)
    turns, won = np.empty(trial.games, np.int64), np.empty(trial.games, np.bool_)
    illegal_actions = 0
    for first in range(0, trial.games, _BATCH):
        count = min(_BATCH, trial.games - first)
        match = Match(trial.rules, count, opponent)
        seeds = np.arange(count, dtype=np.uint64) + np.uint64(evaluation_seed(first, trial.seed))
        illegal_actions += _play_out(match, seat, seeds)
        turns[first : first + count] = match.scores()["turns"]
        won[first : first + count] = match.games.status["winner"] == AGENT
        if progress is not None:
            progress(name, first + count, trial.games)
    return Evaluation(name, trial, turns, won, illegal_actions)


def _play_out(match: Match, seat: Seat, seeds: Array) -> int:
    """Play one game in each row, and count the agent's illegal actions."""
    rows = np.arange(match.count)
    match.seed(rows, seeds)
    match.deal(rows, make_setup(first=AGENT), make_setup(first=OPPONENT))
    seat.begin(match.games, rows)
    illegal_actions = 0
    while (actions := seat.choose(match.games)) is not None:
        match.play(actions)
        illegal_actions += int(match.outcomes().illegal.sum())
    return illegal_actions


def own_rules(agent: AgentLike) -> Rules | None:
    """The rules that an agent was made for, if it says."""
    if isinstance(agent, str | os.PathLike):
        if agent in RANGEFINDERS:
            return Rules(game="rangefinder")
        folder = saved_agent_folder(agent)
        return read_card(folder).rules if folder else None
    rules = getattr(agent, "rules", None)
    return rules if isinstance(rules, Rules) else None
