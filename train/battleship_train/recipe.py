"""Recipes: all the options of a training run, which are also its record."""

import math
import os
import re
import tomllib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from battleship_agents.neural.card import NetworkShape
from battleship_env import Rules
from battleship_env.batch.opponent import DEFAULT_OPPONENT, refuse_opponent
from battleship_env.checks import one_of, only_known, unknown, whole_number
from battleship_env.engine.rewards import make_payoff

_BUILT_IN = Path(__file__).parent / "recipes"
RECIPE_NAMES = tuple(sorted(path.stem for path in _BUILT_IN.glob("*.toml")))
MAX_ENVS = 2**16
CRITICS = ("network", "fleet")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A TOML recipe has these keys, and the rules in a `[rules]` table."""

    rules: Rules = field(default_factory=Rules)
    opponent: str | None = None  # in a duel: an agent's name, folder or file; salvo-hard if unset
    pool: tuple[str, ...] = ()  # more opponents: each game draws one, and a name may be repeated
    snapshots: int = 0  # past copies of the network that join the pool
    snapshot_every: int = 200_000  # steps, for the newest of them
    reward: str = "hits"
    seed: int = 0
    threads: int = 1  # torch's; weights repeat exactly only with the same number
    device: str = "auto"

    start: str | None = None  # a saved agent or ppo, whose weights and shape the network takes
    design: str = "lines"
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
    warm_up: int = 0  # steps over which the learning rate first rises from 0
    entropy: float = 0.01  # falls in a straight line to 0
    gamma: float = 0.5
    gae_lambda: float = 0.8
    clip_range: float = 0.2
    value_weight: float = 0.5
    critic: str = "network"
    focus: float = 1.0  # the share of each rollout that is learnt from

    validation_games: int = 1000  # 0 for none, which keeps the last weights
    validate_every: int = 250_000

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
        NetworkShape(self.channels, self.blocks, self.design)
        make_payoff(self.rules, self.reward)
        self._check_partners()
        if one_of("critic", self.critic, CRITICS) == "fleet" and self.rules.is_rangefinder:
            raise ValueError('critic="fleet" needs a fleet, and Rangefinder has none')
        if not isinstance(self.device, str) or not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise ValueError(f"device must be auto, cpu, mps, cuda or cuda:N, not {self.device!r}")
        if not self.focus:
            raise ValueError("focus must be above 0, as it is the share of each rollout that is learnt from")
        if self.validation_games == 1:
            raise ValueError("validation_games must be 0, or at least 2 to give an interval")
        if self.rollout % self.minibatch:
            raise ValueError(f"minibatch ({self.minibatch}) must divide envs × rollout_steps ({self.rollout})")

    def _check_partners(self) -> None:
        if not isinstance(self.teacher, str) or not isinstance(self.opponent, str | None):
            raise ValueError("teacher and opponent must each be an agent's name, folder or file")
        if not isinstance(self.start, str | None):
            raise ValueError(f"start must be ppo or a saved agent's folder, not {self.start!r}")
        if not isinstance(self.pool, list | tuple) or not all(isinstance(name, str) for name in self.pool):
            raise ValueError(f'pool must be a list of agents, such as ["salvo-medium", "ppo"], not {self.pool!r}')
        object.__setattr__(self, "pool", tuple(self.pool))
        object.__setattr__(self, "start", self.start or None)  # neither TOML nor a flag can say None
        refuse_opponent(self.rules, self.pool or self.snapshots or self.opponent)

    @property
    def shape(self) -> NetworkShape:
        return NetworkShape(self.channels, self.blocks, self.design)

    @property
    def pays_by_score(self) -> bool:
        """Whether a return is the game's score, in turns or in wins, so that luck in one is luck in the other."""
        by_turns = self.reward == "turns" or (self.reward == "misses" and not self.rules.has_volleys)
        return self.gamma == 1 and (self.reward == "win" if self.rules.is_duel else by_turns)

    @property
    def method(self) -> str:
        """In a sentence, for the agent's card."""
        stages = [f"the weights of {self.start}"] if self.start else []
        stages += [f"a warm start by imitating {self.teacher}"] if self.imitation_steps else []
        if self.steps:
            ppo = "PPO" if stages else "PPO from scratch"
            if self.rules.is_duel:
                rivals = dict.fromkeys((self.opponent or DEFAULT_OPPONENT, *self.pool))
                ppo += f" against {', '.join(rivals)}{' and its own past snapshots' if self.snapshots else ''}"
            seeing = ", with a critic that sees the hidden fleet and counts its places"
            stages.append(ppo + (seeing if self.critic == "fleet" else ""))
        sentence = ", then ".join(stages) or "no training"
        return f"{sentence[0].upper()}{sentence[1:]}."

    @property
    def rollout(self) -> int:
        return self.envs * self.rollout_steps

    @property
    def total_steps(self) -> int:
        """Imitation and PPO steps as they will be taken, each rounded up to whole rollouts."""
        return self.whole(self.imitation_steps) + self.whole(self.steps)

    def whole(self, steps: int) -> int:
        """Rounded up to whole rollouts."""
        return math.ceil(steps / self.rollout) * self.rollout

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"rules": self.rules.to_dict(), "pool": list(self.pool)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Recipe":
        options: dict[str, Any] = fields | {"rules": Rules.from_dict(fields["rules"])}
        return cls(**options)


_WHOLE_NUMBERS = {
    "seed": (0, 2**32 - 1),
    "threads": (1, 1024),
    "imitation_steps": (0, None),
    "steps": (0, None),
    "envs": (1, MAX_ENVS),
    "rollout_steps": (1, 2**16),
    "epochs": (1, None),
    "minibatch": (2, None),
    "warm_up": (0, None),
    "snapshots": (0, 16),
    "snapshot_every": (1, None),
    "validation_games": (0, 10**7),
    "validate_every": (1, None),
}
_NUMBERS = {
    **dict.fromkeys(("imitation_learning_rate", "learning_rate", "gamma", "gae_lambda", "clip_range", "focus"), 1),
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
    if options.get("start") and (reshaped := [key for key in ("design", "channels", "blocks") if key in overrides]):
        raise ValueError(f"{reshaped[0]} cannot be set, as the network takes its shape from {options['start']}")
    return Recipe.from_dict(options | {"rules": rules[0] | rules[1]})
