"""Save a duel between two agents as a replay, and as the GIF in the README."""

from pathlib import Path

import gymnasium as gym

from battleship_agents import make_agent
from battleship_env import BattleshipEnv


def main(folder: Path = Path(), seed: int = 0) -> None:
    env = gym.make("Battleship/Duel-v0", opponent="salvo-hard").unwrapped
    assert isinstance(env, BattleshipEnv)
    agent = make_agent("ppo", env.rules)
    env.start_recording()
    observation, info = env.reset(seed=seed)
    while "turns" not in info:
        observation, *_, info = env.step(agent.act(observation[None], info["action_mask"][None])[0])
    replay = env.get_replay()
    replay.save(folder / "duel.json")
    replay.save_gif(folder / "duel.gif")


if __name__ == "__main__":
    main()
    print("Wrote duel.json and duel.gif")
