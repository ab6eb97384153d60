"""Finding the move in a reply. A refusal costs no turn, so only what these rules allow is read.

1. Reasoning is never the answer.
2. A reply ends with its move: alone, or after a phrase such as "I fire at". Brackets allow more phrases, and other
   languages. Only answer tags and a box may have more text after them, which must name no cell.
3. The words just before the move do not deny it or put it off.
4. No other move is stated as plainly.
"""

import re
import reprlib
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from battleship_env.actions import WAYS
from battleship_env.arrays import Array
from battleship_env.checks import UserError
from battleship_env.files.reading import parse_json
from battleship_env.moves.legality import AmbiguousMoveError, actions_for, length_to_place
from battleship_env.notation.cells import CELL, Grid, UnreadableError, plain_text
from battleship_env.notation.moves import WrittenMove, parse_move
from battleship_env.rules import Rules

BAD_KINDS = UNREADABLE, AMBIGUOUS, ILLEGAL = "unreadable", "ambiguous", "illegal"
_LONGEST_READ, _LONGEST_SENTENCE = 20_000, 1000  # characters, from the end

# Rule 1.
_THOUGHT = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad)"
_REASONING_STARTS = re.compile(
    rf"[<\[\u25c1]{_THOUGHT}[>\]\u25b7]|<\|(?:begin_of|start)_{_THOUGHT}\|>|<\|channel\|?>|^thinking\.\.\."
)
_REASONING_ENDS = re.compile(
    rf"[<\[\u25c1]/{_THOUGHT}[>\]\u25b7]|<\|end(?:_of)?_{_THOUGHT}\|>|<\|channel\|>final<\|message\|>|<channel\|>"
    r"|\.\.\.done thinking\."
)
_MARKUP = re.compile(
    r"good luck\W*$|```\w*|[*`$#\U0001f300-\U0001faff]|\\[()\[\]]|</?(?:tool_call|s)>|\[tool_calls\]|<\|\w+\|>"
    r"|\b(?:cell|target) ?="
)
_TAGGED = re.compile(r"\\boxed\{([^{}]*)\}|<answer>([^<]*)</answer>")
_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
_SENTENCE_END = re.compile(r"(?<!:)\n|(?<!\n\d)(?<!e\.g)[.!]+\s|(?<=\?) |[\u3002\u0964]\s?")
_TAG = "\ue000"  # stands before the brackets that replace a tag, a box or JSON

# Rule 2. A move without brackets opens its sentence, follows a phrase that opens a clause, or has the line after a
# choice that ends with a colon. `parse_move` itself knows "fire at", "ping" and the like.
_I_WILL = r"(?:i will|i'll|i am|i'm|let's|let me)"
_VERB = r"(?:choose|pick|select|try|target|go(?:ing)? (?:with|for))"
_NOUN = r"(?:move|answer|shot|choice|guess|action|target|decision)"
_PHRASE = (
    rf"(?:(?:{_I_WILL}|i) (?:{_VERB} (?:cell )?|(?!at |on ))|(?:my |the )?(?:next |best |final )?{_NOUN}(?: is:?|:)\s?)"
)
_CHOICE = (
    rf"(?:(?:{_I_WILL}|i|i have) (?:{_VERB}|fire|shoot|decided)(?: at| on)?(?: the following \w+)?"
    rf"|(?:my|best|next|final|optimal|recommended) {_NOUN}(?: is| will be)?|(?:best|most|highest|i want) [^,:]*is)"
)
_BARE_STARTS = (rf"^>? ?(?:{_VERB} )?", rf"(?:^|[,;] |\bso |\btherefore ){_PHRASE}", rf"\b{_CHOICE}:\n", ", so ")
_LEADS_TO_BRACKETS = re.compile(
    r"(?:(?:^|, |\b(?:i|i'll|i'm|we|will|shall|would|should|am|let's|me|now|a|next"
    r"|(?:going|like|want|time|decided?) to) )"
    r"(?:fir(?:e|ing)|shoot(?:ing)?|shot|aim|attack|target\w*|try|test|probe|pick|choose|select|go(?:ing)?|switch"
    rf"|strike|play|start\w*|move on)(?: at| for| from| to)?|\b(?:{_NOUN}|cell|follow-up)(?: now)? (?:is|will be)"
    r"|\b(?:with|so|therefore|leaves|gives|suggests|favou?rs?|time for)|[a-z],|[-:>\u2014])\s?$"
    r"|^$|[^\W\0-\x7f]|\b(?:a|auf|con|em|en|na|op|sur|w) $"  # in other languages, we can read only the brackets
)

