"""Playing agents on the evaluation fleets: one alone, several side by side, or each against each."""

import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from battleship_agents.evaluation.entrants import Agents, Entrants, Lineup, some_reasons
from battleship_agents.evaluation.players import (
    Player,
    has_text_function,
    isolated,
    make_pairing,
    make_player,
    make_rival,
    with_text_options,
)
from battleship_agents.evaluation.ratings import RoundRobin
from battleship_agents.evaluation.results import Comparison, Evaluation, competition_rules, published_results
from battleship_agents.evaluation.runner import OpponentFaultError, Progress, Runner
from battleship_agents.evaluation.spec import MAX_SEED, EvaluationSpec, Fleets, in_order
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.exploitability.attack import DEFAULT_BUDGET, attack_each, checked_budget
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import AnyHider, resolver
from battleship_agents.loading.resolver import AgentLike, agent_name, policy_rules
from battleship_agents.parallel.isolation import PolicyProcess
from battleship_agents.parallel.workers import WorkerConfig
from battleship_env import MemoryRules, Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.checks import whole_number
from battleship_env.fleets.options import HIDER_ARGUMENTS, hiders_by_side
from battleship_env.rules import checked_rules, one_opponent, opponent_in

DEFAULT_GAMES = 10_000
TEXT_GAMES = 20  # the default for a text function, as each move is a call that may be slow and paid for
MAX_GAMES = 10**8


def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    opponent: AgentLike | None = None,
    seeker: AgentLike | None = None,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    retries: int | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> Evaluation:
    """Play one policy on the evaluation fleets.

    A game in which the policy fails scores the worst and is listed in `faults`; under `illegal="raise"` it raises.

    Args:
        agent: Anything that `as_agent` takes. Code that is named by file or module runs in a process of its own.
        rules: By default the policy's own, or else Hunt's.
        games: How many to play: 10,000, or 20 for a text function, or one on each fleet of a list.
            In a duel the agent opens the even ones.
        seed: Which set of evaluation fleets.
        opponent: In a duel, anything that `as_agent` takes. The default is "salvo-hard".
        seeker: Hide's name for the opponent, which plays Hunt for the agent's fleet.
        fleets: What hides the fleet that the agent fires at: anything that `as_hider` takes. A list or a file is
            played in order, and goes round again if there are more games than fleets.
        own_fleets: The same for the agent's own fleet, in a duel.
        progress: Called with an agent's name, its games done and its games in all.
        allow_pickle: Whether an SB3 zip may be opened. Opening one can run any code.
        allow_code: Whether a run's own network may be imported. That can run any code.
        move_timeout: Seconds that a policy may take to answer, or 0 for no limit.
        retries: How many more replies a text function may give after a bad one. The default is 2.
        concurrency: How many calls to a text function may be in flight. The default is 8.
        workers: Local processes to share the games among. Like the next two, it changes no figure.
        scheduler: A Dask scheduler's address, to use its workers instead.
        executor: Any `concurrent.futures.Executor`, to use that instead.
        **rule_changes: Single rules to change, such as `height=8`; or a memory `benchmark`, with `previous_action`.
    """
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    options = LoadOptions(allow_pickle, allow_code, move_timeout)
    agent = isolated(agent, options)
    rules = choose_rules([agent], rules, rule_changes, options)
    opponent = one_opponent(rules, opponent, seeker)
    trial = make_trial(rules, games, seed, opponent, fleets, own_fleets, options)
    player = make_player(agent, trial.rules, options)
    rival = make_rival(opponent, trial.rules, options)
    player, rival = with_text_options([player, rival], retries, concurrency)
    (outcome,) = runner.measure([make_pairing(_affordable(trial, games, [player, rival]), player, rival)])
    if isinstance(outcome, OpponentFaultError):
        raise outcome
    return outcome


def _affordable(trial: EvaluationSpec, games: int | None, players: Sequence[Player | None]) -> EvaluationSpec:
    is_usual = games is None and trial.games == DEFAULT_GAMES
    return replace(trial, games=TEXT_GAMES) if is_usual and has_text_function(players) else trial


