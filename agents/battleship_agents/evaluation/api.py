"""Playing agents on the evaluation fleets: one alone, several side by side, or each against each."""

import itertools
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from battleship_agents.adapters.resolver import AgentLike, agent_name, policy_rules
from battleship_agents.evaluation.entrants import Agents, Entrants, Lineup, some_reasons
from battleship_agents.evaluation.players import Pairing, make_pairing, make_player
from battleship_agents.evaluation.ratings import RoundRobin
from battleship_agents.evaluation.results import Comparison, Evaluation, competition_rules, published_results
from battleship_agents.evaluation.runner import OpponentFaultError, Progress, Runner
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.evaluation.trial import MAX_SEED, Trial
from battleship_agents.parallel.workers import WorkerConfig
from battleship_agents.registry import UnsuitedRulesError
from battleship_env import Agent, Rules
from battleship_env.batch.opponent import DEFAULT_OPPONENT, refuse_opponent
from battleship_env.checks import whole_number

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
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    trial = make_trial(choose_rules([agent], rules, rule_changes, allow_pickle), games, seed, opponent)
    player = make_player(agent, trial.rules, allow_pickle)
    rival = None if opponent is None else make_player(opponent, trial.rules, allow_pickle)
    return _measure(runner, make_pairing(trial, player, rival))


def play_trial(
    name: str, agent: Agent, trial: Trial, opponent: str | Agent | None, progress: Progress | None
) -> Evaluation:
    """`evaluate` for an agent and a trial that are already made."""
    rival = None if opponent is None else make_player(opponent, trial.rules)
    pairing = make_pairing(trial, make_player(agent, trial.rules, name=name), rival)
    return _measure(Runner(WorkerConfig(None, None, None), None, progress), pairing)


def _measure(runner: Runner, pairing: Pairing) -> Evaluation:
    (outcome,) = runner.measure([pairing])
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


STANDARD_GAMES: dict[str, dict[str, Any]] = {"hunt": {}, "hunt-sonar": {"sonar": True}, "duel": {"game": "duel"}}


def compare(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    opponent: AgentLike | None = None,
    baselines: bool = False,
    competition: bool = False,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> Comparison:
    """`evaluate` for a list of agents, or a dict of them by name.

    With no agents, or with `baselines`, every built-in agent that can play the rules, and quickly, takes part.
    A folder that is not a saved agent's stands for the entries in it. Those that cannot play go in `skipped`.
    `competition` plays by the competition's rules and adds its published figures.
    """
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    entrants = Entrants(agents, baselines, allow_pickle)
    if competition:
        asked = choose_rules([], rules or competition_rules(), rule_changes)
        if differences := asked.differences(competition_rules()):
            raise ValueError(f"the competition has its own rules, so {', '.join(differences)} cannot be changed")
        rules = asked
    trial = make_trial(choose_rules(entrants.named.values(), rules, rule_changes, allow_pickle), games, seed, opponent)
    rival = None if opponent is None else make_player(opponent, trial.rules, allow_pickle)
    field = entrants.field(trial.rules)
    _require_a_player([field])
    outcomes = runner.measure([make_pairing(trial, player, rival) for player in field.players])
    comparison = _ranked(trial, field, outcomes)
    if not comparison.results:
        raise OpponentFaultError(str(outcomes[0]))
    if competition:
        comparison.published.extend(published_results())
    return comparison


def compare_all_games(
    agents: Agents = (),
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    baselines: bool = False,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
) -> dict[str, Comparison]:
    """`compare` in Hunt, Hunt with sonar and Duel, by their default rules. Agents sit out what they cannot play."""
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    entrants = Entrants(agents, baselines, allow_pickle)
    trials = {name: make_trial(Rules(**rules), games, seed, None) for name, rules in STANDARD_GAMES.items()}
    fields = {name: entrants.field(trial.rules, named_may_sit_out=True) for name, trial in trials.items()}
    for name in entrants.named:
        if all(name in field.skipped for field in fields.values()):
            raise UnsuitedRulesError(fields["hunt"].skipped[name])
    _require_a_player(list(fields.values()))
    pairings = [make_pairing(trials[name], player, None) for name, field in fields.items() for player in field.players]
    outcomes = iter(runner.measure(pairings))
    return {
        name: _ranked(trials[name], field, [next(outcomes) for _ in field.players]) for name, field in fields.items()
    }


def _require_a_player(fields: list[Lineup]) -> None:
    if not any(field.players for field in fields):
        raise ValueError(f"no entry can play: {some_reasons(fields[0].skipped)}")


def _ranked(trial: Trial, field: Lineup, outcomes: list[Evaluation | OpponentFaultError]) -> Comparison:
    results = [outcome for outcome in outcomes if isinstance(outcome, Evaluation)]
    results.sort(key=lambda result: result.score.value, reverse=trial.rules.is_duel)
    spoilt = {
        player.name: str(outcome)
        for player, outcome in zip(field.players, outcomes, strict=True)
        if isinstance(outcome, OpponentFaultError)
    }
    return Comparison(trial, results, field.skipped | spoilt)


def round_robin(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    baselines: bool = False,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> RoundRobin:
    """Each pair of agents plays `games` duels, all pairs on the same fleets. The options are those of `compare`.

    The rules default to an agent's own, if they are a duel's, or else to Duel's.
    """
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    entrants = Entrants(agents, baselines, allow_pickle)
    if rules is None:
        own = (policy_rules(agent, allow_pickle) for agent in entrants.named.values())
        rules = next((each for each in own if each and each.is_duel), Rules(game="duel"))
    trial = make_trial(choose_rules([], rules, rule_changes), games, seed, None)
    if not trial.rules.is_duel:
        raise ValueError(f"a round robin needs a duel: {trial.rules.game.title()} is played alone")
    players, skipped = entrants.field(trial.rules)
    if len(players) < 2:
        reasons = f" ({some_reasons(skipped)})" if skipped else ""
        raise ValueError(f"a round robin needs two agents or more that can play, and has {len(players)}{reasons}")
    pairings = [
        make_pairing(replace(trial, opponent=rival.name), player, rival)
        for player, rival in itertools.combinations(players, 2)
    ]
    return RoundRobin(runner.hold_duels(pairings), skipped)
