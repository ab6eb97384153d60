"""Points as people type them."""

import re


def plain_minus(text: str) -> str:
    """Numbers pasted from a page often have a typeset minus."""
    return text.replace("−", "-").replace("–", "-")


def parse_point(text: str) -> tuple[int, int]:
    """`3,-4`, `3 -4` or `(3, -4)`."""
    whole = r"([-+]?\d{1,9})(?:\.0*)?"
    if not (found := re.fullmatch(rf"{whole}[,\s]+{whole}", plain_minus(text).strip("()[] "))):
        raise ValueError(f"{text!r} is not a point of whole numbers such as 3,4")
    return int(found[1]), int(found[2])
