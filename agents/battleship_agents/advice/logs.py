"""Reading a paper game from texts and files, which may hold both players' moves."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from battleship_agents.advice import layout
from battleship_agents.advice.answers import ENEMY, FORM, SIDES, WHOSE, Answer, kinds_in, parse_line, volley_size
from battleship_env import Rules, UserError
from battleship_env.files.reading import MAX_TYPED_BYTES, prefixing_errors, read_lines
from battleship_env.files.text import DECLARED_SEPARATOR, plain_lines
from battleship_env.notation.cells import plain_text
from battleship_env.notation.ships import named_lengths

_QUOTED = 80  # characters of a line, in a message
_MARKS = re.compile(r"^ *([-*_(\[>]+) *[a-z]")  # such as a star before a shot
_OWN = {"me", "you"}


class AnswerError(UserError):
    """An answer cannot be read, or cannot be true. `index` counts the answers from 0."""

    def __init__(self, where: str, reason: str, index: int) -> None:
        super().__init__(where, reason, index)
        self.reason, self.index = reason, index

    def __str__(self) -> str:
        return " ".join(self.args[:2])


def split_answers(text: str, rules: Rules) -> list[str]:
    """The player's answers in the text, each as it is usually written, such as `C4 sunk 2`."""
    return [answer.text(rules) for answer in read_answers(rules, [text])]


def read_answers(rules: Rules, sources: Iterable[str | os.PathLike[str]], player: str | None = None) -> list[Answer]:
    """The player's shots and pings, and the enemy's reposition. Only a path object names a file."""
    logs = [_Log(rules, source) for source in sources]
    lengths = named_lengths(rules.ships, "\n".join(line for log in logs for line in log.lines))
    answers: list[Answer] = []
    for log in logs:
        answers += log.read(lengths, len(answers))
    own = _own_name(list(dict.fromkeys(answer.who for answer in answers if not answer.moved)), player)
    return [answer for answer in answers if not answer.who or (answer.who in own) != answer.moved]


def _own_name(shooters: list[str], player: str | None) -> set[str]:
    """What the log may call the player who wants advice."""
    named = [who for who in shooters if who]
    found = f"there are shots by {' and '.join(map(repr, named))}" if named else "no shot names its player"
    if len(named) > 2:
        raise UserError(f"{found}, but a game has two players")
    if player is not None:
        if (own := layout.player_called(plain_text(str(player)))) not in named:
            raise UserError(f"the player {player!r} is not in the answers: {found}")
        return {own}
    if shooters == [ENEMY]:
        raise UserError(f"these are all the enemy's shots, and advice needs your own: {FORM}")
    likely = {*named} & _OWN or {*named} - {ENEMY}
    if len(likely) > 1 or (likely - _OWN and ENEMY not in named):
        raise UserError(f"{found}: call yourself me, or say which player you are, as in --player {named[0]!r}")
    return likely or _OWN


