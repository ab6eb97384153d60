"""`agent.json`: what a saved agent is, and how it was made."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.importing import is_reference
from battleship_agents.statistics import metric_for
from battleship_env import Rules, UserError
from battleship_env.checks import check_options, option, unknown, whole_number
from battleship_env.files.reading import GB, parsing, read_versioned

FORMAT = "battleship-agent"
# Version 1 lacks the network's design and every field of `Card` that has a default. Version 2 lacks `source`.
FORMAT_VERSION = 3
CARD_FILE, WEIGHTS_FILE = "agent.json", "weights.safetensors"
MAX_WEIGHTS_BYTES = 2 * GB
DESIGNS = ("lines", "lattice", "wrecks", "general")
# A network understands the rules that it was trained on. These two change neither an observation nor a move.
_FREE_RULES = ("placement", "illegal")
_SIZE = ("height", "width")


def _design(name: str, value: object) -> str:
    if value not in DESIGNS and not is_reference(value):
        raise UserError(f"{unknown(name, value, DESIGNS)}, or name your own network as module:Class or file.py:Class")
    return str(value)


@dataclass(frozen=True)
class NetworkShape:
    channels: int = option(32, whole_number, 1, 512)
    blocks: int = option(1, whole_number, 0, 32)
    design: str = option("lines", _design)

    def __post_init__(self) -> None:
        check_options(self)

    @property
    def is_ours(self) -> bool:
        return self.design in DESIGNS


class Source(NamedTuple):
    """Where a user's design was imported from."""

    folder: str  # against which its name was given, or nothing if the run holds a copy
    sha256: str  # of its file, and of those beside it that it imports


class Validation(NamedTuple):
    steps: int  # imitation and PPO together
    score: float  # mean turns or, in a duel, the share of games won
    margin: float  # half its 95% interval


@dataclass(frozen=True)
class Card:
    rules: Rules
    network: NetworkShape
    recipe: dict[str, Any]
    seed: int
    steps: int  # PPO steps behind these weights: fewer than the recipe's if the run stopped, or was best earlier
    method: str = ""
    cpu_seconds: int | None = None  # of the whole run
    validation: tuple[Validation, ...] = ()
    results: dict[str, Any] = field(default_factory=dict)  # on the evaluation fleets, for a shipped agent
    source: Source | None = None

    @property
    def best_validation(self) -> Validation | None:
        # A network that has learnt nothing is only the curve's origin.
        curve = tuple(point for point in self.validation if point.steps or self.recipe.get("start"))
        return best_of(curve, self.rules, self.samples, wrapped=self.wrapper is not None)

    @property
    def wrapper(self) -> str | None:
        """What it was trained under, such as "mine.py:Noisy". That file lies in the run's folder."""
        return self.recipe.get("wrapper")

    @property
    def samples(self) -> bool:
        return self.recipe.get("sample") is True

    def rules_for(self, rules: Rules, any_size: bool = False) -> Rules:
        """Those of its network when it is to play these: its own, with each that its weights do not depend on."""
        names = free_rules(self.network, self.rules, any_size) if "distance" not in rules.planes else ()
        changes = {name: getattr(rules, name) for name in names if name != "salvo" or rules.has_volleys}
        try:
            return self.rules.changed(**changes, placement=rules.placement) if changes else self.rules
        except UserError:  # its own fleet does not fit that board
            return self.rules

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Card":
        network = NetworkShape(**fields["network"])
        return cls(
            rules=Rules.from_dict(fields["rules"]),
            network=network,
            recipe=dict(fields["recipe"]),
            seed=whole_number("seed", fields["seed"], 0),
            steps=whole_number("steps", fields["steps"], 0),
            method=str(fields.get("method", "")),
            cpu_seconds=fields.get("cpu_seconds"),
            validation=tuple(Validation(**point) for point in fields.get("validation", ())),
            results=dict(fields.get("results", {})),
            source=None if network.is_ours else Source(*(str(fields["source"][key]) for key in Source._fields)),
        )

    def to_json(self) -> str:
        card = {"format": FORMAT, "format_version": FORMAT_VERSION} | asdict(self)
        card |= {"rules": self.rules.to_dict(), "validation": [point._asdict() for point in self.validation]}
        return json.dumps(card | {"source": self.source and self.source._asdict()}, indent=2) + "\n"


def free_rules(shape: NetworkShape, rules: Rules, any_size: bool = False) -> tuple[str, ...]:
    """The rules that a network made for these is told, and with `any_size` also those that it can do without."""
    if "distance" in rules.planes or rules.traits.places:
        return ()
    if shape.design == "general" and "enemy_shots" not in rules.planes:
        return (*_SIZE, "ships", "touching", "reveal", *["salvo"] * rules.has_volleys)
    return _SIZE if any_size and shape.is_ours else ()


def mismatch(own: Rules, rules: Rules) -> str:
    """How these rules differ from those that a network made for `own` can play, or an empty string."""
    names = [name for name in own.differences(rules) if name not in _FREE_RULES]
    if "game" in names:
        names = [name for name in names if name not in ("game", "shoot_again")]
        # Classic can take the other games' rules, so there they are what to change.
        can_follow = rules.traits.fires and rules.traits.places
        # Where it is shown all its own planes, it fires as in its own game, and its fleet is drawn for it.
        carries_over = set(own.planes) < set(rules.planes)
        # One from Classic has learnt both to seek and to hide.
        is_a_half = not rules.traits.fires or {"enemy_shots", "distance"}.isdisjoint(rules.planes)
        plays_a_half = own.traits.fires and own.traits.places and is_a_half
        if not plays_a_half and not (own.traits.fires and (can_follow if names else carries_over)):
            names = ["game"]
    return ", ".join(f"{name}={getattr(own, name)!r} (not {getattr(rules, name)!r})" for name in names)


def best_of(
    curve: tuple[Validation, ...], rules: Rules, samples: bool = False, wrapped: bool = False
) -> Validation | None:
    """The latest that no earlier one clearly beats: the very best of many close scores is mostly the luckiest.

    For an agent that samples it is the last, as such a one gives up score to be hard to exploit.
    """
    if samples:
        return curve[-1] if curve else None
    sign, best = metric_for(rules, wrapped).sign, None
    for index, point in enumerate(curve):
        if all(sign * (other.score - point.score) <= max(other.margin, point.margin) for other in curve[:index]):
            best = point
    return best


def agent_folder(path: Path) -> Path:
    """The folder of a saved agent, named by itself or by either of its files."""
    if path.is_dir():
        return path
    if path.name in (CARD_FILE, WEIGHTS_FILE):
        return path.parent
    raise UserError(
        f"{path} is not a saved agent, which is a folder that holds {CARD_FILE} and {WEIGHTS_FILE}, "
        "or a firing table, which is CSV, Markdown, xlsx or text. In Python, `as_agent` opens an SB3 zip"
    )


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} is not a saved agent: it has no {CARD_FILE}. To rank a folder of entries, use compare"
        )
    fields = read_versioned(path, FORMAT, "an agent's card", FORMAT_VERSION)
    with parsing(path):
        return Card.from_dict(fields)
