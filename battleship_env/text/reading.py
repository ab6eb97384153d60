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
_LONGEST_READ, _LONGEST_SENTENCE = 20_000, 1000  # characters, from the end
_THOUGHT = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad)"
_REASONING_STARTS = re.compile(
    rf"[<\[\u25c1]{_THOUGHT}[>\]\u25b7]|<\|(?:begin_of|start)_{_THOUGHT}\|>|<\|channel\|?>|^thinking\.\.\."
)
_REASONING_ENDS = re.compile(
    rf"[<\[\u25c1]/{_THOUGHT}[>\]\u25b7]|<\|end(?:_of)?_{_THOUGHT}\|>|<\|channel\|>final<\|message\|>|<channel\|>"
    r"|\.\.\.done thinking\."
)
_MARKUP = re.compile(
    r"```\w*|[*`$#\U0001f300-\U0001faff]|\\[()\[\]]|</?(?:tool_call|s)>|\[tool_calls\]|<\|\w+\|>|\b(?:cell|target) ?="
    r"|good luck\W*$"
)
_MARKED = re.compile(r"\\boxed\{([^{}]*)\}|<answer>([^<]*)</answer>")
_SENTENCE_END = re.compile(r"(?<!:)\n|(?<!\n\d)(?<!e\.g)[.!]+\s")
_CLAUSE_START = r"(.*(?:[,:;]\s|\b(?:so|therefore|thus|now) |\b(?=i will |i'll ))|)"
_I_WILL = r"(?:i will|i'll|i am|i'm|let's|let me)"
# A clause that leads in to a move has a word of choosing, and no word that we do not know to be harmless.
_CHOOSING = (
    r"(?:fir(?:e|ing)|shot|(?:shoot|aim|attack|pick|select|try|play|target|go|start|test|extend)(?:ing)?|choose|choice"
    r"|move|answer|guess|action|decision|conclusion|recommend|probe|strike|open|begin|continu(?:e|ing)|finish|best"
    r"|likely|likeliest|highest|next(?=:))"
)
_HARMLESS = (
    r"(?:i|i'll|i'm|i'd|we|will|shall|would|am|like|let's|let|me|my|the|a|here|here's|is|be|at|with|on|for|to|it|off"
    r"|take|next(?! to)|final|most|good|logical|obvious|cell|square|should|spot|line|probability|think|keep|now"
    r"|\d+(?=:))"
)
_LEAD_IN = rf"(?:{_HARMLESS} ){{0,6}}{_CHOOSING}(?: (?:{_CHOOSING}|{_HARMLESS})){{0,8}}(?: - | |:\s?)"
_BRACKETS = r"\[([^\[\]]+)\](?: instead| next| now)?"
# What may stand before a move, and the move. Brackets alone are not enough, as a model may put any cell in them.
_STATEMENTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(>? ?)(.+)",
        r"(.*\b(?:so|therefore),? )(.+)",
        rf"{_CLAUSE_START}(?:{_I_WILL}|i) (?!at |on )(.+)",
        rf"{_CLAUSE_START}{_LEAD_IN}(.+?)(?: instead| next| now)?",
        rf"((?:[^\[]*{_I_WILL} |(?=\w+ing )){_CHOOSING} [^\[]*(?:,|-| with)) {_BRACKETS}",
        rf"((?:[^\[ ]+ ){{3}}[^\[]*:) {_BRACKETS}",  # after a sentence, as a short label may be "Tried:"
        r"((?:\S+ ){3}.*:)\n(.+)",
        rf"([^\[]*[^\0-\u024f][^\[a-z]*){_BRACKETS}",  # in another script, where the brackets are all that we can read
    )
]
# Words before a move that could make it a plan, an example, a past shot or a refusal.
_DOUBT = re.compile(
    r"\b(?:if|unless|otherwise|suppose|says?|earlier|eventually)\b|^thought:|^\{"
    r"|\b(?:or|then|later|afterwards?|after (?:that|a)|on a (?:hit|miss)|once|when|next (?:turn|time)|could|might"
    r"|should that|in case|backup|fallback|alternative\w*|candidates?|second|such as|example|format|like this)\b"
    r"(?!.*\b(?:so|therefore)\b)"
    r"|(?:n't|\b(?:not|cannot|never|avoid\w*|instead of|already|bad|worst|last|previous|so far|ruled out|\w\d+ to"
    r"|i (?:have )?\w+ed|sunk)\b)[^,:;]*(?<!\bso ):?$|\b(?:hits|misses|board|are):$"
)
_RETRACTION = re.compile(r"\b(?:no|wait|oops|wrong|actually|instead|mistake|already)\b")
_PING = r"\b(?:ping|sonar|scan)\b"
_MEANS_TO_PING = re.compile(rf"\b(?:{_I_WILL}|use|using|time for|time to)\b[^,]*{_PING}|{_PING}\W*$")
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
        move = move or find_move(rules, answer, length_to_place(rules, observation) > 0)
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


def find_move(rules: Rules, reply: str, placing: bool) -> WrittenMove:
    """The one move that is in answer tags, a box or closing JSON, or else that the last sentence states."""
    grid, text = rules.grid, _without_reasoning(reply)
    *_, before, _, _, after = ["", "", "", *_MARKED.split(text)]
    if marked := ["".join(found) for found in _MARKED.findall(text)] or _json_answer(text):
        moves = [_stated(grid, " ".join(each.split()), placing) for each in marked]
        moves += filter(None, _closing_moves(grid, after, placing))  # it may think again
        if _MARKED.search(text) and (_DOUBT.search(_SENTENCE_END.split(before)[-1]) or _RETRACTION.search(after)):
            moves.append(None)
    else:
        moves = _closing_moves(grid, text, placing)
        before = re.sub(r"(?:\[[^\[]*|(?:\w+: )?\w+)$", "", text)
    named = [grid.name(cell) for move in dict.fromkeys(moves) if move for cell in dict.fromkeys(move.cells)]
    if named[1:]:
        raise AmbiguousMoveError(f"it names several moves ({'; '.join(named[:4])})")
    if moves[-1] is None:
        raise UnreadableError("it does not end with one move that is plainly the answer, alone on the last line")
    lead_up = _SENTENCE_END.split(before.strip()[-_LONGEST_SENTENCE:])[-1]
    if rules.sonar and moves[-1].kind == "fire" and _MEANS_TO_PING.search(lead_up):
        raise UnreadableError("it speaks of a ping, and ends with a shot")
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
    elif re.search(r"\bfinal (?:answer|move|choice)", last):
        return [move]
    elif re.fullmatch(_BRACKETS, last):  # as the prompt asks. Two of those may be a game that the model has imagined
        earlier = [sentence for sentence in earlier if re.fullmatch(_BRACKETS, sentence)]
    for sentence in earlier:
        with suppress(UserError):
            moves += filter(None, [_stated(grid, sentence, placing)])
    return [*moves, move] if move or moves[1:] else [None]


def _stated(grid: Grid, sentence: str, placing: bool) -> WrittenMove | None:
    """The move, if the sentence is one or ends with one: after a phrase such as "I choose", or in brackets."""
    for form in _STATEMENTS:
        if (found := form.fullmatch(sentence[-_LONGEST_SENTENCE:])) and not _DOUBT.search(found[1]):
            with suppress(UnreadableError):
                return parse_move(grid, found[2], placing)
    return None
