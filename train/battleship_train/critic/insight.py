"""What the fleet critic is told of a batch of games, step by step."""

from typing import NamedTuple

import numpy as np

from battleship_env import Rules
from battleship_env.engine.jit import Array, boxed
from battleship_env.engine.spec import make_spec
from battleship_env.engine.state import AGENT, OPPONENT
from battleship_train.critic.outlook import SHIP_FIGURES, describe
from battleship_train.critic.places import DESK, FIRED, LUCK_TERMS, PINGED, STALE, measure_luck


class _Attack(NamedTuple):
    """One side's attack, by the planes of the agent's observation."""

    target: int
    probes: dict[int, tuple[str, ...]]
    target_moved: str


_ATTACKS = (
    _Attack(
        OPPONENT,
        {
            STALE: ("stale_empty", "stale_ship"),
            PINGED: ("sonar_empty", "sonar_ship"),
            FIRED: ("miss", "hit", "pending"),
        },
        "enemy_moved",
    ),
    _Attack(AGENT, {STALE: ("enemy_scan_stale",), PINGED: ("enemy_scan",), FIRED: ("enemy_shots",)}, "own_moved"),
)
_ATTACK_FIGURES = 4


class Position(NamedTuple):
    features: Array  # (games, feature_count)
    probes: Array  # (attacks, games, cells)
    boards: Array  # (attacks, games, cells)
    uniform: Array  # (attacks, games): whether the fleet still lies as a uniform draw left it


class Insight:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._attacks = rules, _ATTACKS[: 1 + rules.is_duel]
        self._spec, self._desk = boxed(make_spec(rules)), np.zeros(1, DESK)
        self.feature_count = len(self._attacks) * (len(rules.ships) * SHIP_FIGURES + _ATTACK_FIGURES) + 2
        self.term_count = len(self._attacks) * len(rules.ships) * LUCK_TERMS

    def position(self, observations: Array, boards: Array) -> Position:
        """`boards` are the engine's, `(games, 2, cells)`."""
        count, ships = len(boards), len(self._rules.ships)
        probes, boards = self._probes(observations), np.stack([boards[:, each.target] for each in self._attacks])
        moved = np.stack([self._marked(observations, each.target_moved)[:, 0] != 0 for each in self._attacks])
        features = [self._marked(observations, name).sum(1) / 4 for name in ("pending", "pings_left")]
        for attack in range(len(self._attacks)):
            figures, hunts = np.zeros((count, ships, SHIP_FIGURES), np.float32), np.zeros(count, np.float32)
            describe(self._spec, self._desk, probes[attack], boards[attack], figures, hunts)
            shares = [(probes[attack] == kind).mean(1) for kind in (0, STALE)]
            features += [figures.reshape(count, -1), hunts, moved[attack], *shares]
        uniform = ~moved & (self._rules.placement == "uniform")
        return Position(np.column_stack(features).astype(np.float32), probes, boards, uniform)

    def luck(self, before: Position, observations: Array) -> Array:
        """`(games, term_count)` for the step that led to these observations. Each term's expectation is 0."""
        after = self._probes(observations)
        terms = np.zeros((*before.uniform.shape, len(self._rules.ships), LUCK_TERMS), np.float32)
        for attack, uniform in enumerate(before.uniform):
            probes = before.probes[attack], after[attack] * uniform[:, None]
            measure_luck(self._spec, self._desk, *probes, before.boards[attack], terms[attack])
        return terms.swapaxes(0, 1).reshape(len(observations), -1)

    def _probes(self, observations: Array) -> Array:
        probes = np.zeros((len(self._attacks), len(observations), self._rules.cells), np.uint8)
        for attack, into in zip(self._attacks, probes, strict=True):
            for kind, names in attack.probes.items():
                for name in set(names) & set(self._rules.planes):
                    np.maximum(into, kind * self._marked(observations, name), out=into)
        return probes

    def _marked(self, observations: Array, name: str) -> Array:
        if name not in self._rules.planes:
            return np.zeros((len(observations), 1), np.uint8)
        return observations[:, self._rules.planes.index(name)].reshape(len(observations), -1)
