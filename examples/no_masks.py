"""SB3's DQN, which knows nothing of masks. A repeated shot only wastes its turn, so it learns to avoid them."""

from typing import Any

from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy

from battleship_train import make_sb3_env

BOARD: dict[str, Any] = {"height": 3, "width": 3, "ships": (2,)}


def main(steps: int = 40_000) -> float:
    model = DQN(
        "MlpPolicy",
        make_sb3_env("Battleship/Hunt-v0", n_envs=32, seed=0, reward="hits", **BOARD),
        learning_rate=3e-3,
        buffer_size=20_000,
        batch_size=128,
        gamma=0.5,
        train_freq=1,
        target_update_interval=500,
        exploration_fraction=0.5,
        seed=0,
    )
    model.learn(steps)
    test_env = make_sb3_env("Battleship/Hunt-v0", n_envs=100, seed=1000, **BOARD)
    _, lengths = evaluate_policy(model, test_env, n_eval_episodes=500, return_episode_rewards=True)
    assert isinstance(lengths, list)
    return sum(lengths) / len(lengths)


if __name__ == "__main__":
    print(f"{main():.1f} turns a game; random fire takes 13.3, or 6.7 if it never repeats a shot")
