"""Recipes: all the options of a training run, which are also its record."""

import inspect
import math
import os
import re
import reprlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from battleship_agents.importing import is_reference, is_users_file
from battleship_agents.players.neural.card import NetworkShape, free_rules
from battleship_env import Rules, UserError
from battleship_env.checks import (
    check_options,
    number,
    one_of,
    only_known,
    option,
    true_or_false,
    unknown,
    whole_number,
)
from battleship_env.files.reading import prefixing_errors, read_toml
from battleship_env.fleets.options import FLEET_OPTIONS, HIDER_ARGUMENTS, require_fleet
from battleship_env.rules import DEFAULT_OPPONENT, one_opponent, opponent_in

_BUILT_IN = Path(__file__).parent / "recipes"
RECIPE_NAMES = tuple(sorted(path.stem for path in _BUILT_IN.glob("*.toml")))
MAX_ENVS = 2**16
LEARNING = "learning"
_SHAPE_KEYS = ("design", "channels", "blocks")
_PPO_KEYS = (
    *("epochs", "learning_rate", "warm_up", "gae_lambda", "clip_range", "focus", "snapshot_every"),
    *("entropy", "reposition_entropy", "magnet"),
)


def _count(name: str, value: object, low: int, high: int | None = None) -> int:
    is_whole = isinstance(value, float) and value.is_integer()  # TOML reads 1e6 as a float
    return whole_number(name, int(value) if is_whole else value, low, high)  # type: ignore[call-overload]


def _agent(name: str, value: object) -> str | None:
    if not isinstance(value, str):
        raise UserError(f"{name} must be an agent's name, folder or file, not {value!r}")
    return None if name == "start" and not value else value  # neither TOML nor a flag can say None


def _hider(name: str, value: object) -> str | None:
    if not isinstance(value, str | os.PathLike):
        raise UserError(
            f"{name} must be a hider's name, a fleet file, a Hide run's folder or file.py:attribute, "
            f"as a run records it and reads it again on resuming, not {reprlib.repr(value)}"
        )
    return os.fspath(value) or None


def _wrapper(name: str, value: Any) -> str | None:
    if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ != "__main__":
        source = file if is_users_file(file := inspect.getfile(value)) else value.__module__
        value = f"{source}:{value.__qualname__}"
    if value in ("", "none"):
        return None
    if not is_reference(value):
        raise UserError(
            f"{name} must be file.py:attribute, module:attribute, or a class or function at the top of an imported "
            f"module, as a run keeps a copy of its code, not {reprlib.repr(value)}"
        )
    return str(value)


def _list(name: str, value: object, kind: type, example: str) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, kind) for each in value):
        raise UserError(f"{name} must be a list of {example}, not {value!r}")
    return tuple(value)


