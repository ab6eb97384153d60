"""Attacking a policy: a search for the fleets that cost it most, and then fresh games on them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from battleship_agents.evaluation.attack.result import Attack, CurvePoint, SearchFault, SearchLog
from battleship_agents.evaluation.attack.search import FleetSearch
from battleship_agents.evaluation.players import Pairing, Player, pack_players, unpack_players
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import Runner
from battleship_agents.evaluation.trial import Fleets, Trial
from battleship_agents.parallel.workers import WorkerConfig
from battleship_agents.statistics import mean_of
from battleship_env import FIRST_RESERVED_SEED, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.fleets.hiders import HIDERS, FleetList
from battleship_env.fleets.places import describe_fleets, ship_text

DEFAULT_BUDGET, MAX_BUDGET, FRESH_GAMES = 20_000, 10**7, 2000
_CURVE_POINTS, _MIDDLE_POINTS = 10, (4, 5)
_REASONS_KEPT = 3
_HOPELESS = 16  # faults in a row, after which the search stops


@dataclass(frozen=True)
class _SearchRound(Trial):
    """Its seeds lie below those that are kept for evaluation, and so apart from the fresh games'."""

    played_before: int = 0

    @cached_property
    def seeds(self) -> range:
        first = FIRST_RESERVED_SEED - (self.seed + 1) * MAX_BUDGET + self.played_before
        return range(first, first + self.games)


def checked_budget(name: str, games: object, rules: Rules) -> int:
    if rules.traits != Rules().traits:
        raise UserError(
            f"an attack hides fleets from a policy in Hunt, with or without sonar or volleys, "
            f"and not in {rules.preset.title()}"
        )
    return whole_number(name, games, 1, MAX_BUDGET)


def attack_each(players: Sequence[Player], rules: Rules, budget: int, seed: int, runner: Runner) -> dict[str, Attack]:
    """Each round of a search needs the last, so a worker is given a whole attack."""
    if not runner.worker_config.is_parallel:
        return {player.name: attack(player, rules, budget, seed, runner) for player in players}
    attacks: dict[str, Attack] = {}
    with runner.worker_config.start() as pool:
        options = rules, budget, seed, runner.move_timeout
        futures = {each.name: pool.submit(_attack_here, pack_players([each]), *options) for each in players}
        for name, future in futures.items():
            if runner.progress is not None:
                runner.progress("Attacking", len(attacks), len(futures))
            attacks[name] = pool.result(future)
    return attacks


def _attack_here(player: bytes, rules: Rules, budget: int, seed: int, move_timeout: float | None) -> Attack:
    return attack(unpack_players(player)[0], rules, budget, seed, Runner(WorkerConfig(), move_timeout, None))


def attack(player: Player, rules: Rules, budget: int, seed: int, runner: Runner) -> Attack:
    fresh = Trial(rules, FRESH_GAMES, seed, None)
    places, log = search_fleets(player, rules, budget, seed, runner)
    hider = FleetList(rules, places)
    trials = replace(fresh, fleets=Fleets(hider.name, listed=places)), replace(fresh, fleets=_uniform(rules))
    attacked, uniform = _play(player, trials, runner)
    return Attack(hider, attacked, uniform, log)


def _uniform(rules: Rules) -> Fleets | None:
    """None where the rules' own placement is uniform, or is the only one that can fit their ships."""
    try:
        return None if rules.placement == "uniform" else Fleets("uniform", HIDERS["uniform"](rules).source)
    except UserError:
        return None


def _play(player: Player, trials: Sequence[Trial], runner: Runner) -> list[Evaluation]:
    """With no opponent that could fail, each has a result."""
    return cast(list[Evaluation], runner.measure([Pairing(trial, player, None) for trial in trials]))


def search_fleets(player: Player, rules: Rules, budget: int, seed: int, runner: Runner) -> tuple[Array, SearchLog]:
    """The costliest fleets found, as place numbers."""
    quiet = runner._replace(progress=None)
    search, log = FleetSearch(rules, budget, np.random.default_rng(seed)), SearchLog(budget)
    leader_turns: dict[int, list[int]] = defaultdict(list)  # by point of the curve
    ends: dict[int, int] = {}
    failures = 0
    while search.spent < budget and failures < _HOPELESS:
        proposed = search.propose()
        count, fleets = len(proposed.fleets), Fleets("search", listed=proposed.fleets)
        trial = _SearchRound(rules, count, seed, None, count, fleets, played_before=search.spent)
        (result,) = _play(player, [trial], quiet)
        finished = np.isin(np.arange(count), [fault.game for fault in result.faults], invert=True)
        search.learn(proposed, result.turns, search.layouts.cell_times(result.recording), finished)
        _log_faults(log, result, proposed.fleets)
        failures = 0 if finished.any() else failures + count
        point, leading = (search.spent - 1) * _CURVE_POINTS // budget, slice(count - proposed.leading, count)
        leader_turns[point] += result.turns[leading][finished[leading]].tolist()
        ends[point] = search.spent
        if runner.progress is not None:
            runner.progress(f"Attacking {player.name}", search.spent, budget)
    log.games, log.fleets_tried, log.tried_every_fleet = search.spent, search.tried, search.tried_all
    log.curve = [CurvePoint(ends[point], mean_of(np.array(turns))) for point, turns in leader_turns.items() if turns]
    if middle := [turns for point in _MIDDLE_POINTS for turns in leader_turns[point]]:
        log.halfway = mean_of(np.array(middle))
    return search.costliest(), log


def _log_faults(log: SearchLog, result: Evaluation, fleets: Array) -> None:
    rules = result.trial.rules
    log.illegal_actions += result.illegal_actions
    log.games_with_faults += len(result.faults)
    for game, seed, reason in result.faults:
        if len(log.faults) < _REASONS_KEPT and all(reason != fault.reason for fault in log.faults):
            (fleet,) = describe_fleets(rules, fleets[[game]])
            log.faults.append(SearchFault(", ".join(map(ship_text, rules.ships, fleet)), seed, reason))
