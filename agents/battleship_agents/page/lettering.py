"""Names as a figure can show them."""

import unicodedata
from functools import cache

from matplotlib import font_manager

from battleship_agents.wording import shortened

_FIRST_FONT = "DejaVu Sans"  # matplotlib ships it
_LONGEST = 34


def fonts_for(names: list[str]) -> list[str]:
    """The usual font, and then any installed ones that have letters which it lacks."""
    fonts, missing = [_FIRST_FONT], _lacking(_FIRST_FONT, "".join(map(_printable, names)))
    upright = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    for font in sorted(upright):
        if missing and not font.startswith("Last Resort") and (left := _lacking(font, missing)) != missing:
            fonts, missing = [*fonts, font], left
    return fonts


def label(name: str, fonts: list[str] | None) -> str:
    """One line of bounded length. A letter that none of the fonts has is spelt as its code, unless they are None."""
    letters = list(shortened(_printable(name), _LONGEST))
    if fonts is not None:
        letters = [_spelt(each) if all(_lacking(font, each) for font in fonts) else each for each in letters]
    while sum(map(_width, letters)) > _LONGEST:  # some letters take more room than one
        middle = (len(letters) - 1) // 2
        letters[middle : middle + 2] = ["…"]
    return "".join(letters)


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else " " for each in name)


def _spelt(letter: str) -> str:
    return letter.encode("unicode_escape").decode()


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _lacking(font: str, letters: str) -> str:
    return "".join(letter for letter in letters if ord(letter) not in _letters_of(font))


@cache
def _letters_of(font: str) -> frozenset[int]:
    try:
        return frozenset(
            font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[font]))).get_charmap()
        )
    except (OSError, RuntimeError):  # a font that has been removed, or that FreeType cannot scale
        return frozenset()
