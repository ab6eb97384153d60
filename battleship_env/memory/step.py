"""The step of many memory games, which show only whether a shot was a new hit.

`play` would keep planes that nobody sees up to date, and spend most of its time waiting for their memory. So here a
game's fleet is drawn as usual, and its shots are only counted against its ships' cells, in a few dozen bytes.
`catch_up` hands them to `play` when somebody wants the whole game.
"""

import numpy as np

from battleship_env.engine.dealing import draw_game, lay_out
from battleship_env.engine.geometry import stride
from battleship_env.engine.rewards import ENDED, ILLEGAL, STEPPED, TERMINATED, TRUNCATED, clear_outcomes
from battleship_env.engine.state import AGENT, NO_ACTION, OPPONENT, Games
from battleship_env.engine.turns import ALL_PLAYED, play
from battleship_env.jit import Array, Kernel, Record, fill, inlined_kernel, kernel, unaliased_kernel
from battleship_env.jit.simd import LANES, from_bits, store

PLAYING, OVER, DEALT_IN_THIS_STEP = range(3)
SHOT_COUNTS = np.dtype(
    [(name, np.int16) for name in ("phase", "turns", "unhit", "last_action", "last_hit", "repeated")], align=True
)
_SHIPS, FIRED = range(2)


def make_shot_counts(games: int, cells: int) -> tuple[Array, Array]:
    """Each game's `SHOT_COUNTS`, and two bits for each of its cells."""
    return np.zeros(games, SHOT_COUNTS), np.zeros((games, -(-cells // 64), 2), np.int64)


@kernel
def open_all(boxed_spec: Array, arrays: tuple[Array, ...], counts: Array, bits: Array, rows: Array) -> None:
    """Start the counts of games that have just been dealt."""
    games = Games(*arrays)
    for row in rows:
        _open(boxed_spec[0], games.fleets[row, OPPONENT], counts[row], bits[row])


@kernel
def _open(spec: Record, fleet: Record, count: Record, bits: Array) -> None:
    count.phase, count.last_action = PLAYING, NO_ACTION
    count.turns = count.unhit = count.last_hit = 0
    for word in range(len(bits)):
        fill(bits[word], 0)
    for ship in range(spec.ship_count):
        count.unhit += spec.lengths[ship]
        for offset in range(spec.lengths[ship]):
            cell = fleet.row[ship] * spec.width + fleet.column[ship] + offset * stride(spec, fleet.vertical[ship])
            bits[cell >> 6, _SHIPS] |= 1 << (cell & 63)


@Kernel
def step_all(
    boxes: tuple[Array, Array, Array],
    arrays: tuple[Array, ...],
    kept: tuple[Array, Array],
    actions: Array,
    output: tuple,
) -> tuple[int, int, int]:
    """A vector env's step, for actions of shape `(games, 1)` or, as rows and columns, `(games, 2)`.

    `output` is `outcome_arrays`, and then room for the hits. Returns ALL_PLAYED or, with no game changed, the first
    whose action is off the board; how many games ended; and how many were dealt.
    """
    spec, cells = boxes[0][0], output[3]
    refused = _number_cells(spec, actions, cells)
    if refused != ALL_PLAYED:
        return refused, 0, 0
    clear_outcomes(output, 0, len(actions))
    ended, dealt = _step_each(spec, boxes[1][0], boxes[2], Games(*arrays), kept[0], kept[1], output)
    return ALL_PLAYED, ended, dealt


@unaliased_kernel
def _number_cells(spec: Record, actions: Array, cells: Array) -> int:
    """Rows and columns, or cells, as cells."""
    if actions.shape[1] == 1:
        for game in range(cells.size):
            if not 0 <= actions[game, 0] < spec.cells:
                return game
            cells[game] = actions[game, 0]
        return ALL_PLAYED
    height, width = spec.height, spec.width
    for game in range(cells.size):
        row, column = actions[game, 0], actions[game, 1]
        if np.uint64(row) >= np.uint64(height) or np.uint64(column) >= np.uint64(width):  # or negative
            return game
        cells[game] = row * width + column
    return ALL_PLAYED


@unaliased_kernel
def _step_each(
    spec: Record, payoff: Record, setup: Array, games: Games, counts: Array, bits: Array, output: tuple
) -> tuple[int, int]:
    """Each game's hit takes the place of its cell."""
    rewards, flags, turns, cells = output
    for_a_hit, for_no_hit = payoff.turn + payoff.hit, payoff.turn + payoff.no_hit
    illegal, limit = flags[ILLEGAL], spec.turn_limit
    ended = dealt = 0
    for game in range(counts.size):
        count = counts[game]
        if count.phase != PLAYING:
            _open_next(spec, games, game, setup, count, bits[game])
            rewards[game], flags[STEPPED, game], cells[game] = 0, False, 0
            dealt += 1
            continue
        repeated, hit, unhit, shots = _count_shot(count, bits[game], cells[game])
        rewards[game], illegal[game], cells[game] = hit * for_a_hit + (1 - hit) * for_no_hit, repeated, hit
        if unhit == 0 or shots == limit:
            count.phase, turns[game], flags[ENDED, game] = OVER, shots, True
            # As in POPGym, a game that is won at its last step is truncated too.
            flags[TERMINATED, game], flags[TRUNCATED, game] = unhit == 0, shots == limit
            rewards[game] += payoff.win * (unhit == 0)
            ended += 1
    return ended, dealt


@kernel
def _open_next(spec: Record, games: Games, game: int, setup: Array, count: Record, bits: Array) -> None:
    if count.phase == OVER:
        draw_game(spec, games, game, setup, 0)
    _open(spec, games.fleets[game, OPPONENT], count, bits)


@inlined_kernel
def _count_shot(count: Record, bits: Array, cell: int) -> tuple[int, int, int, int]:
    """1 for a repeat, 1 for a new hit, the cells unhit, and the shots. It has no branch, as hits cannot be foreseen."""
    word, bit = bits[cell >> 6], cell & 63
    fired = word[FIRED]
    repeated, hit = fired >> bit & 1, (word[_SHIPS] & ~fired) >> bit & 1
    unhit, shots = count.unhit - hit, count.turns + 1
    word[FIRED], count.unhit, count.turns = fired | 1 << bit, unhit, shots
    count.last_action, count.last_hit, count.repeated = cell, hit, repeated
    return repeated, hit, unhit, shots


@Kernel
def write_masks(counts: Array, bits: Array, cells: int, masks: Array) -> None:
    """End to end, with `LANES` bytes to spare. As the engine's, they are all true once a game is over."""
    for game in range(counts.size):
        for first in range(0, cells, LANES):
            fired = bits[game, first >> 6, FIRED] * (counts[game].phase != OVER)
            store(masks, game * cells + first, from_bits(~fired >> (first & 63)))


@kernel
def catch_up(boxed_spec: Array, arrays: tuple[Array, ...], counts: Array, bits: Array) -> None:
    """Play the first counted shots in the first game, as it was drawn. Their order matters only for the last."""
    spec, games, count = boxed_spec[0], Games(*arrays), counts[0]
    lay_out(spec, games, 0)
    if count.turns == 0:
        return
    for cell in range(spec.cells):
        if bits[0, cell >> 6, FIRED] >> (cell & 63) & 1 and (count.repeated or cell != count.last_action):
            play(spec, games, 0, cell)
    games.players[0, AGENT].turns = count.turns - 1  # with those that were wasted
    play(spec, games, 0, count.last_action)
