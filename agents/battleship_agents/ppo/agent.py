"""A trained network as an agent."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from battleship_agents.ppo.network import BattleshipNetwork
from battleship_env.agent import checked_batch
from battleship_env.engine.jit import Array

_CHUNK = 256  # larger batches fall out of the processor's cache and run slower


class NetworkAgent:
    """Plays the network's likeliest action, so it has no randomness to seed."""

    def __init__(self, network: BattleshipNetwork) -> None:
        self.network = network
        self.rules = network.rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        observations, masks = checked_batch(self.rules, observations, masks)
        actions = np.empty(len(masks), np.int64)
        with torch.inference_mode():
            for first in range(0, len(masks), _CHUNK):
                rows = slice(first, first + _CHUNK)
                chosen = self.network.greedy(*map(self.network.as_tensor, (observations[rows], masks[rows])))
                actions[rows] = chosen.cpu().numpy()
        return actions
