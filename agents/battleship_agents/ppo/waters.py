"""Enemy waters as a network's inputs: the observation's planes recombined cell by cell, with no counting of places."""

import torch
from torch import Tensor

from battleship_agents.ppo.planes import Planes, any_marked, count
from battleship_env import Rules


def input_names(rules: Rules) -> list[str]:
    names = ["unknown", "open_hit", "doubtful_hit"]
    names += [] if rules.touching else ["hit"]
    names += ["contact"] if rules.sonar else []
    names += ["stale_empty", "stale_contact"] if "stale_ship" in rules.planes else []
    return names + (["pending"] if rules.has_volleys else [])


def context_size(rules: Rules) -> int:
    return len(rules.ships) + 3


def read_waters(rules: Rules, planes: Planes) -> tuple[list[Tensor], Tensor]:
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
