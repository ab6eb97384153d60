"""A run's moving parts, and their whole state as tensors."""

import time
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.designs import build_network, check_design
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import AGENT, Agent, Rules, Seat
from battleship_train.recipe import MAX_ENVS, Recipe
from battleship_train.training.checkpoint import Part, restore_part, tensors_of, under
from battleship_train.training.inputs import RunInputs
from battleship_train.training.opponents import LearningSeeker, Pool
from battleship_train.training.ppo import imitate, update
from battleship_train.training.rollouts import Collector
from battleship_train.training.torch_utils import choose_device, make_optimiser, seed_globals
from battleship_train.training.wrapped_games import WrappedGames

Statistics = dict[str, float]


class Learner:
    """Imitates, then improves by PPO. Between rollouts, `state` holds all that decides what comes next."""

    def __init__(self, recipe: Recipe, inputs: RunInputs) -> None:
        rules, self.device = recipe.rules, choose_device(recipe.device)
        self.recipe, self.inputs = recipe, inputs
        self.imitated = self.improved = 0
        torch.manual_seed(recipe.seed)
        seed_globals(recipe, 0)
        wrapper = inputs.wrapper
        self.wrapped = WrappedGames(recipe, wrapper, opponent=self._opponent(), **inputs.hiding) if wrapper else None
        self.sizes = self.wrapped.sizes if self.wrapped else None
        if inputs.design and not self.sizes:
            check_design(rules, inputs.design.maker)
        self.network = self._build(rules)
        if inputs.start is not None:
            card, weights = inputs.start
            self.network.take_weights(weights, card.rules)
        self.average = _average_of(self.network) if recipe.magnet else None
        self.snapshots = nn.ModuleList(self._build(rules) for _ in range(recipe.snapshots))
        opponent = self._opponent(*(network_agent(each, rules) for each in self.snapshots))  # type: ignore[arg-type]
        networks = [self.network, *map(self._twin, recipe.all_rules[1:])]
        self.collectors = [Collector(recipe, network, opponent, inputs.hiders) for network in networks]
        seekers = (each for each in (inputs.opponent, *inputs.pool) if isinstance(each, LearningSeeker))
        self.collectors[0].seeker = next(seekers, None)
        fused = self.network.is_ours or None  # a user's weights may be of a kind that it cannot take
        self._imitator = make_optimiser(recipe.optimiser, self.network, fused=fused)
        self._optimiser = make_optimiser(recipe.optimiser, self.network, eps=1e-5, fused=fused)
        self._take_snapshots()
        # Rows take consecutive seeds, so runs are spaced out to share no games.
        for number, collector in enumerate(self.collectors):
            collector.begin(recipe.seed * MAX_ENVS + number * recipe.envs)

    @property
    def steps_done(self) -> int:
        return self.imitated + self.improved

    def run(self) -> Iterator[Statistics]:
        """Go on to the recipe's end, yielding after each rollout has been learnt from."""
        while self.steps_done < self.recipe.total_steps:
            started = time.perf_counter()
            seed_globals(self.recipe, self.steps_done)
            statistics = self._imitate() if self.imitated < self.recipe.imitation_steps else self._improve()
            self._take_snapshots()
            yield statistics | {"time/fps": self.recipe.rollout / (time.perf_counter() - started)}

    def state(self) -> dict[str, Tensor]:
        state = {"steps": torch.tensor([self.imitated, self.improved]), "random/torch": torch.get_rng_state()}
        if self.device.type == "cuda":
            state["random/cuda"] = torch.cuda.get_rng_state(self.device)
        if self.wrapped is not None:
            state["wrapped/history"] = torch.from_numpy(np.array(self.wrapped.history))
        for name, part in self._parts():
            state |= tensors_of(name, part)
        return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.imitated, self.improved = state["steps"].tolist()
        misfit = f"the checkpoint does not fit its network, {self.recipe.design}"
        self.network.load_weights(under("network", state), misfit)  # first, for its plainer error
        for name, part in self._parts():
            restore_part(name, part, state)
        if self.wrapped is not None:
            self.wrapped.replay(state["wrapped/history"].numpy())
        torch.set_rng_state(state["random/torch"])
        if self.device.type == "cuda" and "random/cuda" in state:
            torch.cuda.set_rng_state(state["random/cuda"], self.device)

    def _parts(self) -> Iterator[tuple[str, Part]]:
        """By their names in a checkpoint."""
        yield from (("network", self.network), ("snapshots", self.snapshots))
        yield from (("imitation-adam", self._imitator), ("ppo-adam", self._optimiser))
        if self.average is not None:
            yield "average", self.average
        for number, each in enumerate(self.collectors):
            prefix = f"rules-{number}/" if number else ""
            yield f"{prefix}games", each.batch
            if each.critic is not None:
                yield from ((f"{prefix}critic", each.critic), (f"{prefix}critic-adam", each.critic.optimiser))
            if each.hider is not None:
                yield from ((f"{prefix}hider/logs", each.hider.logs), (f"{prefix}hider/fleets", each.hider.fleets))
            if each.seeker is not None:
                yield f"{prefix}seeker/seen", each.seeker.seen

    def _imitate(self) -> Statistics:
        recipe = self.recipe
        left = 1 - self.imitated / recipe.whole(recipe.imitation_steps)
        rollout, _ = self.collectors[0].collect(left, self._teacher)
        self.imitated += recipe.rollout
        return imitate(self.network, rollout, self._imitator, recipe, recipe.imitation_learning_rate * left)

    def _improve(self) -> Statistics:
        recipe = self.recipe
        left = 1 - self.improved / recipe.whole(recipe.steps)
        collected = [collector.collect(left, wrapped=self.wrapped) for collector in self.collectors]
        self.improved += recipe.rollout
        warmth = min(self.improved / recipe.warm_up, 1) ** 2 if recipe.warm_up else 1
        rate, entropy = recipe.learning_rate * left * warmth, recipe.entropy * (1 if recipe.sample else left)
        lessons = [(each.network, rollout) for each, (rollout, _) in zip(self.collectors, collected, strict=True)]
        if self.average is not None:
            self.average.update_parameters(self.network)
        return collected[0][1] | update(lessons, self._optimiser, recipe, rate, entropy, self.average)

    @cached_property
    def _teacher(self) -> Seat:
        """Seated only when it is needed, so that its draws follow from the games that a checkpoint has restored."""
        teacher = Seat(self.inputs.teacher, self.collectors[0].batch, AGENT)  # type: ignore[arg-type]
        teacher.begin()
        return teacher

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

    def _take_snapshots(self) -> None:
        """Snapshot n is renewed half as often as the one before, so the pool holds the recent and the distant past."""
        rollouts = self.improved // self.recipe.rollout
        between = self.recipe.whole(self.recipe.snapshot_every) // self.recipe.rollout
        for age, snapshot in enumerate(self.snapshots):
            if not rollouts or rollouts % (between << age) == (between << age) // 2:
                snapshot.load_state_dict(self.network.state_dict())


def _average_of(network: MaskedNetwork) -> AveragedModel:
    """It weighs the nth rollout's weights by about n squared, so it begins as the network and then settles."""
    average = AveragedModel(network, avg_fn=lambda mean, latest, count: mean.lerp(latest, 3 / (3 + int(count))))
    return average.requires_grad_(False).eval()
