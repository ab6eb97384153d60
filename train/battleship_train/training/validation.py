"""Scoring a network on fleets that neither training nor evaluation uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from battleship_agents.players.neural.card import Validation
from battleship_agents.statistics import metric_for
from battleship_env import AGENT, Agent, Hider, OpponentBatch, Seat
from battleship_env.arrays import Array
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_train.recipe import Recipe
from battleship_train.training.critic import FleetCritic

FIRST_VALIDATION_SEED = 2**61  # training's series start below 2**48, and evaluation's at 2**62
_BATCH = 1024


def validate(
    agent: Agent,
    recipe: Recipe,
    opponents: Sequence[str | Agent | None],
    hiders: Mapping[str, Hider],
    critic: FleetCritic | None,
    steps: int,
) -> Validation:
    """Mean turns or, in a duel, the share of games won. The opponents share the games equally."""
    scores, by_side = [], {HIDER_ARGUMENTS[key]: hider for key, hider in hiders.items()}
    seeds = FIRST_VALIDATION_SEED + np.arange(recipe.validation_games, dtype=np.uint64)
    for opponent, share in zip(opponents, np.array_split(seeds, len(opponents)), strict=True):
        for first in range(0, len(share), _BATCH):
            part = share[first : first + _BATCH]
            scores.append(_play(agent, OpponentBatch(recipe.rules, len(part), opponent, hiders=by_side), critic, part))
    games = np.concatenate(scores)
    return Validation(steps, float(games.mean()), float(1.96 * games.std(ddof=1) / np.sqrt(len(games))))


def _play(agent: Agent, batch: OpponentBatch, critic: FleetCritic | None, seeds: Array) -> Array:
    """A critic takes each game's luck out, which leaves the expected score as it is and narrows its interval."""
    seat, rows = Seat(agent, batch, AGENT), np.arange(len(seeds))
    batch.seed(rows, seeds)
    batch.deal(rows)
    seat.begin()
    actions, luck = np.zeros(len(seeds), np.int64), np.zeros(len(seeds))
    while (rows := np.flatnonzero(~batch.over())).size:
        observations = batch.observations(AGENT, rows)
        before = None if critic is None else critic.reader.position(observations, batch.games.boards[rows])
        actions[rows] = seat.ask(rows)
        batch.play(actions)
        if critic is not None and before is not None:
            terms = critic.reader.luck(before, batch.observations(AGENT, rows))
            luck[rows] += critic.score_per_reward * critic.judge(before.features, terms)[1]
    return batch.scores()[metric_for(batch.rules).key] - luck
