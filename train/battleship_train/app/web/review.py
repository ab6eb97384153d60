"""What there is to show and say once a game is over."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from battleship_agents.diagnosis.review import HUNTING, Shot, judge_shots
from battleship_agents.loading.registry import is_slow
from battleship_agents.players.odds.moved import has_moved
from battleship_env import AGENT, GameState, Replay
from battleship_train.app.web.game import Game, GameLog
from battleship_train.app.web.odds import odds_cache, point_odds
from battleship_train.app.web.players import AgentFailedError, Roster, describe

_RIVALS = ("random", "hunt-target", "j2fk2", "salvo-hard", "search", "heron", "lattice", "ppo")
_COSTLIEST = 3
_WORTH_TELLING = 0.005


def state_after(replay: Replay, moves: int) -> GameState:
    state = replay.opening()
    for move in replace(replay, actions=replay.actions[:moves]).moves():
        state = move.state
    return state


def frames(replay: Replay) -> list[dict[str, Any]]:
    """The boards at the start and after each move that has a line, with both fleets shown."""
    story = GameLog(replay.opening())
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
    for name in dict.fromkeys([*_RIVALS, *roster.named, *filter(roster.has, [game.opponent or ""])]):
        if not is_slow(name, rules) and not roster.refusal(name, rules):
            with suppress(AgentFailedError):
                played = roster.player(name, rules).play_unopposed(end.start(), game.adviser_seed)
                rows.append(describe(name) | _tally(played))
    return {
        "rows": sorted(rows, key=lambda row: (not row["finished"], row["turns"], row["shots"])),
        "costliest": [shot._asdict() for shot in costly[:_COSTLIEST]],
        "judged": len(shots),
        "enemy_moved": has_moved(rules, end.games.views[0, AGENT]),
    }


def _judged(replay: Replay) -> list[Shot]:
    if "distance" not in replay.rules.planes:
        with odds_cache(replay.rules) as cache:
            return judge_shots(replay, cache)[0]
    shots, before = [], replay.opening()
    for number, move in enumerate(replay.moves(), 1):
        odds, before = point_odds(before), move.state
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
