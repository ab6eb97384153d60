"""Saved games. A replay holds the fleets and both sides' moves, so it needs neither the agents nor a seed."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from battleship_env.batch.games import GameBatch
from battleship_env.checks import require_extra
from battleship_env.engine.state import NOBODY
from battleship_env.files import read_versioned, write_whole
from battleship_env.fleets import SIDES, parse_options
from battleship_env.moves import Answer, answer_to
from battleship_env.rules import Rules
from battleship_env.snapshot import GameState

FORMAT = "battleship-replay"
FORMAT_VERSION = 1
_ANSWERED = " -> "


class Move(NamedTuple):
    side: int
    action: int
    answer: Answer
    state: GameState  # after it

    @property
    def ended_turn(self) -> bool:
        return bool(self.state.games.players["ended_turn"][0, self.side])

    @property
    def text(self) -> str:
        """As a file holds it, such as `agent: fire B7 -> miss`."""
        words = self.answer.words(self.state.rules)
        return f"{SIDES[self.side]}: {self.state.rules.action_name(self.action)}{_ANSWERED * bool(words)}{words}"


def make_move(table: GameBatch, action: int) -> Move:
    """Play one action for the side to move at a table of one game."""
    side = table.to_move()
    before = table.observations(side)[0]
    table.move(side, np.array([action], np.int64))
    illegal = table.outcome(0, side)[3]
    return Move(
        side, action, answer_to(table.rules, action, illegal, before, table.observations(side)[0]), table.state()
    )


@dataclass(frozen=True)
class Replay:
    rules: Rules
    start: dict[str, Any]  # the options of `reset` that deal this game
    actions: tuple[int, ...]  # both sides', in order

    @classmethod
    def of(cls, table: GameBatch) -> "Replay":
        if table.log is None:
            raise ValueError("this game was not recorded from its start: call start_recording(), then reset()")
        dealt, rules = table.log.dealt, table.rules
        start: dict[str, Any] = {"ship": dealt.ship} if rules.is_rangefinder else {"fleet": dealt.fleet}
        if rules.is_duel:
            start |= {"own_fleet": dealt.own_fleet, "first": SIDES[dealt.games.status["to_move"][0]]}
        return cls(rules, json.loads(json.dumps(start)), tuple(table.log.actions))

    def opening(self) -> GameState:
        return _deal(self.rules, self.start).state()

    def moves(self) -> Iterator[Move]:
        table = _deal(self.rules, self.start)
        for action in self.actions:
            yield make_move(table, action)

    def save(self, path: str | os.PathLike[str]) -> None:
        moves = list(self.moves())
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "rules": self.rules.to_dict(),
            "start": self.start,
        }
        header["finished"] = bool(moves) and moves[-1].state.over
        lines = [f" {json.dumps(name)}: {json.dumps(value)}," for name, value in header.items()]
        listed = ",\n".join(f"  {json.dumps(move.text)}" for move in moves)
        write_whole(Path(path), "\n".join(["{", *lines, ' "moves": [', listed, " ]", "}", ""]).encode())

    def save_gif(self, path: str | os.PathLike[str], reveal: bool = False) -> None:
        """From the agent's seat, a frame for each move. `reveal` shows the enemy fleet from the start."""
        require_extra("pictures", "writing a GIF")
        from battleship_env.rendering.animation import draw_gif

        write_whole(Path(path), draw_gif(self, reveal))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Replay":
        """Plays the file through, and raises `ValueError` at the first move that does not go as recorded."""
        fields = read_versioned(Path(path), FORMAT, "a replay", FORMAT_VERSION)
        try:
            for name, kind in (("rules", dict), ("start", dict), ("moves", list), ("finished", bool)):
                if not isinstance(fields.get(name), kind):
                    raise ValueError(f"{name!r} is missing or is not a {kind.__name__}")
            rules = Rules.from_dict(fields["rules"])
            for name, value in fields["rules"].items():
                if value is None and getattr(rules, name) is not None:  # `Rules` would fill in a default
                    raise ValueError(f"the rule {name!r} has no value")
            table = _deal(rules, fields["start"])
            actions = tuple(_follow(table, fields["moves"]))
            if fields["finished"] and table.to_move() != NOBODY:
                raise ValueError(f"move {len(actions) + 1} is missing: the game was saved as finished, and is not")
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        return cls(rules, fields["start"], actions)


def _deal(rules: Rules, start: dict[str, Any]) -> GameBatch:
    setup = parse_options(rules, start)
    if setup["given"].sum() < 1 + rules.is_duel or (rules.is_duel and setup["first"] == NOBODY):
        raise ValueError("its start does not say where every ship lay and who opened")
    table = GameBatch(rules)
    table.deal(np.arange(1), setup)
    return table


def _follow(table: GameBatch, texts: list[Any]) -> Iterator[int]:
    rules = table.rules
    by_name = {rules.action_name(action): action for action in range(rules.action_count)}
    for number, text in enumerate(texts, 1):
        side, _, rest = str(text).partition(": ")
        name, _, recorded = rest.partition(_ANSWERED)
        action, to_move = by_name.get(name), table.to_move()
        if to_move == NOBODY:
            fault = "the game was already over"
        elif action is None or side not in SIDES:
            fault = "that is not a move in this game"
        elif side != SIDES[to_move]:
            fault = f"it was the {SIDES[to_move]}'s turn"
        elif not table.masks(to_move)[0, action] and (rules.illegal == "raise" or not recorded.startswith("illegal")):
            fault = "that was not a legal move then"
        elif (words := make_move(table, action).answer.words(rules)) != recorded:
            fault = f"its answer is {words or 'nothing'}"
        else:
            yield action
            continue
        raise ValueError(f"move {number} ({text!r}) is wrong: {fault}")
