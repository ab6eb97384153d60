"""The odds in a game, and what there is to say once it is over."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from battleship_agents.diagnosis.review import HUNTING, Shot, has_odds, judge_shots
from battleship_agents.odds.cache import OddsCache
from battleship_agents.registry import is_slow
from battleship_env import GameState, Replay, Rules
from battleship_env.arrays import Array
from battleship_env.engine.state import AGENT
from battleship_train.serve.game import Game, Story
from battleship_train.serve.players import AgentFailedError, Roster, describe

_RIVALS = ("random", "hunt-target", "j2fk2", "salvo-hard", "search", "heron", "lattice", "ppo")
_COSTLIEST = 3
_WORTH_TELLING = 0.005


@lru_cache(maxsize=8)
def _odds_cache(rules: Rules) -> tuple[OddsCache, threading.Lock]:
    return OddsCache(rules), threading.Lock()


def odds_in(state: GameState) -> dict[str, Any]:
    """From the person's observation alone. Once the enemy has moved a ship they are rough, as `posterior`'s are."""
    if "distance" in state.rules.planes:
        return {"odds": _points_that_fit(state).tolist(), "kind": "exact"}
    view, (cache, lock) = state.games.views[0, AGENT], _odds_cache(state.rules)
    with lock:
        odds, exact = cache.odds(view)
    return {
        "odds": odds.tolist(),
        "kind": "rough" if not has_odds(state.rules, view) else "exact" if exact else "estimated",
    }


def _points_that_fit(state: GameState) -> Array:
    rules, planes = state.rules, state.planes()
    fits = planes["hit"] != 0 if planes["hit"].any() else planes["miss"] == 0
    for cell in np.flatnonzero(planes["distance"]):
        fits &= rules.ocean.distances[divmod(cell, rules.width)].ravel().astype(np.float32) == planes["distance"][cell]
    return fits / fits.sum()


def state_after(replay: Replay, moves: int) -> GameState:
    state = replay.opening()
    for move in replace(replay, actions=replay.actions[:moves]).moves():
        state = move.state
    return state


def frames(replay: Replay) -> list[dict[str, Any]]:
    """The boards at the start and after each move that has a line, with both fleets shown."""
    story = Story(replay.opening())
    shown = [{"move": 0, "lines": [], "boards": story.boards(True)}]
    for number, move in enumerate(replay.moves(), 1):
        if story.add(move):
            shown.append({"move": number, "lines": story.lines[-1:], "boards": story.boards(True)})
        elif not story.lines and not move.is_pick:  # the enemy is still placing its ships
            shown[0] |= {"move": number, "boards": story.boards(True)}
    return shown


def review(game: Game, roster: Roster) -> dict[str, Any]:
    rules, end = game.rules, game.state
    shots = _judged(game.replay)
    costly = sorted((shot for shot in shots if shot.given_up >= _WORTH_TELLING), key=lambda shot: -shot.given_up)
    rows = [{"title": "You", "name": None} | _tally(game.replay)]
    for name in dict.fromkeys([*_RIVALS, *roster.named, *filter(roster.has, [game.opponent])]):
        if not is_slow(name, rules) and not roster.refusal(name, rules):
            with suppress(AgentFailedError):
                played = roster.player(name, rules).play_unopposed(end.start(), game.adviser_seed)
                rows.append(describe(name) | _tally(played))
    return {
        "rows": sorted(rows, key=lambda row: (not row["finished"], row["turns"], row["shots"])),
        "costliest": [shot._asdict() for shot in costly[:_COSTLIEST]],
        "judged": len(shots),
        "enemy_moved": not has_odds(rules, end.games.views[0, AGENT]),
    }


def _judged(replay: Replay) -> list[Shot]:
    if "distance" not in replay.rules.planes:
        cache, lock = _odds_cache(replay.rules)
        with lock:
            return judge_shots(replay, cache)[0]
    shots, before = [], replay.opening()
    for number, move in enumerate(replay.moves(), 1):
        odds, before = _points_that_fit(before), move.state
        shots.append(Shot(number, move.action, odds[move.action], int(odds.argmax()), odds.max(), HUNTING, True))
    return shots


def _tally(replay: Replay) -> dict[str, Any]:
    rules, end, pings = replay.rules, replay.opening(), 0
    for move in replay.moves():
        end = move.state
        pings += move.side == AGENT and move.answer.contacts is not None
    hits, misses = (int(end.planes()[name].sum()) for name in ("hit", "miss"))
    turns = int(end.games.players["turns"][0, AGENT])
    return {"shots": hits + misses, "hits": hits, "pings": pings, "turns": turns, "finished": hits == sum(rules.ships)}
