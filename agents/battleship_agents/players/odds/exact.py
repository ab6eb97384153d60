"""The exact count: try every answer to each question in turn, until at most three ships are left in open water."""

from battleship_agents.players.odds.last_ships import finish_batch
from battleship_agents.players.odds.layout_counts import LAST_SHIPS
from battleship_agents.players.odds.places import NO_QUESTION, may_add, next_question, placed_ships
from battleship_env.jit import Array, Record, inlined_kernel, kernel
from battleship_env.jit.simd import LANES


@kernel
def count_exactly(spec: Record, counts: Record, most_work: int) -> bool:
    """Set `total` and `share`, or give up and return False."""
    counts.batch_size = 0
    start_walk(spec, counts, LAST_SHIPS, most_work)
    while walk(spec, counts):
        path = counts.path[: counts.depth]
        if counts.depth < spec.ship_count:
            _add_to_batch(spec, counts, path)
        else:
            counts.total += 1
            for place in path:
                counts.share[place] += 1
    if counts.batch_size:
        finish_batch(spec, counts)
    return bool(counts.depth < 0)


@kernel
def start_walk(spec: Record, counts: Record, spare_ships: int, most_work: int) -> None:
    counts.depth, counts.spare_ships, counts.work_left = 0, spare_ships, most_work
    _ask(spec, counts)


@kernel
def walk(spec: Record, counts: Record) -> bool:
    """Go on to the next `path[:depth]` that leaves no question. False at the end, or once the work is spent."""
    while counts.depth >= 0 and counts.work_left > 0:
        counts.work_left -= 1
        depth = counts.depth
        question, tried = counts.question[depth], counts.tried[depth]
        counts.tried[depth] += 1
        if question == NO_QUESTION and tried == 0:
            return True
        if question == NO_QUESTION or depth == spec.ship_count or tried == counts.option_count[question]:
            counts.depth -= 1
            continue
        place = counts.options[counts.first_option[question] + tried]
        if may_add(spec, counts, counts.path[:depth], place):
            counts.path[depth] = place
            counts.depth += 1
            _ask(spec, counts)
    return False


@inlined_kernel
def _ask(spec: Record, counts: Record) -> None:
    counts.question[counts.depth] = next_question(spec, counts, counts.path[: counts.depth], counts.spare_ships)
    counts.tried[counts.depth] = 0


@inlined_kernel
def _add_to_batch(spec: Record, counts: Record, path: Array) -> None:
    placed = placed_ships(counts, path)
    if counts.batch_size == LANES or (counts.batch_size and placed != counts.batch_placed):
        finish_batch(spec, counts)
    for depth in range(path.size):
        counts.batch[counts.batch_size, depth] = path[depth]
    counts.batch_placed = placed
    counts.batch_size += 1
