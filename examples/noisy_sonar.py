"""A variant of the game in a few lines: sonar that sometimes lies, and a cost for each ping.

PPO learns how far to trust a reading, and beats `salvo-hard`, which trusts them all. The run is the same as:

    battleship train hunt-sonar --wrapper examples/noisy_sonar.py:NoisySonar --height 8 --width 8 --ships 3,2
        --steps 200000 --gamma 0.9 --entropy 0.1
"""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from battleship_agents import Comparison, compare
from battleship_train import load_recipe, train

BOARD = {"height": 8, "width": 8, "ships": (3, 2)}
NOISE, PING_COST = 0.15, 0.1
EVALUATION_SEED = 7331  # the settings below were chosen with the games of seed 0 in view, so those would flatter PPO


class NoisySonar(gym.Wrapper):
    """In each game, some cells read the wrong way round."""

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self.wrong = self.np_random.random(observation.shape[1:]) < NOISE
        return observation, info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        rules = self.get_wrapper_attr("rules")
        empty, ship = (observation[rules.planes.index(name)] for name in ("sonar_empty", "sonar_ship"))
        empty[self.wrong], ship[self.wrong] = ship[self.wrong], empty[self.wrong]
        is_ping = rules.action_planes[action // rules.cells] == "sonar"
        return observation, reward - PING_COST * is_ping, terminated, truncated, info


def main(folder: Path, steps: int = 200_000, games: int = 2000) -> Comparison:
    wrapper = f"{__file__}:NoisySonar"
    # With the recipe's own small entropy bonus, some seeds give up pinging before they have learnt to read the sonar.
    recipe = load_recipe("hunt-sonar", wrapper=wrapper, steps=steps, gamma=0.9, entropy=0.1, rules=BOARD)
    run = train(recipe, folder)
    agents = {"ppo": run, "salvo-hard": "salvo-hard"}
    return compare(agents, wrapper=wrapper, games=games, seed=EVALUATION_SEED, allow_code=True)


if __name__ == "__main__":
    Path("runs").mkdir(exist_ok=True)
    print(main(Path(tempfile.mkdtemp(prefix="noisy-sonar-", dir="runs"))))
