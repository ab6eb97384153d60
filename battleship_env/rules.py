"""The rules of a game, and the planes and actions that follow from them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from battleship_env.cells import cell_name
from battleship_env.checks import one_of, only_known, true_or_false, whole_number
from battleship_env.engine.crowding import require_room
from battleship_env.engine.spec import MAX_SHIPS, MAX_SIDE, PLACEMENTS, REVEALS

GAMES = ("hunt", "duel")
_ON_IN_A_DUEL: Any = None


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Everything that decides how a game is played. Rules that cannot be played raise `ValueError`.

    `Rules()` is `Battleship/Hunt-v0` and `Rules(game="duel")` is `Battleship/Duel-v0`.
    """

    game: str = "hunt"
    height: int = 10
    width: int = 10
    ships: tuple[int, ...] = (5, 4, 3, 3, 2)
    touching: bool = True
    placement: str = "uniform"
    reveal: str = "name"
    sonar: bool = _ON_IN_A_DUEL
    max_pings: int | None = None
    reposition: bool = _ON_IN_A_DUEL
    salvo: int | str = 1
    illegal: str = "forfeit"

    def __post_init__(self) -> None:
        # Values are stored as plain Python ones, so that equal rules hash alike and save as JSON.
        plain = {
            "game": one_of("game", self.game, GAMES),
            "height": whole_number("height", self.height, 2, MAX_SIDE),
            "width": whole_number("width", self.width, 2, MAX_SIDE),
            "ships": _ship_lengths(self.ships),
            "touching": true_or_false("touching", self.touching),
            "placement": one_of("placement", self.placement, PLACEMENTS),
            "reveal": one_of("reveal", self.reveal, REVEALS),
            "sonar": self.is_duel if self.sonar is None else true_or_false("sonar", self.sonar),
            "max_pings": None if self.max_pings is None else whole_number("max_pings", self.max_pings, 0),
            "reposition": self.is_duel if self.reposition is None else true_or_false("reposition", self.reposition),
            "salvo": _shots_a_turn(self.salvo),
            "illegal": one_of("illegal", self.illegal, ("forfeit", "raise")),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.reposition and not self.is_duel:
            raise ValueError("reposition needs a duel: in Hunt the player has no fleet to move")
        if self.is_duel and sum(self.ships) == 1:
            raise ValueError("a duel with one ship of length 1 could be won by its opening turn")
        require_room(self)

    @classmethod
    def from_dict(cls, options: dict[str, Any]) -> "Rules":
        """Like `Rules(**options)`, but a mistyped name gets a suggestion."""
        only_known("rule", options, RULE_NAMES)
        return cls(**options)

    def changed(self, **changes: Any) -> "Rules":
        """These rules with some changed. A change of game also brings that game's sonar and reposition."""
        kept = self.to_dict()
        if changes.get("game", self.game) != self.game:
            del kept["sonar"], kept["reposition"]
        return Rules.from_dict(kept | changes)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ships": list(self.ships)}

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
        )
        return tuple(name for present, names in groups if present for name in names)

    @cached_property
    def action_planes(self) -> tuple[str, ...]:
        """The names of the action planes, in order. An action is `plane * cells + row * width + column`."""
        moves = [f"move_{ship}_{way}" for ship in range(len(self.ships)) for way in "hv"]
        return ("fire", *(["sonar"] if self.sonar else []), *(moves if self.reposition else []))

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        return len(self.planes), self.height, self.width

    @property
    def action_count(self) -> int:
        return len(self.action_planes) * self.cells

    def action_name(self, action: int) -> str:
        """An action in words, such as `fire B7`."""
        plane, cell = divmod(whole_number("action", action, 0, self.action_count - 1), self.cells)
        return f"{self.action_planes[plane]} {cell_name(*divmod(cell, self.width))}"

    def differences(self, other: "Rules") -> list[str]:
        """The names of the rules on which the two differ."""
        return [name for name in RULE_NAMES if getattr(self, name) != getattr(other, name)]


RULE_NAMES = tuple(field.name for field in fields(Rules))


def _ship_lengths(ships: object) -> tuple[int, ...]:
    if isinstance(ships, np.ndarray):
        ships = ships.tolist()
    if not isinstance(ships, Sequence) or isinstance(ships, str | bytes):
        raise ValueError(f"ships must be a list of lengths such as (5, 4, 3, 3, 2), not {ships!r}")
    if not 1 <= len(ships) <= MAX_SHIPS:
        raise ValueError(f"ships must hold 1 to {MAX_SHIPS} lengths, not {len(ships)}")
    return tuple(whole_number("each length in ships", length, 1) for length in ships)


def _shots_a_turn(salvo: object) -> int:
    if salvo != 1:
        raise ValueError(f"salvo={salvo!r} is not supported: a turn is one shot")
    return 1
