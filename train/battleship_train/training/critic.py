"""The fleet critic: a privileged critic, which sees the hidden fleets, with control variates. Only training uses it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from battleship_env import AGENT, OPPONENT, Rules
from battleship_env.arrays import Array, boxed
from battleship_env.rules import make_spec
from battleship_train.training.control_variates import (
    CRITIC_SCRATCH,
    FIRED,
    PINGED,
    STALE,
    VARIATES_PER_SHIP,
    fill_variates,
)
from battleship_train.training.critic_features import SHIP_FEATURES, fill_features
from battleship_train.training.torch_utils import gradient_step, make_optimiser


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
_ATTACK_FEATURES = 4


class Position(NamedTuple):
    features: Array  # (games, feature_count)
    probes: Array  # (attacks, games, cells)
    boards: Array  # (attacks, games, cells)
    known: Array  # (attacks, games): whether the fleet still lies as a draw with known chances left it


class FeatureExtractor:
    """Only attacks on `known_sides` have control variates: against any other hider they would not average 0."""

    def __init__(self, rules: Rules, known_sides: Collection[int]) -> None:
        self._rules, self._attacks = rules, _ATTACKS[: rules.traits.sides]
        self._known = np.array([[each.target in known_sides] for each in self._attacks])
        self._spec, self._scratch = boxed(make_spec(rules)), np.zeros(1, CRITIC_SCRATCH)
        self.feature_count = len(self._attacks) * (len(rules.ships) * SHIP_FEATURES + _ATTACK_FEATURES) + 2
        self.variate_count = len(self._attacks) * len(rules.ships) * VARIATES_PER_SHIP

    def position(self, observations: Array, boards: Array) -> Position:
        """`boards` are the engine's, `(games, 2, cells)`."""
        count, ships = len(boards), len(self._rules.ships)
        probes, boards = self._probes(observations), np.stack([boards[:, each.target] for each in self._attacks])
        moved = np.stack([self._marked(observations, each.target_moved)[:, 0] != 0 for each in self._attacks])
        features = [self._marked(observations, name).sum(1) / 4 for name in ("pending", "pings_left")]
        for attack in range(len(self._attacks)):
            by_ship, hunts = np.zeros((count, ships, SHIP_FEATURES), np.float32), np.zeros(count, np.float32)
            fill_features(self._spec, self._scratch, probes[attack], boards[attack], by_ship, hunts)
            shares = [(probes[attack] == kind).mean(1) for kind in (0, STALE)]
            features += [by_ship.reshape(count, -1), hunts, moved[attack], *shares]
        return Position(np.column_stack(features).astype(np.float32), probes, boards, self._known & ~moved)

    def control_variates(self, before: Position, observations: Array, odds: Array | None = None) -> Array:
        """`(games, variate_count)` for the step that led to these observations. Each one's expectation is 0.

        `odds` are a learning hider's `weights` for the fleets that the agent fires at. Other fleets are uniform.
        """
        after, ships = self._probes(observations), len(self._rules.ships)
        variates = np.zeros((*before.known.shape, ships, VARIATES_PER_SHIP), np.float32)
        for attack, known in enumerate(before.known):
            probes = before.probes[attack], after[attack] * known[:, None]
            weights = np.ones((1, ships, 2 * self._rules.cells)) if attack or odds is None else odds
            fill_variates(self._spec, self._scratch, *probes, before.boards[attack], weights, variates[attack])
        return variates.swapaxes(0, 1).reshape(len(observations), -1)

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
    """Learns what a position is worth, and a coefficient for each control variate in it.

    Their weighted sum, the noise, averages 0 whatever the coefficients are, so subtracting it adds no bias.
    """

    def __init__(self, rules: Rules, known_sides: Collection[int], optimiser: str = "adam") -> None:
        super().__init__()
        self.extractor = FeatureExtractor(rules, known_sides)
        features, outputs = self.extractor.feature_count, 1 + self.extractor.variate_count
        self._scale = 1.0 if rules.is_duel else rules.cells / (40 if rules.sonar else 10)
        self.score_per_reward = 0.5 if rules.is_duel else -1.0  # a win pays 2 more than a loss, and a turn costs 1
        self.deep = nn.Sequential(
            nn.Linear(features, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, outputs)
        )
        self.direct = nn.Linear(features, outputs)
        for parameter in (*self.direct.parameters(), *self.deep[-1].parameters()):
            nn.init.zeros_(parameter)
        self.optimiser = make_optimiser(optimiser, self, fused=True)

    def forward(self, features: Tensor, variates: Tensor) -> tuple[Tensor, Tensor]:
        """The value of each position, and the noise in the step from it."""
        outputs = self._scale * (self.deep(features) + self.direct(features))
        return outputs[..., 0], (outputs[..., 1:] * variates).sum(-1)

    @torch.no_grad()
    def predict(self, features: Array, variates: Array) -> tuple[Array, Array]:
        values, noise = self(torch.from_numpy(features), torch.from_numpy(variates))
        return values.numpy(), noise.numpy()

    def learn(self, features: Array, variates: Array, returns: Array, raw_advantages: Array, rate: float) -> None:
        """One pass. `raw_advantages` have each step's own noise left in."""
        lesson = [torch.from_numpy(part).flatten(0, 1) for part in (features, variates, returns, raw_advantages)]
        for rows in torch.randperm(len(lesson[0])).split(_MINIBATCH):
            seen, happened, earned, gained = (part[rows] for part in lesson)
            values, noise = self(seen, happened)
            gradient_step(self.optimiser, mse_loss(values, earned) + mse_loss(noise, gained), rate)
