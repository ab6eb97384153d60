"""Whatever names or is a policy, as an agent."""

import contextlib
import copy
import inspect
import os
import reprlib
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from gymnasium import Space

from battleship_agents.importing import LoadOptions, explaining, parse_reference
from battleship_agents.loading.functions import FunctionAgent
from battleship_agents.loading.memory import MemoryAgent
from battleship_agents.loading.names import named_agent, named_rules, required_rules
from battleship_agents.loading.text import TextAgent, is_text_function
from battleship_env import Agent, MemoryRules, Rules, UserError, make_hider
from battleship_env.agent import HidingAgent, UnsuitedRulesError, is_built_in, require_understood
from battleship_env.arrays import Array
from battleship_env.checks import require_extra
from battleship_env.fleets.hiders import BuiltInHider, source_of
from battleship_env.rules import checked_rules


class Sb3Model(Protocol):
    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Sb3Model | Callable[..., Any]


def as_agent(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    allow_pickle: bool = False,
    allow_code: bool = False,
    seed: int | None = None,
) -> Agent:
    """An agent from anything that names or is a policy. Every command and function resolves its players here.

    Args:
        agent: What `make_agent` takes; "module:attribute" or "file.py:attribute"; an `Agent` or its class;
            a function of one observation and one mask, or of one prompt; or an SB3 model or the path of its zip.
        rules: As in `make_agent`.
        allow_pickle: Whether an SB3 zip may be opened. Opening one can run any code.
        allow_code: Whether a run's own network may be imported. That can run any code.
        seed: As in `make_agent`, and only for what that takes. Other policies have generators of their own.
    """
    options = LoadOptions(allow_pickle, allow_code)
    if seed is not None and not isinstance(opened(agent, options), str | os.PathLike):
        raise UserError(f"seed would do nothing for {agent_name(agent)}: seed the generator that it draws from")
    rules = required_rules(agent_name(agent), policy_rules(agent, options)) if rules is None else checked_rules(rules)
    return load_agent(agent, rules, options, seed)


def load_agent(agent: AgentLike, rules: Rules, options: LoadOptions, seed: int | None = None) -> Agent:
    name, policy = agent_name(agent), opened(agent, options)
    if isinstance(policy, str | os.PathLike):
        return named_agent(policy, rules, options, seed)
    return adapted(name, policy, rules, options.wrapped)


def adapted(name: str, policy: Any, rules: Rules, wrapped: Space | None = None) -> Agent:
    """`as_agent` for an object. `wrapped` is as in `LoadOptions`."""
    agent = _as_it_plays(name, policy, rules, wrapped)
    shell = getattr(agent.function, "__self__", None) if isinstance(agent, FunctionAgent) else agent
    if not isinstance(rules, MemoryRules) or is_built_in(agent) or isinstance(shell, MemoryAgent):
        return agent
    if isinstance(agent, FunctionAgent):
        return FunctionAgent(MemoryAgent(agent.function, rules).act_once, rules)
    return MemoryAgent(agent, rules)


def _as_it_plays(name: str, policy: Any, rules: Rules, wrapped: Space | None) -> Agent:
    require_understood(name, getattr(policy, "understands", None), rules)
    if is_maker(policy):
        policy = made(name, policy, rules)
        require_understood(name, getattr(policy, "understands", None), rules)
    if hasattr(type(policy), "for_seat"):  # so that one object can take both seats
        return policy.for_seat()
    if _can_act(policy):
        own = getattr(policy, "rules", rules) if is_built_in(policy) else rules
        if (own.observation_shape, own.action_count) != (rules.observation_shape, rules.action_count):
            raise UnsuitedRulesError(f"{name} was made for rules with other observations")
        return policy
    if not rules.traits.fires and _is_hide_function(policy):
        return FunctionHider(name, policy)  # type: ignore[return-value]
    if rules.traits.fires and _only_hides(policy):
        raise UnsuitedRulesError(
            f"{name} has hide but no act, so it cannot play {rules.game.title()}: it can play Hide"
        )
    if not rules.traits.fires and (hasattr(policy, "hide") or isinstance(policy, list | tuple | Iterator)):
        hider = make_hider(policy, rules)
        return HidingAgent(rules, hider) if isinstance(hider, BuiltInHider) and source_of(hider) is not None else policy
    if _is_sb3(policy):
        return _sb3().sb3_agent(name, policy, rules, wrapped)
    if not callable(policy):
        raise UserError(
            "an agent must be a name or have an act(observations, masks) method, or be a function of an observation "
            f"and a mask or an SB3 model, and {name} is {reprlib.repr(policy)}"
        )
    if is_text_function(policy):
        return TextAgent(policy, rules)
    try:
        (takes := inspect.signature(policy)).bind(None, None)
    except TypeError:
        raise UserError(f"{name} must take an observation and a mask, or one `prompt`, and it takes {takes}") from None
    except ValueError:  # compiled without a signature, so play will tell
        pass
    return FunctionAgent(policy, rules)


