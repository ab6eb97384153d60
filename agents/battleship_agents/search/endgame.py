"""Best possible play among a few layouts, by branch and bound over every shot and answer.

Costs are misses summed over the layouts, so they are whole numbers. Numba cannot cache a recursive kernel,
hence the explicit stack.
"""

import numpy as np

from battleship_agents.odds.exact import start_walk, walk
from battleship_agents.odds.places import cells_of
from battleship_env.engine.jit import Array, Record, fill, inlined_kernel, kernel
from battleship_env.engine.rng import branch
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, REVEAL_CELLS, REVEAL_NOTHING
from battleship_env.salvo_ai.mind import NO_ACTION

MOST_LAYOUTS = 512
MOST_TARGETS = 62  # cells still worth a shot; a set of them is the bits of one number
_MEMO_SIZE = 2**18
_UNSOLVED = -1
_HIT, _MISS = -1, 2**31  # as answers to a shot; a sinking's lies between
_FRAME = ("first", "stop", "fired", "limit", "best", "best_target", "key", "shots", "tried", "cursor", "total")

ENDGAME = np.dtype(
    [
        *((name, np.int64) for name in ("layouts", "targets", "depth", "work_left", "salt", "width")),
        ("cell", np.int64, MOST_TARGETS),
        ("target", np.int64, MAX_CELLS),
        # By layout.
        ("place", np.int64, (MOST_LAYOUTS, MAX_SHIPS)),
        ("hull", np.int64, (MOST_LAYOUTS, MAX_SHIPS)),  # each ship's targets, as bits
        ("ship_at", np.int8, (MOST_LAYOUTS, MOST_TARGETS)),  # or -1
        ("order", np.int64, MOST_LAYOUTS),  # a position's layouts are `order[first:stop]`
        # By depth.
        *((name, np.int64, MOST_TARGETS + 1) for name in _FRAME),
        ("shot", np.int64, (MOST_TARGETS + 1, MOST_TARGETS)),  # likeliest first
        ("hits", np.int32, MOST_TARGETS),
        # Positions met before: the key; the cost or a bound below it; whether it is the cost.
        ("memo", np.int64, (_MEMO_SIZE, 3)),
    ],
    align=True,
)
_KEY, _COST, _EXACT = range(3)


@kernel
def best_shot(spec: Record, census: Record, game: Record, view: Array, odds: Array, most_work: int) -> int:
    """The cell that leaves the fewest misses, or NO_ACTION if finding it is too much work."""
    if not _list_layouts(spec, census, game, view, odds, most_work):
        return NO_ACTION
    # A new salt empties the memo, so that no answer depends on earlier ones.
    game.salt, game.work_left, game.depth = game.salt + 1, most_work, -1
    cost = _enter(spec, game, 0, game.layouts, 0, _MISS)
    if cost != _UNSOLVED:
        return NO_ACTION
    while game.depth >= 0 and game.work_left > 0:
        cost = _advance(spec, game, cost)
    return int(game.cell[game.best_target[0]]) if game.depth < 0 else NO_ACTION


@kernel
def _list_layouts(spec: Record, census: Record, game: Record, view: Array, odds: Array, most_work: int) -> bool:
    game.layouts = game.targets = 0
    for cell in range(spec.cells):
        game.target[cell] = -1
        if odds[cell] > 0 and not view[spec.hit, cell]:
            if game.targets == MOST_TARGETS:
                return False
            game.target[cell], game.cell[game.targets] = game.targets, cell
            game.targets += 1
    start_walk(spec, census, 0, most_work)
    while game.layouts < MOST_LAYOUTS and walk(spec, census):
        layout = game.layouts
        game.layouts += 1
        game.order[layout] = layout
        fill(game.ship_at[layout], -1)
        for place in census.path[: spec.ship_count]:
            ship = census.ship[place]
            game.place[layout, ship], game.hull[layout, ship] = place, 0
            for cell in cells_of(spec, census, place):
                if game.target[cell] >= 0:
                    game.hull[layout, ship] |= 1 << game.target[cell]
                    game.ship_at[layout, game.target[cell]] = ship
    return bool(game.layouts == census.count)


