"""Scoring a network on fleets that neither training nor evaluation uses."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from battleship_agents.evaluation.wrapped import WrappedBatch
from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.card import Validation
from battleship_agents.playing import play_games
from battleship_agents.statistics import metric_for
from battleship_env import Agent, OpponentBatch
from battleship_env.arrays import Array
from battleship_train.training.critic import FleetCritic
from battleship_train.training.learner import Learner

FIRST_VALIDATION_SEED = 2**61  # training's series start below 2**48, and evaluation's at 2**62
_BATCH = 1024


def validate(learner: Learner, opponents: Sequence[str | Agent | None]) -> Validation:
    """The mean of the score that ranks agents in this game. The opponents share the games equally."""
    recipe, rules, inputs = learner.recipe, learner.recipe.rules, learner.inputs
    agent, scores = network_agent(learner.network, rules), []
    # A learning hider is no fixed measure, so such a run is validated on the fleets of its rules.
    critic = learner.collectors[0].critic if recipe.pays_by_score and not recipe.has_learning_hider else None
    seeds = FIRST_VALIDATION_SEED + np.arange(recipe.validation_games, dtype=np.uint64)
    for opponent, share in zip(opponents, np.array_split(seeds, len(opponents)), strict=True):
        for first in range(0, len(share), _BATCH):
            part = share[first : first + _BATCH]
            if inputs.wrapper is None:
                scores.append(
                    _play(agent, OpponentBatch(rules, len(part), opponent, hiders=inputs.hiders), critic, part)
                )
            else:
                batch = WrappedBatch(inputs.wrapper, rules, len(part), opponent=opponent, **inputs.hiding)
                scores.append(play_games(agent, batch, part)["returns"])
    games = np.concatenate(scores)
    return Validation(learner.steps_done, float(games.mean()), float(1.96 * games.std(ddof=1) / np.sqrt(len(games))))


def _play(agent: Agent, batch: OpponentBatch, critic: FleetCritic | None, seeds: Array) -> Array:
    """A critic subtracts each game's noise, which leaves the expected score as it is and narrows its interval."""
    noise = np.zeros(len(seeds))

    def measured_move(critic: FleetCritic, side: int, actions: Array) -> None:
        rows = batch.rows_to_move(side)
        before = critic.extractor.position(batch.observations(side, rows), batch.games.boards[rows])
        batch.play(actions)
        variates = critic.extractor.control_variates(before, batch.observations(side, rows))
        noise[rows] += critic.score_per_reward * critic.predict(before.features, variates)[1]

    scores = play_games(agent, batch, seeds, move=partial(measured_move, critic) if critic else None)
    return scores[metric_for(batch.rules).key] - noise
