"""A stock MaskablePPO learns where to hide its ships from hard SalvoAI."""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from battleship_agents import Evaluation, evaluate
from battleship_train import make_sb3_env


def main(steps: int = 400_000, games: int = 2000) -> Evaluation:
    env = make_sb3_env("Battleship/Hide-v0", n_envs=256, seed=0, seeker="salvo-hard")
    model = MaskablePPO(
        "MlpPolicy",
        VecNormalize(env, norm_obs=False, gamma=1.0),  # a reward of 44 or more would swamp a new critic
        learning_rate=3e-3,
        n_steps=2 * len(env.rules.ships),  # whole games, as only the last placing is paid
        batch_size=512,
        n_epochs=2,
        gamma=1.0,
        ent_coef=0.01,
        seed=0,
    )
    model.learn(steps)
    return evaluate(model, env.rules, seeker="salvo-hard", games=games)


if __name__ == "__main__":
    print(f"salvo-hard needs {main().mean_turns:.1f} shots to sink the learnt fleet, and 44.1 for a random one")
