"""Showing a game. The drawing library is imported only when a picture is asked for."""

from typing import Any

import gymnasium as gym

from battleship_env.checks import one_of
from battleship_env.extras import require_extra
from battleship_env.rendering.scene import make_scene
from battleship_env.rendering.text import draw_text
from battleship_env.snapshot import GameState

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


def checked_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, METADATA["render_modes"])


def render(state: GameState, render_mode: str | None) -> Any:
    if render_mode is None:
        gym.logger.warn(
            'render() shows nothing without a render_mode: pass render_mode="ansi" or "rgb_array" to gym.make'
        )
        return None
    if render_mode == "ansi":
        return draw_text(make_scene(state))
    require_extra("pictures", 'render_mode="rgb_array"')
    from battleship_env.rendering.picture import draw_picture

    return draw_picture(make_scene(state))
