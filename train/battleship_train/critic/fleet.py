"""The fleet critic's network, and the advantages that it gives."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_env import Rules
from battleship_env.engine.jit import Array
from battleship_train.critic.insight import Insight

_HIDDEN, _MINIBATCH = 96, 256


class FleetCritic(nn.Module):
    """Learns what a position is worth, and what each kind of luck is worth in it.

    Luck averages 0 whatever it is thought to be worth, so taking it out of a return removes noise and adds no bias.
    """

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.insight = Insight(rules)
        features, outputs = self.insight.feature_count, 1 + self.insight.term_count
        self._scale = 1.0 if rules.is_duel else rules.cells / (40 if rules.sonar else 10)
        self.deep = nn.Sequential(
            nn.Linear(features, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, outputs)
        )
        self.direct = nn.Linear(features, outputs)
        for parameter in (*self.direct.parameters(), *self.deep[-1].parameters()):
            nn.init.zeros_(parameter)
        self.optimiser = torch.optim.Adam(self.parameters(), foreach=True)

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
        self.optimiser.param_groups[0]["lr"] = learning_rate
        lesson = [torch.from_numpy(part).flatten(0, 1) for part in (features, terms, returns, windfalls)]
        for rows in torch.randperm(len(lesson[0])).split(_MINIBATCH):
            seen, happened, earned, gained = (part[rows] for part in lesson)
            values, luck = self(seen, happened)
            self.optimiser.zero_grad()
            (functional.mse_loss(values, earned) + functional.mse_loss(luck, gained)).backward()
            self.optimiser.step()


class Trail:
    """Follows the games through one rollout."""

    def __init__(self, critic: FleetCritic, observations: Array, boards: Array) -> None:
        self._critic = critic
        self._position = critic.insight.position(observations, boards)
        self._features: list[Array] = [self._position.features]
        self._steps: list[tuple[Array, Array, Array]] = []

    def add(self, rewards: Array, ended: Array, reached: Array, observations: Array, boards: Array) -> None:
        """`reached` differs from `observations` in holding the last position of each game that ended."""
        self._steps.append((self._critic.insight.luck(self._position, reached), rewards.copy(), ended.copy()))
        self._position = self._critic.insight.position(observations, boards)
        self._features.append(self._position.features)

    def settle(self, gamma: float, gae_lambda: float, learning_rate: float) -> tuple[Array, Array]:
        """Advantages and values, `(steps, games)`: GAE with the luck taken out. The critic then learns from them."""
        features = np.stack(self._features)
        terms, rewards, ended = (np.stack(part) for part in zip(*self._steps, strict=True))
        values, luck = self._critic.judge(features, np.concatenate([terms, terms[:1]]))
        advantages = np.zeros_like(values)
        for step in reversed(range(len(terms))):
            later = gamma * (values[step + 1] + gae_lambda * advantages[step + 1]) * ~ended[step]
            advantages[step] = rewards[step] - luck[step] + later - values[step]
        advantages, values = advantages[:-1], values[:-1]
        self._critic.learn(features[:-1], terms, advantages + values, advantages + luck[:-1], learning_rate)
        return advantages, values
