"""Moved to `battleship_env.geometry`."""

from battleship_env.geometry import *  # noqa: F403
