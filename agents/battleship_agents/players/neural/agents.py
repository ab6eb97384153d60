"""The agents that play a network, whether torch or ONNX Runtime computes it."""

import os
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from battleship_env import Agent, GameBatch, Rules
from battleship_env.agent import KernelAgent, built_in, checked_batch, ship_to_place
from battleship_env.arrays import Array
from battleship_env.fleets.options import one_way
from battleship_env.geometry import symmetries

CHUNK = 256  # larger batches run no faster, and take more memory
ONNX_SUFFIX = ".onnx"


class Network(Protocol):
    rules: Rules
    is_ours: bool  # any other is timed, and its failures are faults in its games
    samples: bool
    mirrors: bool

    def best_actions(self, observations: Array, masks: Array) -> Array: ...

    def log_chances(self, observations: Array, masks: Array) -> Array: ...


@built_in
class NetworkAgent:
    """Plays the network's likeliest action, so it has no randomness to seed."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.rules = network.rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        if getattr(self.network, "sizes", None):  # a wrapper's, which the network checks
            return self.network.best_actions(np.asarray(observations), np.asarray(masks, np.bool_))
        return self.network.best_actions(*checked_batch(self.rules, observations, masks))


@built_in
class SeededNetworkAgent(KernelAgent):
    """Draws from a network's chances by the game's seed: each placing, and each move if the network `samples`.

    A network that was made for a simpler game fires by the planes that it knows. A `placer` from Hide then places its
    ships, or else they lie as `rules.placement` says. One from Classic that only seeks or hides is shown the planes
    that this game lacks as they are when a duel opens.
    """

    def __init__(self, network: Network, rules: Rules, seed: int | None = None, placer: Network | None = None) -> None:
        super().__init__(rules, seed)
        self.network, self._placer = network, placer or (network if network.rules.traits.places else None)
        # A hider could use a liking for one side, so a hunter that samples sees each board turned or mirrored anew.
        turns = network.samples and network.mirrors and {"enemy_shots", "pings_left"}.isdisjoint(network.rules.planes)
        self._symmetries = symmetries(rules) if turns else None

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        if not (firing := ship_to_place(self.rules, views) < 0).any():
            return
        own, seeds = self.network.rules, seeds[firing]
        views, masks = self._views(own, views[firing]), _fitted(masks[firing], own.action_count)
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
        own, first = self._placer.rules, self.rules.actions.first_place
        places = np.pad(masks[:, first:], ((0, 0), (own.actions.first_place, 0)))
        drawn = _draw(self._placer, self._views(own, views), places, seeds, ship_to_place(self.rules, views))
        return first + drawn - own.actions.first_place

    def _views(self, rules: Rules, views: Array) -> Array:
        shown = dict(zip(self.rules.planes, views.swapaxes(0, 1), strict=True))
        planes = (shown[name] if name in shown else _opening(rules).get(name, 0) for name in rules.planes)
        return np.stack(np.broadcast_arrays(*planes), 1, dtype=np.uint8, casting="unsafe")


@cache
def _opening(rules: Rules) -> dict[str, Array]:
    """The planes of one duel under these rules, by name."""
    batch, row = GameBatch(Rules.from_dict(rules.to_dict() | {"game": "duel"})), np.arange(1)
    batch.seed(row, row)
    batch.deal(row)
    return dict(zip(batch.rules.planes, batch.observations()[0].reshape(-1, rules.cells), strict=True))


def _fitted(masks: Array, count: int) -> Array:
    """Every game's actions begin with the attacks."""
    return np.pad(masks[:, :count], ((0, 0), (0, max(count - masks.shape[1], 0))))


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

    hides_its_seeds = True  # from its network, so it may have a built-in agent's, and an export plays the same games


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
