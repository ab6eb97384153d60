"""Showing a game. The drawing library is imported only when a picture is asked for."""

import time
from typing import Any

import gymnasium as gym

from battleship_env.arrays import Array
from battleship_env.batch.snapshot import GameState
from battleship_env.checks import one_of, require_extra
from battleship_env.rendering.chart import chart_text, make_chart
from battleship_env.rendering.scene import make_scene
from battleship_env.rendering.text import draw_text

METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}


def checked_mode(render_mode: str | None, metadata: dict[str, Any]) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, metadata["render_modes"])


def render(state: GameState, render_mode: str | None) -> Any:
    if render_mode is None:
        gym.logger.warn('render() shows nothing without a render_mode: pass one, such as "ansi", to gym.make')
    elif render_mode == "ansi":
        return as_text(state)
    elif render_mode == "rgb_array":
        return as_picture(state)
    elif show(state):
        time.sleep(1 / METADATA["render_fps"])
    return None


def as_text(state: GameState, reveal: bool = False, colour: bool = False) -> str:
    """The game from the agent's seat. `reveal` shows the hidden ships before the end."""
    if state.rules.is_rangefinder:
        return chart_text(make_chart(state, reveal))
    return draw_text(make_scene(state, reveal), colour)


def as_picture(state: GameState, reveal: bool = False) -> Array:
    require_extra("pictures", "drawing a picture")
    from battleship_env.rendering.picture import draw_chart, draw_picture

    if state.rules.is_rangefinder:
        return draw_chart(make_chart(state, reveal))
    return draw_picture(make_scene(state, reveal))


def show(state: GameState, reveal: bool = False) -> bool:
    """Print the game, in colour where that is welcome. Returns whether it went to a terminal."""
    from rich.console import Console
    from rich.text import Text

    console = Console()
    console.print(Text.from_ansi(as_text(state, reveal, colour=True)), soft_wrap=True)
    return console.is_terminal
