"""Stable-Baselines3 models as agents. Importing this module imports torch."""

import inspect
from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from functools import partial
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
from battleship_agents.players.neural.agents import network_agent
from battleship_agents.players.neural.designs import UserNetwork
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import Agent, BattleshipEnv, MemoryRules, Rules, UserError
from battleship_env.agent import RowAgent, UnsuitedRulesError, checked_batch
from battleship_env.arrays import Array
from battleship_env.env_base import observation_space, with_mask
from battleship_env.rules import rules_from_dict
from battleship_env.sb3_patch import note_env
from battleship_env.wrappers import LastResult

Model = BaseAlgorithm | BasePolicy
_INNER_WRAPPERS: list[dict[str, Any]] = [{}, {"flat": True}, {"last_result": True}]
_OUTER_WRAPPERS: list[dict[str, Any]] = [{}, {"masked_dict": True}, {"masked_dict": True, "flat_dict": True}]
# These change neither what a model sees nor what its actions do, or else its agent applies them.
_HARMLESS_WRAPPERS = {
    *("Autoreset", "Monitor", "NormalizeReward", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"),
    *("HumanRendering", "RecordGames", "RecordVideo", "RenderCollection", "TimeLimit", "UniformInfo"),
    *("VecCheckNan", "VecMonitor", "VecVideoRecorder"),
    *("DtypeObservation", "FlattenObservation", "LastResult", "MaskedDict", "VecFrameStack", "VecNormalize"),
}


class Form(NamedTuple):
    """Which wrappers were on the env, innermost first."""

    last_result: bool = False
    flat: bool = False
    masked_dict: bool = False
    flat_dict: bool = False
    frames: int = 1  # of a `VecFrameStack` round them all, which `space` and `apply` leave out
    frame_axis: int = -1
    is_wrapped: bool = False  # the caller's wrapper does their work, so observations come as the model takes them

    def space(self, rules: Rules) -> Space:
        space: Space = _last_result(rules).observation_space if self.last_result else _spaces(rules)[0]
        space = flatten_space(space) if self.flat else space
        space = with_mask(space, rules.action_count) if self.masked_dict else space
        return flatten_space(space) if self.flat_dict else space

    def apply(self, observations: Array, masks: Array) -> Any:
        """The batch as the wrappers outside `LastResult` would give it."""
        if self.is_wrapped:
            return observations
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


class Sb3Agent(RowAgent):
    """It holds the policy alone, so that it can be sent to a worker. A row's memory moves on only at its own moves."""

    def __init__(self, model: Model, rules: Rules, form: Form, samples: bool) -> None:
        self.rules, self._form, self._policy, self._samples = rules, form, _policy_of(model), samples
        self._normaliser = model.get_vec_normalize_env() if isinstance(model, BaseAlgorithm) else None
        self._takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters
        self._last_result = _last_result(rules) if form.last_result else None
        self._memories: defaultdict[int, _Memory] = defaultdict(_Memory)  # by row

    @property
    def network(self) -> MaskedNetwork | None:
        """For an export, if the model is masked and reads nothing but the planes."""
        is_plain = self._form._replace(flat=False) == Form() and not (self._normaliser and self._normaliser.norm_obs)
        if not is_plain or not self._takes_masks:
            return None
        own = getattr(policy := self._policy, "network", None)
        network = copy(own) if isinstance(own, MaskedNetwork) else UserNetwork(self.rules, lambda rules: _Heads(policy))
        network.samples, network.mirrors = self._samples, False
        return network

    def for_seat(self) -> "Sb3Agent":
        """Several envs may be given one agent, and all have a row 0."""
        seated = copy(self)
        seated._memories = defaultdict(_Memory)
        return seated

    def begin(self, rows: ArrayLike, seeds: ArrayLike) -> None:
        self._memories.update((row, _Memory()) for row in np.asarray(rows, np.int64).tolist())

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        if not (self._form.is_wrapped or isinstance(self.rules, MemoryRules)):  # or else they are not planes
            observations, masks = checked_batch(self.rules, observations, masks)
        memories, shown = [self._memories[row] for row in rows.tolist()], observations
        if self._last_result is not None:
            shown = np.zeros((len(rows), *(self._last_result.observation_space.shape or ())), np.float32)
            for index, memory in enumerate(memories):
                if memory.last_move is not None:
                    shown[index] = self._last_result.encode(*memory.last_move, observations[index])
        actions = self._predict(memories, self._stacked_and_normalised(memories, self._form.apply(shown, masks)), masks)
        if self._last_result is not None:
            for memory, seen, mask, action in zip(memories, observations, masks, actions.tolist(), strict=True):
                memory.last_move = action, not mask[action], seen.copy()
        return actions

    def _predict(self, memories: list[_Memory], shown: Any, masks: Array) -> Array:
        predict: Any = partial(self._policy.predict, shown, deterministic=not self._samples)
        predict = partial(predict, action_masks=masks) if self._takes_masks else predict
        if not hasattr(self._policy, "lstm_hidden_state_shape"):
            return predict()[0]
        layers, _, size = self._policy.lstm_hidden_state_shape  # type: ignore[misc]
        blank = np.zeros((2, layers, size), np.float32)
        before = np.stack([blank if each.lstm is None else each.lstm for each in memories], axis=2)
        actions, after = predict(state=tuple(before), episode_start=np.zeros(len(memories), bool))
        for memory, state in zip(memories, np.moveaxis(np.stack(after), 2, 0), strict=True):
            memory.lstm = state.copy()
        return actions

    def _stacked_and_normalised(self, memories: list[_Memory], shown: Any) -> Any:
        if (normaliser := self._normaliser) is None:
            return self._stacked(memories, shown)
        if self._form.frames > 1 and normaliser.observation_space.shape == shown.shape[1:]:  # it lay inside the stack
            return self._stacked(memories, normaliser.normalize_obs(shown))
        return normaliser.normalize_obs(self._stacked(memories, shown))

    def _stacked(self, memories: list[_Memory], observations: Any) -> Array:
        if self._form.frames == 1:
            return observations
        stacks = []
        for memory, frame in zip(memories, observations, strict=True):
            memory.frames = [*(memory.frames or [np.zeros_like(frame)] * self._form.frames)[1:], frame.copy()]
            stacks.append(np.concatenate(memory.frames, self._form.frame_axis))
        return np.stack(stacks)


def sb3_agent(name: str, model: Model, rules: Rules, wrapped: Space | None) -> Agent:
    policy, own, samples = _policy_of(model), model_rules(model), getattr(model, "draws_actions", False)
    _require_normaliser(name, vars(model))
    if isinstance(rules, MemoryRules):  # the model's space says whether it sees its last action
        either = (rules.changed(previous_action=shown) for shown in (False, True))
        rules = next((each for each in either if _form_for(name, model, each, wrapped)), rules)
    if (form := _form_for(name, model, rules, wrapped)) is None:
        offered = _spaces(rules)[0] if wrapped is None else wrapped
        other_rules = "" if own == rules else "give the rules that it was trained on, or "
        raise UnsuitedRulesError(
            f"{name} takes observations of {_described(policy.observation_space)} and actions {policy.action_space}, "
            f"but these rules have {_described(offered)} and {_spaces(rules)[1]}: "
            f"{other_rules}if a wrapper changed its spaces, give that as the wrapper"
        )
    if own and (own.planes, own.action_planes) != (rules.planes, rules.action_planes):
        raise UnsuitedRulesError(f"{name} was trained for other rules: {', '.join(own.differences(rules))}")
    if getattr(policy, "exported", None) and form._replace(is_wrapped=False) == Form() and not samples:
        return network_agent(policy.network, rules)  # type: ignore[arg-type]
    return Sb3Agent(model, rules, form, samples)


def model_rules(model: Model) -> Rules | None:
    """Those of its env, or else those of a `BattleshipPolicy`."""
    if stated := _env_note(model).get("rules"):
        return rules_from_dict(stated)
    return own if isinstance(own := getattr(_policy_of(model), "rules", None), Rules) else None


def _env_note(model: Model) -> dict[str, Any]:
    """Its env's rules and wrappers. A policy alone, or a zip from release 0.1.0, has none."""
    note_env(model)
    return getattr(model, "battleship_env", {})


def load_policy(file: Path) -> BasePolicy:
    """This unpickles the file. Only the policy is rebuilt, so it need not be known which algorithm saved it."""
    with explaining(f"{file} cannot be loaded as a Stable-Baselines3 model"):
        fields, weights, _ = load_from_zip_file(file, device="cpu")
        if not fields or "policy_class" not in fields:
            raise UserError("it names no policy")
        spaces = fields["observation_space"], fields["action_space"]
        policy: BasePolicy = fields["policy_class"](*spaces, lambda _: 0.0, **fields["policy_kwargs"])
        policy.load_state_dict(weights["policy"])  # type: ignore[arg-type]
    _require_normaliser(str(file), fields)
    vars(policy)["battleship_env"] = fields.get("battleship_env", {})
    return policy


def _require_normaliser(name: str, fields: dict[str, Any]) -> None:
    """From a model's attributes. Its last observations show it, as an env's are never negative or between 0 and 1."""
    if fields.get("_last_original_obs") is None or fields.get("_vec_normalize_env") is not None:
        return
    last = fields["_last_obs"]  # None once it is loaded with another env
    parts = last.values() if isinstance(last, dict) else [last]
    if last is None or any(((part < 1) & (part != 0)).any() for part in parts):
        raise UserError(
            f"{name} was trained under VecNormalize, whose statistics a zip does not hold: load it in Python with "
            "env=VecNormalize.load(their_file, env), and give that model"
        )


def _policy_of(model: Model) -> BasePolicy:
    return model.policy if isinstance(model, BaseAlgorithm) else model


def _spaces(rules: Rules) -> tuple[Space, Space]:
    """The env's, of observations and of actions."""
    if isinstance(rules, MemoryRules):
        return rules.observation_space, rules.action_space
    return observation_space(rules), Discrete(rules.action_count)


def _form_for(name: str, model: Model, rules: Rules, wrapped: Space | None) -> Form | None:
    policy, (observations, actions), env = _policy_of(model), _spaces(rules), getattr(model, "env", None)
    space, stacked = policy.observation_space, Form()
    if isinstance(stack := env and unwrap_vec_wrapper(env, VecFrameStack), VecFrameStack) and isinstance(space, Box):
        space = stack.venv.observation_space
        stacked = Form(frames=stack.stacked_obs.n_stack, frame_axis=0 if stack.stacked_obs.channels_first else -1)
    if wrapped is not None and _shape(wrapped) == _shape(space):
        return stacked._replace(is_wrapped=True)
    if wrapped is not None and _shape(wrapped) != _shape(observations):
        return None
    others = [each for each in _env_note(model).get("wrappers", ()) if each not in _HARMLESS_WRAPPERS]
    if wrapped is None and others:
        raise UnsuitedRulesError(
            f"{name} was trained under {others[0]}, so it would play another game without it: give that as the wrapper "
            "(--wrapper, or in Python wrapper=). If it was only for training, "
            "call model.set_env with an env that lacks it"
        )
    if policy.action_space != actions:
        return None
    # A zip does not say how frames were stacked. Boards side by side can only be a stack.
    *rest, width = space.shape or (0,)
    if (*rest, rules.width) == observations.shape and width > rules.width and width % rules.width == 0:
        return Form(frames=width // rules.width)
    takes_last_result = rules.traits.fires and not isinstance(rules, MemoryRules)
    forms = (stacked._replace(**inner, **outer) for inner in _INNER_WRAPPERS for outer in _OUTER_WRAPPERS)
    offered = {form: form.space(rules) for form in forms if takes_last_result or not form.last_result}
    # Dtypes only settle a tie, as many people cast the planes to floats.
    fitting = [form for form in offered if _described(offered[form]) == _described(space)]
    return max(fitting, key=lambda form: offered[form] == space, default=None)


def _shape(space: Space) -> object:
    if isinstance(space, Dict):
        return {key: _shape(space[key]) for key in sorted(space)}
    return space.shape if isinstance(space, Box) else space


def _described(space: Space) -> str:
    """Other bounds show that a wrapper has scaled the observations."""
    flat: Any = flatten_space(space)
    return f"shape {_shape(space)} from {flat.low.min():g} to {flat.high.max():g}"


def _last_result(rules: Rules) -> LastResult:
    return LastResult(BattleshipEnv(**rules.to_dict()))
