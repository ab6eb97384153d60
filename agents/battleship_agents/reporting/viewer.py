"""Games packed for `viewer.js`: the boards and the odds after every move."""

import base64
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from battleship_agents.diagnosis.review import GameReview, Shot, has_odds
from battleship_agents.odds.cache import OddsCache
from battleship_agents.reporting.board import board_data, ship_areas
from battleship_env import GameState
from battleship_env.arrays import Array
from battleship_env.engine.state import AGENT, OPPONENT, SIDES
from battleship_env.moves import narrate
from battleship_env.rendering.scene import Board, headline, make_scene

_ODDS_STEPS = 2**16 - 1


class ViewerData:
    """Most of a frame recurs, so frames hold indices into one pool of values."""

    def __init__(self, odds_cache: OddsCache, is_seeker: bool = False) -> None:
        self._odds_cache, self._rules = odds_cache, odds_cache.rules
        self._pool: dict[Hashable, int] = {}
        self._sides = ("seeker",) if is_seeker else SIDES
        self.agents: list[dict[str, Any]] = []
        self._legend = ""
        self.board_count = 1

    def add_agent(self, name: str, games: Iterable[tuple[GameReview, str]]) -> None:
        """Each game comes with its title. An agent with none is left out."""
        if packed := [self._game(review, title) for review, title in games]:
            self.agents.append({"name": name, "games": packed})

    def _game(self, review: GameReview, title: str) -> dict[str, Any]:
        replay = review.replay()
        scene = make_scene(state := replay.opening(), False)
        self.board_count = len(scene.boards)
        self._legend = "".join(mark.symbol for mark in scene.legend)
        frames = [self._frame("The game begins.", None, state)]
        for move in replay.moves():
            kind, cell, *_ = self._rules.action_parts(move.action)
            state, aimed = move.state, move.side == AGENT and kind not in ("move", "place")
            caption = narrate(move, f"The {self._sides[move.side]}")
            frames.append(self._frame(caption, cell if aimed else None, state))
        costliest = review.costliest_shot
        return {
            "number": review.game,
            "title": title,
            "frames": frames,
            "shots": {shot.move: _packed_shot(shot) for shot in review.shots},
            "costliest": costliest and costliest.move,
            "ending": f"A fault ended the game: {review.fault}" if review.fault else f"{headline(state)}.",
        }

    def to_dict(self) -> dict[str, Any]:
        rules = self._rules
        return {
            "height": rules.height,
            "width": rules.width,
            "legend": self._legend,
            "pool": list(self._pool),
            "agents": self.agents,
        }

    def _frame(self, caption: str, cell: int | None, state: GameState) -> list[Any]:
        view, odds, exact = state.games.views[0, AGENT], None, False
        if has_odds(self._rules, view):
            chances, exact = self._odds_cache.odds(view)
            odds = self._pooled(_packed_odds(chances))
        boards = zip(make_scene(state, False).boards, (OPPONENT, AGENT), strict=False)
        return [self._pooled(caption), cell, odds, exact, *(self._board(board, state, side) for board, side in boards)]

    def _board(self, board: Board, state: GameState, side: int) -> list[int]:
        hulls = ship_areas(state.hidden_board if side == OPPONENT else board.ships)
        return [self._pooled(board_data(board)["marks"]), self._pooled(hulls), self._pooled(". ".join(board.notes))]

    def _pooled(self, value: Hashable) -> int:
        return self._pool.setdefault(value, len(self._pool))


def _packed_odds(odds: Array) -> str:
    """Two bytes a cell. Only a certainty takes the lowest or the highest step."""
    steps = np.clip(np.rint(odds * _ODDS_STEPS), odds > 0, _ODDS_STEPS - (odds < 1))
    return base64.b64encode(steps.astype("<u2").tobytes()).decode()


def _packed_shot(shot: Shot) -> dict[str, Any]:
    return {
        "cell": shot.cell,
        "chance": shot.chance,
        "bestCell": shot.best_cell,
        "bestChance": shot.best_chance,
        "phase": shot.phase,
        "impossible": shot.impossible,
    }