def sampling(model: Sb3Model) -> Sb3Model:
    """The same SB3 model, which here draws its actions, as in training. Otherwise a model plays its likeliest."""
    if not _is_sb3(model):
        raise UserError(f"sampling takes a Stable-Baselines3 model or its policy, not {reprlib.repr(model)}")
    if not hasattr(getattr(model, "policy", model), "get_distribution"):
        raise UserError(f"{agent_name(model)} has no chances to draw its actions from, so sampling would do nothing")
    model = copy.copy(model)
    vars(model)["draws_actions"] = True
    return model


def agent_name(agent: AgentLike) -> str:
    """What results call it."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    if inspect.isclass(agent) and not isinstance(getattr(agent, "name", None), str):
        return agent.__name__
    return str(getattr(agent, "name", agent.__name__ if inspect.isroutine(agent) else type(agent).__name__))


def own_rules(agent: AgentLike) -> Rules | None:
    """The rules that a built-in or saved agent, or an object, was made for, if it says."""
    if isinstance(agent, str | os.PathLike):
        return named_rules(agent)
    if _is_sb3(agent):
        return _sb3().model_rules(agent)
    rules = rules if isinstance(rules := getattr(agent, "rules", None), Rules) else None
    return (rules or Rules()).changed(game="hide") if _only_hides(agent) else rules


def policy_rules(agent: AgentLike, options: LoadOptions) -> Rules | None:
    """`own_rules`, looking inside a module or a zip too."""
    return own_rules(opened(agent, options))


def needs_rules(policy: Any) -> bool:
    """A function may take Hunt's rules, but a model was trained on some. A policy's process answers for its policy."""
    return own_rules(policy) is None if _is_sb3(policy) else getattr(policy, "needs_rules", False) is True


def require_stated_rules(agent: AgentLike, options: LoadOptions) -> None:
    """Where the user gave none."""
    if needs_rules(opened(agent, options)):
        raise UserError(
            f"{agent_name(agent)} does not state the rules that it was trained on, and many fit its spaces: give them, "
            'as in --game hunt --no-touching (in Python, game="hunt", touching=False)'
        )


def opened(agent: AgentLike, options: LoadOptions) -> Any:
    """The object in a module or a zip, or else the argument."""
    if reference := parse_reference(agent):
        with contextlib.chdir(reference.folder):  # its import must not move the caller's relative paths
            return reference.load()
    if not isinstance(agent, str | os.PathLike) or (path := Path(agent).expanduser()).is_dir():
        return agent
    if path.suffix == ".py" and isinstance(agent, str):
        raise UserError(f"say which policy in {agent} to play, as in {agent}:my_policy")
    if path.suffix.lower() != ".zip":
        return agent
    if not path.is_file():
        raise UserError(f"there is no saved agent at {path}")
    if zipfile.is_zipfile(path) and not (zipfile.Path(path) / "policy.pth").exists():
        raise UserError(f"{path} is not a Stable-Baselines3 model: if it holds a table or a run, unzip it first")
    if options.allow_pickle is not True:
        raise UserError(
            f"{path} is not a saved agent of ours, and loading a Stable-Baselines3 zip can run any code: "
            "if you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
        )
    require_extra("train", "a Stable-Baselines3 model")
    return _sb3().load_policy(path)


def made(name: str, maker: Callable[..., Any], rules: Rules) -> Any:
    with explaining(f"{name} cannot be made"):
        return maker(rules=rules) if "rules" in _parameters(maker) else maker()


def is_maker(policy: object) -> bool:
    """Whether it is to be called to make the policy."""
    return inspect.isclass(policy) or (not _can_act(policy) and _parameters(policy) == ["rules"])


def _is_hide_function(policy: object) -> bool:
    return inspect.isroutine(policy) and _parameters(policy) == ["seeds"]


def _only_hides(policy: object) -> bool:
    return _is_hide_function(policy) or (hasattr(policy, "hide") and not _can_act(policy))


def _can_act(policy: object) -> bool:
    return callable(getattr(policy, "act", None))


def _is_sb3(policy: object) -> bool:
    return "stable_baselines3" in sys.modules and isinstance(policy, _sb3().Model)


def _sb3() -> Any:
    """Imported only when it is needed, as it imports torch."""
    from battleship_agents.loading import sb3

    return sb3


def _parameters(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # not callable, or compiled without a signature
        return []


class FunctionHider:
    def __init__(self, name: str, function: Callable[[Array], Any]) -> None:
        self.name, self.hide = name, function
