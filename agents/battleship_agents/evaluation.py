"""Playing an agent on the evaluation fleets."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from battleship_agents.parallel.crew import Staffing
from battleship_agents.policies.loading import AgentLike, agent_name, as_agent, own_rules, policy_rules
from battleship_agents.referee.players import Pairing, make_pairing, make_player
from battleship_agents.referee.schedule import OpponentFaultError, Progress, Referee
from battleship_agents.referee.stopwatch import DEFAULT_MOVE_TIMEOUT
from battleship_agents.results import Evaluation, Trial
from battleship_agents.seeds import MAX_SEED, evaluation_seed
from battleship_env import Agent, Rules
from battleship_env.checks import whole_number
from battleship_env.match import DEFAULT_OPPONENT, refuse_opponent

__all__ = ["AgentLike", "Progress", "agent_name", "as_agent", "evaluate", "evaluation_seed", "own_rules"]

DEFAULT_GAMES = 10_000
MAX_GAMES = 10**8


def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    opponent: AgentLike | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> Evaluation:
    """Play a policy on the fleets of `seed`.

    It is a built-in name, a path, "module:attribute", an agent or its class, a function of one observation and mask,
    or an SB3 model. An SB3 zip can run code, so it needs `allow_pickle`.
    The rules default to the policy's own, or else to Hunt's; other keywords change single rules.
    In a duel the agent opens the even games, and the opponent defaults to `salvo-hard`.

    A game in which the policy fails, or takes over `move_timeout` seconds to answer, scores the worst and is listed
    in `faults`; under `illegal="raise"` it raises instead. One of `workers` (local processes), `scheduler` (a Dask
    address) and `executor` shares out the games, and changes no figure.
    """
    referee = Referee(Staffing(workers, scheduler, executor), move_timeout, progress)
    trial = make_trial(choose_rules([agent], rules, rule_changes, allow_pickle), games, seed, opponent)
    player = make_player(agent, trial.rules, allow_pickle)
    rival = None if opponent is None else make_player(opponent, trial.rules, allow_pickle)
    return _measure(referee, make_pairing(trial, player, rival))


def play_trial(
    name: str, agent: Agent, trial: Trial, opponent: str | Agent | None, progress: Progress | None
) -> Evaluation:
    """`evaluate` for an agent and a trial that are already made."""
    rival = None if opponent is None else make_player(opponent, trial.rules)
    pairing = make_pairing(trial, make_player(agent, trial.rules, name=name), rival)
    return _measure(Referee(Staffing(None, None, None), None, progress), pairing)


def _measure(referee: Referee, pairing: Pairing) -> Evaluation:
    (outcome,) = referee.measure([pairing])
    if isinstance(outcome, OpponentFaultError):
        raise outcome
    return outcome


def choose_rules(
    agents: Iterable[AgentLike], rules: Rules | None, changes: dict[str, Any], allow_pickle: bool = False
) -> Rules:
    if rules is None:
        rules = next(filter(None, (policy_rules(agent, allow_pickle) for agent in agents)), None) or Rules()
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, such as env.unwrapped.rules, not {rules!r}")
    return rules.changed(**changes)


def make_trial(rules: Rules, games: int, seed: int, opponent: AgentLike | None) -> Trial:
    refuse_opponent(rules, opponent)
    name = agent_name(DEFAULT_OPPONENT if opponent is None else opponent) if rules.is_duel else None
    return Trial(rules, whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, MAX_SEED), name)
