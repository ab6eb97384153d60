"""Finding the move in a reply. It must be marked as the answer or plainly end the reply, as a refusal costs no turn."""

import re
import reprlib
from contextlib import suppress
from typing import Any

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.files.reading import parse_json
from battleship_env.moves.legality import AmbiguousMoveError, actions_for, length_to_place
from battleship_env.notation.cells import Grid, UnreadableError, plain_text
from battleship_env.notation.moves import WrittenMove, parse_move
from battleship_env.rules import Rules

BAD_KINDS = UNREADABLE, AMBIGUOUS, ILLEGAL = "unreadable", "ambiguous", "illegal"
_LONGEST_READ = 20_000  # characters, from the end
_THOUGHT = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad)"
_REASONING_STARTS = re.compile(rf"[<\[\u25c1]{_THOUGHT}[>\]\u25b7]|<\|begin_of_thought\|>|<\|channel\|?>")
_REASONING_ENDS = re.compile(
    rf"[<\[\u25c1]/{_THOUGHT}[>\]\u25b7]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>|<channel\|>"
)
_MARKUP = re.compile(r"```\w*|[*`$#]|\\[()\[\]]|</?tool_call>|\[tool_calls\]|<\|\w+\|>|\b(?:cell|target) ?=")
_MARKED = re.compile(r"\\boxed\{([^{}]*)\}|<answer>([^<]*)</answer>")
_SENTENCE_END = re.compile(r"(?<!:)\n|[.!]+\s")
_CLAUSE_START = r"(.*(?:[,:;]\s|\b(?:so|therefore|thus|now) )|)"
_LEAD_IN = (
    r"(?:i will|i'll|i am|i'm|i|let's|let me) (?:(?:choose to|choose|pick|select|try|play|target|go with) )?"
    r"|(?:(?:my|the|final|next|best) )*(?:move|answer|shot|guess|choice|action|target)(?: is:?|:)\s?"
)
_STATEMENTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r"()(.+)", rf"{_CLAUSE_START}(?:{_LEAD_IN})(.+)", r"([^\[]*)\[([^\[\]]+)\]", r"(.*:)\n(.+)")
]
# Words before a move that could make it a plan, an example, a refusal or another kind of move.
_DOUBT = re.compile(
    r"\b(?:if|unless|otherwise|or|then|later|afterwards?|after that|next turn|could|might|backup|fallback"
    r"|alternative\w*|candidates?|such as|example)\b|^\W*next\b(?! to)"
    r"|(?:n't|\b(?:not|never|avoid\w*|instead of|than|over|already|was|bad|worst|ping\w*|sonar|scan\w*|\w\d+ to)\b)"
    r"[^,]*$"
)
# The fields of a JSON answer or a tool call, in the order in which they make a move, and the word that each adds.
_FIELDS = {
    **dict.fromkeys(("name", "tool", "action", "move", "answer", "shot", "guess", "cell", "target", "position"), ""),
    **{name: name for name in ("from", "to", "row", "col", "column", "x", "y")},
    **dict.fromkeys(("way", "direction", "orientation"), ""),
}
_NOTES = {"reasoning", "reason", "thought", "thoughts", "thinking", "explanation", "analysis", "confidence"}


