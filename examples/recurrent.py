"""RecurrentPPO on `LastResult`. It sees only its last shot and the answer, so it must remember the rest."""

import gymnasium as gym
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from battleship_env.wrappers import LastResult


def make_env() -> gym.Env:
    return LastResult(gym.make("Battleship/Hunt-v0", height=3, width=3, ships=(2,), reward="hits"))


def main(steps: int = 60_000) -> float:
    model = RecurrentPPO(
        "MlpLstmPolicy",
        make_vec_env(make_env, n_envs=32, seed=0),
        learning_rate=3e-3,
        n_steps=16,
        batch_size=256,
        n_epochs=4,
        gamma=0.7,
        policy_kwargs={"lstm_hidden_size": 64, "net_arch": []},
        seed=0,
    )
    model.learn(steps)
    test_env = make_vec_env(make_env, n_envs=20, seed=1000)
    _, lengths = evaluate_policy(model, test_env, n_eval_episodes=200, return_episode_rewards=True)
    assert isinstance(lengths, list)
    return sum(lengths) / len(lengths)


if __name__ == "__main__":
    print(f"{main():.1f} turns a game; random fire takes 6.7 if it never repeats a shot")