class _Log:
    """One file or text, read line by line."""

    def __init__(self, rules: Rules, source: str | os.PathLike[str]) -> None:
        self._rules, self._file = rules, None if isinstance(source, str) else source
        if isinstance(source, str):
            self._typed = plain_lines(source).split("\n")
        elif isinstance(source, os.PathLike):
            with prefixing_errors(source):
                self._typed = read_lines(Path(source).expanduser(), MAX_TYPED_BYTES, "a file of answers")
        else:
            raise UserError(f"an answer is text such as 'B7 miss', or a file's Path, not {source!r}")
        self.lines = ["" if DECLARED_SEPARATOR.fullmatch(line) else plain_text(line) for line in self._typed]
        self._answers: list[Answer] = []
        self._who = ""  # whose heading came last
        self._title = ""  # one word above all the answers, which is a name only if another heading follows
        self._columns: layout.Columns | None = None
        self._expects_title = True
        self._break = ""  # a comment between two shots, which may be a heading that we do not know
        self._notes = Counter[str]()  # beside the shots that name no player
        self._column: int | None = None  # where the shots that name no player stand
        self._turns: list[str] = []  # the numbers that the lines start with

    def read(self, lengths: dict[str, int], before: int) -> list[Answer]:
        """Both players' moves. `before` of them came from earlier sources."""
        filled = [number for number, line in enumerate(self.lines) if kinds_in(line)]
        for number in filled:
            index, quoted = before + len(self._answers), self._typed[number].strip()[:_QUOTED]
            place = self._file and f"{self._file}: line {number + 1}"
            try:
                found = self._line(self.lines[number], lengths, len(filled) == 1, number == filled[-1])
            except UserError as error:
                raise AnswerError(f"{place or f'answer {index + 1}'} ({quoted!r}):", str(error), index) from None
            for answer in found:
                answer.index = before + len(self._answers)
                text = quoted if len(found) == 1 else answer.text(self._rules)
                answer.where = f"{place or f'answer {answer.index + 1}'} ({text!r})"
                self._answers.append(answer)
        return self._answers

    def _line(self, line: str, lengths: dict[str, int], is_only: bool, is_last: bool) -> list[Answer]:
        text, note = layout.split_comment(line)
        if not kinds_in(text):
            self._comment(note.strip("# "), is_only, is_last)
            return []
        if layout.is_title(self._rules.width, text) and not is_last:
            layout.require_harmless(note)
            if self._take_heading(text):
                return []
            if self._expects_title or (self._columns and text == self._columns.header):
                self._columns = layout.Columns(text, self._columns)
                return []
        parts, notes = self._columns.parts(text, self._who) if self._columns else ([(self._who, text)], [])
        layout.require_harmless(" ".join([*notes, note]), " ".join(part for _, part in parts))
        found = [answer for who, part in parts for answer in parse_line(self._rules, part, who, lengths)]
        if not all(answer.who for answer in found):
            self._require_one_group({*notes, note.strip(), *_MARKS.findall(text)})
        if not is_only:
            self._require_one_player(line, found)
        self._expects_title = False
        return found

    def _comment(self, comment: str, is_only: bool, is_last: bool) -> None:
        kinds = kinds_in(comment)
        is_struck_out = "cells" in kinds and not kinds & {"unknown", "who"}
        if is_struck_out or (not is_last and self._take_heading(comment)):
            return
        if is_only and not self._file:
            raise UserError("a comment may say whose the next shots are: give the whole log as one text or file")
        if self._expects_title or is_last:
            layout.require_harmless(comment)
        else:
            self._who, self._break = "", comment

    def _take_heading(self, text: str) -> bool:
        """Whether it names the player of the shots under it. A word such as `continued` must not pass for a name."""
        if not (who := layout.player_in(text)):
            return False
        if who not in SIDES.values() and not self._answers:
            self._title = who
            return True
        known = {*SIDES.values(), *(answer.who for answer in self._answers)}
        if who not in known and not re.search(r"[:'\d]|\bby ", text) and not (self._title and "" in known):
            return False
        for answer in self._answers:
            answer.who = answer.who or self._title
            if not answer.who and who != ENEMY and not answer.moved:
                raise UserError("the shots above this heading have none, so they may be either player's")
        self._who, self._expects_title = who, True
        return True

    def _require_one_group(self, notes: set[str]) -> None:
        """Whatever its words, text that sorts shots into groups may say whose they are."""
        if self._break:
            raise UserError(f"the comment {self._break!r} may say whose the next shots are: move it beside a shot")
        if next((answer.who for answer in reversed(self._answers) if not answer.moved), "") not in ("", *_OWN):
            raise UserError(WHOSE)
        self._notes.update({"", *notes})  # so the empty note counts the lines
        if repeated := [note for note, count in self._notes.items() if 1 < count < self._notes[""]]:
            raise UserError(
                f"{repeated[0]!r} marks some shots, so it may be a player: "
                'head its column player or, if all the shots are yours, put "me:" above them'
            )

    def _require_one_player(self, line: str, found: list[Answer]) -> None:
        """Numbers and columns are passed over, so they must not be all that tells two players apart."""
        shots = {cell for answer in found for cell in answer.hits + answer.misses}
        if not shots or len({answer.who for answer in found}) > 1:
            return
        who, (row, column, outcomes) = found[0].who, layout.shape_of(line)
        is_pair = len(shots) > volley_size(self._rules) if self._rules.has_volleys else len(shots) == 2
        if (is_pair and outcomes > 1) or (not who and self._column not in (None, column)):
            raise UserError("the columns may be two players' shots: head them me and enemy, or give each turn a line")
        goes_on = self._turns[-1:] == [row] and self._answers[-1].hits  # some rules give another shot after a hit
        if not who and row and row in self._turns and not goes_on:
            raise UserError(f"{row} numbers an earlier turn too: give each turn one line, and say whose it is")
        self._column = self._column if who else column
        self._turns.append(row)
