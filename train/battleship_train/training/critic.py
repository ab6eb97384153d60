"""The fleet critic: it sees the hidden fleets and takes luck out of the returns. Only training uses it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_env import AGENT, OPPONENT, Rules
from battleship_env.arrays import Array, boxed
from battleship_env.rules import make_spec
from battleship_train.training.adam import Adam
from battleship_train.training.control_variates import CRITIC_SCRATCH, FIRED, LUCK_TERMS, PINGED, STALE, measure_luck
from battleship_train.training.critic_features import SHIP_FIGURES, describe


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
    known: Array  # (attacks, games): whether the fleet still lies as a draw with known chances left it


class FeatureReader:
    """Luck is measured only in attacks on `known_sides`: against any other hider its terms would not average 0."""

    def __init__(self, rules: Rules, known_sides: Collection[int]) -> None:
        self._rules, self._attacks = rules, _ATTACKS[: rules.traits.sides]
        self._known = np.array([[each.target in known_sides] for each in self._attacks])
        self._spec, self._scratch = boxed(make_spec(rules)), np.zeros(1, CRITIC_SCRATCH)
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
            describe(self._spec, self._scratch, probes[attack], boards[attack], figures, hunts)
            shares = [(probes[attack] == kind).mean(1) for kind in (0, STALE)]
            features += [figures.reshape(count, -1), hunts, moved[attack], *shares]
        return Position(np.column_stack(features).astype(np.float32), probes, boards, self._known & ~moved)

    def luck(self, before: Position, observations: Array, odds: Array | None = None) -> Array:
        """`(games, term_count)` for the step that led to these observations. Each term's expectation is 0.

        `odds` are a learning hider's `weights` for the fleets that the agent fires at. Other fleets are uniform.
        """
        after, ships = self._probes(observations), len(self._rules.ships)
        terms = np.zeros((*before.known.shape, ships, LUCK_TERMS), np.float32)
        for attack, known in enumerate(before.known):
            probes = before.probes[attack], after[attack] * known[:, None]
            weights = np.ones((1, ships, 2 * self._rules.cells)) if attack or odds is None else odds
            measure_luck(self._spec, self._scratch, *probes, before.boards[attack], weights, terms[attack])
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


_HIDDEN, _MINIBATCH = 96, 256


class FleetCritic(nn.Module):
    """Learns what a position is worth, and what each kind of luck is worth in it.

    Luck averages 0 whatever it is thought to be worth, so taking it out of a return removes noise and adds no bias.
    """

    def __init__(self, rules: Rules, known_sides: Collection[int]) -> None:
        super().__init__()
        self.reader = FeatureReader(rules, known_sides)
        features, outputs = self.reader.feature_count, 1 + self.reader.term_count
        self._scale = 1.0 if rules.is_duel else rules.cells / (40 if rules.sonar else 10)
        self.score_per_reward = 0.5 if rules.is_duel else -1.0  # a win pays 2 more than a loss, and a turn costs 1
        self.deep = nn.Sequential(
            nn.Linear(features, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, outputs)
        )
        self.direct = nn.Linear(features, outputs)
        for parameter in (*self.direct.parameters(), *self.deep[-1].parameters()):
            nn.init.zeros_(parameter)
        self.optimiser = Adam(self, fused=True)

    def forward(self, features: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """The value of each position, and of the luck in the step from it."""
        outputs = self._scale * (self.deep(features) + self.direct(features))
        return outputs[..., 0], (outputs[..., 1:] * terms).sum(-1)

    @torch.no_grad()
    def judge(self, features: Array, terms: Array) -> tuple[Array, Array]:
        values, luck = self(torch.from_numpy(features), torch.from_numpy(terms))
        return values.numpy(), luck.numpy()

    def learn(self, features: Array, terms: Array, returns: Array, windfalls: Array, learning_rate: float) -> None:
        """One pass. `windfalls` are the advantages with each step's own luck left in."""
        self.optimiser.rate = learning_rate
        lesson = [torch.from_numpy(part).flatten(0, 1) for part in (features, terms, returns, windfalls)]
        for rows in torch.randperm(len(lesson[0])).split(_MINIBATCH):
            seen, happened, earned, gained = (part[rows] for part in lesson)
            values, luck = self(seen, happened)
            self.optimiser.descend(functional.mse_loss(values, earned) + functional.mse_loss(luck, gained))
