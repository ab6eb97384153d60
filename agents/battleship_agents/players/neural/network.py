"""What training and play ask of a torch network, and our own policy and value network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from battleship_agents.players.neural.agents import CHUNK
from battleship_agents.players.neural.card import NetworkShape
from battleship_agents.players.neural.defence import (
    RACE_SIZE,
    SHIP_SIZE,
    DodgeNetwork,
    PlacingNetwork,
    open_attacks,
    open_places,
    read_race,
)
from battleship_agents.players.neural.features import Planes
from battleship_agents.players.neural.lattice import GeneralNetwork, LatticeNetwork, WrecksNetwork
from battleship_agents.players.neural.lines import LinesNetwork
from battleship_agents.players.neural.rangefinder import RangingNetwork
from battleship_env import Rules, UserError
from battleship_env.arrays import Array
from battleship_env.batch.threads import share_out, threads_for

# Finite, so that a group with no legal action still has a softmax and a gradient.
RULED_OUT = -1e8
_CRITIC_HIDDEN = 64
_DESIGNS: dict[str, type[LinesNetwork | LatticeNetwork]] = {
    "lines": LinesNetwork,
    "lattice": LatticeNetwork,
    "wrecks": WrecksNetwork,
    "general": GeneralNetwork,
}
# Mirrored moves often tie, and their logits then differ by rounding, which varies with the batch and the processor.
_TIE = 5e-4

# Once glibc has taken back a block this large it keeps such memory, which the system then need not wipe again.
# The block is never touched. Without it, page faults make a network play almost twice as slowly.
torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")


class MaskedNetwork(nn.Module, ABC):
    rules: Rules
    is_ours = True
    samples = False  # whether its agent draws its moves from its chances
    mirrors = True  # whether that may then turn or mirror the board, which a wrapper's game might not allow
    wrapper: str | None = None  # the name of the one that it was trained under

    @abstractmethod
    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities `(batch, actions)` and values `(batch, 1)`, from bool masks."""

    @abstractmethod
    def logits(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Scores `(batch, actions)`, and values `(batch,)`.

        If it `samples`, a softmax of the legal scores gives its chances. If not, the best legal action is `greedy`'s.
        """

    @abstractmethod
    def take_weights(self, weights: Mapping[str, Any], rules: Rules) -> None:
        """From a network of this design and fleet, made for `rules`."""

    def greedy(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self._best(self(observations, masks)[0].masked_fill(~masks, -torch.inf))

    def best_actions(self, observations: Array, masks: Array) -> Array:
        return self._in_chunks(self.greedy, observations, masks)

    def log_chances(self, observations: Array, masks: Array) -> Array:
        return self._in_chunks(lambda *shown: self(*shown)[0], observations, masks)

    def as_tensor(self, array: Array) -> Tensor:
        """On the network's device."""
        return torch.as_tensor(array, device=next(self.parameters()).device)

    def is_finite(self) -> bool:
        """Of its parameters alone: a buffer, such as an attention mask, may hold -inf."""
        return all(each.isfinite().all() for each in self.parameters())

    def load_weights(self, weights: Mapping[str, Any], misfit: str) -> None:
        """If their names and shapes are not its own, the error says `misfit` and then the first difference."""
        own, theirs = ({name: tuple(each[name].shape) for name in each} for each in (self.state_dict(), weights))
        for name in own | theirs:
            if own.get(name) != theirs.get(name):
                shapes = f"{theirs.get(name, 'missing')} in the weights, and {own.get(name, 'missing')} in the network"
                raise UserError(f"{misfit}: {name.removeprefix('module.')} is {shapes}")
        self.load_state_dict(weights)

    def _best(self, scores: Tensor) -> Tensor:
        """The first of those that tie."""
        return (scores >= scores.amax(-1, keepdim=True) - _TIE * self.is_ours).byte().argmax(-1)

    def _in_chunks(self, answer: Callable[[Tensor, Tensor], Tensor], observations: Array, masks: Array) -> Array:
        if not len(masks):
            return np.zeros(0, np.int64)
        if self.training:  # play has no dropout, and leaves running statistics alone
            self.eval()
        # Games that began alike stay alike for a while. A user's network may draw, so it answers for each.
        distinct, copies = _distinct(observations, masks) if self.is_ours else (slice(None), slice(None))
        shown = self.as_tensor(observations[distinct]), self.as_tensor(masks[distinct])

        def answer_share(_thread: int, first: int, stop: int) -> tuple[int, Tensor]:
            torch.get_num_threads()  # a new thread takes up torch's setting
            with torch.inference_mode() if self.is_ours else torch.no_grad():  # a user's may keep a tensor, and train
                return first, answer(*(each[first * CHUNK : stop * CHUNK] for each in shown))

        # Whole chunks gain more from threads than torch's own do, and round alike on any number of them.
        chunks = -(-len(shown[1]) // CHUNK)
        may_share = self.is_ours and shown[0].is_cpu and torch.get_num_threads() == 1
        answers = sorted(share_out(answer_share, chunks, 1, threads_for(chunks * may_share), may_abandon=True))
        return torch.cat([each for _, each in answers]).cpu().numpy()[copies]


class BattleshipNetwork(MaskedNetwork):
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
        logits, ship_logits, values = self._read(Planes(self.rules, observations))
        log_chances = masked_log_softmax(logits, masks[:, : logits.shape[1]])
        if ship_logits is not None:
            log_chances = self._with_moves(log_chances, ship_logits, observations, masks)
        if self.placing is not None and self.attack is not None:
            log_chances = self._with_placings(log_chances, observations, masks)
        return log_chances, values

    def logits(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        planes = Planes(self.rules, observations)
        logits, ship_logits, values = self._read(planes)
        if self.dodge is not None and ship_logits is not None:
            places = self.dodge.place_logits(planes)
            if self.samples:  # each kind of action shares out its own chance
                logits = masked_log_softmax(logits, open_attacks(self.rules, planes))
                places, shifts = masked_log_softmax(places, open_places(self.rules, planes)), ship_logits
            else:  # each kind is shifted clear of every less likely kind
                unshifted = torch.cat([logits, places.flatten(1)], 1)
                gap = unshifted.amax(1, keepdim=True) - unshifted.amin(1, keepdim=True) + 1
                ranks = nn.functional.pad(ship_logits, (1, 0)).argsort(1, descending=True).argsort(1).float()
                shifts = gap * (ranks[:, :1] - ranks[:, 1:])  # attacks stay put, and so keep all their precision
            logits = torch.cat([logits, (places + shifts[..., None]).flatten(1)], 1)
        if self.placing is not None and self.attack is not None:
            logits = torch.cat([logits, self.placing(planes)], 1)
        return logits, values[:, 0]

    def _read(self, planes: Planes) -> tuple[Tensor, Tensor | None, Tensor]:
        """The logits of attacks (in Hide, of placings), those of moving each ship if one may move, and values."""
        if self.attack is None:
            assert self.placing is not None
            turns = self.rules.cells * (0.5 + 0.1 * self.critic(self.placing.summary(planes)))  # starts near the truth
            return self.placing(planes), None, turns
        (logits, summary), ship_logits = self.attack(planes), None
        if self.rules.is_duel:
            race, ships = read_race(self.rules, planes)
            summary = torch.cat([summary, race, ships.flatten(1)], 1)
            ship_logits = None if self.dodge is None else self.dodge.ship_logits(race, ships)
        if self.placing is not None:
            summary = torch.cat([summary, self.placing.summary(planes)], 1)
        return logits, ship_logits, self.critic(summary)

    def greedy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The likeliest action of the likeliest kind."""
        if self.dodge is None:
            return super().greedy(observations, masks)
        log_chances = self(observations, masks)[0].masked_fill(~masks, -torch.inf)
        attacks, moves = log_chances[:, : self._attacks], self._by_ship(log_chances)
        kind_chances = torch.cat([attacks.logsumexp(1, keepdim=True), moves.logsumexp(2)], 1)
        first_moves = self._by_ship(torch.arange(masks.shape[1], device=masks.device)[None])[..., 0]
        best = torch.cat([self._best(attacks)[:, None], first_moves + self._best(moves)], 1)
        return best.gather(1, kind_chances.argmax(1, keepdim=True))[:, 0]

    def take_weights(self, weights: Mapping[str, Any], rules: Rules) -> None:
        """Inputs that the other network lacked start out ignored."""
        own = self.state_dict()
        if isinstance(self.attack, LinesNetwork) and rules.traits.fires:
            weights = {**weights, **self.attack.refitted(weights, rules, "attack.")}
        for name, tensor in own.items():
            if name in weights and weights[name].shape == tensor.shape:
                own[name] = weights[name]
            elif name in weights and name.startswith(("attack.blocks.", "attack.heads.")):  # its context differs
                own[name] = nn.functional.pad(weights[name], (0, tensor.shape[1] - weights[name].shape[1]))
            elif ".windows." in name and rules.traits.fires:
                own[name] = torch.zeros_like(tensor)
        self.load_state_dict(own)

    def _by_ship(self, actions: Tensor) -> Tensor:
        return actions[:, self._attacks :].unflatten(1, (len(self.rules.ships), -1))

    def _with_placings(self, attacks: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        """A player is either placing or firing, so the observation decides the kind of action."""
        assert self.placing is not None
        rows = observations[:, self.rules.planes.index("to_place"), 0, 0] != 0
        places = attacks.new_full(masks[:, self._attacks :].shape, RULED_OUT)
        if rows.any():
            logits = self.placing(Planes(self.rules, observations[rows]))
            places[rows] = masked_log_softmax(logits, masks[rows, self._attacks :])
        return torch.cat([attacks.masked_fill(rows[:, None], RULED_OUT), places], 1)

    def _with_moves(self, attacks: Tensor, ship_logits: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        assert self.dodge is not None
        move_masks = self._by_ship(masks)
        movable = move_masks.any(2)
        legal_kinds = torch.cat([masks[:, : self._attacks].any(1, keepdim=True), movable], 1)
        kinds = masked_log_softmax(nn.functional.pad(ship_logits, (1, 0)), legal_kinds)
        moves = attacks.new_full(move_masks.shape, RULED_OUT)
        rows = movable.any(1)  # most of a game is played after the reposition
        if rows.any():
            places = masked_log_softmax(
                self.dodge.place_logits(Planes(self.rules, observations[rows])), move_masks[rows]
            )
            moves[rows] = kinds[rows, 1:, None] + places
        return torch.cat([kinds[:, :1] + attacks, moves.flatten(1)], 1)


def _distinct(*parts: Array) -> tuple[Array, Array]:
    """The first row of each position, and each row's index among those."""
    rows = np.hstack([np.ascontiguousarray(each).reshape(len(each), -1).view(np.uint8) for each in parts])
    return np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], return_index=True, return_inverse=True)[1:]


def draw_actions(log_chances: Tensor) -> Tensor:
    """One draw a row. `torch.multinomial` makes one for every action, which is slow with 1,200 of them."""
    totals = log_chances.exp().cumsum(1)
    draws = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
    return torch.searchsorted(totals, draws)[:, 0]


def masked_log_softmax(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(~legal, RULED_OUT).log_softmax(-1)
