"""The agents that play a network, whether torch or ONNX Runtime computes it."""

import os
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import Agent, Rules
from battleship_env.agent import KernelAgent, built_in, checked_batch, ship_to_place
from battleship_env.arrays import Array
from battleship_env.fleets.options import one_way

CHUNK = 256  # larger batches fall out of the processor's cache and run slower
ONNX_SUFFIX = ".onnx"


class Network(Protocol):
    rules: Rules
    is_ours: bool  # any other is timed, and its failures are faults in its games

    def best_actions(self, observations: Array, masks: Array) -> Array: ...

    def log_chances(self, observations: Array, masks: Array) -> Array: ...


@built_in
class NetworkAgent:
    """Plays the network's likeliest action, so it has no randomness to seed."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.rules = network.rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return self.network.best_actions(*checked_batch(self.rules, observations, masks))


@built_in
class PlacingNetworkAgent(KernelAgent):
    """Draws each placing from the network's chances by the game's seed, as one fixed fleet would be easy to find.

    A network that was made for a simpler game fires by the planes that it knows, and places as `rules.placement` says.
    """

    def __init__(self, network: Network, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self.network = network
        self._planes = [rules.planes.index(name) for name in network.rules.planes]

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        if (firing := ship_to_place(self.rules, views) < 0).any():
            actions[firing] = self.network.best_actions(*self._shown(views[firing], masks[firing]))

    def _placings(self, views: Array, masks: Array, seeds: Array) -> Array:
        if not self.network.rules.traits.places:
            return super()._placings(views, masks, seeds)
        totals = (np.exp(self.network.log_chances(*self._shown(views, masks)), dtype=np.float64) * masks).cumsum(1)
        draws = (one_way(one_way(seeds) + ship_to_place(self.rules, views).astype(np.uint64)) + 1) / 2**62
        return (totals < draws[:, None] * totals[:, -1:]).sum(1)

    def _shown(self, views: Array, masks: Array) -> tuple[Array, Array]:
        own = self.network.rules
        return views[:, self._planes].reshape(-1, *own.observation_shape), masks[:, : own.action_count]


class UserNetworkAgent(NetworkAgent):
    """Not built in, so evaluation guards against it."""


class UserPlacingNetworkAgent(PlacingNetworkAgent):
    """Not built in, so evaluation guards against it."""


def network_agent(network: Network, rules: Rules, seed: int | None = None) -> Agent:
    if rules.traits.places or rules.planes != network.rules.planes:
        return (PlacingNetworkAgent if network.is_ours else UserPlacingNetworkAgent)(network, rules, seed)
    return (NetworkAgent if network.is_ours else UserNetworkAgent)(network)


def onnx_file(name: object) -> Path | None:
    """The ONNX file that this names, whether or not it is there."""
    path = Path(name).expanduser() if isinstance(name, str | os.PathLike) else None
    return path if path and path.suffix.lower() == ONNX_SUFFIX and not path.is_dir() else None


def network_of(agent: object) -> Network | None:
    return agent.network if isinstance(agent, NetworkAgent | PlacingNetworkAgent) else None
