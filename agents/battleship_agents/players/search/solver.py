"""The cheapest way to sink a few weighted layouts, by branch and bound over shots and their answers.

A miss costs its cell's price times the layout's weight, so costs are whole numbers. Numba cannot cache a
recursive kernel, hence the explicit stack.
"""

import numpy as np

from battleship_env.engine.rng import branch
from battleship_env.engine.spec import MAX_CELLS, MAX_SHIPS, REVEAL_CELLS, REVEAL_NOTHING
from battleship_env.jit import Record, fill, inlined_kernel, kernel
from battleship_env.salvo_ai.scratch import NO_ACTION

MOST_LAYOUTS = 512
MOST_TARGETS = 62  # cells that some layout has yet to be hit on; a set of them is the bits of one number
_MEMO_SIZE = 2**18
_UNSOLVED = -1
_HIT, _MISS = -1, 2**62  # as answers to a shot; a sinking's lies between
_FRAME = ("first", "stop", "fired", "limit", "best", "best_target", "key", "shots", "tried", "cursor", "total")

SEARCH_TREE = np.dtype(
    [
        *((name, np.int64) for name in ("layouts", "targets", "width", "depth", "work_left", "salt")),
        ("target", np.int64, MAX_CELLS),  # by cell, or -1
        ("cell", np.int64, MOST_TARGETS),
        ("price", np.int64, MOST_TARGETS),
        # By layout.
        ("weight", np.int64, MOST_LAYOUTS),
        ("place", np.int64, (MOST_LAYOUTS, MAX_SHIPS)),
        ("hull", np.int64, (MOST_LAYOUTS, MAX_SHIPS)),  # each ship's targets, as bits
        ("ship_at", np.int8, (MOST_LAYOUTS, MOST_TARGETS)),  # or -1
        ("order", np.int64, MOST_LAYOUTS),  # a position's layouts are `order[first:stop]`
        # By depth.
        *((name, np.int64, MOST_TARGETS + 1) for name in _FRAME),
        ("shot", np.int64, (MOST_TARGETS + 1, MOST_TARGETS)),  # most hits for the price first
        ("hits", np.int64, MOST_TARGETS),
        # Positions met before: the key; the cost or a bound below it; whether it is the cost.
        ("memo", np.int64, (_MEMO_SIZE, 3)),
    ],
    align=True,
)
_KEY, _COST, _EXACT = range(3)


@kernel
def solve(spec: Record, tree: Record, width: int, most_work: int) -> int:
    """The cell to fire at first, trying `width` shots at each step; or NO_ACTION if that is too much work."""
    # A new salt empties the memo, so that no answer depends on earlier ones.
    tree.salt, tree.width, tree.work_left, tree.depth = tree.salt + 1, width, most_work, -1
    for layout in range(tree.layouts):
        tree.order[layout] = layout
    cost = _enter(spec, tree, 0, tree.layouts, 0, _MISS)
    if cost != _UNSOLVED:
        return NO_ACTION
    while tree.depth >= 0 and tree.work_left > 0:
        cost = _advance(spec, tree, cost)
    return int(tree.cell[tree.best_target[0]]) if tree.depth < 0 else NO_ACTION


@kernel
def _enter(spec: Record, tree: Record, first: int, stop: int, fired: int, limit: int) -> int:
    """The position's cost, or `limit` or more if it is no less. Failing both, push it and return _UNSOLVED."""
    size, key = stop - first, 0
    if size <= 1:
        return 0
    tree.work_left -= size + tree.targets
    for layout in tree.order[first:stop]:
        key += _fingerprint(spec, tree, layout, fired)
    memo = tree.memo[key & (_MEMO_SIZE - 1)]
    if memo[_KEY] == key + tree.salt and (memo[_EXACT] or memo[_COST] >= limit):
        return int(memo[_COST])

    depth = tree.depth + 1
    least = _rank_shots(tree, depth, first, stop, fired)
    if least >= limit or tree.shots[depth] == 0:
        return least
    tree.depth = depth
    tree.first[depth], tree.stop[depth], tree.fired[depth], tree.key[depth] = first, stop, fired, key
    tree.limit[depth] = tree.best[depth] = tree.total[depth] = limit
    tree.tried[depth] = 0
    return _UNSOLVED


