"""Whatever names or is a hider, as one."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from battleship_agents.importing import LoadOptions, explain
from battleship_agents.loading.names import stands_for
from battleship_agents.loading.networks import SHIPPED_PREFIX
from battleship_agents.loading.resolver import AgentLike, adapted, agent_name, is_maker, load_agent, made, opened
from battleship_agents.players.neural.agents import onnx_file
from battleship_agents.playing import play_games
from battleship_env import AGENT, Agent, GameBatch, Rules, UserError
from battleship_env.agent import HidingAgent
from battleship_env.arrays import Array
from battleship_env.files.reading import prefixing_errors
from battleship_env.fleets.hiders import (
    HIDERS,
    BuiltInHider,
    FleetList,
    Hider,
    HiderLike,
    make_hider,
    require_fleets,
    source_of,
)
from battleship_env.geometry import Place, describe_fleets

AnyHider: TypeAlias = HiderLike | AgentLike


def as_hider(hider: AnyHider, rules: Rules, *, allow_pickle: bool = False, allow_code: bool = False) -> Hider:
    """A hider from anything that names or is one. Every command and function resolves its hiders here.

    Args:
        hider: What `make_hider` takes; "module:attribute" or "file.py:attribute"; a `Hider`'s class;
            a function whose only parameter is `seeds`, which stands for `hide`; or
            any policy for Hide that `as_agent` takes, such as a run's folder or an `.onnx` file.
        rules: The board, the ships, and whether they may touch.
        allow_pickle: Whether an SB3 zip may be opened. Opening one can run any code.
        allow_code: Whether a run's own network may be imported. That can run any code.
    """
    return load_hider(hider, rules, LoadOptions(allow_pickle, allow_code))


def load_hider(hider: AnyHider, rules: Rules, options: LoadOptions) -> Hider:
    require_fleets(rules)
    if isinstance(hider, str) and (own_name := (stands_for(hider, options) or [hider])[0]) in HIDERS:
        return make_hider(own_name, rules)
    name, found = agent_name(hider), opened(hider, options)  # type: ignore[arg-type]
    hide = rules.changed(game="hide", illegal="forfeit")
    if isinstance(found, str | os.PathLike):
        if Path(found).expanduser().is_dir() or onnx_file(found) or str(found).startswith(SHIPPED_PREFIX):
            return PlayingHider(name, load_agent(found, hide, options), hide)
        return make_hider(found, rules)
    if is_maker(found):
        is_agent = hasattr(found, "act") and not hasattr(found, "hide")
        found = made(name, found, hide if is_agent or not inspect.isclass(found) else rules)
    if not hasattr(found, "hide") and (callable(found) or hasattr(found, "act") or hasattr(found, "predict")):
        found = adapted(name, found, hide)
    if not hasattr(found, "hide") and hasattr(found, "act"):
        return PlayingHider(name, found, hide)
    with asking(name):  # a generator runs the user's code as it is read
        return make_hider(found, rules)


def resolver(options: LoadOptions, load: Callable[..., Hider] = load_hider) -> Callable[[Any, Rules], Hider]:
    """For `hiders_by_side`. What hides both sides' fleets is read once, as a generator can be read only once."""
    found: dict[int, Hider] = {}

    def resolve(hider: Any, rules: Rules) -> Hider:
        if id(hider) not in found:
            found[id(hider)] = load(hider, rules, options)
        return found[id(hider)]

    return resolve


@contextmanager
def asking(name: str) -> Iterator[None]:
    """Puts what a user's hider raises in one line."""
    try:
        yield
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(f"the hider {name} failed: {explain(error)}") from error


def listed_by(hider: object) -> Array | None:
    """The fleets of a plain list or file, or of its agent for Hide, which an evaluation plays one after another."""
    hider = hider.hider if type(hider) is HidingAgent else hider
    return hider.listed if type(hider) is FleetList and hider.weights is None else None


def typed_name(hider: AnyHider, rules: Rules) -> str | None:
    """What `--fleets` would take for these very fleets, if anything."""
    if isinstance(hider, os.PathLike):
        return os.path.join(os.curdir, hider) if os.fspath(hider) in HIDERS else os.fspath(hider)
    if isinstance(hider, BuiltInHider) and (source := source_of(hider)) is not None:
        with suppress(UserError, OSError):
            if np.array_equal(source, source_of(make_hider(hider.name, rules))):  # type: ignore[arg-type]
                return hider.name
    return hider if isinstance(hider, str) else None


class PlayingHider:
    """The fleets that an agent places in Hide."""

    def __init__(self, name: str, agent: Agent, rules: Rules) -> None:
        self.name, self._agent, self._rules = name, agent, rules.changed(illegal="raise")

    def hide(self, seeds: Array) -> list[list[Place]]:
        batch = GameBatch(self._rules, len(seeds))

        def place(side: int, actions: Array) -> None:
            with prefixing_errors(f"the hider {self.name} misplaced a ship"):
                batch.move(side, actions)

        play_games(self._agent, batch, seeds, move=place)
        return describe_fleets(self._rules, batch.places(AGENT))