def _rule_changes(name: str, value: object) -> tuple[dict[str, Any], ...]:
    tables = _list(name, value, dict, "tables, such as [{height = 8}, {touching = false}]")
    return tuple({rule: list(new) if isinstance(new, tuple) else new for rule, new in each.items()} for each in tables)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A run's options. Each field is also a key of a TOML recipe and a flag, and the rules go in a `[rules]` table."""

    rules: Rules = field(default_factory=Rules)
    wrapper: str | None = option(None, _wrapper)
    """A Gymnasium wrapper that changes the game, as file.py:Class or module:Class. none turns a recipe's off."""
    other_rules: tuple[dict[str, Any], ...] = option((), _rule_changes)
    """For the general design, more rules to train on, as changes to the first: [{height = 8}, {ships = [4, 3]}]."""
    opponent: str | None = option(None, _agent)
    """In a duel: any agent that evaluate takes. By default salvo-hard."""
    seeker: str | None = option(None, _agent)
    """Hide's name for the opponent, which hunts the agent's fleet. Here and in the pool, learning adapts to it."""
    fleets: str | None = option(None, _hider)
    """What hides the fleet that the agent fires at: any hider that evaluate takes, or learning, which adapts to it."""
    own_fleets: str | None = option(None, _hider)
    """In a duel, what hides the agent's own fleet."""
    pool: tuple[str, ...] = option((), _list, str, 'agents, such as ["salvo-medium", "ppo"]')
    """More opponents. Each game draws one, and a name may be repeated."""
    snapshots: int = option(0, _count, 0, 16)
    """Past copies of the network that join the pool."""
    snapshot_every: int = option(200_000, _count, 1)
    """Steps between renewals of the newest snapshot."""
    reward: str = "hits"
    """The env's reward: turns, hits, misses, or in a duel win. Hide has only turns."""
    seed: int = option(0, _count, 0, 2**32 - 1)
    """Seeds the weights and the games. Runs with different seeds share no games."""
    threads: int = option(1, _count, 1, 1024)
    """Threads for torch. Weights repeat exactly only with the same number."""
    device: str = "auto"
    """auto (a CUDA GPU if there is one), cpu, cuda, cuda:N or mps."""
    start: str | None = option(None, _agent)
    """Start from these weights, and take their shape: ppo, ppo/NAME or a run's folder. "" turns a recipe's off."""
    design: str = NetworkShape.design
    """The network: lines, lattice, wrecks, general, or your own as module:Class or file.py:Class."""
    channels: int = NetworkShape.channels
    """The width of a built-in design."""
    blocks: int = NetworkShape.blocks
    """The depth of a built-in design."""
    imitation_steps: int = option(0, _count, 0)
    """A warm start before PPO: moves to learn from the teacher's own games."""
    teacher: str = option(DEFAULT_OPPONENT, _agent)
    """The agent to imitate: any that evaluate takes."""
    imitation_learning_rate: float = option(3e-3, number, 1)
    """Falls in a straight line to 0."""
    steps: int = option(1_000_000, _count, 0)
    """PPO steps, rounded up to whole rollouts."""
    envs: int = option(256, _count, 1, MAX_ENVS)
    """Games played at once, under each set of rules."""
    rollout_steps: int = option(16, _count, 1, 2**16)
    """Steps in each game between updates. A rollout is this many times envs."""
    epochs: int = option(1, _count, 1)
    """Passes over each rollout."""
    minibatch: int = option(256, _count, 2)
    """Steps in each gradient step."""
    optimiser: str = option("adam", one_of, ("adam", "soap"))
    """adam, or soap, which learns more from each step and suits small networks."""
    learning_rate: float = option(3e-3, number, 1)
    """Falls in a straight line to 0."""
    warm_up: int = option(0, _count, 0)
    """Steps over which the learning rate first rises from 0, while a new critic catches up."""
    entropy: float = option(0.01, number, 100)
    """The entropy bonus. It falls in a straight line to 0, unless the agent samples."""
    reposition_entropy: float = option(0.0, number, 100)
    """A further bonus, which does not fall, for varying where a ship is moved to."""
    magnet: float = option(0.0, number, 100)
    """The weight of a KL penalty towards a running average of the network. It stops two learners circling."""
    sample: bool = option(False, true_or_false)
    """Whether the agent draws its moves from its chances, and so is hard to exploit. A learning hider turns it on."""
    gamma: float = option(0.5, number, 1)
    """The discount."""
    gae_lambda: float = option(0.8, number, 1)
    """GAE's lambda."""
    clip_range: float = option(0.2, number, 1)
    """PPO's clip range."""
    value_weight: float = option(0.5, number, 100)
    """The weight of the loss of the network's own critic."""
    critic: str = option("network", one_of, ("network", "fleet", "auto"))
    """network; fleet, which sees the hidden ships and takes luck out; or auto, for fleet where the game allows it."""
    focus: float = option(1.0, number, 1)
    """The share of each rollout that is learnt from. Steps are drawn by their gradient's size, and weighted back."""
    validation_games: int = option(1000, _count, 0, 10**7)
    """Games in each validation. With 0, the last weights are kept."""
    validate_every: int = option(250_000, _count, 1)
    """Steps between validations."""

    def __post_init__(self) -> None:
        check_options(self)
        NetworkShape(self.channels, self.blocks, self.design)
        vars(self).update(sample=self.sample or self.has_learning_hider)
        if self.critic == "auto":
            has_fleet = self.rules.traits.fires and not self.rules.is_rangefinder
            vars(self).update(critic="fleet" if has_fleet else "network")
        if self.wrapper:
            self._drop_plain_aids()
        self._check_other_rules()
        self.rules.payoff_for(self.reward)
        opponent_in(self.rules, self.pool or self.snapshots or self.rival)
        for name in FLEET_OPTIONS:
            if getattr(self, f"{name}s") is not None:
                require_fleet(self.rules, name)
        if not self.rules.traits.fires and (self.snapshots or self.critic == "fleet"):
            raise UserError('snapshots and critic="fleet" need an agent that fires, and in Hide it only places ships')
        if self.sample and self.rules.is_rangefinder:
            raise UserError("sample is for games with a fleet to hide, and Rangefinder has none")
        if self.critic == "fleet" and self.rules.is_rangefinder:
            raise UserError('critic="fleet" needs a fleet, and Rangefinder has none')
        if not isinstance(self.device, str) or not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise UserError(f"device must be auto, cpu, mps, cuda or cuda:N, not {self.device!r}")
        if not self.focus:
            raise UserError("focus must be above 0, as it is the share of each rollout that is learnt from")
        if self.validation_games == 1:
            raise UserError("validation_games must be 0, or at least 2 to give an interval")
        if (steps := self.envs * self.rollout_steps) % self.minibatch:
            raise UserError(f"minibatch ({self.minibatch}) must divide envs × rollout_steps ({steps})")
        if self.own_fleets == LEARNING:
            raise UserError("the learning hider hides from the agent, so give it as fleets, and not as own_fleets")

    def __hash__(self) -> int:
        return hash(repr(self))  # `other_rules` holds dicts

    def _drop_plain_aids(self) -> None:
        """The fleet critic knows the plain game's odds, and a snapshot would be shown the plain game."""
        if self.other_rules or LEARNING in (self.fleets, self.rival, *self.pool):
            raise UserError("a wrapper goes with neither other_rules nor a learning hider or seeker")
        vars(self).update(critic="network", value_weight=self.value_weight or Recipe.value_weight, snapshots=0)

    def _check_other_rules(self) -> None:
        # A start brings its own design, which is checked once it has been read.
        free = free_rules(NetworkShape(design="general") if self.start else self.shape, self.rules)
        if self.other_rules and not free:
            raise UserError('other_rules need Hunt and design="general", as other weights are for one fleet')
        for changes in self.other_rules:
            only_known("rule in other_rules", changes, (*free, "placement"))
        if any(rules.has_volleys != self.rules.has_volleys for rules in self.all_rules):
            raise UserError("other_rules must all have volleys if the first rules do")
        if self.other_rules and (self.hidden or self.imitation_steps):
            raise UserError("other_rules go with neither imitation nor fleets, unless that is learning")
        if self.envs * len(self.all_rules) > MAX_ENVS:
            raise UserError(f"envs × the sets of rules must be at most {MAX_ENVS}")

    @cached_property
    def all_rules(self) -> tuple[Rules, ...]:
        with prefixing_errors("other_rules"):
            return self.rules, *(self.rules.changed(**changes) for changes in self.other_rules)

    @property
    def has_learning_hider(self) -> bool:
        return self.fleets == LEARNING

    @property
    def shape(self) -> NetworkShape:
        return NetworkShape(self.channels, self.blocks, self.design)

    @property
    def rival(self) -> str | None:
        return one_opponent(self.rules, self.opponent, self.seeker)

    @property
    def hidden(self) -> dict[str, str]:
        """Those of `fleets` and `own_fleets` that were given, and do not learn."""
        return {key: name for key in HIDER_ARGUMENTS if (name := getattr(self, key)) not in (None, LEARNING)}

    @property
    def players(self) -> dict[str, str]:
        """Every agent and hider that it names, by its key."""
        pool = {f"pool[{index}]": name for index, name in enumerate(self.pool)}
        teacher = self.teacher if self.imitation_steps else None
        named = {"opponent": self.opponent, "seeker": self.seeker, "teacher": teacher} | pool | self.hidden
        return {key: name for key, name in named.items() if name is not None}

    @property
    def idle_keys(self) -> dict[str, str]:
        """The keys that would do nothing, each with the key or the rule that makes it so."""
        causes = (
            ("imitation_steps", not self.imitation_steps, ("teacher", "imitation_learning_rate")),
            ("steps", not self.steps, _PPO_KEYS),
            ("snapshots", not self.snapshots, ("snapshot_every",)),
            ("wrapper", self.wrapper, ("snapshot_every",)),
            ("validation_games", not self.validation_games, ("validate_every",)),
            ("game", self.rules.is_rangefinder and self.shape.is_ours, ("design",)),
            ("game", not self.rules.traits.fires and self.shape.is_ours, ("design", "blocks")),
            ("other_rules", self.other_rules, ("magnet",)),
            ("reposition", not self.rules.reposition, ("reposition_entropy",)),
            ("design", not self.shape.is_ours, ("channels", "blocks")),
        )
        return {key: cause for cause, holds, keys in causes if holds for key in keys}

    def refuse_idle(self, keys: Iterable[str]) -> None:
        for key in keys:
            if cause := self.idle_keys.get(key):
                value = getattr(self if hasattr(self, cause) else self.rules, cause)
                raise UserError(f"{key} would do nothing with {cause} = {value!r}: leave it out, or change {cause}")

    @property
    def known_sides(self) -> list[int]:
        """Those whose fleets' chances are known: uniform, or the learning hider's. A player may have habits."""
        drawn = None if self.rules.traits.places else self.rules.placement
        hiders = {side: getattr(self, key) or drawn for key, side in HIDER_ARGUMENTS.items()}
        return [side for side, name in hiders.items() if name in ("uniform", LEARNING)]

    @property
    def pays_by_score(self) -> bool:
        """Whether a return is the game's score, in turns or in wins, so that luck in one is luck in the other."""
        by_turns = self.reward == "turns" or (self.reward == "misses" and not self.rules.has_volleys)
        return self.gamma == 1 and (self.reward == "win" if self.rules.is_duel else by_turns)

    @property
    def method(self) -> str:
        """In a sentence, for the agent's card."""
        stages = [f"the weights of {self.start}"] if self.start else []
        if self.imitation_steps:
            stages.append(f"a warm start by imitating {self.teacher}{' in the plain game' * bool(self.wrapper)}")
        if self.steps:
            ppo = "PPO" if stages else "PPO from scratch"
            if self.rules.traits.sides == 2:
                rivals = dict.fromkeys((self.rival or DEFAULT_OPPONENT, *self.pool))
                ppo += f" against {', '.join(rivals)}{' and its own past snapshots' if self.snapshots else ''}"
            ppo += f" under the wrapper {self.wrapper}" * bool(self.wrapper)
            ppo += " against a learning hider" * self.has_learning_hider
            ppo += f" on {len(self.all_rules)} sets of rules" * bool(self.other_rules)
            seeing = ", with a critic that sees the hidden fleet and counts its places"
            stages.append(ppo + (seeing if self.critic == "fleet" else ""))
        sentence = ", then ".join(stages) or "no training"
        whose = {"fleets": "The fleets that it fired at", "own_fleets": "Its own fleets"}
        hiders = "".join(f" {whose[key]} came from {name}." for key, name in self.hidden.items())
        return f"{sentence[0].upper()}{sentence[1:]}.{hiders}{' It samples its moves.' * self.sample}"

    @property
    def rollout(self) -> int:
        return self.envs * self.rollout_steps * len(self.all_rules)

    @property
    def total_steps(self) -> int:
        """Imitation and PPO steps as they will be taken, each rounded up to whole rollouts."""
        return self.whole(self.imitation_steps) + self.whole(self.steps)

    def whole(self, steps: int) -> int:
        """Rounded up to whole rollouts."""
        return math.ceil(steps / self.rollout) * self.rollout

    def to_dict(self) -> dict[str, Any]:
        """As a card and a checkpoint hold it."""
        lists = {"pool": list(self.pool), "other_rules": list(self.other_rules)}
        return asdict(self) | lists | {"rules": self.rules.to_dict()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Recipe":
        """A card's also has what the run found out about its files, which is left out."""
        options = {key: value for key, value in fields.items() if key not in ("digests", "sizes")}
        options["rules"] = Rules.from_dict(fields["rules"])
        return cls(**options)


_KEYS = tuple(field.name for field in fields(Recipe))


def load_recipe(source: str | os.PathLike[str] = "hunt", **overrides: Any) -> Recipe:
    """Read a recipe.

    Args:
        source: A built-in recipe's name, such as "demo", or a TOML file.
        **overrides: Any fields of `Recipe`. `rules` is a dict of the rules to change.
    """
    path = _BUILT_IN / f"{source}.toml" if source in RECIPE_NAMES else Path(source).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise UserError(f"there is no recipe file at {path}")
        raise UserError(f"{unknown('recipe', str(source), RECIPE_NAMES)}, or name a TOML file")
    with prefixing_errors(path):
        options = read_toml(path)
        only_known("recipe key", options, _KEYS)
    only_known("recipe key", overrides, _KEYS)
    rules = [each.get("rules", {}) for each in (options, overrides)]
    rules = [each.to_dict() if isinstance(each, Rules) else each for each in rules]
    if not all(isinstance(each, dict) for each in rules):
        raise UserError('rules must be a table, such as [rules] with game = "duel" under it')
    if start := (options | overrides).get("start"):
        for key in overrides.keys() & _SHAPE_KEYS:
            raise UserError(
                f'{key} cannot be set, as the network takes its shape from {start}: to train a new one, set start to ""'
            )
        options = {key: value for key, value in options.items() if key not in _SHAPE_KEYS or "start" not in overrides}
    if overrides.get("critic") == "network" and options.get("value_weight") == 0:
        del options["value_weight"]  # it was set for the fleet critic, and would leave this one untrained
    recipe = Recipe.from_dict(options | overrides | {"rules": rules[0] | rules[1]})
    if (options | overrides).get("sample") is False and recipe.sample:
        raise UserError("sample cannot be off, as a learning hider would exploit an agent that never varies its moves")
    # An override may switch off what the file has settings for.
    unused = [key for key, cause in recipe.idle_keys.items() if key not in overrides and cause in overrides | rules[1]]
    recipe.refuse_idle(key for key in options | overrides if key not in unused)
    return replace(recipe, **{key: getattr(Recipe, key) for key in unused})
