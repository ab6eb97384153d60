"""The two problems that `search` hands to its solver."""

from battleship_agents.players.odds.exact import start_walk, walk
from battleship_agents.players.odds.places import cells_of, slots_of
from battleship_agents.players.search.solver import MOST_LAYOUTS, MOST_TARGETS
from battleship_env.engine.spec import MAX_SHIPS
from battleship_env.jit import Array, Record, fill, kernel

_CERTAIN = 2**20  # as a weight


@kernel
def pose_endgame(spec: Record, counts: Record, tree: Record, view: Array, most_work: int) -> bool:
    """Every layout that is left, with every miss at one price. False if they do not fit."""
    _clear(spec, tree)
    start_walk(spec, counts, 0, most_work)
    while walk(spec, counts):
        if not _add_layout(spec, counts, tree, view, counts.path[: spec.ship_count], 1):
            return False
    return bool(counts.depth < 0)


@kernel
def pose_finishing(spec: Record, counts: Record, tree: Record, view: Array, cell: int) -> bool:
    """The ship on one known cell, as if it were alone. The caller sets the prices."""
    _clear(spec, tree)
    for slot in slots_of(counts, MAX_SHIPS + cell):
        place = counts.options[slot]
        weight = 0 if is_wholly_hit(spec, counts, view, place) else int(_CERTAIN * counts.share[place] / counts.total)
        if weight and not _add_layout(spec, counts, tree, view, counts.options[slot : slot + 1], weight):
            return False
    return True


@kernel
def is_wholly_hit(spec: Record, counts: Record, view: Array, place: int) -> bool:
    """Where sinkings are not told, a ship that is not known to be sunk may be."""
    unhit = 0
    for cell in cells_of(spec, counts, place):
        unhit += not view[spec.hit, cell]
    return unhit == 0


@kernel
def _clear(spec: Record, tree: Record) -> None:
    tree.layouts = tree.targets = 0
    fill(tree.target[: spec.cells], -1)


@kernel
def _add_layout(spec: Record, counts: Record, tree: Record, view: Array, places: Array, weight: int) -> bool:
    layout = tree.layouts
    if layout == MOST_LAYOUTS:
        return False
    tree.layouts += 1
    tree.weight[layout] = weight
    fill(tree.ship_at[layout], -1)
    fill(tree.hull[layout], 0)
    for place in places:
        ship = counts.ship[place]
        tree.place[layout, ship] = place
        for cell in cells_of(spec, counts, place):
            if view[spec.hit, cell]:
                continue
            if tree.target[cell] < 0:
                if tree.targets == MOST_TARGETS:
                    return False
                tree.target[cell], tree.cell[tree.targets], tree.price[tree.targets] = tree.targets, cell, 1
                tree.targets += 1
            tree.hull[layout, ship] |= 1 << tree.target[cell]
            tree.ship_at[layout, tree.target[cell]] = ship
    return True
