"""`compare`, `compare_all_games` and `round_robin`."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from battleship_agents.comparison.entrants import Agents, Entrants, Lineup, some_reasons
from battleship_agents.comparison.ranking import (
    STANDARD_GAMES,
    Comparison,
    Overview,
    competition_rules,
    published_results,
)
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.evaluation.api import choose_rules, choose_wrapper, duel_rules
from battleship_agents.evaluation.players import make_pairing, make_rival
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import (
    RunOptions,
    failure_throughout,
    measure_each,
    raising_errors,
    takes_run_options,
)
from battleship_agents.evaluation.spec import EvaluationSpec, make_evaluation_spec
from battleship_agents.exploitability.attack import DEFAULT_BUDGET, attack_each, checked_budget
from battleship_agents.loading.hiders import AnyHider
from battleship_agents.loading.resolver import AgentLike
from battleship_agents.loading.wrappers import WrapperLike
from battleship_agents.parallel.isolation import PolicyProcess
from battleship_env import Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.rules import one_opponent


@takes_run_options
def compare(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int | None = None,
    opponent: AgentLike | None = None,
    seeker: AgentLike | None = None,
    baselines: bool = False,
    competition: bool = False,
    exploit: bool | int = False,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    wrapper: WrapperLike | None = None,
    **options: Any,
) -> Comparison:
    """Rank several policies on the same fleets. The other arguments are those of `evaluate`.

    Args:
        agents: A list of policies, or a dict of them by name. A folder that is not a saved agent's stands for the
            entries in it, and those that cannot play go in `skipped`, as does named code that cannot be loaded
            and a policy that fails in every game.
        seed: Which set of fleets: 0 by default, or one drawn in secret if entries are code. The result gives it.
        baselines: Whether to add every built-in agent that can play the rules quickly, as an empty `agents` does.
        competition: Whether to play by the competition's rules, and add its published figures.
        exploit: In Hunt, whether to attack each agent as `exploit` does, for `attacks`. A number is the budget.
        **options: As in `evaluate`. `allow_code` also lets the Python files in a folder of entries run. They can do
            anything that you can.
    """
    run = RunOptions.of(options)
    entrants = Entrants(agents, baselines, run.loading)
    if competition:
        asked = choose_rules([], rules or competition_rules(), run.rule_changes, run.loading)
        if differences := asked.differences(competition_rules()):
            raise UserError(f"the competition has its own rules, so {', '.join(differences)} cannot be changed")
        if fleets is not None or wrapper is not None:
            raise UserError("the competition has its own fleets and game, so it takes no fleets and no wrapper")
        rules, wrapper = asked, "none"
    rules = choose_rules(deciding := entrants.deciding(), rules, run.rule_changes, run.loading)
    chosen = choose_wrapper(deciding, wrapper, rules, run.loading)
    if chosen and exploit is not False:
        raise UserError(f"an attack is made in the plain game, so exploit cannot go with the wrapper {chosen.name}")
    asked_budget = DEFAULT_BUDGET if exploit is True else exploit
    budget = 0 if exploit is False else checked_budget("the attack's budget", asked_budget, rules)
    opponent = one_opponent(rules, opponent, seeker)
    seed = entrants.seed(run.text.seed(seed), competition)
    spec = make_evaluation_spec(rules, games, seed, run.loading, opponent, fleets, own_fleets, chosen)
    rival = make_rival(opponent, spec.rules, run.loading)
    lineup = entrants.lineup(spec)
    if not lineup.players:
        raise _no_player(lineup.skipped)
    spec, (*players, rival) = run.text.fit(spec, games, [*lineup.players, rival])
    outcomes = measure_each([make_pairing(spec, player, rival) for player in players], run)
    comparison = _ranked(spec, lineup, outcomes)
    if not comparison.results:
        raise outcomes[0] if isinstance(outcomes[0], UserError) else _no_player(comparison.skipped)
    if competition:
        comparison.published.extend(published_results())
    if budget:
        ranked = [player for player in players if player.name not in comparison.skipped]
        comparison.attacks.update(attack_each(ranked, rules, budget, spec.seed, run))
    return comparison


@takes_run_options
def compare_all_games(
    agents: Agents = (),
    *,
    games: int | None = None,
    seed: int | None = None,
    baselines: bool = False,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    **options: Any,
) -> dict[str, Comparison]:
    """`compare` in Hunt, Hunt with sonar and Duel, by their default rules. Agents sit out what they cannot play."""
    if (run := RunOptions.of(options)).rule_changes:
        raise UserError(f"compare_all_games plays by default rules, and takes no {', '.join(run.rule_changes)}")
    entrants = Entrants(agents, baselines, run.loading)
    duel = make_evaluation_spec(
        STANDARD_GAMES["duel"], games, entrants.seed(run.text.seed(seed)), run.loading, None, fleets, own_fleets
    )
    hunts = {name: replace(duel, rules=rules, opponent=None, own_fleets=None) for name, rules in STANDARD_GAMES.items()}
    specs = hunts | {"duel": duel}
    lineups = {name: entrants.lineup(spec, named_may_sit_out=True) for name, spec in specs.items()}
    for name, agent in entrants.named.items():
        if not isinstance(agent, PolicyProcess) and all(name in lineup.skipped for lineup in lineups.values()):
            raise UnsuitedRulesError(lineups["hunt"].skipped[name])
    pairings = []
    for name, lineup in lineups.items():
        specs[name], players = run.text.fit(specs[name], games, lineup.players)
        rival = make_rival(None, specs[name].rules, run.loading)
        pairings += [make_pairing(specs[name], player, rival) for player in players]
    outcomes = iter(measure_each(pairings, run))
    overview = Overview(
        (name, _ranked(specs[name], each, [next(outcomes) for _ in each.players])) for name, each in lineups.items()
    )
    if not any(each.results for each in overview.values()):
        raise _no_player(overview["hunt"].skipped)
    return overview


def _no_player(skipped: dict[str, str]) -> UserError:
    return UserError(f"no entry can play: {some_reasons(skipped)}")


def _ranked(spec: EvaluationSpec, lineup: Lineup, outcomes: Sequence[Evaluation | UserError]) -> Comparison:
    results, skipped = [], dict(lineup.skipped)
    for player, outcome in zip(lineup.players, outcomes, strict=True):
        if failure := outcome if isinstance(outcome, UserError) else failure_throughout(outcome):
            skipped[player.name] = str(failure)
        elif isinstance(outcome, Evaluation):
            results.append(outcome)
    return Comparison(spec, results, skipped)


@takes_run_options
def round_robin(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int | None = None,
    baselines: bool = False,
    fleets: AnyHider | None = None,
    **options: Any,
) -> RoundRobin:
    """Each pair of agents plays `games` duels, all pairs on the same fleets. The options are those of `compare`.

    The rules default to an agent's own, if they are a duel's, or else to Duel's. `fleets` hides both sides' fleets.
    From a list the two sides get neighbours, or each would know where to fire from its own ships.
    """
    run = RunOptions.of(options)
    entrants = Entrants(agents, baselines, run.loading)
    rules = rules or duel_rules(entrants.deciding(), run.loading)
    (rules := choose_rules([], rules, run.rule_changes, run.loading)).require_duel("a round robin needs")
    spec = make_evaluation_spec(rules, games, entrants.seed(run.text.seed(seed)), run.loading, None, fleets, fleets)
    if (own := spec.own_fleets) and spec.fleets and own.listed is not None and own.listed is spec.fleets.listed:
        spec = replace(spec, own_fleets=replace(own, first=-1))
    players, skipped = entrants.lineup(spec)
    _require_two(len(players), skipped)
    spec, players = run.text.fit(spec, games, players)
    pairings = [
        make_pairing(replace(spec, opponent=rival.name), player, rival)
        for player, rival in itertools.combinations(players, 2)
    ]
    duels = raising_errors(measure_each(pairings, run, opponent_competes=True))
    broken = {player.name: str(failure) for player in players if (failure := _failure_in(duels, player.name))}
    _require_two(len(players) - len(broken), skipped | broken)
    duels = [duel for duel in duels if broken.keys().isdisjoint((duel.agent, duel.spec.opponent))]
    return RoundRobin(replace(spec, opponent=None), duels, skipped | broken)


def _require_two(count: int, skipped: dict[str, str]) -> None:
    if count < 2:
        reasons = f" ({some_reasons(skipped)})" if skipped else ""
        raise UserError(f"a round robin needs two agents or more that can play, and has {count}{reasons}")


def _failure_in(duels: list[Evaluation], agent: str) -> UserError | None:
    """If none of the agent's duels was finished, and against some rival it alone was at fault."""
    own = [duel for duel in duels if duel.agent == agent]
    own += [duel.for_opponent() for duel in duels if duel.spec.opponent == agent]
    if any(len(each.faults) + len(each.opponent_log.faults) < each.spec.games for each in own):
        return None
    return next(filter(None, map(failure_throughout, own)), None)
