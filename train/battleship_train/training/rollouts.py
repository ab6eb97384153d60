"""The games that a run plays under one set of rules, and the rollouts that its network makes in them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from battleship_agents.players.neural.network import MaskedNetwork, draw_actions
from battleship_env import AGENT, OPPONENT, Agent, Hider, OpponentBatch, Seat
from battleship_env.arrays import Array
from battleship_env.fleets.hiders import FleetList
from battleship_train.recipe import Recipe
from battleship_train.training.critic import FleetCritic
from battleship_train.training.learning_hider import LearningHider
from battleship_train.training.opponents import LearningSeeker
from battleship_train.training.wrapped_games import WrappedGames

_CRITIC_RATE, _LAST_CRITIC_RATE = 2e-3, 1e-4


class Rollout(NamedTuple):
    """Each is `(steps × games, ...)`."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_chances: Tensor  # of those actions
    advantages: Tensor
    returns: Tensor


class Collector:
    """A game that ends is dealt anew at once."""

    def __init__(
        self, recipe: Recipe, network: MaskedNetwork, opponent: str | Agent | None, hiders: Mapping[int, Hider]
    ) -> None:
        self.recipe, self.network, self.rules = recipe, network, network.rules
        self.batch = OpponentBatch(self.rules, recipe.envs, opponent, recipe.reward, None, hiders)
        self.critic = None
        if recipe.critic == "fleet":
            self.critic = FleetCritic(self.rules, recipe.known_sides, recipe.optimiser)
        self.hider = LearningHider(self.rules, recipe.envs, _generator()) if recipe.has_learning_hider else None
        self.seeker: LearningSeeker | None = None  # if it is among the opponents
        self._hiding_side = OPPONENT if self.rules.traits.fires else AGENT

    def begin(self, first_seed: int) -> None:
        rows = np.arange(self.batch.count)
        self._use_adversaries()
        self.batch.seed(rows, first_seed + rows)
        self.batch.deal(rows)

    def step(self, actions: Array, finished: list[dict[str, Array]]) -> tuple[Array, Array, Array]:
        """Rewards, which games ended, and the observations before those were dealt anew and added to `finished`."""
        rewards, _, _, reached, _ = self.batch.step_and_observe(actions)[0]
        if (rows := np.flatnonzero(ended := self.batch.over())).size:
            scores = {name: values[rows] for name, values in self.batch.scores().items()}
            finished.append(scores | {"fleets": self.batch.places(self._hiding_side, rows)})
            self.batch.deal(rows)
        return rewards.astype(np.float32), ended, reached

    def collect(
        self, share_left: float, teacher: Seat | None = None, wrapped: WrappedGames | None = None
    ) -> tuple[Rollout, dict[str, float]]:
        """And the mean scores of the games that ended, from which the critic and the adversaries learn at once.

        With a `teacher`, the moves and the returns are its own, and nothing else learns.
        Any `wrapped` games are played in place of the plain ones.
        """
        recipe, batch, critic = self.recipe, self.batch, None if teacher else self.critic
        self._use_adversaries()
        if wrapped is not None:
            wrapped.begin()
        known = self._odds_by_fleet() if critic else {}
        steps: list[tuple[Array, ...]] = []
        finished: list[dict[str, Array]] = []
        features, variates, rows, zeros = [], [], np.arange(batch.count), np.zeros(batch.count, np.float32)
        self.network.eval()
        while True:
            observations, masks = (wrapped or batch).observations(), (wrapped or batch).masks()
            if critic is not None:
                features.append((position := critic.extractor.position(observations, batch.games.boards)).features)
            if len(steps) == recipe.rollout_steps:
                break
            chosen = (teacher.ask(rows), zeros, zeros) if teacher else self.act(observations, masks)
            odds = np.stack([known[fleet.tobytes()] for fleet in batch.places(OPPONENT)]) if known else None
            if wrapped is None:
                rewards, ended, reached = self.step(chosen[0], finished)
            else:
                rewards, ended = self._step_wrapped(wrapped, chosen[0], finished)
            steps.append((observations, masks, *chosen, rewards, ended))
            if critic is not None:
                variates.append(critic.extractor.control_variates(position, reached, odds))
            if teacher and ended.any():
                teacher.begin(np.flatnonzero(ended))
        *played, values, rewards, ended = (np.stack(part) for part in zip(*steps, strict=True))
        if critic is None:
            values = np.concatenate([values, self.act(observations, masks)[2][None]])
            advantages = estimate_advantages(rewards, values, ended, recipe.gamma, 1 if teacher else recipe.gae_lambda)
        else:
            values, noise = critic.predict(seen := np.stack(features), np.stack([*variates, variates[0]]))
            advantages = estimate_advantages(rewards - noise[:-1], values, ended, recipe.gamma, recipe.gae_lambda)
            rate = _LAST_CRITIC_RATE + _CRITIC_RATE * share_left
            critic.learn(seen[:-1], np.stack(variates), advantages + values[:-1], advantages + noise[:-1], rate)
        parts = (self.network.as_tensor(part).flatten(0, 1) for part in (*played, advantages, advantages + values[:-1]))
        return Rollout(*parts), self._review(finished, share_left) if finished and not teacher else {}

    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """Drawn actions, their log-chances, and the network's values."""
        log_chances, values = self.network(self.network.as_tensor(observations), self.network.as_tensor(masks))
        actions = draw_actions(log_chances)
        chosen = log_chances.gather(1, actions[:, None])
        return actions.cpu().numpy(), chosen[:, 0].cpu().numpy(), values[:, 0].cpu().numpy()

    @torch.no_grad()
    def _step_wrapped(
        self, games: WrappedGames, actions: Array, finished: list[dict[str, Array]]
    ) -> tuple[Array, Array]:
        """A game that the wrapper cuts short still had a value, which is added to its last reward."""
        rewards, ended, cut_short = games.step(actions, finished)
        if cut_short:
            last = self.network.as_tensor(np.stack([*cut_short.values()]))
            rewards[[*cut_short]] += self.recipe.gamma * self.network.logits(last)[1].flatten().cpu().numpy()
        return rewards, ended

    def _review(self, finished: list[dict[str, Array]], share_left: float) -> dict[str, float]:
        games = {name: np.concatenate([each[name] for each in finished]) for name in finished[0]}
        if self.hider is not None:
            costs = 1.0 - games["won"] if "won" in games else games["turns"].astype(np.float64)
            self.hider.learn(games["fleets"], costs, share_left)
            self.hider.redraw(_generator())
        if self.seeker is not None:
            self.seeker.learn(games["fleets"])
        return {
            f"game/{name}": float(games[name].mean()) for name in (*self.rules.traits.scores, "return") if name in games
        }

    def _odds_by_fleet(self) -> dict[bytes, Array]:
        """For the critic: the learning hider's weights for each fleet that is in play, or may be dealt."""
        if self.hider is None:
            return {}
        fleets = np.concatenate([self.batch.places(OPPONENT), self.hider.fleets])
        weights = self.hider.weights(fleets)
        # A fleet that repositions is not among these. It has no control variates, so any odds will do.
        return defaultdict(lambda: weights[0], zip(map(np.ndarray.tobytes, fleets), weights, strict=True))

    def _use_adversaries(self) -> None:
        if self.seeker is not None:
            self.seeker.expect_seen()
        if self.hider is not None:
            self.batch.use_hider(OPPONENT, FleetList(self.rules, self.hider.fleets, name="learning"))


def estimate_advantages(rewards: Array, values: Array, ended: Array, gamma: float, gae_lambda: float) -> Array:
    """GAE. A game that ends has no value left, as legal play never reaches the turn limit."""
    advantages = np.zeros_like(values)
    for step in reversed(range(len(rewards))):
        later = values[step + 1] + gae_lambda * advantages[step + 1]
        advantages[step] = rewards[step] + gamma * later * ~ended[step] - values[step]
    return advantages[:-1]


def _generator() -> np.random.Generator:
    """Seeded from torch's, which a checkpoint holds."""
    return np.random.default_rng(int(torch.randint(2**62, ())))