def choose_rules(
    agents: Iterable[AgentLike], rules: Rules | None, changes: dict[str, Any], options: LoadOptions
) -> Rules:
    if rules is None:
        rules = next(filter(None, (policy_rules(agent, options) for agent in agents)), None) or Rules()
        rules = MemoryRules() if "benchmark" in changes and not isinstance(rules, MemoryRules) else rules
    if not isinstance(rules, MemoryRules) and {"benchmark", "previous_action"} & changes.keys():
        raise UserError("a benchmark has its own rules, so it goes without others, and previous_action goes with one")
    return checked_rules(rules).changed(**changes)


def duel_rules(agents: Iterable[AgentLike], options: LoadOptions) -> Rules:
    """The first agent's own that are a duel's, or else Duel's."""
    own = (policy_rules(agent, options) for agent in agents)
    return next((each for each in own if each and each.is_duel), Rules(game="duel"))


def make_trial(
    rules: Rules,
    games: int | None,
    seed: int,
    opponent: AgentLike | None,
    fleets: AnyHider | None,
    own_fleets: AnyHider | None,
    options: LoadOptions,
    usual_games: int = DEFAULT_GAMES,
) -> EvaluationSpec:
    name = None if (opponent := opponent_in(rules, opponent)) is None else agent_name(opponent)
    hiders = hiders_by_side(rules, fleets, own_fleets, resolver(options))
    if games is None:
        games = max((len(each) for each in map(in_order, hiders.values()) if each is not None), default=usual_games)
    trial = EvaluationSpec(
        rules, whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, MAX_SEED), name
    )
    for (argument, side), given in zip(HIDER_ARGUMENTS.items(), (fleets, own_fleets), strict=True):
        if given is not None:
            trial = replace(trial, **{argument: Fleets.of(given, hiders[side], side, trial)})  # type: ignore[arg-type]
    return trial


STANDARD_GAMES: dict[str, dict[str, Any]] = {"hunt": {}, "hunt-sonar": {"sonar": True}, "duel": {"game": "duel"}}


