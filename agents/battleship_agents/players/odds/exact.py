"""The exact count: try every answer to each question in turn, until at most three ships are left in open water."""

from battleship_agents.players.odds.census import TRIO
from battleship_agents.players.odds.places import NO_QUESTION, may_add, next_question, placed_ships
from battleship_agents.players.odds.trio import finish_batch
from battleship_env.jit import Array, Record, inlined_kernel, kernel
from battleship_env.jit.simd import LANES


@kernel
def count_exactly(spec: Record, census: Record, most_work: int) -> bool:
    """Set `count` and `share`, or give up and return False."""
    census.batch_size = 0
    start_walk(spec, census, TRIO, most_work)
    while walk(spec, census):
        path = census.path[: census.depth]
        if census.depth < spec.ship_count:
            _add_to_batch(spec, census, path)
        else:
            census.count += 1
            for place in path:
                census.share[place] += 1
    if census.batch_size:
        finish_batch(spec, census)
    return bool(census.depth < 0)


@kernel
def start_walk(spec: Record, census: Record, spare_ships: int, most_work: int) -> None:
    census.depth, census.spare_ships, census.work_left = 0, spare_ships, most_work
    _ask(spec, census)


@kernel
def walk(spec: Record, census: Record) -> bool:
    """Go on to the next `path[:depth]` that leaves no question. False at the end, or once the work is spent."""
    while census.depth >= 0 and census.work_left > 0:
        census.work_left -= 1
        depth = census.depth
        question, tried = census.question[depth], census.tried[depth]
        census.tried[depth] += 1
        if question == NO_QUESTION and tried == 0:
            return True
        if question == NO_QUESTION or depth == spec.ship_count or tried == census.option_count[question]:
            census.depth -= 1
            continue
        place = census.options[census.first_option[question] + tried]
        if may_add(spec, census, census.path[:depth], place):
            census.path[depth] = place
            census.depth += 1
            _ask(spec, census)
    return False


@inlined_kernel
def _ask(spec: Record, census: Record) -> None:
    census.question[census.depth] = next_question(spec, census, census.path[: census.depth], census.spare_ships)
    census.tried[census.depth] = 0


@inlined_kernel
def _add_to_batch(spec: Record, census: Record, path: Array) -> None:
    placed = placed_ships(census, path)
    if census.batch_size == LANES or (census.batch_size and placed != census.batch_placed):
        finish_batch(spec, census)
    for depth in range(path.size):
        census.batch[census.batch_size, depth] = path[depth]
    census.batch_placed = placed
    census.batch_size += 1