@inlined_kernel
def _fingerprint(spec: Record, tree: Record, layout: int, fired: int) -> int:
    """Only what is left of a layout matters, so positions that differ in their wrecks alone are solved once."""
    bits = np.uint64(0)
    for ship in range(spec.ship_count):
        afloat = tree.hull[layout, ship] & ~fired
        if afloat:
            bits += branch(np.uint64(afloat), _sinking(spec, tree, layout, ship))
    return int(np.int64(branch(bits, tree.weight[layout])))


@kernel
def _rank_shots(tree: Record, depth: int, first: int, stop: int, fired: int) -> int:
    """List the shots worth trying, and return a bound below the cost. A sure hit is the only one if there is one."""
    hits, price, shots = tree.hits, tree.price, tree.shot[depth]
    fill(hits, 0)
    everything = 0
    for layout in tree.order[first:stop]:
        everything += tree.weight[layout]
        for target in range(tree.targets):
            hits[target] += tree.weight[layout] * (tree.ship_at[layout, target] >= 0)
    count, sure, cheapest, most_hits = 0, -1, _MISS, 1
    for target in range(tree.targets):
        if fired >> target & 1 or hits[target] == 0:
            continue
        if hits[target] == everything:
            sure = target
            continue
        cheapest, most_hits = min(cheapest, price[target]), max(most_hits, hits[target])
        slot = count
        while slot > 0 and hits[shots[slot - 1]] * price[target] < hits[target] * price[shots[slot - 1]]:
            shots[slot] = shots[slot - 1]
            slot -= 1
        shots[slot] = target
        count += 1
    tree.shots[depth] = min(count, tree.width)
    if count and sure >= 0:
        tree.shots[depth], shots[0] = 1, sure
    if count == 0 or sure >= 0:
        return 0
    # At best, every shot of a run of misses is as cheap and as likely as any is now.
    misses = everything // most_hits
    return int(cheapest * (misses * everything - most_hits * misses * (misses + 1) // 2))


@kernel
def _advance(spec: Record, tree: Record, cost: int) -> int:
    """Take in the cost of the last answer tried, and go on to the next answer, the next shot or back up."""
    depth = tree.depth
    if cost != _UNSOLVED:
        tree.total[depth] += cost
    if tree.total[depth] < tree.best[depth]:
        if tree.cursor[depth] < tree.stop[depth]:
            return _enter_next_answer(spec, tree, depth)
        tree.best[depth] = tree.total[depth]
        tree.best_target[depth] = tree.shot[depth, tree.tried[depth] - 1]

    if tree.tried[depth] < tree.shots[depth]:
        target = tree.shot[depth, tree.tried[depth]]
        tree.tried[depth] += 1
        tree.cursor[depth], tree.total[depth] = tree.first[depth], 0
        for layout in tree.order[tree.first[depth] : tree.stop[depth]]:
            if tree.ship_at[layout, target] < 0:
                tree.total[depth] += tree.weight[layout] * tree.price[target]
        return _UNSOLVED

    memo = tree.memo[tree.key[depth] & (_MEMO_SIZE - 1)]
    memo[_KEY], memo[_COST] = tree.key[depth] + tree.salt, tree.best[depth]
    memo[_EXACT] = tree.best[depth] < tree.limit[depth]
    tree.depth -= 1
    return int(tree.best[depth])


@kernel
def _enter_next_answer(spec: Record, tree: Record, depth: int) -> int:
    """The miss comes last: it has the most layouts, and by then the tightest limit."""
    target, first, stop = tree.shot[depth, tree.tried[depth] - 1], tree.cursor[depth], tree.stop[depth]
    fired, answer, order = tree.fired[depth] | 1 << target, _MISS, tree.order
    for layout in order[first:stop]:
        answer = min(answer, _answer(spec, tree, layout, target, fired))
    end = first
    for slot in range(first, stop):
        if _answer(spec, tree, order[slot], target, fired) == answer:
            order[end], order[slot] = order[slot], order[end]
            end += 1
    tree.cursor[depth] = end
    return _enter(spec, tree, first, end, fired, tree.best[depth] - tree.total[depth])


@inlined_kernel
def _answer(spec: Record, tree: Record, layout: int, target: int, fired: int) -> int:
    ship = np.int64(tree.ship_at[layout, target])
    if ship < 0:
        return _MISS
    if spec.reveal == REVEAL_NOTHING or tree.hull[layout, ship] & ~fired:
        return _HIT
    return _sinking(spec, tree, layout, int(ship))


@inlined_kernel
def _sinking(spec: Record, tree: Record, layout: int, ship: int) -> int:
    """What the ship's sinking would tell."""
    return int(tree.place[layout, ship] if spec.reveal == REVEAL_CELLS else ship)
