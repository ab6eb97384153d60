"""What a rendering shows, apart from how it is drawn. Until the game is over, only what the agent knows."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array
from battleship_env.batch.snapshot import GameState
from battleship_env.engine.state import AGENT, OPPONENT, WATER
from battleship_env.geometry import ship_cells
from battleship_env.rules import Rules

_MOST_LAYOUTS = 500


class Mark(Enum):
    """A cell's state: its character in text, and its name in a legend."""

    UNKNOWN = ".", "unknown"
    MISS = "o", "miss"
    HIT = "X", "hit"
    SUNK = "#", "sunk"
    READ_EMPTY = "~", "read empty"
    CONTACT = "!", "sonar contact"
    STALE_EMPTY = "-", "stale empty"
    STALE_CONTACT = "?", "stale contact"
    PENDING = "+", "picked"
    SHIP = "S", "ship"
    STALE_READING = ":", "stale reading"  # of one's own waters, where an observation does not say what was found
    STALE_SHIP = "s", "ship on a stale reading"  # for text, which has no hull to draw under the mark

    def __init__(self, symbol: str, meaning: str) -> None:
        self.symbol, self.meaning = symbol, meaning


@dataclass(frozen=True)
class BoardView:
    """One board as a player is shown it."""

    title: str
    marks: Array  # (height, width) of Mark
    ships: Array  # (height, width): the index of the ship to show on each cell, or WATER
    notes: list[str]


@dataclass(frozen=True)
class Scene:
    headline: str
    boards: list[BoardView]
    legend: list[Mark]


def make_scene(state: GameState, reveal: bool) -> Scene:
    hidden = state.hidden_board if reveal or state.over else None
    scene = observed_scene(state.rules, state.games.views[0, AGENT], headline(state), hidden)
    if "enemy_scan_stale" in state.rules.planes:  # the player knows where its ship lay, though no observation says so
        marks = scene.boards[-1].marks
        was_ship = _as_grids(state.rules, state.games.views[0, OPPONENT])["stale_ship"]
        stale = (marks == Mark.STALE_READING) | (marks == Mark.STALE_SHIP)
        marks[stale & was_ship], marks[stale & ~was_ship] = Mark.STALE_CONTACT, Mark.STALE_EMPTY
    return scene


def observed_scene(rules: Rules, observation: Array, title: str, hidden: Array | None = None) -> Scene:
    """From an observation alone, unless the `hidden` board is given to show the enemy's ships."""
    view = _as_grids(rules, observation)
    own = [_own_board(rules, view)] if "enemy_shots" in view else []
    enemy = [known_board(rules, observation)] if "miss" in view else []
    if enemy and hidden is not None:
        enemy[0].ships[:] = hidden
        enemy[0].marks[(hidden != WATER) & (enemy[0].marks == Mark.UNKNOWN)] = Mark.SHIP
        _mark_wrecks(rules, enemy[0].marks, hidden, view["hit"])
    return Scene(title, enemy + own, legend_for(rules))


def legend_for(rules: Rules) -> list[Mark]:
    legend = [Mark.MISS, Mark.HIT, Mark.SUNK, Mark.SHIP]
    if rules.sonar:
        legend += [Mark.READ_EMPTY, Mark.CONTACT]
    if rules.sonar and rules.reposition:
        legend += [Mark.STALE_EMPTY, Mark.STALE_CONTACT]
    if rules.has_volleys:
        legend.append(Mark.PENDING)
    return legend


def headline(state: GameState) -> str:
    turns = int(state.games.players["turns"][0, AGENT if state.rules.traits.fires else OPPONENT])
    if not state.over:
        if length := int(state.planes().get("to_place", np.zeros(1)).sum()):
            return f"Place a ship of length {length}"
        picks = int(state.games.players["picks_left"][0, AGENT])
        return f"Turn {turns + 1}" + (f": {picks} more to pick" if picks else "")
    winner = state.games.status["winner"][0]
    ending = {AGENT: state.rules.traits.victory, OPPONENT: state.rules.traits.defeat}.get(winner, "Cut short")
    return f"{ending} after {turns} turn{'' if turns == 1 else 's'}"


