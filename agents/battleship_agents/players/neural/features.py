"""A network's inputs: the observation's planes recombined cell by cell, with no counting of places."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from battleship_env import Rules

_LENGTHS = 6  # that a general network tells apart; a longer ship counts as the longest of these
_NEWS, _PICKS, _RACE = 3, 2, 4  # figures in a context


class Planes:
    """A batch of observations. A plane whose rule is off reads as all zeros."""

    def __init__(self, rules: Rules, observations: Tensor) -> None:
        self._rules = rules
        self._observations = observations.float()

    def __getitem__(self, name: str) -> Tensor:
        """`(batch, height, width)`"""
        if name not in self._rules.planes:
            return torch.zeros_like(self._observations[:, 0])
        return self._observations[:, self._rules.planes.index(name)]

    def by_ship(self, prefix: str) -> Tensor:
        """`(batch, ships, height, width)`, for `sunk` or `own`."""
        ships = len(self._rules.ships)
        if f"{prefix}_0" not in self._rules.planes:
            return torch.zeros_like(self._observations[:, :1]).expand(-1, ships, -1, -1)
        first = self._rules.planes.index(f"{prefix}_0")
        return self._observations[:, first : first + ships]


def count(planes: Tensor) -> Tensor:
    """Cells marked in each plane."""
    return planes.sum((-2, -1))


def any_marked(planes: Tensor) -> Tensor:
    return count(planes).clamp(max=1)


def beside(planes: Tensor) -> Tensor:
    """How many of each cell's four neighbours are marked."""
    padded = functional.pad(planes, (1,) * 4)
    return padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]


class Features:
    """What a network is shown under the rules that it is made for."""

    shows_wrecks = False  # even where ships may touch them

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.names = ["unknown", "open_hit", "doubtful_hit"]
        self.names += ["hit"] if self.shows_wrecks or not rules.touching else []
        self.names += ["contact"] if rules.sonar else []
        self.names += ["stale_empty", "stale_contact"] if "stale_ship" in rules.planes else []
        self.names += ["pending"] if rules.has_volleys else []
        self.reach = max(max(rules.ships) - 1, 1)  # of a window, each way
        self.context_size = self.window_context = len(rules.ships) + _NEWS  # windows are told only the first of it

    def __call__(self, planes: Planes) -> tuple[Tensor, Tensor]:
        """The inputs `(batch, names, height, width)`, and what holds for the whole board, `(batch, context_size)`."""
        inputs, afloat = _read_inputs(self.rules, planes)
        if not self.rules.touching and "hit" not in self.names:  # no ship lies at a hit's corner, or beside a wreck
            hit = functional.pad(inputs["hit"], (1,) * 4)
            corners = hit[:, :-2, :-2] + hit[:, :-2, 2:] + hit[:, 2:, :-2] + hit[:, 2:, 2:]
            inputs["unknown"] = inputs["unknown"] * (corners + beside(inputs["hit"] - inputs["open_hit"]) == 0)
        return torch.stack([inputs[name] for name in self.names], 1), self._context(planes, afloat)

    def _context(self, planes: Planes, fleet: Tensor) -> Tensor:
        if not (self.rules.sonar or self.rules.reposition):
            return functional.pad(fleet, (0, _NEWS))
        mover_found = any_marked(planes["stale_empty"] * (planes["hit"] + planes["sonar_ship"]))
        news = [planes["enemy_moved"][:, 0, 0], mover_found, count(planes["pings_left"]).clamp(max=8) / 8]
        return torch.cat([fleet, torch.stack(news, 1)], 1)


class WreckFeatures(Features):
    shows_wrecks = True


class GeneralFeatures(Features):
    """The same for any board, fleet, `touching` and `reveal`, which the context tells.

    The context ends with the picks left in a volley, and then with how a duel's race stands.
    """

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.names, self.reach = [name for name in self.names if name != "hit"], _LENGTHS - 1
        self.window_context = 2 * _LENGTHS + 4 + _NEWS
        self._races = "enemy_shots" in rules.planes
        self.context_size = self.window_context + _PICKS * rules.has_volleys + _RACE * self._races

    def _context(self, planes: Planes, fleet: Tensor) -> Tensor:
        rules, hits = self.rules, count(planes["hit"]) / sum(self.rules.ships)
        lengths = [[min(ship, _LENGTHS) == length for length in range(1, _LENGTHS + 1)] for ship in rules.ships]
        by_length = fleet @ fleet.new_tensor(lengths)
        is_silent = rules.reveal == "nothing"  # then only the hits say how far the game has come
        told = fleet.new_tensor([not rules.touching, is_silent, math.log(rules.cells / 100)]).expand(hits.shape[0], -1)
        fleet = torch.cat(
            [by_length.clamp(max=1), by_length / 3, (4 * hits).floor()[:, None] * (is_silent / 4), told], 1
        )
        last: list[Tensor] = []
        if self._races:
            unhit = count(planes.by_ship("own") * (1 - planes["enemy_shots"][:, None]))
            ships, life = unhit.clamp(max=1).sum(1), unhit.sum(1) / sum(rules.ships)
            last = [hits, life, 3 * (hits + life - 1), ships / len(rules.ships)]
        if rules.has_volleys:  # only a duel has a shot for each ship
            picks = (ships if rules.salvo == "ships" else int(rules.salvo)) - count(planes["pending"])
            last = [picks.clamp(max=6) / 3, picks.clamp(max=2) - 1, *last]
        return torch.cat([super()._context(planes, fleet), *(each[:, None] for each in last)], 1)


def _read_inputs(rules: Rules, planes: Planes) -> tuple[dict[str, Tensor], Tensor]:
    """Each input as `(batch, height, width)`, and which ships float, `(batch, ships)`."""
    hit, sunk = planes["hit"], planes.by_ship("sunk")
    marked = count(sunk)
    # A wreck is pinned down when its plane marks exactly as many cells as the ship has.
    pinned = (marked == marked.new_tensor(rules.ships)).float()
    surely_sunk, maybe_sunk = (sunk * pinned[..., None, None]).amax(1), sunk.amax(1)
    unfired = 1 - hit - planes["miss"]
    inputs = {"unknown": unfired, "hit": hit, "open_hit": hit - maybe_sunk, "doubtful_hit": maybe_sunk - surely_sunk}
    if rules.sonar:
        unknown = inputs["unknown"] = unfired * (1 - planes["sonar_empty"] - planes["sonar_ship"])
        inputs["contact"] = unfired * planes["sonar_ship"]
        inputs["stale_empty"], inputs["stale_contact"] = unknown * planes["stale_empty"], unknown * planes["stale_ship"]
    return inputs | ({"pending": planes["pending"]} if rules.has_volleys else {}), (marked == 0).float()
