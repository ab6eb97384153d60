"""The odds in a game that is played here, and in one on paper."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from battleship_agents import advise
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, GameState, Rules, UserError
from battleship_env.arrays import Array
from battleship_env.observations import by_plane
from battleship_env.rendering.board import board_data
from battleship_train.app.web.game import board_style
from battleship_train.app.web.menu import board_title


@lru_cache(maxsize=8)
def odds_cache(rules: Rules) -> tuple[OddsCache, threading.Lock]:
    return OddsCache(rules), threading.Lock()


def odds_in(state: GameState) -> dict[str, Any]:
    """From the person's observation alone."""
    if "distance" in state.rules.planes:
        return {"odds": point_odds(state).tolist(), "kind": "exact"}
    cache, lock = odds_cache(state.rules)
    with lock:
        odds, exact = cache.odds(state.games.views[0, AGENT])
    return {"odds": odds.tolist(), "kind": "exact" if exact else "estimated"}


def point_odds(state: GameState) -> Array:
    """In Rangefinder, every point that fits the distances is as likely."""
    rules, planes = state.rules, state.planes()
    fits = planes["hit"] != 0 if planes["hit"].any() else planes["miss"] == 0
    for cell in np.flatnonzero(planes["distance"]):
        fits &= rules.ocean.distances[divmod(cell, rules.width)].ravel().astype(np.float32) == planes["distance"][cell]
    return fits / fits.sum()


def paper_advice(rules: Rules, answers: object) -> dict[str, Any]:
    """The page keeps the answers. `advise` never takes text for a file's name."""
    if not isinstance(answers, list):
        raise UserError('answers must be a list such as ["B7 miss", "C3 hit"]')
    advice = advise(answers, rules)
    planes, board = by_plane(rules.planes, advice.observation), advice.board
    sinkable = [length for ship, length in enumerate(rules.ships) if not np.any(planes.get(f"sunk_{ship}", True))]
    drawn = {"title": board_title(rules), "board": board_data(board) | {"notes": board.notes}, "sinkable": sinkable}
    return advice.to_dict() | board_style(rules) | drawn
