"""The odds in a game, and what there is to show and say once it is over."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from werkzeug.exceptions import BadGateway

from battleship_agents.diagnosis.review import HUNTING, Shot, judge_shots
from battleship_agents.loading.registry import is_slow
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, GameState, Replay, Rules
from battleship_env.arrays import Array
from battleship_env.session import Player, Session
from battleship_train.app.web.game import boards
from battleship_train.app.web.players import Roster, describe

_RIVALS = ("random", "hunt-target", "j2fk2", "salvo-hard", "search", "heron", "lattice", "ppo")
_COSTLIEST = 3
_WORTH_TELLING = 0.005


@lru_cache(maxsize=8)
def _odds_cache(rules: Rules) -> tuple[OddsCache, threading.Lock]:
    return OddsCache(rules), threading.Lock()


def odds_in(state: GameState) -> dict[str, Any]:
    """From the person's observation alone."""
    if "distance" in state.rules.planes:
        return {"odds": _point_odds(state).tolist(), "kind": "exact"}
    cache, lock = _odds_cache(state.rules)
    with lock:
        odds, exact = cache.odds(state.games.views[0, AGENT])
    return {"odds": odds.tolist(), "kind": "exact" if exact else "estimated"}


def _point_odds(state: GameState) -> Array:
    """In Rangefinder, every point that fits the distances is as likely."""
    rules, planes = state.rules, state.planes()
    fits = planes["hit"] != 0 if planes["hit"].any() else planes["miss"] == 0
    for cell in np.flatnonzero(planes["distance"]):
        fits &= rules.ocean.distances[divmod(cell, rules.width)].ravel().astype(np.float32) == planes["distance"][cell]
    return fits / fits.sum()


def frames(replay: Replay) -> list[dict[str, Any]]:
    """The boards at the start and after each move that has a line, with both fleets shown."""
    game = Session(replace(replay, actions=()))
    shown = [{"move": 0, "lines": [], "boards": boards(game, True)}]
    for number, action in enumerate(replay.actions, 1):
        game.move(action)
        if len(game.lines) == len(shown):
            shown.append({"move": number, "lines": [game.lines[-1]._asdict()], "boards": boards(game, True)})
        elif not game.lines and replay.rules.action_parts(action).kind == "place":
            shown[0] |= {"move": number, "boards": boards(game, True)}
    return shown


def review(game: Session, roster: Roster) -> dict[str, Any]:
    rules, shots = game.rules, _judged(game.replay)
    costly = sorted((shot for shot in shots if shot.given_up >= _WORTH_TELLING), key=lambda shot: -shot.given_up)
    rows = [{"title": "You", "name": None} | _tally(game)]
    rivals = {*_RIVALS, *roster.named, game.opponent}
    for name in roster.policies:
        if name in rivals and not is_slow(name, rules) and not roster.refusal(name, rules):
            with suppress(BadGateway):
                player = roster.player(name, rules, game.adviser_seed)
                rows.append(describe(name) | _tally(_played_unopposed(game, player)))
    return {
        # Not by turns: in Salvo the person loses shots with their ships, and an agent that meets no fire does not.
        "rows": sorted(rows, key=lambda row: (not row["finished"], row["shots"] + row["pings"])),
        "costliest": [shot._asdict() for shot in costly[:_COSTLIEST]],
        "judged": len(shots),
    }


def _judged(replay: Replay) -> list[Shot]:
    if "distance" not in replay.rules.planes:
        cache, lock = _odds_cache(replay.rules)
        with lock:
            return judge_shots(replay, cache)[0]
    shots, before = [], replay.opening()
    for number, move in enumerate(replay.moves(), 1):
        odds, before = _point_odds(before), move.state
        shots.append(Shot(number, move.action, odds[move.action], int(odds.argmax()), odds.max(), HUNTING, True))
    return shots


def _played_unopposed(ended: Session, player: Player) -> Session:
    """The same fleets, with an agent in the person's seat. An opponent fires at one cell of water, and so forfeits."""
    game = Session(replace(ended.replay, start=ended.state.start(), actions=()))
    water = int(game.state.games.boards[0, AGENT].argmin())
    while not game.over:
        game.move(game.hint(player) if game.to_move == AGENT else water)
    return game


def _tally(game: Session) -> dict[str, Any]:
    hits, misses = (int(game.state.planes()[name].sum()) for name in ("hit", "miss"))
    pings, finished = sum(line.own and line.kind == "sonar" for line in game.lines), hits == sum(game.rules.ships)
    return {"shots": hits + misses, "hits": hits, "pings": pings, "turns": game.turns, "finished": finished}
