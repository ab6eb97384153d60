"""RecurrentPPO on the memory env. It sees only its last shot and the answer, so it must remember the rest."""

from typing import Any

import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from battleship_agents import Evaluation, evaluate, sampling
from battleship_train import make_sb3_env


class FineRepeats(VecEnvWrapper):
    """A repeat pays what a miss does. A fine tells the two apart at once, so the LSTM learns sooner where it fired."""

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        return observations, rewards - [info["illegal"] for info in infos], ended, infos


def main(size: int, ships: tuple[int, ...], steps: int, games: int = 2000, seed: int = 0) -> Evaluation:
    # pobax's task shows the last cell one-hot. RecurrentPPO never reads its mask.
    task: dict[str, Any] = {"benchmark": "pobax", "height": size, "width": size, "ships": ships}
    env = make_sb3_env("Battleship/Memory-v0", n_envs=128, seed=seed, reward="hits", **task)
    # The observation is nearly all zeros. Scaled up, it reaches the LSTM's memory in far fewer steps.
    normaliser = VecNormalize(FineRepeats(env), norm_reward=False)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        normaliser,
        learning_rate=lambda left: 8e-3 * left,
        n_steps=16,
        batch_size=512,
        n_epochs=2,
        gamma=0.5,  # the next few hits say more about a shot than the game's length does
        gae_lambda=0.8,
        policy_kwargs={"lstm_hidden_size": 128, "net_arch": [], "shared_lstm": True, "enable_critic_lstm": False},
        seed=seed,
    )
    model.learn(steps)
    normaliser.venv = env  # the fine is only for training, so the model is scored without it
    model.set_env(normaliser)
    return evaluate(sampling(model), games=games)


if __name__ == "__main__":
    torch.set_num_threads(1)  # more only slow a network this small
    print(main(4, (3,), 200_000))
    print(main(5, (3, 2), 1_500_000))