class BadReplyError(UserError):
    """A reply that cannot be played. The message is for its writer."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


def read_answer(rules: Rules, answer: Any, observation: Array) -> int:
    """From a number, text, `(row, column)` or, for a placing, `(row, column, way)`. The mask is not consulted."""
    if not isinstance(answer, str | tuple | list) and (number := np.asarray(answer)).dtype.kind in "iu":
        if not number.shape:
            return int(number.astype(np.int64))
        answer = number.tolist()
    move = None if isinstance(answer, str) else _from_numbers(rules, answer)
    try:
        move = move or find_move(rules.grid, answer, length_to_place(rules, observation) > 0)
        return actions_for(rules, move, observation)[0]
    except UserError as error:
        kind = {UnreadableError: UNREADABLE, AmbiguousMoveError: AMBIGUOUS}.get(type(error), ILLEGAL)
        raise BadReplyError(kind, str(error)) from None


def _from_numbers(rules: Rules, answer: Any) -> WrittenMove:
    parts = list(answer) if isinstance(answer, tuple | list) else []
    way = parts.pop() if len(parts) == 3 and isinstance(parts[2], str) and parts[2] in WAYS else ""
    if len(parts) != 2 or any((part := np.asarray(each)).shape or part.dtype.kind not in "iu" for each in parts):
        shown = f"{answer.dtype} of shape {answer.shape}" if getattr(answer, "shape", ()) else reprlib.repr(answer)
        raise UserError(f'an action must be text such as "B7", (row, column) or one whole number, not {shown}')
    row, column = map(int, parts)
    if "distance" in rules.planes:
        raise UserError(f'{row, column} could be (x, y) or (row, column): give the point as text, as in "3,4"')
    if not (0 <= row < rules.height and 0 <= column < rules.width):
        last = rules.height - 1, rules.width - 1
        raise UserError(f"{row, column} is off the board, whose last (row, column) is {last}")
    return WrittenMove("place" if way else "fire", (row * rules.width + column,), way)


def find_move(grid: Grid, reply: str, placing: bool) -> WrittenMove:
    """The one move that is in answer tags, a box or closing JSON, or else that the last sentence states."""
    text = _without_reasoning(reply)
    if marked := ["".join(found) for found in _MARKED.findall(text)] or _json_answer(text):
        moves = [_stated(grid, " ".join(each.split()), placing) for each in marked]
        moves += filter(None, _closing_moves(grid, _MARKED.split(text)[-1], placing))  # it may think again
    else:
        moves = _closing_moves(grid, text, placing)
    named = [grid.name(cell) for move in dict.fromkeys(moves) if move for cell in dict.fromkeys(move.cells)]
    if named[1:]:
        raise AmbiguousMoveError(f"it names several moves ({'; '.join(named[:4])})")
    if moves[-1] is None:
        raise UnreadableError("it does not end with one move that is plainly the answer")
    return moves[-1]


def _without_reasoning(reply: str) -> str:
    *thoughts, text = _REASONING_ENDS.split(plain_text(reply))
    if _REASONING_STARTS.search(text) or (thoughts and not text.strip()):
        raise UnreadableError("it ends before its reasoning gives way to an answer")
    text = _MARKUP.sub("", re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", text[-_LONGEST_READ:]))
    return re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", text).strip(" \n.!\u3002")


def _json_answer(text: str) -> list[str]:
    """The words of the object that ends the text, if one does."""
    if not text.endswith(("}", "}]")) or (start := re.search(r'\{\s?"', text)) is None:
        return []
    try:
        fields = parse_json(text[start.start() :].removesuffix("]").replace("\n", " "))
        fields = dict(fields.get("function", fields))
        arguments = fields.pop("arguments", None) or fields.pop("parameters", {})
        arguments = dict(parse_json(arguments) if isinstance(arguments, str) else arguments)
    except (ValueError, TypeError):
        raise UnreadableError("it does not end with one valid JSON object") from None
    if unknown := (fields | arguments).keys() - _FIELDS.keys() - _NOTES:
        raise UnreadableError(f"its field {min(unknown)!a} is no part of a move")
    parts = (f"{word} {each[name]}" for name, word in _FIELDS.items() for each in (fields, arguments) if name in each)
    return [" ".join(parts)]


def _closing_moves(grid: Grid, text: str, placing: bool) -> list[WrittenMove | None]:
    """The last sentence's move, after any others that it does not plainly overrule."""
    *earlier, last = (sentence.strip() for sentence in _SENTENCE_END.split(text))
    moves: list[WrittenMove | None] = []
    if (move := _stated(grid, last, placing)) is None:
        earlier = re.split(r" or ", last) if " or " in last else []
    elif move.kind == "fire" and earlier and re.search(r"\b(?:ping|sonar|scan)\W*$", earlier[-1]):
        return [None]  # as in "Action: ping", and then "Target: E5"
    elif re.fullmatch(r"\[.*\]", last) or re.search(r"\bfinal\b", last):
        return [move]
    for sentence in earlier:
        with suppress(UserError):
            moves += filter(None, [_stated(grid, sentence, placing)])
    return [*moves, move] if move or moves[1:] else [None]


def _stated(grid: Grid, sentence: str, placing: bool) -> WrittenMove | None:
    """The move, if the sentence is one or ends with one: after a phrase such as "I choose", or in brackets."""
    for form in _STATEMENTS:
        if (found := form.fullmatch(sentence)) and not _DOUBT.search(found[1]):
            with suppress(UnreadableError):
                return parse_move(grid, found[2], placing)
    return None