# Rule 3. A denial counts among the last four words, or in a short label such as "Already tried:".
_DENIAL = (
    r"(?:n't|\b(?:not|cannot|never|avoid|except|than|instead of|next to|such as|example|format|wrong|worst|bad|wait"
    r"|already|previous|last(?= shot| move)|was|tried|fired|missed|misses|hits|i hit|hit(?= at| on| is|:)))\b"
)
_DENIED = re.compile(rf"{_DENIAL}(?: (?!so )\w+){{0,3}} $|^(?:\w+ )?{_DENIAL}(?: \w+)?:\s$|\bor $")
_PUT_OFF = re.compile(
    r"\bif (?:not\b|(?:that|this|it)\b[^,]{0,8}(?:miss|fail|hits|n't))|\bnext (?:turn|time)\b"
    r"|(?:^|[,;] )(?:then(?= i| $)|otherwise|later|after that|suppose)\b"
)
_DOUBTED = re.compile(  # anywhere in the clause that leads to the move
    r"(?:\b(?:enemy|opponent|they|your|nobody|refuse|mistake|pointless|doubt|hate|poor|least|useless|ruled|sunk|second"
    r"|runner|options?|whether to|what|should i|recall|result|recent|before|earlier|eventually|too early|instance"
    r"|like this)\b(?:(?! so | i will )[^,])*,?|^(?:after a|once|earlier)\b.*|^first,)\s?$"
)
_MEANS_TO_PING = re.compile(
    rf"\b(?:{_I_WILL}|use|using|time for)\b[^,.]*\b(?:ping|sonar|scan)\b(?!.*\b(?:fire|shoot))"
    r"|\bping(?:ing)?\W*(?:\[|target)"
)

# Rule 4. How plainly a move is stated: only by its brackets, by a phrase or a line of its own, or as the final answer.
_OPENING_CHOICE = re.compile(rf"(?:{_PHRASE}|(?:{_VERB}|fire|firing) )(?:\w+ )*?{CELL}\b")
_MENTIONED, _CHOSEN, _FINAL = range(3)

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


class _Statement(NamedTuple):
    move: WrittenMove
    plainness: int


def read_answer(rules: Rules, answer: Any, observation: Array) -> int:
    """From a number, text, `(row, column)` or, for a placing, `(row, column, way)`. The mask is not consulted."""
    if not isinstance(answer, str | tuple | list) and (number := np.asarray(answer)).dtype.kind in "iu":
        if not number.shape:
            return int(number.astype(np.int64))
        answer = number.tolist()
    move = None if isinstance(answer, str) else _from_numbers(rules, answer)
    try:
        move = move or _find_move(rules, answer, length_to_place(rules, observation) > 0)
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


def _find_move(rules: Rules, reply: str, placing: bool) -> WrittenMove:
    grid, text = rules.grid, _tag_answers(_without_reasoning(reply))
    sentences = [each.strip()[-_LONGEST_SENTENCE:] for each in _SENTENCE_END.split(text)]
    end = max((index for index, each in enumerate(sentences) if _TAG in each), default=len(sentences) - 1)
    last = _stated(grid, sentences[end], placing)
    if last is None or re.search(rf"{_DENIAL}|\b{CELL}", " ".join(sentences[end + 1 :])):
        raise UnreadableError("it does not end with one move that is plainly the answer")
    if rules.sonar and last.move.kind == "fire" and _MEANS_TO_PING.search(". ".join(sentences[: end + 1][-2:])):
        raise UnreadableError("it speaks of a ping, and ends with a shot")

    openings = [found[0] for each in sentences if (found := _OPENING_CHOICE.match(each)) and not placing]
    mentions = [f"- [{each}]" for each in _BRACKETED.findall(text)]
    moves = []
    for each in *sentences, *openings, *mentions:
        with suppress(UserError):
            if (stated := _stated(grid, each, placing)) and stated.plainness >= last.plainness:
                moves.append(stated.move)
    if len(set(moves)) > 1 or len(set(last.move.cells)) > 1:
        named = [*dict.fromkeys(grid.name(cell) for move in moves for cell in move.cells)]
        raise AmbiguousMoveError(f"it names several moves ({'; '.join(named[:4])})")
    return last.move


