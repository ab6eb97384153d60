"""Boards for a notebook, in the shapes and colours of our web pages. They show without scripts."""

import itertools
import json
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from battleship_env.arrays import Array
from battleship_env.batch.snapshot import GameState
from battleship_env.display import as_html
from battleship_env.rendering import as_text
from battleship_env.rendering.board import ship_areas
from battleship_env.rendering.chart import make_chart
from battleship_env.rendering.scene import Scene, make_scene


@as_html.register
def _state_html(state: GameState) -> str:
    return frames_html([("", state)])


def frames_html(frames: list[tuple[str, GameState]]) -> str:
    """The last state, from the agent's seat. Where scripts run, a slider steps through the others."""
    captions, states = zip(*frames, strict=True)
    if states[0].ship is not None:  # a hidden point, and no fleet
        charts = [make_chart(state, False) for state in states]
        return _template().render(charts=charts, captions=captions, text=as_text(states[-1]))
    return scenes_html([make_scene(state, False) for state in states], as_text(states[-1]), captions=captions)


def scenes_html(
    scenes: list[Scene], text: str, odds: Array | None = None, best: Collection[str] = (), captions: Sequence[str] = ()
) -> str:
    """`text` is shown where a notebook strips styles and drawings. `best` are the names of cells to outline."""
    return _template().render(scenes=scenes, text=text, odds=odds, best=best, captions=captions)


def scoped(style: str) -> str:
    """A page's style, with that of the boards, for an element of class `battleship` and nothing outside it."""
    nested = re.sub(r"(?m)^( *)(:root|body) \{", r"\1& {", f"{asset('board.css')}{style}")
    return f".battleship.battleship.battleship {{{nested}}}"  # thrice, to outweigh the notebook's own rules


def _timeline(frames: Iterable[Iterable[Hashable]]) -> dict[Hashable, str]:
    """Each part of a drawing once, with a 1 for each frame that has it and a 0 for each other."""
    parts = [dict.fromkeys(frame) for frame in frames]
    return {part: "".join(str(int(part in frame)) for frame in parts) for part in itertools.chain(*parts)}


def asset(name: str, package: str = __package__) -> str:
    return files(package).joinpath("assets", name).read_text(encoding="utf-8")


@cache
def _template() -> Any:
    import jinja2

    marks = json.loads(asset("marks.js").partition("=")[2].strip().rstrip(";"))
    templates = jinja2.Environment(autoescape=True, trim_blocks=True)
    templates.filters |= {"timeline": _timeline, "ship_areas": ship_areas, "cells": np.ndenumerate}
    fired = [symbol for symbol, mark in marks.items() if mark.get("fired")]
    return templates.from_string(asset("notebook.html"), {"MARKS": marks, "FIRED": fired, "scoped": scoped})
