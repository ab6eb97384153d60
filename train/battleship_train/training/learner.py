"""A run's moving parts, and their whole state as tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor, nn

from battleship_agents.neural.agents import network_agent
from battleship_agents.neural.designs import build_network
from battleship_env import ENV_IDS, Agent, UserError
from battleship_env.batch.games import by_field
from battleship_env.batch.seat import Seat
from battleship_env.engine.state import AGENT
from battleship_train.policy import BattleshipPolicy
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.sb3_env import make_sb3_env
from battleship_train.training.checkpoint import game_tensors
from battleship_train.training.critic import FleetCritic, Rollout
from battleship_train.training.focus import FocusedBuffer
from battleship_train.training.imitation import imitate_once
from battleship_train.training.opponents import Partners, Pool

Statistics = dict[str, float]
_CRITIC_RATE, _LAST_CRITIC_RATE = 2e-3, 1e-4


class Learner:
    """Imitates, then improves by PPO. Between rollouts, `state` holds all that decides what comes next."""

    def __init__(self, recipe: Recipe, partners: Partners) -> None:
        rules, device = recipe.rules, choose_device(recipe.device)
        self.recipe, self._teacher = recipe, partners.teacher
        self.imitated, self._maker = 0, partners.design and partners.design.maker
        self.snapshots = nn.ModuleList(build_network(rules, recipe.shape, self._maker) for _ in range(recipe.snapshots))
        rivals: list[Agent] = [*partners.pool, *(network_agent(each, rules) for each in self.snapshots.to(device))]  # type: ignore[arg-type]
        opponent = Pool(rivals, recipe.envs, rules.opponent_rules) if rivals else partners.opponent
        options: dict[str, Any] = {"opponent": opponent, "reward": recipe.reward, **partners.hiders}
        self.env = make_sb3_env(ENV_IDS[rules.game], recipe.envs, **options, **rules.to_dict())
        self.model = self._make_model(device)
        assert isinstance(self.model.policy, BattleshipPolicy)
        self.network = self.model.policy.network
        if partners.start is not None:
            self.network.take_weights(partners.start.weights, partners.start.card.rules)
        self.critic = FleetCritic(rules, recipe.uniform_sides) if recipe.critic == "fleet" else None
        self._imitator = torch.optim.Adam(self.network.parameters())
        self._take_snapshots()
        # Rows take consecutive seeds, so runs are spaced out to share no games.
        self.env.seed(recipe.seed * MAX_ENVS)
        self.env.reset()

    @property
    def steps_done(self) -> int:
        return self.imitated + self.model.num_timesteps

    @property
    def share_left(self) -> float:
        return max(1 - self.model.num_timesteps / max(self.recipe.steps, 1), 0)

    def run(self, rollout_done: Callable[[Statistics], None]) -> None:
        """Go on to the recipe's end, calling back after each rollout has been learnt from."""
        recipe = self.recipe

        def learnt(statistics: Statistics) -> None:
            self._take_snapshots()
            rollout_done(statistics)

        teacher = None if self._teacher is None else Seat(self._teacher, self.env.games.match, AGENT)
        if teacher is not None:
            teacher.begin()  # its draws then follow from the games, which a checkpoint holds
        while teacher is not None and self.imitated < recipe.imitation_steps:
            rate = recipe.imitation_learning_rate * (1 - self.imitated / recipe.whole(recipe.imitation_steps))
            self._imitator.param_groups[0]["lr"] = rate
            loss = imitate_once(self.network, self._imitator, teacher, self.env, recipe)
            self.imitated += recipe.rollout
            learnt({"imitation/loss": loss})
        if self.model.num_timesteps < recipe.steps:
            # SB3 has no public way to go on from games that are under way.
            self.model._last_obs = self.env.games.match.observations()
            self.model._last_episode_starts = np.zeros(recipe.envs, np.bool_)
            rollouts = _Rollouts(self, learnt)
            self.model.learn(recipe.steps - self.model.num_timesteps, rollouts, reset_num_timesteps=False)

    def state(self) -> dict[str, Tensor]:
        _, key, position, *_ = np.random.get_state()  # noqa: NPY002 (SB3 shuffles with it)
        state = {
            "steps": torch.tensor([self.imitated, self.model.num_timesteps]),
            "random/torch": torch.get_rng_state(),
            "random/numpy": torch.tensor(np.append(key, position).astype(np.int64)),
        }
        if self.model.device.type == "cuda":
            state["random/cuda"] = torch.cuda.get_rng_state(self.model.device)
        for name, module in self._modules().items():
            state |= {f"{name}/{key}": tensor for key, tensor in module.state_dict().items()}
        for name, (module, optimiser) in self._optimisers().items():
            for key, parameter in module.named_parameters():
                moments = optimiser.state.get(parameter, {})
                state |= {f"{name}/{key}/{moment}": tensor for moment, tensor in moments.items()}
        state |= game_tensors(by_field(self.env.games.match.games))
        return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.imitated, self.model.num_timesteps = state["steps"].tolist()
        for name, module in self._modules().items():
            module.load_state_dict(under(name, state))
        for name, (module, optimiser) in self._optimisers().items():
            moments = [under(f"{name}/{key}", state) for key, _ in module.named_parameters()]
            optimiser.load_state_dict(optimiser.state_dict() | {"state": {n: m for n, m in enumerate(moments) if m}})
        self.env.games.match.restore({name: tensor.numpy() for name, tensor in under("games", state).items()})
        torch.set_rng_state(state["random/torch"])
        *key, position = state["random/numpy"].tolist()
        np.random.set_state(("MT19937", np.array(key, np.uint32), position, 0, 0.0))  # noqa: NPY002
        if self.model.device.type == "cuda" and "random/cuda" in state:
            torch.cuda.set_rng_state(state["random/cuda"], self.model.device)

    def _modules(self) -> dict[str, nn.Module]:
        modules: dict[str, nn.Module] = {"network": self.network, "snapshots": self.snapshots}
        return modules if self.critic is None else modules | {"critic": self.critic}

    def _optimisers(self) -> dict[str, tuple[nn.Module, torch.optim.Optimizer]]:
        optimisers: dict[str, tuple[nn.Module, torch.optim.Optimizer]] = {
            "imitation-adam": (self.network, self._imitator),
            "ppo-adam": (self.network, self.model.policy.optimizer),
        }
        return optimisers if self.critic is None else optimisers | {"critic-adam": (self.critic, self.critic.optimiser)}

    def _take_snapshots(self) -> None:
        """Snapshot n is renewed half as often as the one before, so the pool holds the recent and the distant past."""
        rollouts = self.model.num_timesteps // self.recipe.rollout
        between = self.recipe.whole(self.recipe.snapshot_every) // self.recipe.rollout
        for age, snapshot in enumerate(self.snapshots):
            if not rollouts or rollouts % (between << age) == (between << age) // 2:
                snapshot.load_state_dict(self.network.state_dict())

    def _learning_rate(self, left: float) -> float:
        recipe = self.recipe
        warmth = min((1 - left) * recipe.steps / recipe.warm_up, 1) ** 2 if recipe.warm_up else 1
        # SB3 asks after counting the rollout, so add it back or the last update would be at rate 0.
        return recipe.learning_rate * min(left + recipe.rollout / max(recipe.steps, 1), 1) * warmth

    def _make_model(self, device: torch.device) -> MaskablePPO:
        recipe = self.recipe
        focused: dict[str, Any] = {
            "rollout_buffer_class": FocusedBuffer,
            "rollout_buffer_kwargs": {"share": recipe.focus},
            "normalize_advantage": False,
        }
        return MaskablePPO(
            BattleshipPolicy,
            self.env,
            learning_rate=self._learning_rate,
            n_steps=recipe.rollout_steps,
            batch_size=recipe.minibatch,
            n_epochs=recipe.epochs,
            gamma=recipe.gamma,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip_range,
            ent_coef=recipe.entropy,
            vf_coef=recipe.value_weight,
            stats_window_size=1000,
            policy_kwargs={"rules": recipe.rules, **vars(recipe.shape), "design": self._maker or recipe.design},
            seed=recipe.seed,
            device=device,
            **(focused if recipe.focus < 1 else {}),
        )


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device("cuda" if available["cuda"] else "cpu")
    kind, _, number = name.partition(":")
    if not available[kind] or (number and int(number) >= torch.cuda.device_count()):
        raise UserError(f"torch finds no device {name!r} here: choose auto or cpu, or install a build of torch for it")
    return torch.device(name)