def known_board(rules: Rules, observation: Array) -> BoardView:
    """The enemy's waters as far as one observation tells."""
    view = _as_grids(rules, observation)
    marks = np.full((rules.height, rules.width), Mark.UNKNOWN, object)
    for plane, mark in (
        *(("stale_empty", Mark.STALE_EMPTY), ("stale_ship", Mark.STALE_CONTACT)),
        *(("sonar_empty", Mark.READ_EMPTY), ("sonar_ship", Mark.CONTACT), ("miss", Mark.MISS), ("hit", Mark.HIT)),
        ("pending", Mark.PENDING),
    ):
        if plane in view:
            marks[view[plane]] = mark

    notes = []
    if rules.reveal != "nothing":
        wrecks = [view[f"sunk_{ship}"] for ship in range(len(rules.ships))]
        for cell in _surely_sunk(rules, wrecks):
            marks[cell] = Mark.SUNK
        notes.append(_afloat([length for length, wreck in zip(rules.ships, wrecks, strict=True) if not wreck.any()]))
    notes += _resources(view, "enemy_moved", "enemy_pings_left" if "enemy_pings_left" in view else "pings_left")
    return BoardView("Enemy waters", marks, np.full(marks.shape, WATER), notes)


def _surely_sunk(rules: Rules, wrecks: list[Array]) -> frozenset[tuple[int, int]]:
    """The cells that a wreck covers however the wrecks lie. A wreck's plane holds every place that it could have."""
    layouts = {frozenset[tuple[int, int]]()}
    for length, wreck in zip(rules.ships, wrecks, strict=True):
        marked = set(map(tuple, np.argwhere(wreck).tolist()))
        places = {frozenset(ship_cells(length, (row, column, way))) for row, column in marked for way in WAYS}
        hulls = [cells for cells in places if cells <= marked]
        layouts = {taken | cells for taken in layouts for cells in hulls if not taken & cells} or layouts
        if len(layouts) > _MOST_LAYOUTS:  # what they share is still sure
            layouts = {frozenset.intersection(*layouts)}
    return frozenset.intersection(*layouts)


def _as_grids(rules: Rules, observation: Array) -> dict[str, Array]:
    return dict(zip(rules.planes, observation.reshape(rules.observation_shape) != 0, strict=True))


def _own_board(rules: Rules, view: dict[str, Array]) -> BoardView:
    ships = np.select([view[f"own_{ship}"] for ship in range(len(rules.ships))], [*range(len(rules.ships))], WATER)
    hull, shots = ships != WATER, view["enemy_shots"]
    marks = np.where(hull, np.array(Mark.SHIP), np.array(Mark.UNKNOWN))
    if "enemy_scan_stale" in view:
        marks[view["enemy_scan_stale"] & ~hull] = Mark.STALE_READING
        marks[view["enemy_scan_stale"] & hull] = Mark.STALE_SHIP
    if "enemy_scan" in view:
        marks[view["enemy_scan"] & ~hull] = Mark.READ_EMPTY
        marks[view["enemy_scan"] & hull] = Mark.CONTACT
    marks[shots & ~hull] = Mark.MISS
    marks[shots & hull] = Mark.HIT
    afloat = _mark_wrecks(rules, marks, ships, shots)
    to_place = rules.ships[ships.max() + 1 :]
    fleet = f"To place: {', '.join(map(str, to_place))}" if to_place else _afloat(afloat)
    return BoardView("Your fleet", marks, ships, [fleet, *_resources(view, "own_moved", "pings_left")])


def _mark_wrecks(rules: Rules, marks: Array, ships: Array, shots: Array) -> list[int]:
    """Mark the ships that are wholly hit as sunk, and return the lengths of the others."""
    afloat = []
    for ship, length in enumerate(rules.ships):
        if shots[ships == ship].all():
            marks[ships == ship] = Mark.SUNK
        else:
            afloat.append(length)
    return afloat


def _afloat(lengths: list[int]) -> str:
    return f"Afloat: {', '.join(map(str, lengths)) or 'none'}"


def _resources(view: dict[str, Array], moved: str, pings_left: str) -> list[str]:
    notes = []
    if moved in view:
        notes.append(f"Reposition: {'used' if view[moved].any() else 'unused'}")
    if pings_left in view:
        notes.append(f"Pings left: {view[pings_left].sum()}")
    return notes
