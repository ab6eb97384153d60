"""Several agents on the same fleets."""

from concurrent.futures import Executor
from typing import Any

from battleship_agents.competition import competition_rules, published_results
from battleship_agents.evaluation import DEFAULT_GAMES, choose_rules, make_trial
from battleship_agents.field import Agents, Entrants, Field, some_reasons
from battleship_agents.parallel.crew import Staffing
from battleship_agents.policies.loading import AgentLike
from battleship_agents.referee.players import make_pairing, make_player
from battleship_agents.referee.schedule import OpponentFaultError, Progress, Referee
from battleship_agents.referee.stopwatch import DEFAULT_MOVE_TIMEOUT
from battleship_agents.registry import UnsuitedRulesError
from battleship_agents.results import Comparison, Evaluation, Trial
from battleship_env import Rules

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
    referee = Referee(Staffing(workers, scheduler, executor), move_timeout, progress)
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
    outcomes = referee.measure([make_pairing(trial, player, rival) for player in field.players])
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
    referee = Referee(Staffing(workers, scheduler, executor), move_timeout, progress)
    entrants = Entrants(agents, baselines, allow_pickle)
    trials = {name: make_trial(Rules(**rules), games, seed, None) for name, rules in STANDARD_GAMES.items()}
    fields = {name: entrants.field(trial.rules, named_may_sit_out=True) for name, trial in trials.items()}
    for name in entrants.named:
        if all(name in field.skipped for field in fields.values()):
            raise UnsuitedRulesError(fields["hunt"].skipped[name])
    _require_a_player(list(fields.values()))
    pairings = [make_pairing(trials[name], player, None) for name, field in fields.items() for player in field.players]
    outcomes = iter(referee.measure(pairings))
    return {
        name: _ranked(trials[name], field, [next(outcomes) for _ in field.players]) for name, field in fields.items()
    }


def _require_a_player(fields: list[Field]) -> None:
    if not any(field.players for field in fields):
        raise ValueError(f"no entry can play: {some_reasons(fields[0].skipped)}")


def _ranked(trial: Trial, field: Field, outcomes: list[Evaluation | OpponentFaultError]) -> Comparison:
    results = [outcome for outcome in outcomes if isinstance(outcome, Evaluation)]
    results.sort(key=lambda result: result.score.value, reverse=trial.rules.is_duel)
    spoilt = {
        player.name: str(outcome)
        for player, outcome in zip(field.players, outcomes, strict=True)
        if isinstance(outcome, OpponentFaultError)
    }
    return Comparison(trial, results, field.skipped | spoilt)
