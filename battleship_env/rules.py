"""The rules of a game, and the planes and actions that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from battleship_env.checks import one_of, only_known, true_or_false, whole_number
from battleship_env.coordinates import Point, cell_name, checked_ocean
from battleship_env.engine.crowding import require_room
from battleship_env.engine.spec import MAX_SHIPS, MAX_SIDE, PLACEMENTS, REVEALS

_BOARD = {"height": 10, "width": 10, "ships": (5, 4, 3, 3, 2), "reveal": "name"}
_ONE_SHOT = {"sonar": False, "reposition": False, "salvo": 1}
# What each game fills in for the rules that were not given.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "hunt": _BOARD | _ONE_SHOT,
    "duel": _BOARD | _ONE_SHOT | {"sonar": True, "reposition": True},
    "salvo": _BOARD | _ONE_SHOT | {"salvo": "ships"},
    "rangefinder": {"low": (0, 0), "high": (10, 10), "decimals": 4},
}
GAMES = tuple(_DEFAULTS)
_OCEAN_RULES = ("low", "high", "decimals")
_BY_GAME: Any = None


class ActionParts(NamedTuple):
    kind: str  # "fire", "sonar" or "move"
    cell: int
    ship: int = -1  # this and `way`, "h" or "v", are a move's
    way: str = ""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Everything that decides how a game is played. Rules that cannot be played raise `ValueError`.

    `game` is "hunt", "duel" or "rangefinder", and brings the defaults of that env.
    "salvo" is short for a duel with the defaults of `Battleship/Salvo-v0`.
    """

    game: str = "hunt"
    height: int = _BY_GAME
    width: int = _BY_GAME
    ships: tuple[int, ...] = _BY_GAME
    touching: bool = True
    placement: str = "uniform"
    reveal: str = _BY_GAME
    sonar: bool = _BY_GAME
    max_pings: int | None = None
    reposition: bool = _BY_GAME
    salvo: int | str = _BY_GAME
    illegal: str = "forfeit"
    low: Point = _BY_GAME
    high: Point = _BY_GAME
    decimals: int = _BY_GAME

    def __post_init__(self) -> None:
        defaults = _DEFAULTS[one_of("game", self.game, GAMES)]
        self._store({name: value for name, value in defaults.items() if getattr(self, name) is None})
        self._store({"game": "duel" if self.game == "salvo" else str(self.game)})
        self._store({"illegal": one_of("illegal", self.illegal, ("forfeit", "raise"))})
        if self.is_rangefinder:
            self._check_ocean()
        else:
            self._check_board()
            self._check_turns()
            require_room(self)

    def _store(self, values: dict[str, Any]) -> None:
        """Checked values are stored as plain Python ones, so that equal rules hash alike and save as JSON."""
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _check_ocean(self) -> None:
        low, high = checked_ocean(self.low, self.high)
        self._store({"low": low, "high": high, "decimals": whole_number("decimals", self.decimals, 0, 15)})
        # To the engine, this is a Hunt for one ship of length 1 on a board with a cell for each point.
        board = {"height": high[1] - low[1] + 1, "width": high[0] - low[0] + 1, "ships": (1,), "reveal": "nothing"}
        board |= _ONE_SHOT | {"touching": True, "placement": "uniform", "max_pings": None}
        for name, value in board.items():
            if getattr(self, name) not in (None, value):
                raise ValueError(f"{name} is not a rule of Rangefinder, which takes low, high, decimals and illegal")
        self._store(board)

    def _check_board(self) -> None:
        for name in _OCEAN_RULES:
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is a rule of Rangefinder only")
        self._store(
            {
                "height": whole_number("height", self.height, 2, MAX_SIDE),
                "width": whole_number("width", self.width, 2, MAX_SIDE),
                "ships": _ship_lengths(self.ships),
                "touching": true_or_false("touching", self.touching),
                "placement": one_of("placement", self.placement, PLACEMENTS),
                "reveal": one_of("reveal", self.reveal, REVEALS),
                "sonar": true_or_false("sonar", self.sonar),
                "max_pings": None if self.max_pings is None else whole_number("max_pings", self.max_pings, 0),
                "reposition": true_or_false("reposition", self.reposition),
                "salvo": _shots_a_turn(self.salvo),
            }
        )

    def _check_turns(self) -> None:
        if self.reposition and not self.is_duel:
            raise ValueError("reposition needs a duel: in Hunt the player has no fleet to move")
        if self.salvo == "ships" and not self.is_duel:
            raise ValueError('salvo="ships" needs a duel: in Hunt the player has no ships, so give a number')
        if self.salvo == "ships" and self.reveal == "nothing":
            raise ValueError('salvo="ships" cannot go with reveal="nothing": a smaller volley would tell of a sinking')
        shots = len(self.ships) if self.salvo == "ships" else int(self.salvo)
        if self.is_duel and shots >= sum(self.ships):
            raise ValueError(
                f"this duel could be won by its opening turn: it has {shots} shot{'s' * (shots > 1)}, "
                f"and ships {self.ships} cover {sum(self.ships)} cell{'s' * (sum(self.ships) > 1)}"
            )

    @classmethod
    def from_dict(cls, options: dict[str, Any]) -> "Rules":
        """Like `Rules(**options)`, but a mistyped name gets a suggestion."""
        only_known("rule", options, RULE_NAMES)
        return cls(**options)

    def changed(self, **changes: Any) -> "Rules":
        """These rules with some changed. A change of game also brings that game's own defaults."""
        kept = self.to_dict()
        if (game := changes.get("game", self.game)) != self.game:
            shared = kept.keys() - _ONE_SHOT.keys() if "rangefinder" not in (game, self.game) else {"illegal"}
            kept = {name: kept[name] for name in shared}
        return Rules.from_dict(kept | changes)

    def to_dict(self) -> dict[str, Any]:
        """The rules that this game takes, as JSON would hold them."""
        names = [name for name in RULE_NAMES if name not in _OCEAN_RULES]
        values = {
            name: getattr(self, name) for name in (("game", *_OCEAN_RULES, "illegal") if self.is_rangefinder else names)
        }
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    @cached_property
    def is_rangefinder(self) -> bool:
        return self.game == "rangefinder"

    @property
    def preset(self) -> str:
        """The name in `GAMES` that these rules are a variant of."""
        return "salvo" if self.salvo == "ships" else self.game

    @property
    def has_volleys(self) -> bool:
        return self.salvo != 1

    @property
    def is_duel(self) -> bool:
        return self.game == "duel"

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def turn_limit(self) -> int:
        """Turns after which a game is truncated. Legal play takes under 3 × cells."""
        return 4 * self.cells

    @cached_property
    def planes(self) -> tuple[str, ...]:
        """The names of the observation's planes, in order."""
        ships = range(len(self.ships))
        rationed = self.sonar and self.max_pings is not None
        groups = (
            (True, ["miss", "hit"]),
            (self.reveal != "nothing", [f"sunk_{ship}" for ship in ships]),
            (self.sonar, ["sonar_empty", "sonar_ship"]),
            (self.sonar and self.reposition, ["stale_empty", "stale_ship"]),
            (self.reposition, ["enemy_moved", "fired_before_move"]),
            (self.is_duel, [*(f"own_{ship}" for ship in ships), "enemy_shots"]),
            (self.is_duel and self.sonar, ["enemy_scan"]),
            (self.sonar and self.reposition, ["enemy_scan_stale"]),
            (self.reposition, ["own_moved"]),
            (rationed, ["pings_left"]),
            (rationed and self.is_duel, ["enemy_pings_left"]),
            (self.has_volleys, ["pending"]),
            (self.has_volleys and self.reveal != "nothing", [f"volley_{ship}" for ship in ships]),
            (self.is_rangefinder, ["distance"]),
        )
        return tuple(name for present, names in groups if present for name in names)

    @cached_property
    def action_planes(self) -> tuple[str, ...]:
        """The names of the action planes, in order. An action is `plane * cells + row * width + column`."""
        moves = [f"move_{ship}_{way}" for ship in range(len(self.ships)) for way in "hv"]
        return ("fire", *(["sonar"] if self.sonar else []), *(moves if self.reposition else []))

    @cached_property
    def observation_dtype(self) -> type[np.uint8] | type[np.float32]:
        return np.float32 if self.is_rangefinder else np.uint8

    @cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        return len(self.planes), self.height, self.width

    @cached_property
    def action_count(self) -> int:
        return len(self.action_planes) * self.cells

    def action_name(self, action: int) -> str:
        """An action in words, such as `fire B7`."""
        plane, cell = divmod(whole_number("action", action, 0, self.action_count - 1), self.cells)
        return f"{self.action_planes[plane]} {self.cell_name(cell)}"

    def action_parts(self, action: int) -> ActionParts:
        plane, cell = divmod(action, self.cells)
        kind, *move = self.action_planes[plane].split("_")
        return ActionParts(kind, cell, int(move[0]), move[1]) if move else ActionParts(kind, cell)

    def cell_name(self, cell: int) -> str:
        """`B7` or, in Rangefinder, `(8, 3)`, for cell number `row * width + column`."""
        row, column = divmod(int(cell), self.width)
        return str((self.low[0] + column, self.low[1] + row)) if self.is_rangefinder else cell_name(row, column)

    def differences(self, other: "Rules") -> list[str]:
        """The names of the rules on which the two differ."""
        if self.is_rangefinder != other.is_rangefinder:
            return ["game"]
        return [name for name in self.to_dict() if getattr(self, name) != getattr(other, name)]


RULE_NAMES = tuple(field.name for field in fields(Rules))


def _ship_lengths(ships: object) -> tuple[int, ...]:
    if isinstance(ships, np.ndarray):
        ships = ships.tolist()
    if not isinstance(ships, Sequence) or isinstance(ships, str | bytes):
        raise ValueError(f"ships must be a list of lengths such as (5, 4, 3, 3, 2), not {ships!r}")
    if not 1 <= len(ships) <= MAX_SHIPS:
        raise ValueError(f"ships must hold 1 to {MAX_SHIPS} lengths, not {len(ships)}")
    return tuple(whole_number("each length in ships", length, 1) for length in ships)


def _shots_a_turn(salvo: object) -> int | str:
    if isinstance(salvo, str):
        if salvo != "ships":
            raise ValueError(f'salvo must be a number of shots or "ships", not {salvo!r}')
        return "ships"
    return whole_number("salvo", salvo, 1)
