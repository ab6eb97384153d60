"""Recipes: all the options of a training run, which are also its record."""

import math
import os
import tomllib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from battleship_agents.ppo.card import NetworkShape
from battleship_env import Rules
from battleship_env.checks import only_known, unknown, whole_number
from battleship_env.engine.rewards import make_payoff
from battleship_env.match import refuse_opponent

_BUILT_IN = Path(__file__).parent / "recipes"
RECIPE_NAMES = tuple(sorted(path.stem for path in _BUILT_IN.glob("*.toml")))
MAX_ENVS = 2**16


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A TOML recipe has these keys, and the rules in a `[rules]` table."""

    rules: Rules = field(default_factory=Rules)
    opponent: str | None = None  # in a duel: an agent's name, folder or file; salvo-hard if unset
    reward: str = "hits"
    seed: int = 0
    threads: int = 1  # torch's; weights repeat exactly only with the same number

    channels: int = 32
    blocks: int = 1

    imitation_steps: int = 0  # a warm start before PPO: moves labelled by the teacher
    teacher: str = "salvo-hard"
    imitation_learning_rate: float = 3e-3

    steps: int = 1_000_000  # PPO steps, rounded up to whole rollouts
    envs: int = 256
    rollout_steps: int = 16  # in each env, between updates
    epochs: int = 1
    minibatch: int = 256
    learning_rate: float = 3e-3  # falls in a straight line to 0
    entropy: float = 0.01  # falls in a straight line to 0
    gamma: float = 0.5
    gae_lambda: float = 0.8
    clip_range: float = 0.2
    value_weight: float = 0.5

    def __post_init__(self) -> None:
        for name, (low, high) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if isinstance(value, float) and value.is_integer():  # TOML reads 1e6 as a float
                value = int(value)
            object.__setattr__(self, name, whole_number(name, value, low, high))
        for name, most in _NUMBERS.items():
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
                raise ValueError(f"{name} must be a number from 0 to {most}, not {value!r}")
        NetworkShape(self.channels, self.blocks)
        make_payoff(self.rules, self.reward)
        refuse_opponent(self.rules, self.opponent)
        if not isinstance(self.teacher, str) or not isinstance(self.opponent, str | None):
            raise ValueError("teacher and opponent must each be an agent's name, folder or file")
        if self.rollout % self.minibatch:
            raise ValueError(f"minibatch ({self.minibatch}) must divide envs × rollout_steps ({self.rollout})")

    @property
    def rollout(self) -> int:
        return self.envs * self.rollout_steps

    @property
    def total_steps(self) -> int:
        """Imitation and PPO steps as they will be taken, each rounded up to whole rollouts."""
        return sum(math.ceil(steps / self.rollout) * self.rollout for steps in (self.imitation_steps, self.steps))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"rules": self.rules.to_dict()}


_WHOLE_NUMBERS = {
    "seed": (0, 2**32 - 1),
    "threads": (1, 1024),
    "imitation_steps": (0, None),
    "steps": (0, None),
    "envs": (1, MAX_ENVS),
    "rollout_steps": (1, 2**16),
    "epochs": (1, None),
    "minibatch": (2, None),
}
_NUMBERS = {
    **dict.fromkeys(("imitation_learning_rate", "learning_rate", "gamma", "gae_lambda", "clip_range"), 1),
    **dict.fromkeys(("entropy", "value_weight"), 100),
}
_KEYS = tuple(field.name for field in fields(Recipe))


def load_recipe(source: str | os.PathLike[str] = "hunt", **overrides: Any) -> Recipe:
    """A built-in recipe by name, or a TOML file. An override of `rules` is a dict of the rules to change."""
    path = _BUILT_IN / f"{source}.toml" if source in RECIPE_NAMES else Path(source).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise ValueError(f"there is no recipe file at {path}")
        raise ValueError(f"{unknown('recipe', str(source), RECIPE_NAMES)}, or name a TOML file")
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        only_known("recipe key", options, _KEYS)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, as TOML must be") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    only_known("recipe key", overrides, _KEYS)
    rules = [each.get("rules", {}) for each in (options, overrides)]
    rules = [each.to_dict() if isinstance(each, Rules) else each for each in rules]
    if not all(isinstance(each, dict) for each in rules):
        raise ValueError('rules must be a table, such as [rules] with game = "duel" under it')
    options |= overrides
    options["rules"] = Rules.from_dict(rules[0] | rules[1])
    return Recipe(**options)
