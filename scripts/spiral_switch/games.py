"""Many quick games of a firing plan on training fleets, by the real engine and line routine."""

import numpy as np

from battleship_agents.comparison.ranking import competition_rules
from battleship_agents.players.heuristics.firing import current_stage, offer_finishing_shots, sinkings_needed
from battleship_agents.tables import BLANK, FiringPlan
from battleship_env import AGENT, FIRST_RESERVED_SEED, OPPONENT, GameBatch
from battleship_env.arrays import Array, Record
from battleship_env.engine.firing import fire_single_shot
from battleship_env.engine.state import Games
from battleship_env.jit import kernel
from battleship_env.rules import make_spec
from battleship_env.salvo_ai.knowledge import read_shots
from battleship_env.salvo_ai.scratch import NO_ACTION, make_scratch, random_shot, start_move

RULES = competition_rules()
_SPEC = make_spec(RULES)
_BATCH = 500  # few enough to stay in the processor's cache


def deal(rng: np.random.Generator, count: int) -> Games:
    """New games from training seeds."""
    table, rows = GameBatch(RULES, count), np.arange(count)
    table.seed(rows, rng.integers(FIRST_RESERVED_SEED, size=count))
    table.deal(rows)
    return table.games


def pick(games: Games, rows: Array) -> Games:
    """A copy of these games."""
    return Games(*(array.take(rows, axis=0) for array in games))


def shots(plan: FiringPlan, games: Games, rows: Array) -> Array:
    """How many shots these games take in all, played on from where they stand. They are left as they were."""
    arrays, counts = _as_arrays(plan), [np.zeros(0, np.int64)]
    for first in range(0, len(rows), _BATCH):
        batch = pick(games, rows[first : first + _BATCH])
        _play(_SPEC, make_scratch(), arrays, tuple(batch), len(plan))
        counts.append(batch.players["turns"][:, AGENT])
    return np.concatenate(counts)


def reaching_last_stage(plan: FiringPlan, games: Games) -> Games:
    """Play the games until they need the plan's last table, and return those that do."""
    _play(_SPEC, make_scratch(), _as_arrays(plan), tuple(games), len(plan) - 1)
    return pick(games, np.flatnonzero(games.fleets["afloat"][:, OPPONENT]))


def _as_arrays(plan: FiringPlan) -> tuple[Array, Array]:
    """Each table as its cells in order, ended by NO_ACTION. No two cells may share a number."""
    orders = np.full((len(plan), RULES.cells + 1), NO_ACTION)
    for order, stage in zip(orders, plan, strict=True):
        cells = np.flatnonzero(stage.table != BLANK)
        order[: len(cells)] = cells[stage.table.ravel()[cells].argsort()]
    return orders, sinkings_needed(RULES, plan)


@kernel
def _play(spec: Record, scratch: Record, plan: tuple[Array, Array], arrays: tuple[Array, ...], stop_stage: int) -> None:
    """The games that `LineRoutineAgent` plays, but without reading the board again after each miss of a hunt."""
    games, (orders, needs_sunk) = Games(*arrays), plan
    for game in range(games.status.size):
        player, view, mask = games.players[game, AGENT], games.views[game, AGENT], games.masks[game, AGENT]
        stage, place, hunting = 0, 0, False
        while games.fleets[game, OPPONENT].afloat:
            if not hunting:
                start_move(scratch, player.seed, view)
                read_shots(spec, scratch, view)
                offer_finishing_shots(spec, scratch, view, mask)
                hunting = scratch.choice == NO_ACTION
                if hunting:
                    stage, place = current_stage(spec, scratch, needs_sunk), 0
                    if stage >= stop_stage:
                        break
            shot = scratch.choice
            if hunting:
                while orders[stage, place] != NO_ACTION and not mask[orders[stage, place]]:
                    place += 1
                shot = orders[stage, place]
                if shot == NO_ACTION:
                    start_move(scratch, player.seed, view)
                    shot = random_shot(spec, scratch, mask)
            player.turns += 1
            hunting &= not fire_single_shot(spec, games, game, AGENT, shot)