def compare(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    opponent: AgentLike | None = None,
    seeker: AgentLike | None = None,
    baselines: bool = False,
    competition: bool = False,
    exploit: bool | int = False,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    retries: int | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> Comparison:
    """Rank several policies on the same fleets. The other arguments are those of `evaluate`.

    Args:
        agents: A list of policies, or a dict of them by name. A folder that is not a saved agent's stands for the
            entries in it, and those that cannot play go in `skipped`, as does named code that cannot be loaded.
        baselines: Whether to add every built-in agent that can play the rules quickly, as an empty `agents` does.
        allow_code: Whether the Python files in a folder of entries may be run, and a run's own network imported.
            They can do anything that you can.
        competition: Whether to play by the competition's rules, and add its published figures.
        exploit: In Hunt, whether to attack each agent as `exploit` does, for `attacks`. A number is the budget.
    """
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    options = LoadOptions(allow_pickle, allow_code, move_timeout)
    entrants = Entrants(agents, baselines, options)
    if competition:
        asked = choose_rules([], rules or competition_rules(), rule_changes, options)
        if differences := asked.differences(competition_rules()):
            raise UserError(f"the competition has its own rules, so {', '.join(differences)} cannot be changed")
        if fleets is not None:
            raise UserError("the competition draws its own fleets, so fleets cannot be given")
        rules = asked
    rules = choose_rules(entrants.named.values(), rules, rule_changes, options)
    asked_budget = DEFAULT_BUDGET if exploit is True else exploit
    budget = 0 if exploit is False else checked_budget("the attack's budget", asked_budget, rules)
    opponent = one_opponent(rules, opponent, seeker)
    trial = make_trial(rules, games, seed, opponent, fleets, own_fleets, options)
    rival = make_rival(opponent, trial.rules, options)
    lineup = entrants.lineup(trial.rules)
    _require_a_player(lineup)
    *lineup.players[:], rival = with_text_options([*lineup.players, rival], retries, concurrency)
    trial = _affordable(trial, games, [*lineup.players, rival])
    outcomes = runner.measure([make_pairing(trial, player, rival) for player in lineup.players])
    comparison = _ranked(trial, lineup, outcomes)
    if not comparison.results:
        raise OpponentFaultError(str(outcomes[0]))
    if competition:
        comparison.published.extend(published_results())
    if budget:
        comparison.attacks.update(attack_each(lineup.players, rules, budget, trial.seed, runner))
    return comparison


def compare_all_games(
    agents: Agents = (),
    *,
    games: int | None = None,
    seed: int = 0,
    baselines: bool = False,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    retries: int | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
) -> dict[str, Comparison]:
    """`compare` in Hunt, Hunt with sonar and Duel, by their default rules. Agents sit out what they cannot play."""
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    options = LoadOptions(allow_pickle, allow_code, move_timeout)
    entrants = Entrants(agents, baselines, options)
    duel = make_trial(Rules(**STANDARD_GAMES["duel"]), games, seed, None, fleets, own_fleets, options)
    hunts = {name: Rules(**options) for name, options in STANDARD_GAMES.items() if name != "duel"}
    trials = {name: replace(duel, rules=rules, opponent=None, own_fleets=None) for name, rules in hunts.items()}
    trials["duel"] = duel
    lineups = {name: entrants.lineup(trial.rules, named_may_sit_out=True) for name, trial in trials.items()}
    for name, agent in entrants.named.items():
        if not isinstance(agent, PolicyProcess) and all(name in lineup.skipped for lineup in lineups.values()):
            raise UnsuitedRulesError(lineups["hunt"].skipped[name])
    _require_a_player(*lineups.values())
    for name, lineup in lineups.items():
        lineup.players[:] = with_text_options(lineup.players, retries, concurrency)
        trials[name] = _affordable(trials[name], games, lineup.players)
    rivals = {name: make_rival(None, trial.rules, options) for name, trial in trials.items()}
    pairings = [make_pairing(trials[name], each, rivals[name]) for name in lineups for each in lineups[name].players]
    outcomes = iter(runner.measure(pairings))
    return {
        name: _ranked(trials[name], lineup, [next(outcomes) for _ in lineup.players])
        for name, lineup in lineups.items()
    }


def _require_a_player(*lineups: Lineup) -> None:
    if not any(lineup.players for lineup in lineups):
        raise UserError(f"no entry can play: {some_reasons(lineups[0].skipped)}")


def _ranked(trial: EvaluationSpec, lineup: Lineup, outcomes: list[Evaluation | OpponentFaultError]) -> Comparison:
    results = [outcome for outcome in outcomes if isinstance(outcome, Evaluation)]
    results.sort(key=lambda result: -trial.metric.sign * result.score.value)
    spoilt = {
        player.name: str(outcome)
        for player, outcome in zip(lineup.players, outcomes, strict=True)
        if isinstance(outcome, OpponentFaultError)
    }
    return Comparison(trial, results, lineup.skipped | spoilt)


def round_robin(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    baselines: bool = False,
    fleets: AnyHider | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    retries: int | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> RoundRobin:
    """Each pair of agents plays `games` duels, all pairs on the same fleets. The options are those of `compare`.

    The rules default to an agent's own, if they are a duel's, or else to Duel's. `fleets` hides both sides' fleets.
    From a list the two sides get neighbours, or each would know where to fire from its own ships.
    """
    runner = Runner(WorkerConfig(workers, scheduler, executor), move_timeout, progress)
    options = LoadOptions(allow_pickle, allow_code, move_timeout)
    entrants = Entrants(agents, baselines, options)
    rules = rules or duel_rules(entrants.named.values(), options)
    (rules := choose_rules([], rules, rule_changes, options)).require_duel("a round robin needs")
    trial = make_trial(rules, games, seed, None, fleets, fleets, options)
    if (own := trial.own_fleets) and trial.fleets and own.listed is not None and own.listed is trial.fleets.listed:
        trial = replace(trial, own_fleets=replace(own, first=-1))
    players, skipped = entrants.lineup(trial.rules)
    if len(players) < 2:
        reasons = f" ({some_reasons(skipped)})" if skipped else ""
        raise UserError(f"a round robin needs two agents or more that can play, and has {len(players)}{reasons}")
    players = with_text_options(players, retries, concurrency)
    trial = _affordable(trial, games, players)
    pairings = [
        make_pairing(replace(trial, opponent=rival.name), player, rival)
        for player, rival in itertools.combinations(players, 2)
    ]
    return RoundRobin(runner.hold_duels(pairings), skipped)
