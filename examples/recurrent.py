"""RecurrentPPO on `LastResult`. It sees only its last shot and the answer, so it must remember the rest."""

import gymnasium as gym
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from battleship_env.wrappers import LastResult


def make_env() -> gym.Env:
    return LastResult(gym.make("Battleship/Hunt-v0", height=3, width=3, ships=(2,), reward="hits"))


def main(steps: int = 30_000) -> float:
    # The observation is nearly all zeros. Scaled up, it reaches the LSTM's memory in far fewer steps.
    env = VecNormalize(make_vec_env(make_env, n_envs=32, seed=0), norm_reward=False)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        env,
        learning_rate=2e-2,
        n_steps=8,
        batch_size=256,
        n_epochs=4,
        gamma=0.3,
        policy_kwargs={"lstm_hidden_size": 64, "net_arch": [], "shared_lstm": True, "enable_critic_lstm": False},
        seed=0,
    )
    model.learn(steps)
    env.training = False  # which fixes the scales
    env.seed(1000)
    # It draws its shots, as its likeliest one may be a repeat, and then again and again.
    _, lengths = evaluate_policy(model, env, n_eval_episodes=200, deterministic=False, return_episode_rewards=True)
    assert isinstance(lengths, list)
    return sum(lengths) / len(lengths)


if __name__ == "__main__":
    print(f"{main():.1f} turns a game; random fire takes 13.3, or 6.7 if it never repeats a shot")
