"""What a policy does wrong, judged shot by shot against the posterior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.diagnosis.review import GameReview, review_game
from battleship_agents.evaluation.api import agent_and_rules, pairing_for
from battleship_agents.evaluation.players import run_folder
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import Progress, RunOptions, failure_throughout, measure, takes_run_options
from battleship_agents.evaluation.spec import make_evaluation_spec
from battleship_agents.loading.hiders import AnyHider
from battleship_agents.loading.resolver import AgentLike
from battleship_agents.players.neural.card import read_card
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import Rules, UserError
from battleship_env.checks import whole_number

# Without a number of games, reviewing stops between these two once the work is spent.
FEWEST_GAMES, MOST_GAMES = 3, 200
WORK = 7 * 10**8
_MOST_ASKED = 100_000  # every shot is kept in memory
_PROGRESS_STEPS = 1000


@takes_run_options
def diagnose(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    fleets: AnyHider | None = None,
    wrapper: str | None = None,
    **options: Any,
) -> Diagnosis:
    """Play a policy in Hunt, or in a duel against `salvo-hard`, and set each shot against the likeliest cell.

    Arguments are as in `evaluate`.

    Args:
        games: How many to review. By default 200, or fewer where the odds are slow to count, or 20 for a text function.
        wrapper: Only "none", which lets a run that was trained with a wrapper play the plain game.
    """
    run = RunOptions.of(options)
    agent, rules = agent_and_rules(agent, rules, run)
    if wrapper is None and (folder := run_folder(agent)):
        wrapper = read_card(folder).wrapper
    if wrapper and wrapper != "none":
        raise UserError(
            f"the odds are those of the plain game, so there is no diagnosis under the wrapper {wrapper}. "
            'To diagnose this agent in the plain game, pass --wrapper none (in Python, wrapper="none")'
        )
    if not rules.has_odds:
        raise UserError(f"a diagnosis is of shots at a fleet, and in {rules.game.title()} the agent fires none")
    games = games if games is None else whole_number("games", games, 1, _MOST_ASKED)
    spec = make_evaluation_spec(rules, games, seed, run.loading, fleets=fleets)
    pairing = pairing_for(agent, None, spec, games, run)
    spec, games = pairing.spec, pairing.spec.games if pairing.player.text_options else games
    played = games or min(spec.games, MOST_GAMES)
    result = measure(pairing._replace(spec=replace(spec, games=played, recorded=played)), run)
    if failure := failure_throughout(result):
        raise failure
    return diagnose_results([result], OddsCache(rules), games, run.progress)[0]


def diagnose_results(
    results: Sequence[Evaluation], odds_cache: OddsCache, games: int | None, progress: Progress | None, share: float = 1
) -> list[Diagnosis]:
    """From the first recorded games, the same ones for every agent. `share` is of the usual work."""
    records = [result.recorded_games() for result in results]
    most = min(games or MOST_GAMES, *map(len, records))
    faults = [{fault.game: fault.reason for fault in result.faults} for result in results]
    reviews: list[list[GameReview]] = [[] for _ in results]
    for game in range(most):
        for number, result in enumerate(results):
            turns, fault = int(result.turns[game]), faults[number].get(game)
            replies = result.log.replies.get(game)
            reviews[number].append(review_game(records[number][game], turns, fault, odds_cache, replies))
        spent = 0 if games else min(odds_cache.work / (share * WORK), (game + 1) / FEWEST_GAMES)
        done = min(max((game + 1) / most, spent), 1)
        steps = (game + 1, most) if games else (int(done * _PROGRESS_STEPS), _PROGRESS_STEPS)
        if progress is not None:
            progress("Counting the odds", *steps)
        if done == 1:
            break
    spec = replace(results[0].spec, games=len(reviews[0]))
    return [Diagnosis.of(result.agent, spec, each) for result, each in zip(results, reviews, strict=True)]