def _stated(grid: Grid, sentence: str, placing: bool) -> _Statement | None:
    """The move that ends this sentence, unless the words before it deny it or put it off."""
    is_final = _TAG in sentence or _BRACKETED.fullmatch(sentence) or re.search(rf"\bfinal (?!shot){_NOUN}", sentence)
    sentence = sentence.replace(_TAG, "").removesuffix(" instead")
    starts = [(found.end(), _CHOSEN) for form in _BARE_STARTS for found in re.finditer(form, sentence)]
    if sentence.endswith("]") and "[" in sentence:
        before = sentence[: sentence.rindex("[")]
        if is_final or _LEADS_TO_BRACKETS.search(before):
            starts.append((len(before), _MENTIONED))
    for start, plainness in starts:
        before, written = sentence[:start], sentence[start:]
        is_bare_and_unsure = "[" not in written and re.search(rf"^if |{_DENIAL}[^,]*:\n$", before)
        if not (is_bare_and_unsure or any(rule.search(before) for rule in (_DENIED, _PUT_OFF, _DOUBTED))):
            with suppress(UnreadableError):
                move = parse_move(grid, written.replace(" or ", " and "), placing)
                return _Statement(move, _FINAL if is_final else plainness)
    return None


def _without_reasoning(reply: str) -> str:
    *thoughts, text = _REASONING_ENDS.split(plain_text(reply))
    if _REASONING_STARTS.search(text) or (thoughts and not text.strip()):
        raise UnreadableError("it ends before its reasoning gives way to an answer")
    text = re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", text[-_LONGEST_READ:])
    text = _MARKUP.sub("", re.sub(r"(?m)^#+ ([a-z ]+)$", r"\1:", text))  # a heading labels the next line
    text = re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", text).strip(" \n.!\u3002\u0964")
    return re.sub(rf"(?m)^({CELL})\n(?={CELL}$)", r"\1 ", text)  # a column of cells is one list


def _tag_answers(text: str) -> str:
    """With answer tags, boxes and a JSON object at the end rewritten as `_TAG` and brackets."""
    if _TAGGED.search(text):
        return _TAGGED.sub(lambda found: f"{_TAG}[{' '.join((found[1] or found[2] or '').split()).strip('[].')}]", text)
    if (text.startswith("{") or text.endswith(("}", "}]"))) and (start := re.search(r'\{\s?"', text)):
        return f"{text[: start.start()]}\n{_TAG}[{_json_words(text[start.start() :].removesuffix(']'))}]"
    return text


def _json_words(text: str) -> str:
    """The fields of an answer or a tool call, as a move would be typed."""
    try:
        fields = parse_json(text.replace("\n", " "))
        fields = dict(fields.get("function", fields))
        arguments = fields.pop("arguments", None) or fields.pop("parameters", {})
        arguments = dict(parse_json(arguments) if isinstance(arguments, str) else arguments)
    except (ValueError, TypeError):
        raise UnreadableError("it does not end with one valid JSON object") from None
    if unknown := (fields | arguments).keys() - _FIELDS.keys() - _NOTES:
        raise UnreadableError(f"its field {min(unknown)!a} is no part of a move")
    parts = (f"{word} {each[name]}" for name, word in _FIELDS.items() for each in (fields, arguments) if name in each)
    return re.sub(r"[\[\]]", "", " ".join(parts))
