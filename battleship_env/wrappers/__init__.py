"""Wrappers for the single env."""

from battleship_env.wrappers.last_result import LastResult
from battleship_env.wrappers.masked_dict import MaskedDict
from battleship_env.wrappers.record_games import RecordGames

__all__ = ["LastResult", "MaskedDict", "RecordGames"]
