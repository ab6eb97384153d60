"""A stock MaskablePPO on worker processes, each with a stack of wrappers. The masks pass through all of them."""

import gymnasium as gym
from gymnasium.wrappers import FlattenObservation, TransformReward
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv


def make_env() -> gym.Env:
    # The prefix makes a new process import the package. Under "raise", a mask that got lost would stop the run.
    env = gym.make("battleship_env:Battleship/Hunt-v0", height=4, width=4, ships=(3, 2), reward="hits", illegal="raise")
    return TransformReward(FlattenObservation(Monitor(env)), lambda reward: 2 * float(reward))


def main(steps: int = 20_000, start_method: str | None = None) -> float:
    env = SubprocVecEnv([make_env] * 2, start_method)
    try:
        model = MaskablePPO("MlpPolicy", env, 5e-3, n_steps=128, batch_size=128, n_epochs=4, gamma=0.5, seed=0)
        model.learn(steps)
        _, lengths = evaluate_policy(model, env, n_eval_episodes=100, return_episode_rewards=True)
    finally:
        env.close()
    assert isinstance(lengths, list)
    return sum(lengths) / len(lengths)


if __name__ == "__main__":
    print(f"{main():.1f} shots a game; random fire takes 14.2")
