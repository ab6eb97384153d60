"""The parts of the network that read the player's own board: to place a fleet, and to defend it in a duel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from battleship_agents.players.neural.features import Planes, any_marked, beside, count
from battleship_env import Rules

RACE_SIZE = 12
SHIP_SIZE = 4
_HIDDEN, _MAP_CHANNELS = 64, 16
# A new policy seldom moves, or it would spend its one reposition before learning what it is for.
_FIRST_MOVE_LOGIT = -4.0
# Adam moves a weight by about the learning rate, which is too little for one that is a logit by itself.
_LOGIT_GAIN = 10.0


def read_race(rules: Rules, planes: Planes) -> tuple[Tensor, Tensor]:
    """How the duel stands `(batch, RACE_SIZE)`, and each own ship `(batch, ships, SHIP_SIZE)`."""
    own, shots, scan = planes.by_ship("own"), planes["enemy_shots"], planes["enemy_scan"]
    lengths = own.new_tensor(rules.ships)
    damage, shown = count(own * shots[:, None]), count(own * (scan * (1 - shots))[:, None])
    intact = (damage == 0).float()
    threat = intact * (shown.clamp(max=1) if rules.sonar else any_marked(own * beside(shots)[:, None]))
    ships = torch.stack(
        [damage / lengths, intact, threat, count(own * planes["enemy_scan_stale"][:, None]) / lengths], -1
    )

    hit = planes["hit"]
    searched = (hit + planes["miss"] + planes["sonar_empty"] + planes["sonar_ship"]).clamp(max=1)
    race = [
        count(hit) / sum(rules.ships),
        damage.sum(1) / sum(rules.ships),
        (count(hit) - damage.sum(1)) / 4,
        count(planes["sonar_ship"] * (1 - hit)) / 4,
        intact.mean(1),
        threat.sum(1),
        count(searched) / rules.cells,
        count(planes["stale_empty"] * (1 - searched)) / rules.cells,
        count((shots + scan).clamp(max=1)) / rules.cells,
        count(planes["enemy_scan_stale"] * (1 - scan)) / rules.cells,
        planes["own_moved"][:, 0, 0],
        planes["enemy_moved"][:, 0, 0],
    ]
    return torch.stack(race, 1), ships


def open_attacks(rules: Rules, planes: Planes) -> Tensor:
    """The mask of shots and pings as a turn begins. An export has only the planes, and is checked against the masks."""
    unfired = 1 - planes["hit"] - planes["miss"]
    pings = functional.max_pool2d((unfired * (1 - planes["sonar_empty"] - planes["sonar_ship"]))[:, None], 3, 1, 1)
    pings = pings.flatten(1) * (1 if rules.max_pings is None else any_marked(planes["pings_left"])[:, None])
    return torch.cat([unfired.flatten(1), *[pings] * rules.sonar], 1) > 0


def open_places(rules: Rules, planes: Planes) -> Tensor:
    """In the same way, `(batch, ships, 2 * cells)`: where each ship could go, if it may move."""
    own = planes.by_ship("own")
    others, lengths = own.sum(1, keepdim=True) - own, own.new_tensor(rules.ships)[:, None]
    blocked = (others if rules.touching else functional.max_pool2d(others, 3, 1, 1)) + planes["enemy_shots"][:, None]
    is_open = (_by_place(rules, (blocked == 0).float()) == lengths) & (_by_place(rules, own) < lengths)
    return is_open & ((lengths > 1) | (torch.arange(2 * rules.cells, device=own.device) < rules.cells))


class DodgeNetwork(nn.Module):
    """Scores moving each ship now, against attacking at a logit of 0, and then each place for that ship."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules
        ships = len(rules.ships)
        decision = nn.Linear(_HIDDEN, 1)
        nn.init.constant_(decision.bias, _FIRST_MOVE_LOGIT)
        self.when = nn.Sequential(nn.Linear(RACE_SIZE + SHIP_SIZE + ships, _HIDDEN), nn.ReLU(), decision)
        self.where = nn.Sequential(
            nn.Conv2d(5, _MAP_CHANNELS, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(_MAP_CHANNELS, _MAP_CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_MAP_CHANNELS, ships, 1),
        )

    def ship_logits(self, race: Tensor, ships: Tensor) -> Tensor:
        """`(batch, ships)`"""
        batch, ship_count, _ = ships.shape
        which = torch.eye(ship_count, device=race.device).expand(batch, -1, -1)
        return self.when(torch.cat([race[:, None].expand(-1, ship_count, -1), ships, which], -1))[..., 0]

    def place_logits(self, planes: Planes) -> Tensor:
        """`(batch, ships, 2 * cells)`: for each place, the sum of a learnt map over its cells."""
        hull, shots, scan = planes.by_ship("own").sum(1), planes["enemy_shots"], planes["enemy_scan"]
        board = [
            (1 - shots) * (1 - scan),
            scan * (1 - shots),
            hull * (1 - shots),
            hull * scan * (1 - shots),
            hull * shots,
        ]
        return _by_place(self.rules, self.where(torch.stack(board, -1).permute(0, 3, 1, 2)))


class PlacingNetwork(nn.Module):
    """Scores the places of the next ship. An empty board looks alike everywhere, so cells have their own weights."""

    def __init__(self, rules: Rules, channels: int) -> None:
        super().__init__()
        self.rules, ships = rules, len(rules.ships)
        self.summary_size = channels + ships
        self.cell = nn.Parameter(torch.zeros(rules.height, rules.width))
        self.place = nn.Parameter(torch.zeros(ships, 2 * rules.cells))
        self.nearby = nn.Conv2d(1, ships, 5, padding=2, bias=False)
        nn.init.zeros_(self.nearby.weight)
        self.layout = nn.Linear(ships * rules.cells, channels)

    def forward(self, planes: Planes) -> Tensor:
        """Logits `(batch, 2 * cells)`: a place's own weight, and its cells', which the ships nearby change."""
        own = planes.by_ship("own")
        maps = _LOGIT_GAIN * self.cell / max(self.rules.ships) + self.nearby(own.sum(1, keepdim=True))
        logits = _by_place(self.rules, maps) + _LOGIT_GAIN * self.place
        next_ship = any_marked(own).sum(1).long().clamp(max=len(self.rules.ships) - 1)
        return logits[torch.arange(own.shape[0], device=own.device), next_ship]

    def summary(self, planes: Planes) -> Tensor:
        """`(batch, summary_size)`: where the ships lie, for the critic."""
        own = planes.by_ship("own")
        return torch.cat([self.layout(own.flatten(1)), any_marked(own)], 1)


def _by_place(rules: Rules, maps: Tensor) -> Tensor:
    """From a map for each ship, its sum over each of that ship's places: `(batch, ships, 2 * cells)`."""
    places = []
    for ship, length in enumerate(rules.ships):
        across = functional.pad(maps[:, ship], (0, length - 1)).unfold(2, length, 1).sum(-1)
        down = functional.pad(maps[:, ship], (0, 0, 0, length - 1)).unfold(1, length, 1).sum(-1)
        places.append(torch.cat([across.flatten(1), down.flatten(1)], 1))
    return torch.stack(places, 1)
