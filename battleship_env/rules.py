"""What a game is: each rule's default, its check and its description, and what follows from the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from battleship_env.actions import ActionCodec, ActionParts
from battleship_env.arrays import Array, Record
from battleship_env.checks import UserError, check_options, one_of, only_known, option, true_or_false, whole_number
from battleship_env.engine.rewards import SHAPING
from battleship_env.engine.sample_fleet import count_fits, placement_source
from battleship_env.engine.spec import (
    MAX_SHIPS,
    MAX_SIDE,
    ONE_FOR_EACH_SHIP,
    PLACEMENTS,
    REVEALS,
    pack_spec,
)
from battleship_env.engine.state import AGENT, FLEET
from battleship_env.notation.cells import Grid, Ocean, Point, checked_ocean, checked_point
from battleship_env.observations import plane_names

Opponent = TypeVar("Opponent")
DEFAULT_OPPONENT = "salvo-hard"
_BOARD = {"height": 10, "width": 10, "ships": (5, 4, 3, 3, 2), "reveal": "name"}
_ONE_SHOT = {"sonar": False, "reposition": False, "salvo": 1}
_OCEAN = {"low": (0, 0), "high": (10, 10), "decimals": 4}
# The rules that every stored file lists. Later ones are listed only when they are set, so old files read back alike.
_ALWAYS_STORED = {*_BOARD, *_ONE_SHOT, *_OCEAN, "game", "touching", "placement", "max_pings", "illegal"}
_FITS_NEEDED, _PLAINLY_ROOMY = 8, 0.01
# A sequential attempt lists every free place before it gives up, so it costs far more than the others.
_ATTEMPTS = {"uniform": 4_000_000, "edges": 4_000_000, "sequential": 10_000}


class Game(NamedTuple):
    """What sets a game apart. Code elsewhere looks here, rather than asking which game it has."""

    defaults: dict[str, Any]  # for the rules that are not given
    sides: int = 1
    scores: tuple[str, ...] = ("turns",)  # in `info` when a game ends
    start: tuple[str, ...] = ("fleet",)  # the options of `reset` that fix a deal
    reward: str = "turns"  # unless another is chosen
    victory: str = "Fleet sunk"
    verb: str = "fired at"
    defeat: str = "Lost"
    metric: str = "turns"  # what ranks agents
    places: bool = False  # whether players place their own ships
    fires: bool = True  # whether the agent does. If not, its opponent plays Hunt for its fleet
    has_fleets: bool = True  # or else one point is hidden
    fixed: tuple[str, ...] = ()  # the rules that keep their defaults


_DUEL = Game(_BOARD | _ONE_SHOT, 2, ("turns", "won"), ("fleet", "own_fleet", "first"), "win", "Won", metric="won")
_GAMES = {
    "hunt": Game(_BOARD | _ONE_SHOT),
    "duel": _DUEL._replace(defaults=_DUEL.defaults | {"sonar": True, "reposition": True}),
    "salvo": _DUEL._replace(defaults=_DUEL.defaults | {"salvo": "ships"}),
    "rangefinder": Game(_OCEAN, start=("ship",), victory="Found", verb="guessed", has_fleets=False),
    "hide": Game(
        _BOARD | _ONE_SHOT, 2, start=(), defeat="Sunk", metric="survival", places=True, fires=False, fixed=(*_ONE_SHOT,)
    ),
    "classic": _DUEL._replace(places=True, fixed=("sonar", "reposition")),
}
GAMES = tuple(_GAMES)
"""The names that `game=` takes."""


def _ship_lengths(_: str, ships: object) -> tuple[int, ...]:
    if isinstance(ships, np.ndarray):
        ships = ships.tolist()
    if not isinstance(ships, Sequence) or isinstance(ships, str | bytes):
        raise UserError(f"ships must be a list of lengths such as (5, 4, 3, 3, 2), not {ships!r}")
    if not 1 <= len(ships) <= MAX_SHIPS:
        raise UserError(f"ships must hold 1 to {MAX_SHIPS} lengths, not {len(ships)}")
    return tuple(whole_number("each length in ships", length, 1) for length in ships)


def _shots_a_turn(_: str, salvo: object) -> int | str:
    if isinstance(salvo, str):
        if salvo != "ships":
            raise UserError(f'salvo must be a number of shots or "ships", not {salvo!r}')
        return "ships"
    return whole_number("salvo", salvo, 1)


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Everything that decides how a game is played. Rules that cannot be played raise `ValueError`.

    Each field below is also a keyword of `gym.make` and `evaluate`, a key under a recipe's `[rules]`, and a flag.
    A field that is left out takes its game's default.

    Salvo is a form of the duel. Whichever of the two was asked for, `game` says "salvo" if there is a shot for each
    ship, or if there are volleys without sonar and repositioning.
    """

    game: str = option("hunt", one_of, GAMES)
    """hunt, duel, salvo, rangefinder, hide or classic. It brings its own defaults for the other rules."""
    height: int = option(None, whole_number, 2, MAX_SIDE)
    """Rows, 2 to 26."""
    width: int = option(None, whole_number, 2, MAX_SIDE)
    """Columns, 2 to 26."""
    ships: tuple[int, ...] = option(None, _ship_lengths)
    """The lengths of 1 to 16 ships, such as 5,4,3,3,2."""
    touching: bool = option(True, true_or_false)
    """Whether ships may touch at sides and corners."""
    placement: str = option("uniform", one_of, PLACEMENTS)
    """How fleets are drawn: uniform, sequential or edges."""
    reveal: str = option(None, one_of, REVEALS)
    """What a sinking tells: name (which ship), cells (also where it lay) or nothing (it reads as a hit)."""
    sonar: bool = option(None, true_or_false)
    """Whether a turn may ping a 3×3 block instead of firing."""
    max_pings: int | None = option(None, whole_number, 0)
    """With sonar, the pings that a side may use in a game."""
    reposition: bool = option(None, true_or_false)
    """In a duel, whether each side may move a ship once."""
    salvo: int | str = option(None, _shots_a_turn)
    """Shots a turn: a number or, in a duel, ships for one for each own ship afloat."""
    shoot_again: bool = option(False, true_or_false)
    """In a duel with one shot a turn, whether a shot that hits keeps the turn."""
    illegal: str = option("forfeit", one_of, ("forfeit", "raise"))
    """What a masked action does: forfeit the turn, or raise an error."""
    low: Point = option(None, checked_point)
    """Rangefinder's lower left corner, such as -10,-10."""
    high: Point = option(None, checked_point)
    """Rangefinder's upper right corner."""
    decimals: int = option(None, whole_number, 0, 15)
    """The places to which Rangefinder rounds distances, 0 to 15."""

    def __post_init__(self) -> None:
        defaults = _GAMES[one_of("game", self.game, GAMES)].defaults
        vars(self).update({name: value for name, value in defaults.items() if getattr(self, name) is None})
        check_options(self, self.names)
        self._name_game()
        if self.is_rangefinder:
            self._lay_out_ocean()
            return
        for name in _OCEAN:
            if getattr(self, name) is not None:
                raise UserError(f"{name} is a rule of Rangefinder only")
        self._check_turns()
        _require_room(self)

    def __getstate__(self) -> dict[str, Any]:
        """Users' SB3 zips pickle this class, so they must hold nothing but the rules."""
        return {name: getattr(self, name) for name in RULE_NAMES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._name_game()

    def _name_game(self) -> None:
        """Equal rules get one name, however they were asked for. Files of the first release call Salvo a duel."""
        if self.base_game == "duel":
            only_volleys = self.has_volleys and not self.sonar and not self.reposition
            vars(self).update(game="salvo" if self.salvo == "ships" or only_volleys else "duel")

    @property
    def names(self) -> list[str]:
        """The names of the rules that this game takes."""
        ocean = ["game", *_OCEAN, "illegal"]
        return ocean if self.is_rangefinder else [name for name in RULE_NAMES if name not in _OCEAN]

    def _lay_out_ocean(self) -> None:
        """To the engine, Rangefinder is a Hunt for one ship of length 1 on a board with a cell for each point."""
        low, high = checked_ocean(self.low, self.high)
        board = {name: getattr(Rules, name) for name in RULE_NAMES if name not in self.names} | _ONE_SHOT
        board |= {"height": high[1] - low[1] + 1, "width": high[0] - low[0] + 1, "ships": (1,), "reveal": "nothing"}
        for name, value in board.items():
            if getattr(self, name) not in (None, value):
                raise UserError(f"{name} is not a rule of Rangefinder, which takes low, high, decimals and illegal")
        vars(self).update(board)

    def _check_turns(self) -> None:
        for name in self.traits.fixed:
            if getattr(self, name) != self.traits.defaults[name]:
                raise UserError(f"{name} is not a rule of {self.game.title()}")
        if self.reposition and not self.is_duel:
            raise UserError("reposition needs a duel: in Hunt the player has no fleet to move")
        if self.salvo == "ships" and not self.is_duel:
            raise UserError('salvo="ships" needs a duel: in Hunt the player has no ships, so give a number')
        if self.salvo == "ships" and self.reveal == "nothing":
            raise UserError('salvo="ships" cannot go with reveal="nothing": a smaller volley would tell of a sinking')
        if self.shoot_again and (self.has_volleys or not self.is_duel):
            raise UserError("shoot_again needs a duel with one shot a turn")
        shots = len(self.ships) if self.salvo == "ships" else int(self.salvo)
        if self.base_game == "duel" and shots >= sum(self.ships) and not self.shoot_again:
            raise UserError(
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
            shared = {*_BOARD, "touching", "placement", "max_pings"} if "rangefinder" not in (game, self.game) else ()
            kept = {name: kept[name] for name in (*shared, "illegal")}
        return Rules.from_dict(kept | changes)

    def to_dict(self) -> dict[str, Any]:
        """The rules that this game takes, as JSON would hold them."""
        names = [name for name in self.names if name in _ALWAYS_STORED or getattr(self, name) != getattr(Rules, name)]
        return {name: list(value) if isinstance(value := getattr(self, name), tuple) else value for name in names}

    def differences(self, other: "Rules") -> list[str]:
        """The names of the rules on which these differ from `other`. A duel and Salvo count as one `game`."""
        if self.names != other.names:
            return ["game"]
        changed = [name for name in self.names if name != "game" and getattr(self, name) != getattr(other, name)]
        return changed if self.base_game == other.base_game else ["game", *changed]

    def require_duel(self, what: str) -> None:
        """Raise `ValueError`, unless this is a duel. `what` starts the message, as in "an opponent needs"."""
        if not self.is_duel:
            raise UserError(f"{what} a duel: {self.game.title()} is played alone")

    @property
    def is_duel(self) -> bool:
        """Whether two sides fire at each other. Salvo and Classic are duels too."""
        return self.base_game in ("duel", "classic")

    @property
    def is_rangefinder(self) -> bool:
        """Whether the game is Rangefinder."""
        return self.game == "rangefinder"

    @property
    def base_game(self) -> str:
        """The game that an agent must list in `understands`. It is `game`, except that Salvo is a form of the duel."""
        return "duel" if self.game == "salvo" else self.game

    @property
    def traits(self) -> Game:
        return _GAMES[self.game]

    @property
    def has_odds(self) -> bool:
        """Whether the agent fires at a hidden fleet, so that each of its shots has a chance of a hit."""
        return self.traits.fires and self.traits.has_fleets

    @property
    def has_volleys(self) -> bool:
        """Whether a turn may have more than one shot."""
        return self.salvo != 1

    @property
    def only_shoots(self) -> bool:
        """Whether there is one player, whose every turn is a single shot."""
        return self.traits.sides == 1 and not (self.sonar or self.has_volleys)

    @property
    def cells(self) -> int:
        """`height * width`."""
        return self.height * self.width

    @property
    def turn_limit(self) -> int:
        """Turns after which a game is truncated. Legal play takes under 3 × cells."""
        return 4 * self.cells

    @property
    def fleet_source(self) -> Array:
        """What the engine draws fleets from, unless a hider is given."""
        return placement_source(self.placement)

    @cached_property
    def opponent_rules(self) -> "Rules":
        """The game as the opponent plays it: the same, except that in Hide the seeker plays Hunt."""
        return self if self.traits.fires else self.changed(game="hunt")

    def of_side(self, side: int) -> "Rules":
        """The game as `AGENT` or `OPPONENT` plays it."""
        return self if side == AGENT else self.opponent_rules

    def payoff_for(self, reward: str | None) -> tuple[float, ...]:
        """What a reward, by default the game's own, pays for a hit, a turn, a turn with no hit, and a win."""
        shaping = SHAPING[one_of("reward", self.traits.reward if reward is None else reward, SHAPING)]
        if not self.traits.fires:
            one_of("reward in Hide", reward or "turns", ["turns"])
            return 1, 0, 0, 0
        if not self.is_duel:
            if reward == "win":
                raise UserError('reward="win" needs a duel; otherwise choose from turns, hits, misses')
            return *shaping, 0
        # A whole game's shaping stays within 1, so every win pays more than every loss.
        scale = sum(self.ships) if reward == "hits" else self.turn_limit
        return *(each / scale for each in shaping), 1

    @cached_property
    def grid(self) -> Grid:
        return self.ocean if self.is_rangefinder else Grid(self.height, self.width)

    @cached_property
    def ocean(self) -> Ocean:
        return Ocean(self.height, self.width, self.low, self.decimals)

    @cached_property
    def actions(self) -> ActionCodec:
        return ActionCodec(
            self.grid, self.traits.fires, self.sonar, len(self.ships) * self.reposition, self.traits.places
        )

    @cached_property
    def planes(self) -> tuple[str, ...]:
        """The names of the observation's planes, in order."""
        features = {
            "shots": self.traits.fires,
            "placing": self.traits.places,
            "sinkings": self.reveal != "nothing",
            "sonar": self.sonar,
            "max_pings": self.max_pings is not None,
            "reposition": self.reposition,
            "volleys": self.has_volleys,
            "own fleet": self.traits.sides == 2,
            "distances": self.is_rangefinder,
        }
        return plane_names({name for name, present in features.items() if present}, len(self.ships))

    @cached_property
    def observation_dtype(self) -> type[np.uint8] | type[np.float32]:
        """uint8, or float32 where an observation holds distances."""
        return np.float32 if self.is_rangefinder else np.uint8

    @cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        """`(planes, height, width)`."""
        return len(self.planes), self.height, self.width

    @property
    def action_planes(self) -> tuple[str, ...]:
        """The names of the action planes, in order. An action is `plane * cells + row * width + column`."""
        return self.actions.planes

    @cached_property
    def action_count(self) -> int:
        """The size of the action space, and the length of a mask."""
        return self.actions.count

    def action_name(self, action: int) -> str:
        """An action in words, such as `fire B7`."""
        return self.actions.name(action)

    def parse_action(self, text: str) -> int:
        """The inverse of `action_name`. It also reads `b7`, `fire at B7` and `ping b7`, or raises `ValueError`."""
        return self.actions.parse(text)

    def action_parts(self, action: int) -> ActionParts:
        """An action's `kind` ("fire", "sonar", "move" or "place") and `cell`, a move's `ship`, and its `way`."""
        return self.actions.decode(action)

    def cell_name(self, cell: int) -> str:
        """`B7` or, in Rangefinder, `(8, 3)`, for cell number `row * width + column`."""
        return self.grid.name(cell)


RULE_NAMES = tuple(field.name for field in fields(Rules))
RULE_KINDS: dict[str, type[Rules]] = {}  # subclasses, each by a key that only its `to_dict` has


def rules_from_dict(options: dict[str, Any]) -> Rules:
    """Undoes `to_dict`, of any kind of rules."""
    return next((kind for key, kind in RULE_KINDS.items() if key in options), Rules).from_dict(options)


def checked_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise UserError(f"rules must be a Rules, such as env.unwrapped.rules, not {rules!r}")
    return rules


def opponent_in(rules: Rules, opponent: Opponent | None) -> Opponent | str | None:
    """The opponent, or the default one if the game has two sides. A game for one refuses any."""
    if rules.traits.sides == 2:
        return DEFAULT_OPPONENT if opponent is None else opponent
    if opponent is not None:
        rules.require_duel("an opponent needs")
    return None


def one_opponent(rules: Rules, opponent: Opponent | None, seeker: Opponent | None) -> Opponent | None:
    if seeker is not None and (rules.traits.fires or opponent is not None):
        raise UserError("seeker is Hide's name for the opponent: give it only there, and in place of opponent")
    return opponent if seeker is None else seeker


def make_spec(rules: Rules) -> Record:
    """The rules as kernels read them. A rule that has a field of its own name in `SPEC` is copied as it is."""
    pings = rules.turn_limit if rules.max_pings is None else min(rules.max_pings, rules.turn_limit)
    derived = {
        "sides": rules.traits.sides,
        "agent_fires": rules.traits.fires,
        "gap": 0 if rules.touching else 1,
        "reveal": REVEALS.index(rules.reveal),
        "max_pings": pings if rules.sonar else 0,
        "salvo": ONE_FOR_EACH_SHIP if rules.salvo == "ships" else min(int(rules.salvo), rules.cells),
        "turn_limit": rules.turn_limit,
        "refuse_illegal": rules.illegal == "raise",
    }
    return pack_spec(
        vars(rules) | vars(rules.actions) | derived, rules.ships, rules.planes, rules.opponent_rules.planes
    )


@lru_cache(maxsize=256)
def _require_room(rules: Rules) -> None:
    """Refuse fleets that fit so seldom that dealing would seem to hang. The trial is seeded, so it never varies."""
    board = f"a {rules.height}×{rules.width} board"
    fleet = f"ships {rules.ships}"
    if max(rules.ships) > max(rules.height, rules.width):
        raise UserError(f"a ship of length {max(rules.ships)} cannot fit on {board}")
    if sum(rules.ships) > rules.cells:
        raise UserError(f"{fleet} cannot fit: they cover {sum(rules.ships)} cells and {board} has {rules.cells}")
    # Ships that may not touch each need a margin below and to the right, on a board one larger.
    if not rules.touching and sum(2 * (length + 1) for length in rules.ships) > (rules.height + 1) * (rules.width + 1):
        raise UserError(f"{fleet} cannot fit on {board} without touching")
    if rules.placement == "uniform" and _least_share_that_fits(rules) > _PLAINLY_ROOMY:
        return  # which spares a first run the compiling of the trial
    attempts = _ATTEMPTS[rules.placement]
    fits = count_fits(make_spec(rules), np.zeros(1, FLEET)[0], rules.fleet_source, attempts, _FITS_NEEDED)
    if fits < _FITS_NEEDED:
        verdict = "are too crowded" if fits else "cannot fit, or are too crowded,"
        apart = "" if rules.touching else " without touching"
        other_way = "" if rules.placement == "sequential" else ', or try placement="sequential"'
        raise UserError(
            f"{fleet} {verdict} on {board}{apart}: {fits} of {attempts:,} random fleets were legal; "
            f"use a larger board or fewer ships{other_way}"
        )


def _least_share_that_fits(rules: Rules) -> float:
    """Of random fleets: as if each ship ruled out as many places as it can, and no two the same ones."""
    share, margin = 1.0, 0 if rules.touching else 2
    for placed, length in enumerate(rules.ships):
        places = rules.height * max(rules.width - length + 1, 0) + rules.width * max(rules.height - length + 1, 0)
        alongside = sum((length + other - 1 + margin) * (1 + margin) for other in rules.ships[:placed])
        across = sum((length + margin) * (other + margin) for other in rules.ships[:placed])
        share *= max(1 - (alongside + across) / places, 0)
    return share
