"""The Inspect task. `inspect eval` finds it through the package's entry point."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import Score, mean, scorer, stderr
from inspect_ai.solver import solver

from battleship_agents.diagnosis import diagnose_results
from battleship_agents.evaluation.api import evaluate
from battleship_agents.evaluation.spec import RECORDED_GAMES, evaluation_seed
from battleship_agents.language.conversation import Conversation, odds_for
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, SIDES, BattleshipEnv, Rules
from battleship_env.agent import UnsuitedRulesError
from battleship_env.checks import true_or_false, whole_number
from battleship_env.text.dialogue import checked_retries
from battleship_env.text.reading import BAD_KINDS

_BASELINES = ("random", "search")


@task
def battleship(games: int = 20, seed: int = 0, retries: int = 5, board: bool = False, **rules: Any) -> Task:
    """See `battleship_agents.inspect_task`."""
    chosen = Rules().changed(**rules)
    checked_retries(retries), true_or_false("board", board)
    samples = [
        Sample(_begin(chosen, game, seed, board).opening, id=f"game-{game}", metadata={"game": game})
        for game in range(whole_number("games", games, 1, RECORDED_GAMES))
    ]
    solve = play_battleship(chosen.to_dict(), seed, retries, board)
    return Task(dataset=samples, solver=solve, scorer=battleship_scores(chosen.to_dict(), games, seed))


# Inspect puts the package's name in front itself, but not in an editable install.
task(name="battleship_agents/battleship")(battleship.__wrapped__)


def _begin(rules: Rules, game: int, seed: int, board: bool) -> Conversation:
    first = SIDES[game % 2] if rules.is_duel else None
    return Conversation(BattleshipEnv(**rules.to_dict()), evaluation_seed(game, seed), first, board)


@solver
def play_battleship(rules: dict[str, Any], seed: int, retries: int, board: bool) -> Callable[..., Any]:
    odds = odds_for(Rules(**rules))

    async def solve(state: Any, generate: Any) -> Any:
        game = _begin(Rules(**rules), state.metadata["game"], seed, board)
        try:
            while game.score is None and game.dialogue.tries <= retries:
                state = await generate(state)
                state.messages.append(ChatMessageUser(content=game.hear(state.output.completion)))
        finally:  # Inspect ends a sample at its limits by raising, and then scores it
            state.store.set("figures", _figures(game, odds))
        return state

    return solve


def _figures(game: Conversation, odds: OddsCache | None) -> dict[str, float]:
    """Each turn that a game forfeits gives up a whole shot, as an illegal action does."""
    rules, score = game.env.rules, game.score
    figures = {
        "turns": score["turns"] if score else rules.turn_limit * rules.traits.fires,
        "finished": score is not None,
        "bad_replies": sum(game.dialogue.log.counts[kind] for kind in BAD_KINDS),
    }
    if rules.is_duel:
        figures["won"] = bool(score and score["won"])
    if odds is not None:
        view = game.env.get_state().games.views[0, AGENT]
        best = (odds.odds(view)[0] * (view[rules.planes.index("hit")] == 0)).max()
        figures["given_up"] = sum(shot.given_up for shot in game.shots(odds)) + best * game.turns_forfeited
    return {name: float(value) for name, value in figures.items()}


@scorer(metrics={"*": [mean(), stderr()]})
def battleship_scores(rules: dict[str, Any], games: int, seed: int) -> Callable[..., Any]:
    baselines, odds = dict[str, Any](), odds_for(Rules(**rules))
    for name in _BASELINES:
        with suppress(UnsuitedRulesError):
            result = evaluate(name, Rules(**rules), games=games, seed=seed)
            baselines[f"{name}_turns"] = result.turns
            if result.spec.rules.is_duel:
                baselines[f"{name}_won"] = result.won
            if odds is not None:
                (diagnosis,) = diagnose_results([result], odds, games, None)
                baselines[f"{name}_given_up"] = [review.given_up for review in diagnosis.reviews]

    async def score(state: Any, target: Any) -> Score:
        beside = {name: float(by_game[state.metadata["game"]]) for name, by_game in baselines.items()}
        return Score(value=state.store.get("figures") | beside)

    return score
