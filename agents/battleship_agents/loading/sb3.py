"""Stable-Baselines3 models as agents. Importing this module imports torch."""

import contextlib
import inspect
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space, flatten_space
from numpy.typing import ArrayLike
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecFrameStack, unwrap_vec_wrapper
from torch import Tensor, nn

from battleship_agents.importing import explaining
from battleship_agents.players.neural.designs import UserNetwork
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import BENCHMARKS, Agent, BattleshipEnv, MemoryRules, Rules, UserError
from battleship_env.agent import RowAgent, UnsuitedRulesError, checked_batch
from battleship_env.arrays import Array
from battleship_env.env_base import observation_space, with_mask
from battleship_env.rules import rules_from_dict
from battleship_env.wrappers import LastResult

Model = BaseAlgorithm | BasePolicy
_STANDARD_RULES: tuple[dict[str, Any], ...] = (
    {},
    {"sonar": True},
    {"game": "duel"},
    {"game": "salvo"},
    {"game": "hide"},
    {"game": "classic"},
    {"game": "rangefinder"},
    {"game": "rangefinder", "low": (-10, -10)},
    *({"benchmark": name, "previous_action": shown} for name in BENCHMARKS for shown in (False, True)),
)
_INNER_WRAPPERS = (False, False), (False, True), (True, False)  # a `Form`'s `last_result` and `flat`
_OUTER_WRAPPERS = (False, False), (True, False), (True, True)  # its `masked_dict` and `flat_dict`


class Form(NamedTuple):
    """Which wrappers were on the env, innermost first."""

    last_result: bool
    flat: bool
    masked_dict: bool
    flat_dict: bool
    frames: int = 1  # of a `VecFrameStack` round them all, which `space` and `apply` leave out
    frame_axis: int = -1

    def space(self, rules: Rules) -> Space:
        space: Space = _last_result(rules).observation_space if self.last_result else _spaces(rules)[0]
        space = flatten_space(space) if self.flat else space
        space = with_mask(space, rules.action_count) if self.masked_dict else space
        return flatten_space(space) if self.flat_dict else space

    def apply(self, observations: Array, masks: Array) -> Any:
        """The batch as the wrappers outside `LastResult` would give it."""
        is_a_bit = observations.ndim == 1  # a `Discrete` is flattened to one-hot
        flat = np.eye(2)[observations] if is_a_bit else observations.reshape(len(masks), -1)
        if self.flat_dict:  # a Dict sorts its keys
            return np.concatenate([masks, flat], axis=1)
        observations = flat if self.flat else observations
        return {"observation": observations, "action_mask": masks.view(np.int8)} if self.masked_dict else observations


@dataclass
class _Memory:
    """What the wrappers and a recurrent policy keep of one game."""

    last_move: tuple[int, bool, Array] | None = None  # the action, whether it was illegal, and the planes before it
    frames: list[Array] | None = None  # the oldest first
    lstm: Array | None = None  # (hidden and cell, layers, size)


