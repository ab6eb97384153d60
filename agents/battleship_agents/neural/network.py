"""The policy and value network, and the agent that plays it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from battleship_agents.neural.card import NetworkShape
from battleship_agents.neural.defence import RACE_SIZE, SHIP_SIZE, DodgeNetwork, read_race
from battleship_agents.neural.features import Planes
from battleship_agents.neural.lattice import LatticeNetwork
from battleship_agents.neural.lines import LinesNetwork
from battleship_agents.neural.rangefinder import RangingNetwork
from battleship_env import Rules
from battleship_env.agent import built_in, checked_batch
from battleship_env.arrays import Array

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
        self._attacks = rules.actions.first_move
        reader = RangingNetwork if rules.is_rangefinder else _DESIGNS[shape.design]
        self.attack: LinesNetwork | LatticeNetwork | RangingNetwork = reader(rules, shape.channels, shape.blocks)
        self.dodge = DodgeNetwork(rules) if rules.reposition else None
        summary = shape.channels + self.attack.context_size
        summary += RACE_SIZE + SHIP_SIZE * len(rules.ships) if rules.is_duel else 0
        self.critic = nn.Sequential(nn.Linear(summary, _CRITIC_HIDDEN), nn.ReLU(), nn.Linear(_CRITIC_HIDDEN, 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities `(batch, actions)` and values `(batch, 1)`, from bool masks."""
        planes = Planes(self.rules, observations)
        logits, summary = self.attack(planes)
        log_chances = _log_softmax(logits, masks[:, : self._attacks])
        if self.rules.is_duel:
            race, ships = read_race(self.rules, planes)
            summary = torch.cat([summary, race, ships.flatten(1)], 1)
            if self.dodge is not None:
                log_chances = self._with_moves(log_chances, self.dodge.ship_logits(race, ships), observations, masks)
        return log_chances, self.critic(summary)

    def greedy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The likeliest action of the likeliest kind."""
        log_chances = self(observations, masks)[0].masked_fill(~masks, -torch.inf)
        attacks = log_chances[:, : self._attacks]
        if self.dodge is None:
            return attacks.argmax(1)
        moves = self._by_ship(log_chances)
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
        if isinstance(self.attack, LinesNetwork):
            weights = {**weights, **self.attack.refitted(weights, rules, "attack.")}
        for name, tensor in own.items():
            if name in weights and weights[name].shape == tensor.shape:
                own[name] = weights[name]
            elif ".windows." in name:
                own[name] = torch.zeros_like(tensor)
        self.load_state_dict(own)

    def _by_ship(self, actions: Tensor) -> Tensor:
        return actions[:, self._attacks :].unflatten(1, (len(self.rules.ships), -1))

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
        observations, masks = checked_batch(self.rules, observations, masks)
        actions = np.empty(len(masks), np.int64)
        with torch.inference_mode():
            for first in range(0, len(masks), _CHUNK):
                rows = slice(first, first + _CHUNK)
                chosen = self.network.greedy(*map(self.network.as_tensor, (observations[rows], masks[rows])))
                actions[rows] = chosen.cpu().numpy()
        return actions