@kernel
def _enter(spec: Record, game: Record, first: int, stop: int, fired: int, limit: int) -> int:
    """The position's cost, or `limit` or more if it is no less. Failing both, push it and return _UNSOLVED."""
    size, key = stop - first, 0
    if size == 1:
        return 0
    game.work_left -= size + game.targets
    for layout in game.order[first:stop]:
        key += _fingerprint(spec, game, layout, fired)
    memo = game.memo[key & (_MEMO_SIZE - 1)]
    if memo[_KEY] == key + game.salt and (memo[_EXACT] or memo[_COST] >= limit):
        return int(memo[_COST])

    depth = game.depth + 1
    least = _rank_shots(game, depth, first, stop, fired)
    if least >= limit or game.shots[depth] == 0:
        return least
    game.depth = depth
    game.first[depth], game.stop[depth], game.fired[depth], game.key[depth] = first, stop, fired, key
    game.limit[depth] = game.best[depth] = game.total[depth] = limit
    game.tried[depth] = 0
    return _UNSOLVED


@inlined_kernel
def _fingerprint(spec: Record, game: Record, layout: int, fired: int) -> int:
    """Only what is left of a layout matters, so positions that differ in their wrecks alone are solved once."""
    bits = np.uint64(0)
    for ship in range(spec.ship_count):
        afloat = game.hull[layout, ship] & ~fired
        if afloat:
            bits += branch(np.uint64(afloat), game.place[layout, ship] if spec.reveal == REVEAL_CELLS else ship)
    return int(np.int64(branch(bits, 0)))


@kernel
def _rank_shots(game: Record, depth: int, first: int, stop: int, fired: int) -> int:
    """List the shots worth trying. Returns the misses if each could rule out all of its layouts: a lower bound."""
    fill(game.hits, 0)
    for layout in game.order[first:stop]:
        for target in range(game.targets):
            game.hits[target] += game.ship_at[layout, target] >= 0
    shots, count, sure = game.shot[depth], 0, 0
    for target in range(game.targets):
        if game.hits[target] and not fired >> target & 1:
            slot = count
            while slot > 0 and game.hits[shots[slot - 1]] < game.hits[target]:
                shots[slot] = shots[slot - 1]
                slot -= 1
            shots[slot] = target
            count += 1
            sure += game.hits[target] == stop - first
    game.shots[depth] = 0 if sure == count else 1 if sure else min(count, game.width)
    missed, least = stop - first, 0
    for target in shots[:count]:
        missed = max(missed - game.hits[target], 0)
        least += missed
    return least


@kernel
def _advance(spec: Record, game: Record, cost: int) -> int:
    """Take in the cost of the last answer tried, and go on to the next answer, the next shot or back up."""
    depth = game.depth
    if cost != _UNSOLVED:
        game.total[depth] += cost
    if game.total[depth] < game.best[depth]:
        if game.cursor[depth] < game.stop[depth]:
            return _enter_next_answer(spec, game, depth)
        game.best[depth], game.best_target[depth] = game.total[depth], game.shot[depth, game.tried[depth] - 1]

    if game.tried[depth] < game.shots[depth]:
        target = game.shot[depth, game.tried[depth]]
        game.tried[depth] += 1
        game.cursor[depth], game.total[depth] = game.first[depth], 0
        for layout in game.order[game.first[depth] : game.stop[depth]]:
            game.total[depth] += game.ship_at[layout, target] < 0
        return _UNSOLVED

    memo = game.memo[game.key[depth] & (_MEMO_SIZE - 1)]
    memo[_KEY], memo[_COST] = game.key[depth] + game.salt, game.best[depth]
    memo[_EXACT] = game.best[depth] < game.limit[depth]
    game.depth -= 1
    return int(game.best[depth])


@kernel
def _enter_next_answer(spec: Record, game: Record, depth: int) -> int:
    """The miss comes last: it has the most layouts, and by then the tightest limit."""
    target, first, stop = game.shot[depth, game.tried[depth] - 1], game.cursor[depth], game.stop[depth]
    fired, answer = game.fired[depth] | 1 << target, _MISS
    for layout in game.order[first:stop]:
        answer = min(answer, _answer(spec, game, layout, target, fired))
    end = first
    for slot in range(first, stop):
        if _answer(spec, game, game.order[slot], target, fired) == answer:
            game.order[end], game.order[slot] = game.order[slot], game.order[end]
            end += 1
    game.cursor[depth] = end
    hit = game.fired[depth] if answer == _MISS else fired
    return _enter(spec, game, first, end, hit, game.best[depth] - game.total[depth])


@inlined_kernel
def _answer(spec: Record, game: Record, layout: int, target: int, fired: int) -> int:
    ship = game.ship_at[layout, target]
    if ship < 0:
        return _MISS
    if spec.reveal == REVEAL_NOTHING or game.hull[layout, ship] & ~fired:
        return _HIT
    return int(game.place[layout, ship] if spec.reveal == REVEAL_CELLS else ship)
