"""sb3-contrib's MaskablePPO with our network, on many boards at once."""

from typing import Any

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

from battleship_train import BattleshipPolicy, make_sb3_env

BOARD: dict[str, Any] = {"height": 6, "width": 6, "ships": (3, 2)}


def main(steps: int = 50_000) -> float:
    env = make_sb3_env("Battleship/Hunt-v0", n_envs=64, seed=0, reward="hits", **BOARD)
    model = MaskablePPO(
        BattleshipPolicy,
        env,
        learning_rate=3e-3,
        n_steps=16,
        batch_size=256,
        n_epochs=1,
        gamma=0.5,
        policy_kwargs={"rules": env.rules},
        seed=0,
    )
    model.learn(steps)
    test_env = make_sb3_env("Battleship/Hunt-v0", n_envs=100, seed=1000, **BOARD)
    _, lengths = evaluate_policy(model, test_env, n_eval_episodes=500, return_episode_rewards=True)
    assert isinstance(lengths, list)
    return sum(lengths) / len(lengths)


if __name__ == "__main__":
    print(f"{main():.1f} shots a game; random fire takes 30.8")
