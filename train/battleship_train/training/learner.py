"""A run's moving parts, and their whole state as tensors."""

import random
import time
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from battleship_agents.players.heuristics.weighted_counting import LearningSeeker
from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.designs import build_network
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import AGENT, Agent, Rules, Seat, UserError
from battleship_env.arrays import Array
from battleship_env.batch.games import by_field
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.training.adam import Adam
from battleship_train.training.checkpoint import game_tensors
from battleship_train.training.imitation import imitate_once
from battleship_train.training.opponents import Partners, Pool
from battleship_train.training.ppo import update
from battleship_train.training.rollouts import Collector

Statistics = dict[str, float]


class Learner:
    """Imitates, then improves by PPO. Between rollouts, `state` holds all that decides what comes next."""

    def __init__(self, recipe: Recipe, partners: Partners) -> None:
        rules, self.device = recipe.rules, choose_device(recipe.device)
        self.recipe, self._teacher, self._maker = recipe, partners.teacher, partners.design and partners.design.maker
        self.imitated = self.improved = 0
        for seed in (random.seed, np.random.seed, torch.manual_seed):  # a user's opponent may draw from any
            seed(recipe.seed)
        self.network = self._build(rules)
        if partners.start is not None:
            self.network.take_weights(partners.start.weights, partners.start.card.rules)
        self.snapshots = nn.ModuleList(self._build(rules) for _ in range(recipe.snapshots))
        rivals: list[Agent] = [*partners.pool, *(network_agent(each, rules) for each in self.snapshots)]  # type: ignore[arg-type]
        opponent = Pool(rivals, recipe.envs, rules.opponent_rules) if rivals else partners.opponent
        hiders = {HIDER_ARGUMENTS[key]: hider for key, hider in partners.hiders.items()}
        networks = [self.network, *map(self._twin, recipe.all_rules[1:])]
        self.collectors = [Collector(recipe, network, opponent, hiders) for network in networks]
        seekers = (each for each in (partners.opponent, *partners.pool) if isinstance(each, LearningSeeker))
        self.collectors[0].seeker = next(seekers, None)
        fused = self.network.is_ours  # a user's weights may be of a kind that it cannot take
        self._imitator = Adam(self.network, fused, largest_gradient=1.0)
        self._optimiser = Adam(self.network, fused, eps=1e-5, largest_gradient=0.5)
        self._take_snapshots()
        # Rows take consecutive seeds, so runs are spaced out to share no games.
        for number, collector in enumerate(self.collectors):
            collector.begin(recipe.seed * MAX_ENVS + number * recipe.envs)

    @property
    def steps_done(self) -> int:
        return self.imitated + self.improved

    def run(self, rollout_done: Callable[[Statistics], None]) -> None:
        """Go on to the recipe's end, calling back after each rollout has been learnt from."""
        recipe = self.recipe
        teacher = None if self._teacher is None else Seat(self._teacher, self.collectors[0].batch, AGENT)
        if teacher is not None:
            teacher.begin()  # its draws then follow from the games, which a checkpoint holds
        while self.steps_done < recipe.total_steps:
            started = time.perf_counter()
            statistics = (
                self._imitate(teacher) if teacher and self.imitated < recipe.imitation_steps else self._improve()
            )
            self._take_snapshots()
            rollout_done(statistics | {"time/fps": recipe.rollout / (time.perf_counter() - started)})

    def state(self) -> dict[str, Tensor]:
        _, key, position, *_ = np.random.get_state()  # noqa: NPY002
        state = {
            "steps": torch.tensor([self.imitated, self.improved]),
            "random/torch": torch.get_rng_state(),
            "random/numpy": torch.tensor(np.append(key, position).astype(np.int64)),
        }
        if self.device.type == "cuda":
            state["random/cuda"] = torch.cuda.get_rng_state(self.device)
        for name, module in self._modules().items():
            state |= {f"{name}/{key}": tensor for key, tensor in module.state_dict().items()}
        for name, optimiser in self._optimisers().items():
            state |= {f"{name}/{key}": tensor for key, tensor in optimiser.state.items()}
        for prefix, collector in self._by_prefix().items():
            state |= {prefix + name: each for name, each in game_tensors(by_field(collector.batch.games)).items()}
        state |= {name: torch.from_numpy(array) for name, array in self._adversaries().items()}
        return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.imitated, self.improved = state["steps"].tolist()
        for name, module in self._modules().items():
            module.load_state_dict(under(name, state))
        for name, optimiser in self._optimisers().items():
            optimiser.restore(under(name, state))
        for prefix, collector in self._by_prefix().items():
            collector.batch.restore({name: tensor.numpy() for name, tensor in under(f"{prefix}games", state).items()})
        for name, array in self._adversaries().items():
            array[...] = state[name].numpy()
        torch.set_rng_state(state["random/torch"])
        *key, position = state["random/numpy"].tolist()
        np.random.set_state(("MT19937", np.array(key, np.uint32), position, 0, 0.0))  # noqa: NPY002
        if self.device.type == "cuda" and "random/cuda" in state:
            torch.cuda.set_rng_state(state["random/cuda"], self.device)

    def _imitate(self, teacher: Seat) -> Statistics:
        recipe = self.recipe
        left = 1 - self.imitated / recipe.whole(recipe.imitation_steps)
        self._imitator.rate = recipe.imitation_learning_rate * left
        loss = imitate_once(self.collectors[0], self._imitator, teacher)
        self.imitated += recipe.rollout
        return {"imitation/loss": loss}

    def _improve(self) -> Statistics:
        recipe = self.recipe
        left = 1 - self.improved / recipe.whole(recipe.steps)
        collected = [collector.collect(left) for collector in self.collectors]
        self.improved += recipe.rollout
        warmth = min(self.improved / recipe.warm_up, 1) ** 2 if recipe.warm_up else 1
        self._optimiser.rate = rate = recipe.learning_rate * left * warmth
        lessons = [(each.network, rollout) for each, (rollout, _) in zip(self.collectors, collected, strict=True)]
        figures = update(lessons, self._optimiser, recipe, recipe.entropy * (1 if recipe.sample else left))
        return collected[0][1] | figures | {"train/learning_rate": rate}

    def _build(self, rules: Rules) -> MaskedNetwork:
        network = build_network(rules, self.recipe.shape, self._maker).to(self.device)
        network.samples = self.recipe.sample
        return network

    def _twin(self, rules: Rules) -> MaskedNetwork:
        """The network as it plays other rules: it has the very same weights."""
        twin = self._build(rules)
        twin.load_state_dict(self.network.state_dict(keep_vars=True), assign=True)
        return twin

    def _by_prefix(self) -> dict[str, Collector]:
        return {f"rules-{number}/" * bool(number): each for number, each in enumerate(self.collectors)}

    def _adversaries(self) -> dict[str, Array]:
        """What the learning hider and the learning seeker have learnt."""
        arrays: dict[str, Array] = {}
        for prefix, each in self._by_prefix().items():
            if each.hider is not None:
                arrays |= {f"{prefix}hider/logs": each.hider.logs, f"{prefix}hider/fleets": each.hider.fleets}
            if each.seeker is not None:
                arrays[f"{prefix}seeker/seen"] = each.seeker.seen
        return arrays

    def _modules(self) -> dict[str, nn.Module]:
        critics = {f"{prefix}critic": each.critic for prefix, each in self._by_prefix().items() if each.critic}
        return {"network": self.network, "snapshots": self.snapshots, **critics}

    def _optimisers(self) -> dict[str, Adam]:
        critics = {
            f"{prefix}critic-adam": each.critic.optimiser for prefix, each in self._by_prefix().items() if each.critic
        }
        return {"imitation-adam": self._imitator, "ppo-adam": self._optimiser, **critics}

    def _take_snapshots(self) -> None:
        """Snapshot n is renewed half as often as the one before, so the pool holds the recent and the distant past."""
        rollouts = self.improved // self.recipe.rollout
        between = self.recipe.whole(self.recipe.snapshot_every) // self.recipe.rollout
        for age, snapshot in enumerate(self.snapshots):
            if not rollouts or rollouts % (between << age) == (between << age) // 2:
                snapshot.load_state_dict(self.network.state_dict())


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
