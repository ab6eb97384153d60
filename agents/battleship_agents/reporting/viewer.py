"""Games packed for `viewer.js`: the boards and the odds after every move."""

import base64
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from battleship_agents.diagnosis.review import GameReview
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, OPPONENT, SIDES, WATER, GameState
from battleship_env.arrays import Array
from battleship_env.moves.outcomes import Move, narrate
from battleship_env.rendering.board import Area, board_data, ship_areas
from battleship_env.rendering.scene import BoardView, headline, legend_for, make_scene

_ODDS_STEPS = 2**16 - 1
_Outlines = dict[str, tuple[Area, ...]]  # by their class on the page


class ViewerData:
    """Most of a frame recurs, so frames hold indices into one pool of values."""

    def __init__(self, odds_cache: OddsCache, is_seeker: bool = False) -> None:
        self._odds_cache, self._rules = odds_cache, odds_cache.rules
        self._pool: dict[Hashable, int] = {}
        self._sides = ("seeker",) if is_seeker else SIDES
        self.agents: list[dict[str, Any]] = []

    def add_agent(self, name: str, games: Iterable[tuple[GameReview, str]]) -> None:
        """Each game comes with its title. An agent with none is left out."""
        if packed := [self._game(review, title) for review, title in games]:
            self.agents.append({"name": name, "games": packed})

    def _game(self, review: GameReview, title: str) -> dict[str, Any]:
        replay = review.replay()
        state = replay.opening()
        outlines: list[_Outlines] = [{}, {}]  # on each side's fleet
        frames = [self._frame("The game begins.", state, outlines)]
        for move in replay.moves():
            _outline(move, state, outlines)
            state = move.state
            frames.append(self._frame(narrate(move, f"The {self._sides[move.side]}"), state, outlines))
        costliest = review.costliest_shot
        return {
            "number": review.game,
            "title": title,
            "frames": frames,
            "placings": sum(self._rules.action_parts(action).kind == "place" for action in replay.actions),
            "shots": {shot.move: shot._asdict() | {"impossible": shot.impossible} for shot in review.shots},
            "replies": review.reply_texts,
            "costliest": costliest and costliest.move,
            "ending": f"A fault ended the game: {review.fault}" if review.fault else f"{headline(state)}.",
        }

    def to_dict(self) -> dict[str, Any]:
        size = {"height": self._rules.height, "width": self._rules.width}
        legend = "".join(mark.symbol for mark in legend_for(self._rules))
        return size | {"legend": legend, "pool": list(self._pool), "agents": self.agents}

    def _frame(self, caption: str, state: GameState, outlines: list[_Outlines]) -> list[Any]:
        chances, exact = self._odds_cache.odds(state.games.views[0, AGENT])
        odds = self._pooled(_packed_odds(chances))
        boards = zip(make_scene(state, False).boards, (OPPONENT, AGENT), strict=False)
        packed = (self._board(board, state, side, outlines[side]) for board, side in boards)
        return [self._pooled(caption), odds, exact, *packed]

    def _board(self, board: BoardView, state: GameState, side: int, outlines: _Outlines) -> list[int]:
        hulls = ship_areas(state.hidden_board if side == OPPONENT else board.ships)
        notes = ". ".join(board.notes).replace(": ", ":\N{NO-BREAK SPACE}")
        parts = board_data(board)["marks"], hulls, notes, tuple(outlines.items())
        return [self._pooled(part) for part in parts]

    def _pooled(self, value: Hashable) -> int:
        return self._pool.setdefault(value, len(self._pool))


def _outline(move: Move, before: GameState, outlines: list[_Outlines]) -> None:
    """A shot or a ping is marked until its side's next one, and a reposition for the rest of the game."""
    rules, (kind, cell, ship, _) = move.rules, move.rules.action_parts(move.action)
    if move.answer.illegal:
        outlines[1 - move.side]["played"] = ()
    elif kind == "move":
        for name, state in (("vacated", before), ("moved", move.state)):
            ships = state.games.boards[0, move.side].reshape(rules.height, rules.width)
            outlines[move.side][name] = (ship_areas(ships)[ship],)
    elif kind == "sonar":
        block = np.isin(np.arange(rules.cells), rules.grid.block(cell)).reshape(rules.height, rules.width)
        outlines[1 - move.side]["played"] = ship_areas(np.where(block, 0, WATER))
    elif kind == "fire":
        cells = move.answer.hits + move.answer.misses or [cell]
        outlines[1 - move.side]["played"] = tuple((*divmod(each, rules.width), 1, 1) for each in cells)


def _packed_odds(odds: Array) -> str:
    """Two bytes a cell. Only a certainty takes the lowest or the highest step."""
    steps = np.clip(np.rint(odds * _ODDS_STEPS), odds > 0, _ODDS_STEPS - (odds < 1))
    return base64.b64encode(steps.astype("<u2").tobytes()).decode()