class _Heads(nn.Module):
    """A stock actor and critic, as a network of a user's own."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        policy = self.policy
        shown = planes.reshape(-1, *policy.observation_space.shape).to(policy.device)
        features = BasePolicy.extract_features(policy, shown, policy.pi_features_extractor)
        return policy.action_net(policy.mlp_extractor.forward_actor(features)), policy.predict_values(shown)[:, 0]


class Sb3Agent:
    """It holds the policy alone, so that it can be sent to a worker."""

    def __init__(self, model: Model, rules: Rules, form: Form, samples: bool) -> None:
        self.rules, self._form, self._policy, self._samples = rules, form, _policy_of(model), samples
        self._normaliser = model.get_vec_normalize_env() if isinstance(model, BaseAlgorithm) else None
        self._takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters

    def act(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        planes, masks = self._checked(observations, masks)
        return self._predict(self._normalised(self._form.apply(planes, masks)), masks)[0]

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
        if isinstance(self.rules, MemoryRules):  # then they are not planes, and come from a `MemoryAgent`
            return np.asarray(observations), np.asarray(masks)
        return checked_batch(self.rules, observations, masks)

    @property
    def network(self) -> MaskedNetwork | None:
        """For an export, if the model is masked and reads nothing but the planes."""
        plain = type(self) is Sb3Agent and not self._form.masked_dict
        if not plain or not self._takes_masks or (self._normaliser and self._normaliser.norm_obs):
            return None
        own = getattr(self._policy, "network", None)
        return own if isinstance(own, MaskedNetwork) else UserNetwork(self.rules, lambda rules: _Heads(self._policy))

    def _normalised(self, shown: Any) -> Any:
        return shown if self._normaliser is None else self._normaliser.normalize_obs(shown)

    def _predict(self, shown: Any, masks: Array, **options: Any) -> tuple[Array, Any]:
        if self._takes_masks:
            options["action_masks"] = masks
        return self._policy.predict(shown, deterministic=not self._samples, **options)


class Sb3AgentWithMemory(RowAgent, Sb3Agent):
    """For a recurrent policy, or one that sees `LastResult` or a stack. A row's memory moves on only at its moves."""

    def __init__(self, model: Model, rules: Rules, form: Form, samples: bool) -> None:
        super().__init__(model, rules, form, samples)
        self._last_result = _last_result(rules) if form.last_result else None
        self._memories: defaultdict[int, _Memory] = defaultdict(_Memory)  # by row

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        self._memories.update((row, _Memory()) for row in np.asarray(rows, np.int64).tolist())

    def act_in_rows(self, rows: Array, observations: ArrayLike, masks: ArrayLike) -> Array:
        planes, masks = self._checked(observations, masks)
        memories, shown = [self._memories[row] for row in rows.tolist()], planes
        if self._last_result is not None:
            shown = np.zeros((len(rows), *(self._last_result.observation_space.shape or ())), np.float32)
            for index, memory in enumerate(memories):
                if memory.last_move is not None:
                    shown[index] = self._last_result.encode(*memory.last_move, planes[index])
        shown = self._stacked_and_normalised(memories, self._form.apply(shown, masks))
        if _is_recurrent(self._policy):
            layers, _, size = self._policy.lstm_hidden_state_shape  # type: ignore[misc]
            blank = np.zeros((2, layers, size), np.float32)
            before = np.stack([blank if each.lstm is None else each.lstm for each in memories], axis=2)
            actions, after = self._predict(shown, masks, state=tuple(before), episode_start=np.zeros(len(rows), bool))
            for memory, state in zip(memories, np.moveaxis(np.stack(after), 2, 0), strict=True):
                memory.lstm = state.copy()
        else:
            actions, _ = self._predict(shown, masks)
        if self._last_result is not None:
            for memory, seen, mask, action in zip(memories, planes, masks, actions.tolist(), strict=True):
                memory.last_move = action, not mask[action], seen.copy()
        return actions

    def _stacked_and_normalised(self, memories: list[_Memory], shown: Any) -> Any:
        if self._form.frames == 1:
            return self._normalised(shown)
        if self._normaliser is not None and self._normaliser.observation_space.shape == shown.shape[1:]:
            return self._stacked(memories, self._normalised(shown))  # `VecNormalize` lay inside the stack
        return self._normalised(self._stacked(memories, shown))

    def _stacked(self, memories: list[_Memory], observations: Array) -> Array:
        stacks = []
        for memory, frame in zip(memories, observations, strict=True):
            memory.frames = [*(memory.frames or [np.zeros_like(frame)] * self._form.frames)[1:], frame.copy()]
            stacks.append(np.concatenate(memory.frames, self._form.frame_axis))
        return np.stack(stacks)


class Sampling:
    """Makes the model's agent for any rules."""

    def __init__(self, model: Model) -> None:
        self._model, self.name, self.rules = model, type(model).__name__, model_rules(model)

    def __call__(self, rules: Rules) -> Agent:
        return sb3_agent(self.name, self._model, rules, samples=True)


def sb3_agent(name: str, model: Model, rules: Rules, samples: bool = False) -> Agent:
    policy = _policy_of(model)
    own = _stated_rules(model)
    if isinstance(rules, MemoryRules):  # the model's space says whether it sees its last action
        either = (rules.changed(previous_action=shown) for shown in (False, True))
        rules = next((each for each in either if _form_for(model, each)), rules)
    if (form := _form_for(model, rules)) is None:
        other_rules = "" if own == rules else "give the rules that it was trained on, or "
        raise UnsuitedRulesError(
            f"{name} takes observations of shape {shape_of(policy.observation_space)} and actions "
            f"{policy.action_space}, but these rules have {shape_of(_spaces(rules)[0])} and "
            f"{_spaces(rules)[1]}: {other_rules}if a wrapper such as VecFrameStack or "
            "FrameStackObservation changed its spaces, give a function or an agent that does what it did"
        )
    if own and (own.planes, own.action_planes) != (rules.planes, rules.action_planes):
        raise UnsuitedRulesError(f"{name} was trained for other rules: {', '.join(own.differences(rules))}")
    remembers = form.last_result or form.frames > 1 or _is_recurrent(policy)
    return (Sb3AgentWithMemory if remembers else Sb3Agent)(model, rules, form, samples)


