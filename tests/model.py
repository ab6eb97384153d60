"""A slow, obvious model of the rules, sharing no code with the engine. Cells are (row, column) and ships are sets."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product, zip_longest

import numpy as np


def ship_cells(length, row, column, way):
    return frozenset((row + step, column) if way == "v" else (row, column + step) for step in range(length))


def board(rules):
    return list(product(range(rules.height), range(rules.width)))


def around(cell):
    return {(cell[0] + down, cell[1] + across) for down, across in product((-1, 0, 1), repeat=2)}


@lru_cache(256)
def places(rules, length):
    """Every (row, column, way) on the board for a ship, with its cells."""
    on_board = set(board(rules))
    everywhere = [(*cell, way) for way in ("hv" if length > 1 else "h") for cell in board(rules)]
    return {place: cells for place in everywhere if (cells := ship_cells(length, *place)) <= on_board}


def keep_out(rules, ships):
    """The cells that these ships deny to another."""
    return {near for ship in ships for cell in ship for near in ({cell} if rules.touching else around(cell))}


def layouts(rules, placed=()):
    """Every legal fleet, as a tuple of places."""
    if len(placed) == len(rules.ships):
        yield placed
        return
    denied = keep_out(rules, [ship_cells(length, *place) for length, place in zip(rules.ships, placed, strict=False)])
    for place, cells in places(rules, rules.ships[len(placed)]).items():
        if not cells & denied:
            yield from layouts(rules, (*placed, place))


@dataclass
class Side:
    ships: list
    shots: set = field(default_factory=set)
    hits: set = field(default_factory=set)
    readings: dict = field(default_factory=dict)
    stale: dict = field(default_factory=dict)
    shots_before_move: set = field(default_factory=set)
    sinkings: dict = field(default_factory=dict)
    volleys: dict = field(default_factory=dict)
    picks: list = field(default_factory=list)  # in the volley being chosen; None for a wasted one
    moved: bool = False
    pings: int = 0
    turns: int = 0

    def hull(self):
        return set().union(*self.ships)


def can_finish(rules, ships):
    """Whether the rest of the fleet fits beside these ships."""
    return _fit(rules, tuple(sorted(rules.ships[len(ships) :])), frozenset(keep_out(rules, ships)))


@lru_cache(2**16)
def _fit(rules, lengths, denied):
    return not lengths or any(
        _fit(rules, lengths[:-1], denied | keep_out(rules, [cells]))
        for cells in places(rules, lengths[-1]).values()
        if not cells & denied
    )


class Model:
    """Side 0 is the agent. Where ships are placed in play, a side that is given no fleet places one."""

    def __init__(self, rules, fleet, own_fleet=None, first=0):
        self.rules, self.to_move, self.winner = rules, first, None
        self.sides = [
            Side([ship_cells(length, *place) for length, place in zip(rules.ships, each, strict=True)] if each else [])
            for each in (own_fleet, fleet)
        ]
        self._places = {length: places(rules, length) for length in rules.ships}
        self._rules = rules, rules.changed(game="hunt") if rules.game == "hide" else rules
        self._placers = [
            side for side in (first, 1 - first) if side in {"hide": [0], "classic": [0, 1]}.get(rules.game, [])
        ]
        self._first = first
        if self._placers:
            self._pass_the_move()

    def to_place(self, side):
        """The length of the side's next ship, or 0."""
        return (*self.rules.ships, 0)[len(self.sides[side].ships)] if side in self._placers else 0

    def _pass_the_move(self):
        if placing := [side for side in self._placers if self.to_place(side)]:
            self.to_move = placing[0]
        elif self.rules.game == "hide":
            self.to_move = 1
        else:
            self.to_move = min(self._first, 1 - self._first, key=lambda side: self.sides[side].turns)

    @property
    def over(self):
        return self.winner is not None or self.sides[self.to_move].turns >= 4 * self.rules.cells

    def decode(self, action, side=0):
        plane, cell = divmod(int(action), self.rules.cells)
        return self._rules[side].action_planes[plane], divmod(cell, self.rules.width)

    def mask(self, side):
        actions = range(self._rules[side].action_count)
        if self.over:
            return np.ones(len(actions), bool)
        return np.array([self._legal(side, *self.decode(action, side)) for action in actions])

    def _legal(self, side, kind, cell):
        rules, me, enemy = self.rules, self.sides[side], self.sides[1 - side]
        if kind.startswith("place") != bool(self.to_place(side)):
            return False
        if kind.startswith("place"):
            new = self._places[self.to_place(side)].get((*cell, kind[-1]))
            return bool(new) and not new & keep_out(rules, me.ships) and can_finish(rules, [*me.ships, new])
        if kind == "fire":
            return cell not in me.shots and cell not in me.picks
        if me.picks:
            return False
        if kind == "sonar":
            unread = {near for near in self._block(cell) if near not in me.shots and near not in me.readings}
            return bool(unread) and (rules.max_pings is None or me.pings < rules.max_pings)
        _, ship, way = kind.split("_")
        old = me.ships[int(ship)]
        new = self._places[len(old)].get((*cell, way))
        if me.moved or old & enemy.shots or new is None or new == old or new & enemy.shots:
            return False
        return not new & keep_out(rules, [other for other in me.ships if other is not old])

    def _block(self, cell):
        return {
            (row, column)
            for row, column in around(cell)
            if 0 <= row < self.rules.height and 0 <= column < self.rules.width
        }

    def play(self, action):
        """Returns whether the action was legal, and how many hits it scored."""
        side = self.to_move
        me, enemy = self.sides[side], self.sides[1 - side]
        kind, cell = self.decode(action, side)
        legal, hits = self._legal(side, kind, cell), 0
        if self.to_place(side):
            if legal:
                me.ships.append(ship_cells(self.to_place(side), *cell, kind[-1]))
            me.turns += not legal
            self._pass_the_move()
            return legal, 0
        if kind == "fire" or not legal:
            me.picks.append(cell if legal else None)
            if len(me.picks) < self._volley_size(me, enemy):
                return legal, 0
            hits, me.picks = self._land(me, enemy, set(me.picks) - {None}), []
        elif kind == "sonar":
            me.pings += 1
            me.readings |= {near: near in enemy.hull() for near in self._block(cell)}
        else:
            _, ship, way = kind.split("_")
            me.ships[int(ship)] = ship_cells(self.rules.ships[int(ship)], *cell, way)
            me.moved = True
            enemy.stale, enemy.readings, enemy.shots_before_move = enemy.readings, {}, set(enemy.shots)
            return True, 0
        if enemy.hull() <= me.hits:
            self.winner = side
        elif hits and self.rules.shoot_again:
            return legal, hits
        me.turns += 1
        self.to_move = 1 - side if self.rules.is_duel else side
        if self._placers:
            self._pass_the_move()
        return legal, hits

    def _volley_size(self, me, enemy):
        afloat = sum(not ship <= enemy.shots for ship in me.ships)
        return min(afloat if self.rules.salvo == "ships" else self.rules.salvo, self.rules.cells - len(me.shots))

    def _land(self, me, enemy, volley):
        me.shots |= volley
        me.hits |= volley & enemy.hull()
        for index, ship in enumerate(enemy.ships):
            if ship & volley and ship <= me.hits:
                possible = [each for each in self._places[len(ship)].values() if each & volley and each <= me.hits]
                me.sinkings[index] = ship if self.rules.reveal == "cells" else set().union(*possible)
                me.volleys[index] = volley
        return len(volley & enemy.hull())

    def observation(self, side):
        rules, me, enemy = self._rules[side], self.sides[side], self.sides[1 - side]
        everywhere = board(rules)
        marks = {
            "miss": me.shots - me.hits,
            "hit": me.hits,
            **{f"sunk_{ship}": me.sinkings.get(ship, ()) for ship in range(len(rules.ships))},
            "sonar_empty": [cell for cell, ship in me.readings.items() if not ship],
            "sonar_ship": [cell for cell, ship in me.readings.items() if ship],
            "stale_empty": [cell for cell, ship in me.stale.items() if not ship],
            "stale_ship": [cell for cell, ship in me.stale.items() if ship],
            "enemy_moved": everywhere if enemy.moved else (),
            "fired_before_move": me.shots_before_move,
            **{f"own_{index}": ship for index, ship in zip_longest(range(len(rules.ships)), me.ships, fillvalue=())},
            "to_place": everywhere[: self.to_place(side)],
            "enemy_shots": enemy.shots,
            "enemy_scan": enemy.readings,
            "enemy_scan_stale": enemy.stale,
            "own_moved": everywhere if me.moved else (),
            "pending": set(me.picks) - {None},
            **{f"volley_{ship}": me.volleys.get(ship, ()) for ship in range(len(rules.ships))},
            "pings_left": everywhere[: (rules.max_pings or 0) - me.pings],
            "enemy_pings_left": everywhere[: (rules.max_pings or 0) - enemy.pings],
        }
        observation = np.zeros(rules.observation_shape, np.uint8)
        for plane, name in zip(observation, rules.planes, strict=True):
            for cell in marks[name]:
                plane[cell] = 1
        return observation
