"""Reading games: as an agent observes them, and whole, as `get_state` returns one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.display import Displayed
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, SIDES, Games
from battleship_env.geometry import Place
from battleship_env.notation.cells import Point
from battleship_env.observations import by_plane
from battleship_env.rules import Rules


@dataclass(frozen=True, eq=False)
class GameState(Displayed):
    """One whole game, hidden fleet and generators included. It can be copied, pickled and restored many times.

    Attributes:
        rules: The rules that it is played by.
        games: The engine's arrays, which may change from release to release.
    """

    rules: Rules
    games: Games

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GameState):
            return NotImplemented
        return self.rules == other.rules and all(map(np.array_equal, self.games, other.games))

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return bool(self.games.status["to_move"][0] == NOBODY)

    @property
    def fleet(self) -> list[Place]:
        """Where the hidden fleet lies now, in the form that `reset` takes. It lacks any ships still to be placed."""
        return self._placed(OPPONENT) if self.rules.traits.fires else []

    @property
    def own_fleet(self) -> list[Place] | None:
        """The agent's own fleet, in a game in which it has one."""
        return self._placed(AGENT) if "own_0" in self.rules.planes else None

    @property
    def ship(self) -> Point | None:
        """The hidden point in Rangefinder."""
        return self.rules.ocean.point(int(self.hidden_board.argmax())) if self.rules.is_rangefinder else None

    def start(self, side: int = AGENT) -> dict[str, Any]:
        """The options of `reset` that deal these fleets and this opener, with `side` as the agent."""
        fleets = (self.fleet, self.own_fleet) if side == AGENT else (self.own_fleet, self.fleet)
        first = SIDES[int(self.games.status["opener"][0] != side)]
        start = {"ship": self.ship, "fleet": fleets[0] or None, "own_fleet": fleets[1] or None, "first": first}
        return json.loads(json.dumps({name: start[name] for name in self.rules.traits.start}))

    def _placed(self, side: int) -> list[Place]:
        fleet, count = self.games.fleets[0, side], int(self.games.boards[0, side].max()) + 1
        return [(int(fleet["row"][n]), int(fleet["column"][n]), WAYS[fleet["vertical"][n]]) for n in range(count)]

    def planes(self) -> dict[str, Array]:
        """The agent's observation by the names of its planes, each as a row of cells."""
        return by_plane(self.rules.planes, observe(self.rules, self.games, AGENT)[0])

    @property
    def hidden_board(self) -> Array:
        """`(height, width)`: the index of the hidden ship on each cell, or -1 for water."""
        return self.games.boards[0, OPPONENT].reshape(self.rules.height, self.rules.width).copy()


def joined(rules: Rules, states: Sequence[object], for_both_sides: bool = False) -> Games:
    """Saved games as one batch, if an env with these rules can go on from them."""
    saved = [state for state in states if isinstance(state, GameState)]
    if len(saved) < len(states):
        other = next(state for state in states if not isinstance(state, GameState))
        raise UserError(f"a state is what get_state or sample_states returned, not {type(other).__name__}")
    for own in {id(state.rules): state.rules for state in saved}.values():
        if differences := rules.differences(own):
            raise UserError(f"this state was saved under other rules: they differ in {', '.join(differences)}")
    # Joined as bytes, as NumPy is slow to join many arrays of records.
    parts = zip(*(state.games for state in saved), strict=True)
    games = Games(*(np.frombuffer(b"".join(map(np.ndarray.tobytes, each)), each[0].dtype) for each in parts))
    if not for_both_sides and (games.status["to_move"] == OPPONENT).any():
        raise UserError("in this state the opponent is to move, and the env steps only for the agent")
    return games


def observe(rules: Rules, games: Games, side: int, rows: Array | None = None) -> Array:
    """A fresh `(rows, planes, height, width)` array."""
    chosen, rules = slice(None) if rows is None else rows, rules.of_side(side)
    views = games.views[chosen, side, : len(rules.planes)]
    fresh = views.astype(rules.observation_dtype, copy=rows is None)  # an array of rows has copied already
    observations = fresh.reshape(len(views), *rules.observation_shape)
    if rules.is_rangefinder:
        miss, _, distance = observations.swapaxes(0, 1)
        fleets = games.fleets[chosen, OPPONENT]
        distance[...] = miss * rules.ocean.distances[fleets["row"][:, 0], fleets["column"][:, 0]]
    return observations


class ObservationView:
    """The agent's side of the first game, for an env that copies it at every step."""

    def __init__(self, rules: Rules, games: Games) -> None:
        self._rules, self._games = rules, games
        self.planes = games.views[0, AGENT].reshape(rules.observation_shape)
        self.mask = games.masks[0, AGENT]
        self.int8_mask = self.mask.view(np.int8)

    def __reduce__(self) -> tuple[type["ObservationView"], tuple[Rules, Games]]:
        """A copy of a view would no longer follow the game."""
        return ObservationView, (self._rules, self._games)
