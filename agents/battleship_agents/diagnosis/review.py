"""One game, shot by shot."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.evaluation.recording import RecordedGame
from battleship_agents.players.odds.cache import OddsCache
from battleship_env import AGENT, GameBatch, Replay, Rules
from battleship_env.agent import ship_to_place
from battleship_env.arrays import Array
from battleship_env.observations import by_plane
from battleship_env.text.dialogue import ReplyLog

PHASES = HUNTING, FINISHING = "hunting", "finishing"


class Shot(NamedTuple):
    move: int  # counted from 1, as `battleship replay` does
    cell: int | None  # None for an illegal action, which wastes the shot
    chance: float
    best_cell: int
    best_chance: float
    phase: str
    exact: bool  # whether the odds were counted, rather than sampled or modelled

    @property
    def given_up(self) -> float:
        return self.best_chance - self.chance

    @property
    def impossible(self) -> bool:
        """No ship could lie there, and one could elsewhere. A sample cannot show that."""
        return self.exact and self.cell is not None and self.chance == 0 < self.best_chance


@dataclass(frozen=True, eq=False)
class GameReview:
    turns: int
    fault: str | None  # why the game could not be finished
    pings: int
    shots: list[Shot] = field(repr=False)
    rules: Rules = field(repr=False)
    record: RecordedGame = field(repr=False)
    replies: ReplyLog | None = field(default=None, repr=False)  # a text function's

    @property
    def game(self) -> int:
        """Its number among the evaluation games, from 0."""
        return self.record.number

    @property
    def given_up(self) -> float:
        return math.fsum(shot.given_up for shot in self.shots)

    @property
    def impossible_shots(self) -> int:
        return sum(shot.impossible for shot in self.shots)

    @property
    def costliest_shot(self) -> Shot | None:
        """None if no shot gave anything up."""
        return max((shot for shot in self.shots if shot.given_up > 0), key=lambda shot: shot.given_up, default=None)

    @property
    def reply_texts(self) -> dict[int, list[str]]:
        """A text function's replies, by the move that they led to. All but the last of a move's were refused."""
        moves = _own_moves(self.record).tolist()
        return dict(zip(moves, self.replies.texts.values(), strict=False)) if self.replies else {}

    def replay(self) -> Replay:
        return self.record.replay(self.rules)

    def to_dict(self) -> dict[str, Any]:
        return {
            "game": self.game,
            "seed": str(self.record.seed),
            "turns": self.turns,
            "fault": self.fault,
            "given_up": self.given_up,
            "impossible_shots": self.impossible_shots,
            "costliest_shot": self._shot_to_dict(shot) if (shot := self.costliest_shot) else None,
        }

    def _shot_to_dict(self, shot: Shot) -> dict[str, Any]:
        cell = None if shot.cell is None else self.rules.cell_name(shot.cell)
        return shot._asdict() | {"cell": cell, "best_cell": self.rules.cell_name(shot.best_cell)}


def review_game(
    record: RecordedGame, turns: int, fault: str | None, odds_cache: OddsCache, replies: ReplyLog | None = None
) -> GameReview:
    shots, pings = judge_shots(record.replay(odds_cache.rules), odds_cache)
    if replies is not None:  # the random moves that were made for a text function are not its own
        unchosen = _own_moves(record)[replies.random_moves]
        shots = [shot for shot in shots if shot.move not in unchosen]
    return GameReview(turns, fault, pings, shots, odds_cache.rules, record, replies)


def _own_moves(record: RecordedGame) -> Array:
    return np.flatnonzero(record.moves["side"] == record.side) + 1


def judge_shots(replay: Replay, odds_cache: OddsCache) -> tuple[list[Shot], int]:
    """The agent's shots, and its number of pings."""
    rules = odds_cache.rules
    batch = GameBatch(rules)
    batch.restore(replay.opening().games)
    view, mask = batch.games.views[0, AGENT], batch.games.masks[0, AGENT]
    shots: list[Shot] = []
    picks: list[tuple[int, int | None]] = []
    pings = 0
    for move, action in enumerate(replay.actions, 1):
        if (side := batch.to_move()) == AGENT and ship_to_place(rules, view[None])[0] < 0:
            before = view.copy()
            kind, cell, *_ = rules.action_parts(action)
            if not mask[action] or kind == "fire":
                picks.append((move, cell if mask[action] else None))
            else:
                pings += kind == "sonar"
        batch.move(side, np.array([action], np.int64))
        if picks and not batch.games.players["picks_left"][0, AGENT]:
            shots += _judge_turn(picks, before, odds_cache)
            picks = []
    return sorted(shots), pings


def _judge_turn(picks: list[tuple[int, int | None]], view: Array, odds_cache: OddsCache) -> Iterator[Shot]:
    """A volley's shots land together, so their order is no mistake: a pick that is among the best cells costs nothing.

    The other picks are set against the best cells that were passed over.
    """
    planes = by_plane(odds_cache.rules.planes, view != 0)
    odds, exact = odds_cache.odds(view)
    open_cells = np.flatnonzero(~(planes["miss"] | planes["hit"]))
    picked = np.zeros(len(odds), np.bool_)
    picked[[cell for _, cell in picks if cell is not None]] = True
    ranked = open_cells[np.lexsort((~picked[open_cells], -odds[open_cells]))].tolist()
    best = ranked[: len(picks)]
    passed_over = (cell for cell in best if not picked[cell])
    phase = FINISHING if _has_a_ship_to_finish(odds_cache.rules, planes, ranked[0]) else HUNTING
    for move, cell in picks:
        best_cell = cell if cell is not None and cell in best else next(passed_over)
        yield Shot(
            move, cell, 0.0 if cell is None else float(odds[cell]), best_cell, float(odds[best_cell]), phase, exact
        )


def _has_a_ship_to_finish(rules: Rules, planes: dict[str, Array], likeliest: int) -> bool:
    if rules.sonar and (planes["sonar_ship"] & ~planes["hit"]).any():
        return True
    if rules.reveal == "nothing":  # no sinking is announced, so the odds must say whether the hits are spent
        rows, columns = np.divmod(np.flatnonzero(planes["hit"]), rules.width)
        return bool((abs(rows - likeliest // rules.width) + abs(columns - likeliest % rules.width) == 1).any())
    sunk_cells = sum(length for ship, length in enumerate(rules.ships) if planes[f"sunk_{ship}"].any())
    return int(planes["hit"].sum()) > sunk_cells
