"""The games that a run plays under one set of rules, and the rollouts that its network makes in them."""

from collections.abc import Mapping
from inspect import unwrap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from battleship_agents.players.heuristics.weighted_counting import LearningSeeker
from battleship_agents.players.neural.network import MaskedNetwork, draw_actions
from battleship_env import AGENT, OPPONENT, Agent, Hider, OpponentBatch
from battleship_env.actions import place_number
from battleship_env.arrays import Array
from battleship_env.engine.rewards import ENDED
from battleship_env.fleets.hiders import FleetList
from battleship_train.recipe import Recipe
from battleship_train.training.critic import FleetCritic
from battleship_train.training.learning_hider import LearningHider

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
        self.critic = FleetCritic(self.rules, recipe.known_sides) if recipe.critic == "fleet" else None
        self.hider = LearningHider(self.rules, recipe.envs, _generator()) if recipe.has_learning_hider else None
        self.seeker: LearningSeeker | None = None  # if it is among the opponents

    def begin(self, first_seed: int) -> None:
        rows = np.arange(self.batch.count)
        self._use_adversaries()
        self.batch.seed(rows, first_seed + rows)
        self.batch.deal(rows)

    def step(self, actions: Array) -> tuple[Array, Array, Array, list[dict[str, Array]]]:
        """Rewards, which games ended, the observations before those were dealt anew, and their scores and fleets."""
        (rewards, flags, _, reached, _), ended, _ = self.batch.step_and_observe(actions)
        if not ended:
            return rewards, flags[ENDED], reached, []
        rows = np.flatnonzero(flags[ENDED])
        scores = {name: values[rows] for name, values in self.batch.scores().items()} | {"fleets": self._fleets(rows)}
        self.batch.deal(rows)
        return rewards, flags[ENDED], reached, [scores]

    def collect(self, share_left: float) -> tuple[Rollout, dict[str, float]]:
        """And the mean scores of the games that ended. The critic and the hider learn from them at once."""
        recipe, batch, critic = self.recipe, self.batch, self.critic
        self._use_adversaries()
        known = self._odds_by_fleet()
        steps: list[tuple[Array, ...]] = []
        features, terms, finished = [], [], []
        self.network.eval()
        while True:
            observations, masks = batch.observations(), batch.masks()
            if critic is not None:
                features.append((position := critic.reader.position(observations, batch.games.boards)).features)
            if len(steps) == recipe.rollout_steps:
                break
            actions, log_chances, values = self.act(observations, masks)
            odds = np.stack([known[fleet.tobytes()] for fleet in self._fleets()]) if known else None
            rewards, ended, reached, scores = self.step(actions)
            finished += scores
            steps.append((observations, masks, actions, log_chances, values, rewards.astype(np.float32), ended.copy()))
            if critic is not None:
                terms.append(critic.reader.luck(position, reached, odds))
        *played, values, rewards, ended = (np.stack(part) for part in zip(*steps, strict=True))
        if critic is None:
            values = np.concatenate([values, self.act(observations, masks)[2][None]])
            advantages = estimate_advantages(rewards, values, ended, recipe.gamma, recipe.gae_lambda)
        else:
            values, luck = critic.judge(seen := np.stack(features), np.stack([*terms, terms[0]]))
            advantages = estimate_advantages(rewards - luck[:-1], values, ended, recipe.gamma, recipe.gae_lambda)
            rate = _LAST_CRITIC_RATE + _CRITIC_RATE * share_left
            critic.learn(seen[:-1], np.stack(terms), advantages + values[:-1], advantages + luck[:-1], rate)
        parts = (self.network.as_tensor(part).flatten(0, 1) for part in (*played, advantages, advantages + values[:-1]))
        return Rollout(*parts), self._review(finished, share_left)

    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> tuple[Array, Array, Array]:
        """Drawn actions, their log-chances, and the network's values."""
        log_chances, values = self.network(self.network.as_tensor(observations), self.network.as_tensor(masks))
        actions = draw_actions(log_chances)
        chosen = log_chances.gather(1, actions[:, None])
        return actions.cpu().numpy(), chosen[:, 0].cpu().numpy(), values[:, 0].cpu().numpy()

    def _review(self, finished: list[dict[str, Array]], share_left: float) -> dict[str, float]:
        if not finished:
            return {}
        games = {name: np.concatenate([each[name] for each in finished]) for name in finished[0]}
        if self.hider is not None:
            costs = 1.0 - games["won"] if "won" in games else games["turns"].astype(np.float64)
            self.hider.learn(games["fleets"], costs, share_left)
            self.hider.redraw(_generator())
        if self.seeker is not None:
            self.seeker.learn(games["fleets"])
        return {f"game/{name}": float(games[name].mean()) for name in self.rules.traits.scores}

    def _odds_by_fleet(self) -> dict[bytes, Array]:
        """For the critic: the learning hider's weights for each fleet that is in play, or may be dealt."""
        if self.hider is None or self.critic is None:
            return {}
        fleets = np.concatenate([self._fleets(), self.hider.fleets])
        return dict(zip(map(np.ndarray.tobytes, fleets), self.hider.weights(fleets), strict=True))

    def _use_adversaries(self) -> None:
        if self.seeker is not None:
            self.seeker.expect_seen()
        if self.hider is not None:
            self.batch.use_hider(OPPONENT, FleetList(self.rules, self.hider.fleets, name="learning"))

    def _fleets(self, rows: Array | slice = slice(None)) -> Array:
        """Those that the agent fires at or, in Hide, its own. They are place numbers."""
        rules = self.rules
        fleets = self.batch.games.fleets[:, OPPONENT if rules.traits.fires else AGENT][rows]
        places = unwrap(place_number)(rules, fleets["vertical"], fleets["row"] * rules.width + fleets["column"])
        return places[:, : len(rules.ships)]


def estimate_advantages(rewards: Array, values: Array, ended: Array, gamma: float, gae_lambda: float) -> Array:
    """GAE. Legal play never reaches the turn limit, so a game that ends has no value left."""
    advantages = np.zeros_like(values)
    for step in reversed(range(len(rewards))):
        later = values[step + 1] + gae_lambda * advantages[step + 1]
        advantages[step] = rewards[step] + gamma * later * ~ended[step] - values[step]
    return advantages[:-1]


def _generator() -> np.random.Generator:
    """Seeded from torch's, which a checkpoint holds."""
    return np.random.default_rng(int(torch.randint(2**62, ())))
