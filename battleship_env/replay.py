"""Saved games. A replay holds the fleets and both sides' moves, so it needs neither the agents nor a seed."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from battleship_env.batch.games import GameBatch, GameLog
from battleship_env.batch.snapshot import GameState
from battleship_env.checks import UserError, require_extra
from battleship_env.engine.state import NOBODY, SIDES
from battleship_env.files.reading import parsing, read_versioned
from battleship_env.files.writing import require_new_file, write_new, write_whole
from battleship_env.fleets.options import FLEET_OPTIONS, parse_options
from battleship_env.moves.outcomes import ANSWERED, Move, make_move, narrate
from battleship_env.rendering.notebook import frames_html
from battleship_env.rules import Rules, rules_from_dict

FORMAT = "battleship-replay"
FORMAT_VERSION = 1
_NOTES = {"opponent": str, "seed": int}  # which a file may lack


@dataclass(frozen=True)
class Replay:
    """A game that can be saved, loaded and played through. `env.get_replay()` makes one."""

    rules: Rules
    start: dict[str, Any]
    """The options of `reset` that deal this game."""
    actions: tuple[int, ...]
    """Both sides' actions, in order."""
    opponent: str | None = field(default=None, compare=False)
    """Who played the other side, if that was noted, as `battleship play` does in order to go on with a game."""
    seed: int | None = field(default=None, compare=False)
    """The seed that the players' own draws came from, if that was noted."""

    def opening(self) -> GameState:
        """The game as it was dealt."""
        return _deal(self.rules, self.start).state()

    def moves(self) -> Iterator[Move]:
        """Each move's `side`, `action` and `answer`, and the `state` after it."""
        batch = _deal(self.rules, self.start)
        for action in self.actions:
            yield make_move(batch, action)

    def frames(self, reveal: bool = False) -> list[tuple[str, GameState]]:
        """A caption and the state, for the deal and then for each move. `reveal` tells where the enemy moved."""
        if reveal and not self.rules.traits.fires:
            raise UserError("in Hide the enemy has no fleet to reveal: leave reveal out")
        moves = [(narrate(move, f"The {SIDES[move.side]}", reveal), move.state) for move in self.moves()]
        return [("The game begins.", self.opening()), *moves]

    def _repr_html_(self) -> str:
        return frames_html(self.frames())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the game as JSON, one move a line, to a new file or to one that holds an earlier part of it."""
        moves = list(self.moves())
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": self.rules.to_dict()}
        header |= {"start": self.start, "finished": bool(moves) and moves[-1].state.over}
        header |= {name: value for name in _NOTES if (value := getattr(self, name)) is not None}
        lines = [f" {json.dumps(name)}: {json.dumps(value)}," for name, value in header.items()]
        listed = ",\n".join(f"  {json.dumps(move.text)}" for move in moves)
        content = "\n".join(["{", *lines, ' "moves": [', listed, " ]", "}", ""]).encode()
        if not self.continues(file := Path(path).expanduser()):
            return write_new(require_new_file(file), lambda draft: write_whole(draft, content))
        write_whole(file, content)
        return file

    def continues(self, path: str | os.PathLike[str]) -> bool:
        """Whether the file holds this game up to some move, so that saving over it loses nothing."""
        try:
            saved = Replay.load(path) if os.path.isfile(os.path.expanduser(path)) else None
        except (OSError, UserError):
            return False
        return saved is not None and saved == replace(self, actions=self.actions[: len(saved.actions)])

    def save_gif(self, path: str | os.PathLike[str], reveal: bool = False) -> Path:
        """Write a new GIF from the agent's seat, a frame for each move. `reveal` shows the enemy fleet throughout."""
        require_extra("pictures", "writing a GIF")
        from battleship_env.rendering.animation import draw_gif

        file = require_new_file(Path(path))
        return write_new(file, lambda draft: write_whole(draft, draw_gif(self.frames(reveal), reveal)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Replay":
        """Plays the file through, and raises `ValueError` at the first move that does not go as recorded."""
        fields = read_versioned(Path(path).expanduser(), FORMAT, "a replay", FORMAT_VERSION)
        with parsing(Path(path)):
            for name, kind in (("rules", dict), ("start", dict), ("moves", list), ("finished", bool)):
                if not isinstance(fields.get(name), kind):
                    raise UserError(f"{name!r} is missing or is not a {kind.__name__}")
            rules = rules_from_dict(fields["rules"])
            for name, value in fields["rules"].items():
                if value is None and getattr(rules, name) is not None:  # `Rules` would fill in a default
                    raise UserError(f"the rule {name!r} has no value")
            batch = _deal(rules, fields["start"])
            actions = tuple(_follow(batch, fields["moves"]))
            if fields["finished"] and batch.to_move() != NOBODY:
                raise UserError(f"move {len(actions) + 1} is missing: the game was saved as finished, and is not")
        notes = {name: fields[name] for name, kind in _NOTES.items() if type(fields.get(name)) is kind}
        return cls(rules, fields["start"], actions, **notes)


def replay_from_log(log: GameLog | None) -> Replay:
    if log is None:
        raise UserError("this game was not recorded from its start: call start_recording(), then reset()")
    return Replay(log.dealt.rules, log.dealt.start(), tuple(log.actions))


def _deal(rules: Rules, start: dict[str, Any]) -> GameBatch:
    setup = parse_options(rules, start)
    placed_in_play = FLEET_OPTIONS if rules.traits.places else ()
    if any(start.get(name) is None for name in rules.traits.start if name not in placed_in_play):
        raise UserError("its start does not say where every ship lay and who opened")
    batch = GameBatch(rules)
    batch.deal(np.arange(1), setup)
    return batch


def _follow(batch: GameBatch, texts: list[Any]) -> Iterator[int]:
    by_side = batch.rules, batch.rules.opponent_rules
    by_name = [{rules.action_name(action): action for action in range(rules.action_count)} for rules in by_side]
    for number, text in enumerate(texts, 1):
        side, _, rest = " ".join(str(text).split()).partition(": ")
        name, _, recorded = rest.partition(ANSWERED)
        rules, action, to_move = by_side[side != SIDES[0]], by_name[side != SIDES[0]].get(name), batch.to_move()
        if to_move == NOBODY:
            fault = "the game was already over"
        elif action is None or side not in SIDES:
            fault = "that is not a move in this game"
        elif side != SIDES[to_move]:
            fault = f"it was the {SIDES[to_move]}'s turn"
        elif not batch.masks(to_move)[0, action] and (rules.illegal == "raise" or not recorded.startswith("illegal")):
            fault = "that was not a legal move then"
        elif (words := make_move(batch, action).answer.words(rules)) != recorded:
            fault = f"its answer is {words or 'nothing'}"
        else:
            yield action
            continue
        raise UserError(f"move {number} ({text!r}) is wrong: {fault}")