def under(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(f"{prefix}/"): tensor for name, tensor in state.items() if name.startswith(f"{prefix}/")}


class _Rollouts(BaseCallback):
    """Adds what SB3 lacks: a falling entropy bonus, the fleet critic's advantages, and a call after each update."""

    def __init__(self, learner: Learner, rollout_done: Callable[[Statistics], None]) -> None:
        super().__init__()
        self._learner, self._rollout_done = learner, rollout_done
        self._ended: list[dict[str, float]] = []
        self._statistics: Statistics | None = None
        self._rollout: Rollout | None = None

    def _on_rollout_start(self) -> None:
        self._report_update()
        if self._learner.critic is not None:
            match = self._learner.env.games.match
            self._rollout = Rollout(self._learner.critic, match.observations(), match.games.boards)

    def _on_step(self) -> bool:
        observations, ended, infos = (self.locals[name] for name in ("new_obs", "dones", "infos"))
        self._ended += [infos[row] for row in np.flatnonzero(ended)]
        if self._rollout is not None:
            reached = observations.copy()
            for row in np.flatnonzero(ended):
                reached[row] = infos[row]["terminal_observation"]
            boards = self._learner.env.games.match.games.boards
            self._rollout.add(self.locals["rewards"], ended, reached, observations, boards)
        return True

    def _on_rollout_end(self) -> None:
        recipe, model, left = self._learner.recipe, self._learner.model, self._learner.share_left
        model.ent_coef = recipe.entropy * left
        scores, ended, self._ended = recipe.rules.traits.scores, self._ended, []
        self._statistics = {f"game/{name}": float(np.mean([game[name] for game in ended])) for name in scores if ended}
        if self._rollout is not None:
            buffer = model.rollout_buffer
            rate = _LAST_CRITIC_RATE + _CRITIC_RATE * left
            buffer.advantages, buffer.values = self._rollout.settle(recipe.gamma, recipe.gae_lambda, rate)
            buffer.returns = buffer.advantages + buffer.values
            self._statistics["train/advantage_deviation"] = float(buffer.advantages.std())

    def _on_training_end(self) -> None:
        self._report_update()

    def _report_update(self) -> None:
        if self._statistics is not None:
            self._rollout_done(self._statistics)
