"""The ships' names in the boxed game."""

import re
from collections.abc import Sequence

_LENGTHS = {"carrier": 5, "battleship": 4, "cruiser": 3, "sub": 3, "destroyer": 0, "patrol": 2}
SHIP_NAME = r"\b(?:(?:aircraft ?)?carrier|battleship|cruiser|sub(?:marine)?|destroyer|patrol(?: ?boat)?)\b"


def named_lengths(ships: Sequence[int], text: str) -> dict[str, int]:
    """The length of each ship that this `plain_text` names, or 0 where its name does not tell.

    A destroyer has 2 cells in editions with a cruiser, and 3 in those with a patrol boat. Other fleets differ more.
    """
    lengths = _LENGTHS | {"destroyer": 2 if "cruiser" in text else 3 if "patrol" in text else 0}
    is_standard = sorted(ships) == [2, 3, 3, 4, 5]
    return {
        name: next(length for key, length in lengths.items() if key in name) if is_standard else 0
        for name in set(re.findall(SHIP_NAME, text))
    }