def model_rules(model: Model) -> Rules | None:
    """The rules that the model says it was trained on or, failing that, the first standard ones that fit it."""
    standard = map(rules_from_dict, _STANDARD_RULES)
    return _stated_rules(model) or next((rules for rules in standard if _form_for(model, rules)), None)


def load_policy(file: Path) -> BasePolicy:
    """This unpickles the file. Only the policy is rebuilt, so it need not be known which algorithm saved it."""
    with explaining(f"{file} cannot be loaded as a Stable-Baselines3 model"):
        fields, weights, _ = load_from_zip_file(file, device="cpu")
        if not fields or "policy_class" not in fields:
            raise UserError("it names no policy")
        spaces = fields["observation_space"], fields["action_space"]
        policy: BasePolicy = fields["policy_class"](*spaces, lambda _: 0.0, **fields["policy_kwargs"])
        policy.load_state_dict(weights["policy"])  # type: ignore[arg-type]
    return policy


def _policy_of(model: Model) -> BasePolicy:
    return model.policy if isinstance(model, BaseAlgorithm) else model


def _is_recurrent(policy: BasePolicy) -> bool:
    return hasattr(policy, "lstm_hidden_state_shape")


def _spaces(rules: Rules) -> tuple[Space, Space]:
    """The env's, of observations and of actions."""
    if isinstance(rules, MemoryRules):
        return rules.observation_space, rules.action_space
    return observation_space(rules), Discrete(rules.action_count)


def _form_for(model: Model, rules: Rules) -> Form | None:
    policy, (observations, actions) = _policy_of(model), _spaces(rules)
    if policy.action_space != actions:
        return None
    space, env = policy.observation_space, model.env if isinstance(model, BaseAlgorithm) else None
    stack = env and unwrap_vec_wrapper(env, VecFrameStack)
    if isinstance(stack, VecFrameStack) and isinstance(space, Box):
        form, axis = find_form(stack.venv.observation_space, rules), 0 if stack.stacked_obs.channels_first else -1
        return form and form._replace(frames=stack.stacked_obs.n_stack, frame_axis=axis)
    # A zip does not name its wrappers. Boards side by side can only be a stack; more planes might be other rules'.
    *rest, width = space.shape or (0,)
    if (*rest, rules.width) == observations.shape and width % rules.width == 0:
        return Form(False, False, False, False, frames=width // rules.width)
    return find_form(space, rules)


def _stated_rules(model: Model) -> Rules | None:
    rules = getattr(_policy_of(model), "rules", None)
    if rules is None and isinstance(model, BaseAlgorithm) and model.env is not None:
        with contextlib.suppress(OSError, EOFError):  # its subprocesses may have been closed
            rules = model.env.get_attr("rules", [0])[0] if model.env.has_attr("rules") else None
    return rules if isinstance(rules, Rules) else None


def find_form(space: Space, rules: Rules) -> Form | None:
    """Bounds and dtypes settle a tie in shape, and otherwise do not matter: many people cast the planes to floats."""
    takes_last_result = rules.traits.fires and not isinstance(rules, MemoryRules)
    forms = (Form(*inner, *outer) for inner in _INNER_WRAPPERS for outer in _OUTER_WRAPPERS)
    offered = {form: form.space(rules) for form in forms if takes_last_result or not form.last_result}
    fitting = [form for form in offered if shape_of(offered[form]) == shape_of(space)]
    return max(fitting, key=lambda form: offered[form] == space, default=None)


def shape_of(space: Space) -> object:
    if isinstance(space, Dict):
        return {key: shape_of(space[key]) for key in sorted(space)}
    return space.shape if isinstance(space, Box) else space


def _last_result(rules: Rules) -> LastResult:
    return LastResult(BattleshipEnv(**rules.to_dict()))
