"""What a Hunt policy does wrong, judged shot by shot against the posterior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.diagnosis.review import GameReview, review_game
from battleship_agents.evaluation.api import TEXT_GAMES, choose_rules, make_trial
from battleship_agents.evaluation.players import isolated, make_pairing, make_player, make_rival, with_text_options
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import Progress, Runner
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import AnyHider
from battleship_agents.loading.resolver import AgentLike
from battleship_agents.parallel.workers import WorkerConfig
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import Rules, UserError
from battleship_env.checks import whole_number

# Without a number of games, reviewing stops between these two once the work is spent.
FEWEST_GAMES, MOST_GAMES = 3, 200
_WORK = 7 * 10**8
_MOST_ASKED = 100_000  # every shot is kept in memory
_PROGRESS_STEPS = 1000


def diagnose(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    fleets: AnyHider | None = None,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    retries: int | None = None,
    concurrency: int | None = None,
    **rule_changes: Any,
) -> Diagnosis:
    """Play a policy in Hunt, or in a duel against `salvo-hard`, and set each shot against the likeliest cell.

    Arguments are as in `evaluate`.

    Args:
        games: How many to review. By default 200, or fewer where the odds are slow to count, or 20 for a text function.
    """
    options = LoadOptions(allow_pickle, allow_code, move_timeout)
    agent = isolated(agent, options)
    rules = choose_rules([agent], rules, rule_changes, options)
    if rules.is_rangefinder or not rules.traits.fires:
        raise UserError(f"a diagnosis is of shots at a fleet, and in {rules.game.title()} the agent fires none")
    games = games if games is None else whole_number("games", games, 1, _MOST_ASKED)
    trial = make_trial(rules, games, seed, None, fleets, None, options, MOST_GAMES)
    player = make_player(agent, rules, options)
    (player,) = with_text_options([player], retries, concurrency)
    games = games or (min(trial.games, TEXT_GAMES) if player.text_options else None)
    played = games or min(trial.games, MOST_GAMES)
    trial = replace(trial, games=played, recorded=played)
    pairing = make_pairing(trial, player, make_rival(None, rules, options))
    (result,) = Runner(WorkerConfig(), move_timeout, progress).measure([pairing])
    assert isinstance(result, Evaluation)  # a built-in opponent does not fail
    return diagnose_results([result], OddsCache(rules), games, progress)[0]


def diagnose_results(
    results: Sequence[Evaluation], odds_cache: OddsCache, games: int | None, progress: Progress | None, share: float = 1
) -> list[Diagnosis]:
    """From the first recorded games of one trial, the same ones for every agent. `share` is of the usual work."""
    records = [result.recorded_games() for result in results]
    most = min(games or MOST_GAMES, *map(len, records))
    faults = [{fault.game: fault.reason for fault in result.faults} for result in results]
    reviews: list[list[GameReview]] = [[] for _ in results]
    for game in range(most):
        for number, result in enumerate(results):
            turns, fault = int(result.turns[game]), faults[number].get(game)
            replies = result.conduct.replies.get(game)
            reviews[number].append(review_game(records[number][game], turns, fault, odds_cache, replies))
        spent = 0 if games else min(odds_cache.work / (share * _WORK), (game + 1) / FEWEST_GAMES)
        done = min(max((game + 1) / most, spent), 1)
        if progress is not None:
            progress(
                "Counting the odds", *((game + 1, most) if games else (int(done * _PROGRESS_STEPS), _PROGRESS_STEPS))
            )
        if done == 1:
            break
    trial = replace(results[0].trial, games=len(reviews[0]))
    return [Diagnosis.of(result.agent, trial, each) for result, each in zip(results, reviews, strict=True)]
