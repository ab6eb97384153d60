"""A network's inputs: the observation's planes recombined cell by cell, with no counting of places."""

import torch
from torch import Tensor

from battleship_env import Rules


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


def input_names(rules: Rules) -> list[str]:
    names = ["unknown", "open_hit", "doubtful_hit"]
    names += [] if rules.touching else ["hit"]
    names += ["contact"] if rules.sonar else []
    names += ["stale_empty", "stale_contact"] if "stale_ship" in rules.planes else []
    return names + (["pending"] if rules.has_volleys else [])


def context_size(rules: Rules) -> int:
    return len(rules.ships) + 3


def read_features(rules: Rules, planes: Planes) -> tuple[list[Tensor], Tensor]:
    """Each input as `(batch, height, width)`, and what holds for the whole board, `(batch, context_size)`."""
    hit, sunk = planes["hit"], planes.by_ship("sunk")
    marked = count(sunk)
    # A wreck is pinned down when its plane marks exactly as many cells as the ship has.
    pinned = (marked == marked.new_tensor(rules.ships)).float()
    surely_sunk, maybe_sunk = (sunk * pinned[..., None, None]).amax(1), sunk.amax(1)
    unfired = 1 - hit - planes["miss"]
    unknown = unfired * (1 - planes["sonar_empty"] - planes["sonar_ship"])
    inputs = {
        "unknown": unknown,
        "hit": hit,
        "pending": planes["pending"],
        "open_hit": hit - maybe_sunk,
        "doubtful_hit": maybe_sunk - surely_sunk,
        "contact": unfired * planes["sonar_ship"],
        "stale_empty": unknown * planes["stale_empty"],
        "stale_contact": unknown * planes["stale_ship"],
    }
    mover_found = any_marked(planes["stale_empty"] * (hit + planes["sonar_ship"]))
    news = [planes["enemy_moved"][:, 0, 0], mover_found, count(planes["pings_left"]).clamp(max=8) / 8]
    return [inputs[name] for name in input_names(rules)], torch.cat([(marked == 0).float(), torch.stack(news, 1)], 1)
