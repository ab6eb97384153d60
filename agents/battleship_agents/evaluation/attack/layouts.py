"""Where ships can lie, and how soon a game's shots reached each of those places, for many fleets at once."""

import numpy as np

from battleship_agents.evaluation.trial import Recording
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.fleets.places import place_covers

_MOST_PAIRS = 2 * 10**7  # of a partial fleet and a place, in listing every fleet
_NEVER = 3  # moves after its game's end, at which an untouched cell counts as reached


class Layouts:
    """The geometry of one board. Fleets are place numbers, `(fleets, ships)`."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self._ships = rules, np.arange(len(rules.ships))
        self._covers, self._blocks = (
            np.stack([place_covers(rules, length, margin) for length in rules.ships])
            for margin in (0, not rules.touching)
        )
        self.on_board = np.asarray(self._covers.any(2))
        in_order = np.argsort(~self._covers, 2, kind="stable")
        # By ship, and then by place.
        self._cells = [
            in_order[ship, :, :length] * self.on_board[ship, :, None] for ship, length in enumerate(rules.ships)
        ]

    def shares(self, fleets: Array) -> Array:
        """`(height, width)`: the share of these fleets that cover each cell."""
        return self._covers[self._ships, fleets].any(1).mean(0).reshape(self.rules.height, self.rules.width)

    def free_places(self, fleets: Array, ship: int) -> Array:
        """`(fleets, places)` bools: where this ship could lie, given the others. Later ships may be left out."""
        others = np.flatnonzero(self._ships[: fleets.shape[1]] != ship)
        blocked = np.asarray(self._blocks[others, fleets[:, others]].any(1))
        return self.on_board[ship] & ~blocked[:, self._cells[ship].T].any(1)

    def cell_times(self, recording: Recording) -> Array:
        """`(games, cells)`: the move at which each cell was first fired at or pinged."""
        rules, lengths = self.rules, recording.lengths
        games = np.repeat(np.arange(len(lengths)), lengths)
        moves = np.arange(len(games)) - (lengths.cumsum() - lengths)[games]
        by_action = np.repeat(lengths[:, None] + _NEVER, rules.action_count, 1)
        np.minimum.at(by_action, (games, recording.moves["action"]), moves)
        times = by_action[:, : rules.cells]
        if rules.sonar:
            from scipy.ndimage import minimum_filter

            pings = by_action[:, [rules.actions.encode("sonar", cell) for cell in range(rules.cells)]]
            blocks = minimum_filter(pings.reshape(-1, rules.height, rules.width), (1, 3, 3))
            times = np.minimum(times, blocks.reshape(times.shape))
        return times.astype(np.int16)

    def place_times(self, cell_times: Array, ship: int) -> Array:
        """`(games, places)`: the same for each place of this ship."""
        return cell_times[:, self._cells[ship].T].min(1)

    def ship_times(self, cell_times: Array, fleets: Array) -> Array:
        """`(games, ships)`: the same for each ship of the game's own fleet."""
        cells = (each[places] for each, places in zip(self._cells, fleets.T, strict=True))
        return np.stack([np.take_along_axis(cell_times, each, 1).min(1) for each in cells], 1)

    def every_fleet(self, most: int) -> Array | None:
        """None if there are more than `most`."""
        fleets = np.zeros((1, 0), np.int32)
        for ship in range(len(self.rules.ships)):
            if len(fleets) * self.on_board.shape[1] > _MOST_PAIRS:
                return None
            rows, places = np.nonzero(self.free_places(fleets, ship))
            if len(rows) > (most if ship == self._ships[-1] else _MOST_PAIRS // self.on_board.shape[1]):
                return None
            fleets = np.column_stack([fleets[rows], places.astype(np.int32)])
        return fleets
