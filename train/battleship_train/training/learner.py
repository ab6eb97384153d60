"""A run's moving parts, and their whole state as tensors."""

import random
import time
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam

from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.designs import build_network, check_design
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import AGENT, Agent, Rules, Seat
from battleship_env.arrays import Array
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.training.checkpoint import game_tensors, under
from battleship_train.training.critic import FleetCritic
from battleship_train.training.inputs import RunInputs
from battleship_train.training.opponents import LearningSeeker, Pool
from battleship_train.training.ppo import imitate, update
from battleship_train.training.rollouts import Collector
from battleship_train.training.torch_utils import choose_device
from battleship_train.training.wrapped_games import WrappedGames

Statistics = dict[str, float]


class Learner:
    """Imitates, then improves by PPO. Between rollouts, `state` holds all that decides what comes next."""

    def __init__(self, recipe: Recipe, inputs: RunInputs) -> None:
        rules, self.device = recipe.rules, choose_device(recipe.device)
        self.recipe, self.inputs = recipe, inputs
        self.imitated = self.improved = 0
        for seed in (random.seed, np.random.seed, torch.manual_seed):  # a user's code may draw from any
            seed(recipe.seed)
        wrapper = inputs.wrapper
        self.wrapped = WrappedGames(recipe, wrapper, opponent=self._opponent(), **inputs.hiding) if wrapper else None
        self.sizes = self.wrapped.sizes if self.wrapped else None
        if inputs.design and not self.sizes:
            check_design(rules, inputs.design.maker)
        self.network = self._build(rules)
        if inputs.start is not None:
            card, weights = inputs.start
            self.network.take_weights(weights, card.rules)
        self.snapshots = nn.ModuleList(self._build(rules) for _ in range(recipe.snapshots))
        opponent = self._opponent(*(network_agent(each, rules) for each in self.snapshots))  # type: ignore[arg-type]
        networks = [self.network, *map(self._twin, recipe.all_rules[1:])]
        self.collectors = [Collector(recipe, network, opponent, inputs.hiders) for network in networks]
        seekers = (each for each in (inputs.opponent, *inputs.pool) if isinstance(each, LearningSeeker))
        self.collectors[0].seeker = next(seekers, None)
        fused = self.network.is_ours or None  # a user's weights may be of a kind that it cannot take
        self._imitator = Adam(self.network.named_parameters(), fused=fused)
        self._optimiser = Adam(self.network.named_parameters(), eps=1e-5, fused=fused)
        self._take_snapshots()
        # Rows take consecutive seeds, so runs are spaced out to share no games.
        for number, collector in enumerate(self.collectors):
            collector.begin(recipe.seed * MAX_ENVS + number * recipe.envs)

    @property
    def steps_done(self) -> int:
        return self.imitated + self.improved

    def run(self) -> Iterator[Statistics]:
        """Go on to the recipe's end, yielding after each rollout has been learnt from."""
        started = time.perf_counter()
        for statistics in chain(self._imitate(), self._improve()):
            self._take_snapshots()
            yield statistics | {"time/fps": self.recipe.rollout / (time.perf_counter() - started)}
            started = time.perf_counter()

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
            names = optimiser.param_groups[0]["param_names"]
            for index, moments in optimiser.state_dict()["state"].items():
                state |= {f"{name}/{names[index]}/{key}": tensor for key, tensor in moments.items()}
        for prefix, collector in self._by_prefix().items():
            state |= {prefix + name: each for name, each in game_tensors(collector.batch.arrays()).items()}
        arrays = self._adversaries() | (self.wrapped.arrays() if self.wrapped else {})
        state |= {name: torch.from_numpy(array) for name, array in arrays.items()}
        return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.imitated, self.improved = state["steps"].tolist()
        misfit = f"the checkpoint does not fit its network, {self.recipe.design}"
        self.network.load_weights(under("network", state), misfit)  # first, for its plainer error
        for name, module in self._modules().items():
            module.load_state_dict(under(name, state))
        for name, optimiser in self._optimisers().items():
            moments = (under(f"{name}/{each}", state) for each in optimiser.param_groups[0]["param_names"])
            stepped = {index: each for index, each in enumerate(moments) if each}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": stepped})
        for prefix, collector in self._by_prefix().items():
            collector.batch.restore({name: tensor.numpy() for name, tensor in under(f"{prefix}games", state).items()})
        for name, array in self._adversaries().items():
            if array.shape == state[name].shape:  # a hider with an older model keeps its fleets, and learns anew
                array[...] = state[name].numpy()
        if self.wrapped is not None:
            self.wrapped.restore(state["wrapped/seed"].numpy(), state["wrapped/actions"].numpy())
        torch.set_rng_state(state["random/torch"])
        *key, position = state["random/numpy"].tolist()
        np.random.set_state(("MT19937", np.array(key, np.uint32), position, 0, 0.0))  # noqa: NPY002
        if self.device.type == "cuda" and "random/cuda" in state:
            torch.cuda.set_rng_state(state["random/cuda"], self.device)

    def _imitate(self) -> Iterator[Statistics]:
        if self.inputs.teacher is None:
            return
        recipe, collector = self.recipe, self.collectors[0]
        teacher = Seat(self.inputs.teacher, collector.batch, AGENT)
        teacher.begin()  # its draws then follow from the games, which a checkpoint holds
        while self.imitated < recipe.imitation_steps:
            left = 1 - self.imitated / recipe.whole(recipe.imitation_steps)
            rollout, _ = collector.collect(left, teacher)
            self.imitated += recipe.rollout
            yield imitate(self.network, rollout, self._imitator, recipe, recipe.imitation_learning_rate * left)

    def _improve(self) -> Iterator[Statistics]:
        recipe = self.recipe
        while self.improved < recipe.steps:
            left = 1 - self.improved / recipe.whole(recipe.steps)
            collected = [collector.collect(left, wrapped=self.wrapped) for collector in self.collectors]
            self.improved += recipe.rollout
            warmth = min(self.improved / recipe.warm_up, 1) ** 2 if recipe.warm_up else 1
            rate, entropy = recipe.learning_rate * left * warmth, recipe.entropy * (1 if recipe.sample else left)
            lessons = [(each.network, rollout) for each, (rollout, _) in zip(self.collectors, collected, strict=True)]
            yield collected[0][1] | update(lessons, self._optimiser, recipe, rate, entropy)

    def _opponent(self, *snapshots: Agent) -> str | Agent | None:
        rivals = [*self.inputs.pool, *snapshots]
        return Pool(rivals, self.recipe.envs, self.recipe.rules.opponent_rules) if rivals else self.inputs.opponent

    def _build(self, rules: Rules) -> MaskedNetwork:
        network = build_network(rules, self.recipe.shape, self.inputs.design and self.inputs.design.maker, self.sizes)
        network.samples, network.mirrors = self.recipe.sample, not self.wrapped
        return network.to(self.device)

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

    def _critics(self) -> dict[str, FleetCritic]:
        return {f"{prefix}critic": each.critic for prefix, each in self._by_prefix().items() if each.critic}

    def _modules(self) -> dict[str, nn.Module]:
        return {"network": self.network, "snapshots": self.snapshots, **self._critics()}

    def _optimisers(self) -> dict[str, Adam]:
        critics = {f"{name}-adam": critic.optimiser for name, critic in self._critics().items()}
        return {"imitation-adam": self._imitator, "ppo-adam": self._optimiser, **critics}

    def _take_snapshots(self) -> None:
        """Snapshot n is renewed half as often as the one before, so the pool holds the recent and the distant past."""
        rollouts = self.improved // self.recipe.rollout
        between = self.recipe.whole(self.recipe.snapshot_every) // self.recipe.rollout
        for age, snapshot in enumerate(self.snapshots):
            if not rollouts or rollouts % (between << age) == (between << age) // 2:
                snapshot.load_state_dict(self.network.state_dict())
