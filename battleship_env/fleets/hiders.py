"""Hiders: whatever chooses where ships lie."""

import hashlib
import os
import reprlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.arrays import Array, boxed
from battleship_env.checks import UserError, unknown
from battleship_env.engine.sample_fleet import (
    IN_ORDER,
    LISTED,
    count_fits,
    draw_places,
    make_source,
    placement_source,
)
from battleship_env.engine.spec import PLACEMENTS
from battleship_env.engine.state import FLEET
from battleship_env.fleets.files import read_fleets
from battleship_env.fleets.mixes import BOARD, SHIPPED, Mix, is_mix, read_mix
from battleship_env.geometry import Fleet, Place, describe_fleets, fleet_places, geometry_of
from battleship_env.rules import Rules, checked_rules, make_spec

_FITS_NEEDED, _ATTEMPTS = 8, 4_000_000
# The log of each cell's weight, by its distances from the two nearest borders. `python -m scripts.fit_people` fits
# them to the share of 56,837 fleets that cover each cell, from github.com/cliambrown/battleship-data (MIT).
_PEOPLE = (
    (0.793,),
    (0.315, 0.187),
    (0.154, 0.136, 0.079),
    (0.11, 0.13, 0.012, -0.011),
    (0.182, 0.054, -0.017, -0.025, 0.0),
)


class Hider(Protocol):
    """Anything with this `hide`."""

    def hide(self, seeds: Array) -> Sequence[Fleet]:
        """Choose fleets.

        Args:
            seeds: `(n,)` uint64. They give away nothing about any other player.

        Returns:
            A fleet for each seed, the same for the same seed: one `(row, column, "h" or "v")` for each ship.
        """


HiderLike: TypeAlias = Hider | str | os.PathLike[str] | Iterable[Fleet]


class BuiltInHider:
    """A hider that the engine draws from by itself, and so at full speed."""

    def __init__(self, rules: Rules, name: str, source: Array) -> None:
        self.rules, self.name, self.source = rules, name, source

    def hide(self, seeds: ArrayLike) -> list[list[Place]]:
        """As `Hider.hide`."""
        return describe_fleets(self.rules, self.places(seeds))

    def places(self, seeds: ArrayLike) -> Array:
        seeds = np.array(seeds, np.uint64, ndmin=1)
        places = np.empty((len(seeds), len(self.rules.ships)), np.int32)
        draw_places(boxed(make_spec(self.rules)), np.zeros(1, FLEET), self.source, seeds, places)
        return places


class FleetList(BuiltInHider):
    """Draws among listed fleets, given as place numbers. Without weights, an evaluation plays them in order."""

    def __init__(self, rules: Rules, places: Array, weights: ArrayLike | None = None, name: str = "") -> None:
        if not len(places):
            raise UserError("a list of fleets needs at least one")
        self.listed, self.weights = places, None if weights is None else np.asarray(weights, np.float64)
        source = make_source(LISTED, places, np.ones(len(places)) if weights is None else weights)
        # Results are paired only if their hiders' names are equal, so a list's name says what it holds.
        name = name or f"{len(places):,} listed ({hashlib.sha256(source.tobytes()).hexdigest()[:8]})"
        super().__init__(rules, name, source)


def weighted_hider(rules: Rules, weights: Array, name: str) -> BuiltInHider:
    """A legal fleet is as likely as the product of its ships' `weights`, which are `(ships, places)`."""
    return mix_hider(Mix(rules, weights), name)


def mix_hider(mix: Mix, name: str) -> BuiltInHider:
    hider = BuiltInHider(rules := mix.rules, name, mix.source())
    if count_fits(make_spec(rules), np.zeros(1, FLEET)[0], hider.source, _ATTEMPTS, _FITS_NEEDED) < _FITS_NEEDED:
        raise UserError(f"ships {rules.ships} are too crowded on this board for the hider {name}")
    return hider


