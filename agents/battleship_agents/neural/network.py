"""The policy and value network, and the agent that plays it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from battleship_agents.neural.card import NetworkShape
from battleship_agents.neural.defence import RACE_SIZE, SHIP_SIZE, DodgeNetwork, PlacingNetwork, read_race
from battleship_agents.neural.features import Planes
from battleship_agents.neural.lattice import LatticeNetwork
from battleship_agents.neural.lines import LinesNetwork
from battleship_agents.neural.rangefinder import RangingNetwork
from battleship_env import Agent, Rules
from battleship_env.agent import KernelAgent, built_in, checked_batch, ship_to_place
from battleship_env.arrays import Array
from battleship_env.fleets.options import one_way

# Finite, so that a group with no legal action still has a softmax and a gradient.
_RULED_OUT = -1e8
_CRITIC_HIDDEN = 64
_DESIGNS: dict[str, type[LinesNetwork | LatticeNetwork]] = {"lines": LinesNetwork, "lattice": LatticeNetwork}


class BattleshipNetwork(nn.Module):
    """Plays from the observation and the mask alone.

    It chooses the kind of action first (attack, or move ship i) and then the cell. In a duel five actions in six
    are repositions, and one flat softmax would spend the reposition at once.
    """

    def __init__(self, rules: Rules, shape: NetworkShape) -> None:
        super().__init__()
        self.rules, self.shape = rules, shape
        self._attacks = min(rules.actions.first_move, rules.actions.first_place)
        reader = RangingNetwork if rules.is_rangefinder else _DESIGNS[shape.design]
        self.attack = reader(rules, shape.channels, shape.blocks) if rules.traits.fires else None
        self.dodge = DodgeNetwork(rules) if rules.reposition else None
        self.placing = PlacingNetwork(rules, shape.channels) if rules.traits.places else None
        summary = 0 if self.attack is None else shape.channels + self.attack.context_size
        summary += 0 if self.placing is None else self.placing.summary_size
        summary += RACE_SIZE + SHIP_SIZE * len(rules.ships) if rules.is_duel else 0
        self.critic = nn.Sequential(nn.Linear(summary, _CRITIC_HIDDEN), nn.ReLU(), nn.Linear(_CRITIC_HIDDEN, 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities `(batch, actions)` and values `(batch, 1)`, from bool masks."""
        planes = Planes(self.rules, observations)
        if self.attack is None:
            assert self.placing is not None
            turns = self.rules.cells * (0.5 + 0.1 * self.critic(self.placing.summary(planes)))  # starts near the truth
            return _log_softmax(self.placing(planes), masks), turns
        logits, summary = self.attack(planes)
        log_chances = _log_softmax(logits, masks[:, : self._attacks])
        if self.rules.is_duel:
            race, ships = read_race(self.rules, planes)
            summary = torch.cat([summary, race, ships.flatten(1)], 1)
            if self.dodge is not None:
                log_chances = self._with_moves(log_chances, self.dodge.ship_logits(race, ships), observations, masks)
        if self.placing is not None:
            summary = torch.cat([summary, self.placing.summary(planes)], 1)
            log_chances = self._with_placings(log_chances, observations, masks)
        return log_chances, self.critic(summary)

    def greedy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The likeliest action of the likeliest kind."""
        log_chances = self(observations, masks)[0].masked_fill(~masks, -torch.inf)
        if self.dodge is None:
            return log_chances.argmax(1)
        attacks, moves = log_chances[:, : self._attacks], self._by_ship(log_chances)
        kind_chances = torch.cat([attacks.logsumexp(1, keepdim=True), moves.logsumexp(2)], 1)
        first_moves = self._by_ship(torch.arange(masks.shape[1], device=masks.device)[None])[..., 0]
        best = torch.cat([attacks.argmax(1, keepdim=True), first_moves + moves.argmax(2)], 1)
        return best.gather(1, kind_chances.argmax(1, keepdim=True))[:, 0]

    def as_tensor(self, array: Array) -> Tensor:
        """On the network's device."""
        return torch.as_tensor(array, device=next(self.critic.parameters()).device)

    def take_weights(self, weights: Mapping[str, Any], rules: Rules) -> None:
        """From a network of this shape and fleet, made for `rules`. Inputs that it lacked start out ignored."""
        own = self.state_dict()
        if isinstance(self.attack, LinesNetwork) and rules.traits.fires:
            weights = {**weights, **self.attack.refitted(weights, rules, "attack.")}
        for name, tensor in own.items():
            if name in weights and weights[name].shape == tensor.shape:
                own[name] = weights[name]
            elif ".windows." in name and rules.traits.fires:
                own[name] = torch.zeros_like(tensor)
        self.load_state_dict(own)

    def _by_ship(self, actions: Tensor) -> Tensor:
        return actions[:, self._attacks :].unflatten(1, (len(self.rules.ships), -1))

    def _with_placings(self, attacks: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        """A player is either placing or firing, so the observation decides the kind of action."""
        assert self.placing is not None
        rows = observations[:, self.rules.planes.index("to_place"), 0, 0] != 0
        places = attacks.new_full(masks[:, self._attacks :].shape, _RULED_OUT)
        if rows.any():
            logits = self.placing(Planes(self.rules, observations[rows]))
            places[rows] = _log_softmax(logits, masks[rows, self._attacks :])
        return torch.cat([attacks.masked_fill(rows[:, None], _RULED_OUT), places], 1)

    def _with_moves(self, attacks: Tensor, ship_logits: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        assert self.dodge is not None
        move_masks = self._by_ship(masks)
        movable = move_masks.any(2)
        legal_kinds = torch.cat([masks[:, : self._attacks].any(1, keepdim=True), movable], 1)
        kinds = _log_softmax(nn.functional.pad(ship_logits, (1, 0)), legal_kinds)
        moves = attacks.new_full(move_masks.shape, _RULED_OUT)
        rows = movable.any(1)  # most of a game is played after the reposition
        if rows.any():
            places = _log_softmax(self.dodge.place_logits(Planes(self.rules, observations[rows])), move_masks[rows])
            moves[rows] = kinds[rows, 1:, None] + places
        return torch.cat([kinds[:, :1] + attacks, moves.flatten(1)], 1)


def _log_softmax(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(~legal, _RULED_OUT).log_softmax(-1)


_CHUNK = 256  # larger batches fall out of the processor's cache and run slower


@built_in
class NetworkAgent:
    """Plays the network's likeliest action, so it has no randomness to seed."""

    def __init__(self, network: BattleshipNetwork) -> None:
        self.network = network
        self.rules = network.rules

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return _in_chunks(self.network, self.network.greedy, *checked_batch(self.rules, observations, masks))


@built_in
class PlacingNetworkAgent(KernelAgent):
    """Draws each placing from the network's chances by the game's seed, as one fixed fleet would be easy to find.

    A network that was made for Hunt or Duel fires by the planes that it knows, and places as `rules.placement` says.
    """

    def __init__(self, network: BattleshipNetwork, rules: Rules, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self.network = network
        self._planes = [rules.planes.index(name) for name in network.rules.planes]

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        if (firing := ship_to_place(self.rules, views) < 0).any():
            shown = self._shown(views[firing], masks[firing])
            actions[firing] = _in_chunks(self.network, self.network.greedy, *shown)

    def _placings(self, views: Array, masks: Array, seeds: Array) -> Array:
        if self.network.placing is None:
            return super()._placings(views, masks, seeds)
        log_chances = _in_chunks(self.network, lambda *shown: self.network(*shown)[0], *self._shown(views, masks))
        totals = (np.exp(log_chances, dtype=np.float64) * masks).cumsum(1)
        draws = (one_way(one_way(seeds) + ship_to_place(self.rules, views).astype(np.uint64)) + 1) / 2**62
        return (totals < draws[:, None] * totals[:, -1:]).sum(1)

    def _shown(self, views: Array, masks: Array) -> tuple[Array, Array]:
        own = self.network.rules
        return views[:, self._planes].reshape(-1, *own.observation_shape), masks[:, : own.action_count]


def network_agent(network: BattleshipNetwork, rules: Rules, seed: int | None = None) -> Agent:
    return PlacingNetworkAgent(network, rules, seed) if rules.traits.places else NetworkAgent(network)


def _in_chunks(
    network: BattleshipNetwork, answer: Callable[[Tensor, Tensor], Tensor], observations: Array, masks: Array
) -> Array:
    chunks = (network.as_tensor(array).split(_CHUNK) for array in (observations, masks))
    with torch.inference_mode():
        return torch.cat([answer(*chunk) for chunk in zip(*chunks, strict=True)]).cpu().numpy()
