"""The one place that names the planes of an observation."""

from collections.abc import Set

from battleship_env.arrays import Array

# In order, each with the features that a game needs in order to have it. A name with {} has a plane for each ship.
PLANES = {
    "miss": ("shots",),
    "hit": ("shots",),
    "sunk_{}": ("shots", "sinkings"),
    "sonar_empty": ("sonar",),
    "sonar_ship": ("sonar",),
    "stale_empty": ("sonar", "reposition"),
    "stale_ship": ("sonar", "reposition"),
    "enemy_moved": ("reposition",),
    "fired_before_move": ("reposition",),
    "own_{}": ("own fleet",),
    "enemy_shots": ("own fleet",),
    "enemy_scan": ("own fleet", "sonar"),
    "enemy_scan_stale": ("sonar", "reposition"),
    "own_moved": ("reposition",),
    "pings_left": ("sonar", "max_pings"),
    "enemy_pings_left": ("own fleet", "sonar", "max_pings"),
    "pending": ("volleys",),
    "volley_{}": ("volleys", "sinkings"),
    "to_place": ("placing",),
    "distance": ("distances",),
}


def plane_names(features: Set[str], ships: int) -> tuple[str, ...]:
    present = [name for name, needs in PLANES.items() if features >= set(needs)]
    return tuple(dict.fromkeys(name.format(ship) for name in present for ship in range(ships)))


def by_plane(names: tuple[str, ...], observation: Array) -> dict[str, Array]:
    """One observation's planes by name, each as a row of cells."""
    return dict(zip(names, observation.reshape(len(names), -1), strict=True))
