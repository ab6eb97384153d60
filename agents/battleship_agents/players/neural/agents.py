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
from battleship_env.geometry import symmetries

CHUNK = 128  # larger batches fall out of the processor's cache and run slower
ONNX_SUFFIX = ".onnx"


class Network(Protocol):
    rules: Rules
    is_ours: bool  # any other is timed, and its failures are faults in its games
    samples: bool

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
class SeededNetworkAgent(KernelAgent):
    """Draws from a network's chances by the game's seed: each placing, and each move if the network `samples`.

    A network that was made for a simpler game fires by the planes that it knows. A `placer` from Hide then places its
    ships, or else they lie as `rules.placement` says.
    """

    def __init__(self, network: Network, rules: Rules, seed: int | None = None, placer: Network | None = None) -> None:
        super().__init__(rules, seed)
        self.network, self._placer = network, placer or (network if network.rules.traits.places else None)
        # A hider could use a liking for one side, so a hunter that samples sees each board turned or mirrored anew.
        turns = network.samples and {"enemy_shots", "pings_left"}.isdisjoint(network.rules.planes)
        self._symmetries = symmetries(rules) if turns else None

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        if not (firing := ship_to_place(self.rules, views) < 0).any():
            return
        own, seeds = self.network.rules, seeds[firing]
        views, masks = self._views(own, views[firing]), masks[firing, : own.action_count]
        if not self.network.samples:
            actions[firing] = self.network.best_actions(views.reshape(-1, *own.observation_shape), masks)
        elif self._symmetries is None:
            actions[firing] = _draw(self.network, views, masks, seeds)
        else:
            cells = self._symmetries[one_way(seeds, "symmetry") % np.uint64(len(self._symmetries))]
            moves = np.hstack([cells + first for first in range(0, own.action_count, own.cells)])
            views, masks = np.take_along_axis(views, cells[:, None], 2), np.take_along_axis(masks, moves, 1)
            actions[firing] = moves[np.arange(len(moves)), _draw(self.network, views, masks, seeds)]

    def _placings(self, views: Array, masks: Array, seeds: Array) -> Array:
        if self._placer is None:
            return super()._placings(views, masks, seeds)
        skipped = self.rules.actions.first_place - self._placer.rules.actions.first_place
        step = ship_to_place(self.rules, views)
        return skipped + _draw(self._placer, self._views(self._placer.rules, views), masks[:, skipped:], seeds, step)

    def _views(self, rules: Rules, views: Array) -> Array:
        return views[:, [self.rules.planes.index(name) for name in rules.planes]]


def _draw(network: Network, views: Array, masks: Array, seeds: Array, steps: Array | None = None) -> Array:
    """Each step of a game has a draw of its own. Unless they are given, the marks on the planes number the steps."""
    steps = views.sum((1, 2), np.int64) + len(network.rules.ships) if steps is None else steps
    log_chances = network.log_chances(views.reshape(-1, *network.rules.observation_shape), masks)
    totals = (np.exp(log_chances, dtype=np.float64) * masks).cumsum(1)
    draws = (one_way(one_way(seeds) + steps.astype(np.uint64)) + 1) / 2**62
    return (totals < draws[:, None] * totals[:, -1:]).sum(1)


class UserNetworkAgent(NetworkAgent):
    """Not built in, so evaluation guards against it."""


class UserSeededNetworkAgent(SeededNetworkAgent):
    """Not built in, so evaluation guards against it."""


def network_agent(network: Network, rules: Rules, seed: int | None = None, placer: Network | None = None) -> Agent:
    if network.samples or rules.traits.places or rules.planes != network.rules.planes:
        return (SeededNetworkAgent if network.is_ours else UserSeededNetworkAgent)(network, rules, seed, placer)
    return (NetworkAgent if network.is_ours else UserNetworkAgent)(network)


def onnx_file(name: object) -> Path | None:
    """The ONNX file that this names, whether or not it is there."""
    path = Path(name).expanduser() if isinstance(name, str | os.PathLike) else None
    return path if path and path.suffix.lower() == ONNX_SUFFIX and not path.is_dir() else None


def network_of(agent: object) -> Network | None:
    return agent.network if isinstance(agent, NetworkAgent | SeededNetworkAgent) else None
