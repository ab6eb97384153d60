"""The environment for TRL's `environment_factory`. It is a plain class, so it does not import TRL."""

import itertools
from typing import Any

from battleship_agents.language.conversation import Conversation, odds_for
from battleship_env import BattleshipEnv, Rules, UserError
from battleship_env.checks import number, true_or_false


# The tools. TRL offers each public method of the environment, and shows its docstring to the model.
def fire(self: Any, cell: str) -> str:
    """Fire at one cell of the enemy's waters.

    Args:
        cell: A column letter and a row number, such as B2.
    """
    return self._game.hear(f"fire {cell}")


def guess(self: Any, x: int, y: int) -> str:
    """Guess the point where the ship is.

    Args:
        x: Its first coordinate.
        y: Its second coordinate.
    """
    return self._game.hear(f"{x}, {y}")


def ping(self: Any, cell: str) -> str:
    """Use the sonar instead of firing.

    Args:
        cell: The centre of the 3x3 block to look at, such as B2.
    """
    return self._game.hear(f"ping {cell}")


def place(self: Any, cell: str, direction: str) -> str:
    """Place your next ship.

    Args:
        cell: Its top-left cell, such as A1.
        direction: Either across or down.
    """
    return self._game.hear(f"place {cell} {direction}")


def reposition(self: Any, ship: str, cell: str, direction: str) -> str:
    """Move one of your undamaged ships.

    Args:
        ship: Any cell that the ship covers now, such as A1.
        cell: Its new top-left cell, such as C3.
        direction: Either across or down.
    """
    return self._game.hear(f"move {ship} to {cell} {direction}")


def trl_environment(*, reward: str | None = None, odds_reward: float = 0, board: bool = False, **rules: Any) -> type:
    """A class for the `environment_factory` of TRL's `GRPOTrainer`, which offers the moves as tools.

    A bad call pays as a miss does. A game that is left unfinished pays as if it were missed to the turn limit, and in
    a duel lost. A data set's column `seed` picks each game. Without one, each batch plays the next game of a series.

    Args:
        reward: As in the env. The default is "misses" for one player, which also ranks unfinished games by their hits.
        odds_reward: From 0 to 1: what a shot at the likeliest cell adds. Other shots add in proportion to their odds.
        board: Whether to draw the board after every move, rather than only tell what the move found.
        **rules: Any fields of `Rules`.
    """
    chosen, board = Rules().changed(**rules), true_or_false("board", board)
    reward = "misses" if reward is None and chosen.traits.sides == 1 else reward
    chosen.payoff_for(reward)
    odds = odds_for(chosen) if number("odds_reward", odds_reward, 1) else None
    if odds_reward and odds is None:
        raise UserError(f"odds_reward is for shots at a fleet, and in {chosen.game.title()} the model fires none")

    class Battleship:
        def __init__(self) -> None:
            self._env, self._seeds = BattleshipEnv(reward=reward, **chosen.to_dict()), itertools.count()

        def reset(self, seed: int | None = None, **columns: Any) -> str:
            """TRL resets every instance once for each batch, so a group's rollouts share their fleet."""
            self._game = Conversation(self._env, next(self._seeds) if seed is None else seed, None, board, tools=True)
            return self._game.opening

        def get_reward(self) -> float:
            game = self._game
            total = game.reward + self._env.miss_reward * game.turns_forfeited - (chosen.is_duel and game.score is None)
            shots = game.shots(odds) if odds else []
            return total + odds_reward * sum(shot.chance / shot.best_chance for shot in shots if shot.chance)

    tools = {"fire": guess if chosen.is_rangefinder else fire, "sonar": ping, "place": place, "move": reposition}
    for tool in (tools[plane.partition("_")[0]] for plane in chosen.action_planes):
        setattr(Battleship, tool.__name__, tool)
    return Battleship