def cell_weighted_hider(rules: Rules, logs: Sequence[Sequence[float]], name: str) -> BuiltInHider:
    """A place's weight is the product of its cells'. Their `logs` are by their two distances to a border."""
    rows, columns = np.divmod(np.arange(rules.cells), rules.width)
    distances = np.minimum([rows, columns], [rules.height - 1 - rows, rules.width - 1 - columns]).clip(
        max=len(logs) - 1
    )
    by_cell = np.array([logs[far][near] for near, far in np.sort(distances.T).tolist()])
    weights = np.exp([by_cell[cells].sum(1) for cells in geometry_of(rules).cells])
    return weighted_hider(rules, weights, name)


def _by_placement(name: str) -> Callable[[Rules], BuiltInHider]:
    return lambda rules: BuiltInHider(rules.changed(placement=name), name, placement_source(name))


HIDERS = {name: _by_placement(name) for name in PLACEMENTS} | {
    "people": lambda rules: cell_weighted_hider(rules, _PEOPLE, "people"),
    "hardest": lambda rules: mix_hider(read_mix(SHIPPED, rules), "hardest"),
}


def require_fleets(rules: Rules) -> None:
    if checked_rules(rules).is_rangefinder:
        raise UserError("Rangefinder has no fleets to hide")


def make_hider(hider: HiderLike, rules: Rules) -> Hider:
    """A hider from anything that an env's `fleets=` takes.

    Args:
        hider: "uniform", "sequential", "edges", "people" or "hardest"; a fleet file; a mix file;
            a list of fleets; or a `Hider`. A name wins over a path.
        rules: The board, the ships, and whether they may touch.
    """
    require_fleets(rules)
    if isinstance(hider, str) and hider in HIDERS:
        return HIDERS[hider](rules)
    if isinstance(hider, str | os.PathLike):
        if not (path := Path(hider).expanduser()).exists() and not path.suffix and len(path.parts) < 2:
            raise UserError(f"{unknown('hider', str(hider), HIDERS)}, or name a fleet file")
        if is_mix(path):
            return mix_hider(read_mix(path, rules), os.fspath(hider))
        return FleetList(rules, read_fleets(path, rules), name=os.fspath(hider))
    if isinstance(hider, BuiltInHider) and (names := [n for n in hider.rules.differences(rules) if n in BOARD]):
        raise UserError(f"the hider {hider.name} was made for other rules: they differ in {', '.join(names)}")
    if callable(getattr(hider, "hide", None)) and not isinstance(hider, type):
        return cast(Hider, hider)
    if not isinstance(hider, Iterable):
        raise UserError(f"a hider is a name, a file, a list of fleets or an object with hide(seeds), not {hider!r}")
    return FleetList(rules, fleet_places(rules, hider, "fleet {}".format))


def hider_name(hider: object) -> str:
    return str(getattr(hider, "name", type(hider).__name__))


def source_of(hider: Hider) -> Array | None:
    """None for a hider that must be asked."""
    return hider.source if type(hider) in (BuiltInHider, FleetList) else None  # type: ignore[attr-defined]


def in_order(places: ArrayLike) -> Array:
    """A source for `Setup` that gives the first of these fleets to the first game dealt, and so on."""
    return make_source(IN_ORDER, places)


def ask_hider(hider: Hider, rules: Rules, seeds: Array) -> Array:
    """Its fleets as place numbers, once they are known to be legal."""
    fleets, name = hider.hide(seeds.copy()), hider_name(hider)
    fleets = list(fleets) if isinstance(fleets, Iterable) else fleets
    if not isinstance(fleets, list) or len(fleets) != len(seeds):
        raise UserError(f"{name}.hide must return one fleet for each of {len(seeds)} seeds, not {reprlib.repr(fleets)}")
    return fleet_places(rules, fleets, lambda index: f"the fleet that {name} hid for seed {seeds[index]}")
