"""How many turns `search-duel` saves on `salvo-hard` in Hunt with sonar: `python -m scripts.sonar_room`.

The gap between two policies is the sum, over the one's moves, of what each saves if the other then plays on (Kakade
and Langford, 2002). Fresh rollouts measure that far more closely than the games' own lengths would.
"""

import argparse
from collections.abc import Sequence

import numpy as np

from battleship_agents.players.search.duel import DuelSearchAgent
from battleship_agents.statistics import mean_of
from battleship_env import FIRST_RESERVED_SEED, BattleshipEnv, Rules

_LAYOUTS = 1001  # another number than the agent's own, and so other samples


def saving(agent: DuelSearchAgent, seed: int) -> float:
    env, saved, over = BattleshipEnv(**agent.rules.to_dict()), 0.0, False
    observation, _ = env.reset(seed=seed)
    while not over:
        view, mask = observation.reshape(len(observation), -1), env.action_masks()
        action = agent.act(observation[None], mask[None])[0]
        if not agent.is_sure_hit(view, action) and mask[agent.rules.cells :].any():
            layouts = agent.layouts(view, _LAYOUTS)
            if (hards := agent.candidates(view, mask, layouts)[0]) != action:
                theirs, own = agent.turns_after(view, mask, np.array([hards, action]), layouts).mean(1)
                saved += theirs - own
        observation, _, over, _, _ = env.step(action)
    return saved


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200)
    agent, games = DuelSearchAgent(Rules(sonar=True), 0), parser.parse_args(arguments).games
    saved = mean_of(np.array([saving(agent, FIRST_RESERVED_SEED + game) for game in range(games)]))
    print(f"search-duel saves {saved.value:.3f} ± {saved.margin:.3f} turns on salvo-hard, over {games} games")


if __name__ == "__main__":
    main()
