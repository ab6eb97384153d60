"""Finding the one move that a reply means, among the cells that its reasoning mentions."""

import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

from battleship_env.checks import UserError
from battleship_env.notation.cells import plain_minus

BAD_KINDS = UNREADABLE, AMBIGUOUS, ILLEGAL = "unreadable", "ambiguous", "illegal"
_LONGEST_READ = 20_000  # characters, from the end
_CONTEXT = 120  # characters on each side of a mention


class BadReplyError(UserError):
    """A reply that cannot be played. The message is for its writer."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


class Order(NamedTuple):
    """A move as it was written, in lower case. It may be off the board."""

    verb: str  # "fire", "sonar", "move" or "place", or a plane such as "move_0_h"
    cells: tuple[str, ...]  # such as "b7", or in Rangefinder "3,4"
    way: str = ""  # "h" or "v", if it was given


class Weight(IntEnum):
    """How surely a mention is the answer."""

    HISTORY = 0  # B6 was a hit
    PASSING = 1  # B7 is next to it; if that misses, I will try B8
    DECLARED = 2  # I fire at B7
    MARKED = 3  # [B7]


class Mention(NamedTuple):
    order: Order
    weight: Weight
    start: int
    end: int


def _either(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_VERBS = {
    "fire": _either("fire firing shoot shooting attack attacking strike striking target targeting bomb guess"),
    "sonar": _either("ping pinging scan scanning sonar"),
    "move": _either("move moving reposition repositioning relocate"),
}
_FILLER = _either(
    "at on upon a the my our next cell square position coordinates? point location block area around round "
    r"cent(?:er|re)e?d of in over 3x3 sonar ping ship from that covers"
)
_GAP = r"[\s:=,\"'`*_(\[{<-]*"
_LEAD = rf"(?:{_GAP}\b{_FILLER}\b)*{_GAP}$"  # from a verb to its cell
_CHOOSING = _either(
    r"choose choosing pick select try play take hit aim(?:ing)? go(?:ing)?\s(?:with|for) so therefore thus hence place"
)
_ANSWER = _either("answer move shot guess choice target action option cell pick decision")
_LABEL = rf"{_ANSWER}[\"'*]*\s*(?:is|:|=|(?:will|would|should)\sbe)"
_WAY = r"\b(?P<way>across|down(?:wards?)?|horizontal(?:ly)?|vertical(?:ly)?|h|v)\b"

# `B 7` and `7B` are cells only where little follows them, or `a 5-cell ship` would be one.
_CELL = (
    r"(?<![\w.])(?<!\w')(?:[a-z]-?\d{1,3}(?![\w]|\.\d)|(?:[a-z](?:,? |,)\d{1,3}|\d{1,3}[,-]? ?[a-z])"
    r"(?= *(?:$|[\n!\])}<*\"'`]|\.(?!\d)|(?:or|across|down|h|v)\b)))"
)
_POINT = r"(?<![\w.])[-+]?\d{1,7}(?:\.0+)?(?: *, *| +)[-+]?\d{1,7}(?:\.0+)?(?!\w|\.\d)"
_MENTION = rf"(?:\b(?P<plane>(?:move_\d{{1,2}}|place)_[hv]) +)?(?P<cell>{_CELL})"
_SECOND_CELL = re.compile(rf"[ ,]*(?:(?:-+>?|to|through)[ ]*)?(?P<cell>{_CELL})")
_WAY_AFTER = re.compile(rf"[ ,(]*(?:(?:lying|going|facing|running) )?{_WAY}")
_WAY_BEFORE = re.compile(rf"{_WAY},? (?:starting )?(?:at|from|on){_GAP}$")

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1"),
        (r"\\boxed\{([^{}]*)\}|<answer>\s*([^<>]*)</answer>", r"[\1\2]"),
        (r"\[ ?([a-z]\d{1,3})\W{1,2}(ping|sonar|scan) ?\]", r"[\2 \1]"),
        (r'(": ?"[^" ]* [^"]*"),', r"\1\n"),  # a sentence in JSON ends with its field
        (r"\brow\W{0,4}(\d{1,3})\W{1,6}(?:and )?col(?:umn)?\W{1,4}([a-z])\b\"?", r"\2\1"),
        (r"\bcol(?:umn)?\W{1,4}([a-z])\W{1,6}(?:and )?row\W{0,4}(\d{1,3})\b", r"\1\2"),
        (r"\bx\W{0,2}[=:] ?(-?\d{1,7})\W{1,4}(?:and )?y\W{0,2}[=:] ?(-?\d{1,7})", r"\1,\2"),
    )
]
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_LINK = r"(?:or|and)\b(?:\s+(?:maybe|perhaps|else|then|at|ping))*|(?<=\n)(?:\d+[.)]|-)"
_LISTED = re.compile(rf"[\s,/&\[\]()*\"'`]*(?:{_LINK})?[\s\[(*\"'`]*")
_REFUSED = re.compile(rf"(?:\bnot|n't|\bnever|\bavoid|\binstead of|\brather than)(?: to)?(?: [a-z]+)?{_LEAD}")
_PAST_BEFORE = re.compile(
    rf"(?:\b(?:fired|missed|pinged|tried|guessed|was|hits|misses)|\b(?:hit|miss) (?:at|on)){_LEAD}"
)
_PAST_AFTER = re.compile(
    r"[\])*]*(?:(?:,? which)? (?:was|were|missed|has been|is already)\b|(?: is a|:| ->) (?:hit|miss)\b)"
)
_PLANNED = re.compile(r"\b(?:if|could|might|otherwise|later|afterwards|after that|next turn)\b|^\W*then\b")
_DECLARED = re.compile(rf"\b(?:{'|'.join(_VERBS.values())}|{_CHOOSING}|{_LABEL}){_LEAD}|\*\*$")
_PRAISED = re.compile(r"[\])*]* (?:is|seems|looks) (?:the |my )?(?:best|move|shot|choice|answer|next)\b")
_MARKED = re.compile(r"\[[^\[\]]{0,40}$")
_EXAMPLE = re.compile(rf"\b(?:such as|for example){_GAP}$")
_FINAL = re.compile(r"\b(?:final|actually|instead|correction)\b")


def find_order(reply: str, points: bool, placing: bool) -> Order:
    """The last of the weightiest mentions, unless another stands beside it as an equal."""
    text = _cleaned(reply)
    mentions = _mentions(text, points, placing)
    if not mentions:
        wanted = "a point x, y" if points else "a cell by its column's letter and its row's number"
        raise BadReplyError(UNREADABLE, f"it does not choose {wanted}")
    most = max(mention.weight for mention in mentions)
    *others, last = (mention for mention in mentions if mention.weight == most)
    if most >= Weight.DECLARED:
        others = [other for other in others if not _SENTENCE_END.search(text, other.end, last.start)]
    rivals = dict.fromkeys(each.order for each in (*others, *_list_round(last, mentions, text)))
    if len(rivals) > 1 or last.order not in rivals:
        named = [" ".join(order.cells).upper() for order in {**rivals, last.order: None}]
        raise BadReplyError(AMBIGUOUS, f"it names several moves ({'; '.join(named[:4])}{'; ...' * (len(named) > 4)})")
    return last.order


def _cleaned(reply: str) -> str:
    thought, _, answer = reply.lower().rpartition("</think>")
    if "<think>" in answer or (thought and not answer.strip()):
        raise BadReplyError(UNREADABLE, "it ends before its reasoning gives way to an answer")
    text = plain_minus(unicodedata.normalize("NFKC", answer[-_LONGEST_READ:])).replace("\u2019", "'")
    text = re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", text)
    text = re.sub(r"(?<![^\W_])_+|_+(?![^\W_])|[^\n -~]", " ", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _mentions(text: str, points: bool, placing: bool) -> list[Mention]:
    mentions: list[Mention] = []
    end = 0
    for found in re.finditer(_POINT if points else _MENTION, text):
        if found.start() < end:  # the second cell of the last
            continue
        context = text[max(found.start() - _CONTEXT, 0) : found.start()]
        before = _SENTENCE_END.split(re.sub(r":\W*\n", ": ", context))[-1]  # a label may have a line of its own
        if points:
            x, y = re.findall(r"(?<![.\d])[-+]?\d+", found[0])
            order, end = Order("fire", (f"{int(x)},{int(y)}",)), found.end()
        else:
            order, end = _order_at(found, before, placing)
        if not _REFUSED.search(before):
            after = _SENTENCE_END.split(text[end : end + _CONTEXT])[0]
            mentions.append(Mention(order, _weigh(before, after), found.start(), end))
    return mentions


def _order_at(found: re.Match[str], before: str, placing: bool) -> tuple[Order, int]:
    """The order that starts with this cell, and where it ends."""
    text, cells, end = found.string, [found["cell"]], found.end()
    verb = next((verb for verb, words in _VERBS.items() if re.search(rf"\b{words}{_LEAD}", before)), "fire")
    second = _SECOND_CELL.match(text, end)
    if verb == "move" and (not second or second[0].startswith(",")):  # as in "my move: B7"
        verb = "fire"
    verb = found["plane"] or ("place" if placing else verb)
    way = None
    if verb in ("move", "place"):
        if second:
            cells, end = [*cells, second["cell"]], second.end()
        way = _WAY_AFTER.match(text, end)
        end, way = way.end() if way else end, way or _WAY_BEFORE.search(before)
    names = ("".join(sorted(re.findall(r"[a-z]|\d+", cell), key=str.isdecimal)) for cell in cells)
    return Order(verb, tuple(names), "" if way is None else "h" if way["way"][0] in "ah" else "v"), end


def _weigh(before: str, after: str) -> Weight:
    """From the rest of the mention's sentence."""
    if _PAST_BEFORE.search(before) or _PAST_AFTER.match(after):
        return Weight.HISTORY
    if after.startswith("'s ") or _EXAMPLE.search(before):
        return Weight.PASSING
    if _MARKED.search(before) and "]" in after:
        return Weight.MARKED
    stands_alone = not re.search(r"\w", before + after)
    if not (stands_alone or _DECLARED.search(before) or _PRAISED.match(after)):
        return Weight.PASSING
    if _PLANNED.search(re.split(r"\b(?:so|but)\b", before)[-1]):
        return Weight.PASSING
    return Weight.MARKED if _FINAL.search(before) else Weight.DECLARED


def _list_round(chosen: Mention, mentions: list[Mention], text: str) -> list[Mention]:
    """The mention and its neighbours in a list, such as `B7 or C7`."""
    place = mentions.index(chosen)
    listed = []
    for mention in mentions[max(place - 1, 0) : place + 2]:
        first, second = sorted((mention, chosen), key=lambda each: each.start)
        between = text[first.end : second.start]
        is_apart = mention.weight == Weight.HISTORY or ("\n" in between and mention.weight != chosen.weight)
        is_outranked = mention.weight < chosen.weight and re.search(r"[][]", between) and "or" not in between
        if mention is chosen or (_LISTED.fullmatch(between) and not is_apart and not is_outranked):
            listed.append(mention)
    return listed
