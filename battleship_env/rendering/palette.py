"""The colours and type that the pictures share."""

from functools import cache

from PIL import ImageFont

PAPER, INK, FAINT = "#ffffff", "#1b2733", "#64748b"
SEA, READ_SEA, GRID, HULL = "#bcdcf2", "#f1f8fd", "#8fb8d6", "#9aa5b1"
FIRE, CONTACT = "#c2410c", "#fbbf24"


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
