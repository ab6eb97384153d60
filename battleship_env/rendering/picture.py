"""A scene or a chart as an RGB picture. Every mark has a shape of its own, so colour is never the only cue."""

import math
from functools import cache
from string import ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from battleship_env.arrays import Array
from battleship_env.engine.state import WATER
from battleship_env.notation.cells import Point
from battleship_env.rendering.chart import Chart
from battleship_env.rendering.scene import BoardView, Mark, Scene

PAPER, INK, FAINT = "#ffffff", "#1b2733", "#64748b"
SEA, READ_SEA, GRID, HULL = "#bcdcf2", "#f1f8fd", "#8fb8d6", "#9aa5b1"
ORANGE, CONTACT = "#c2410c", "#fbbf24"
font = cache(ImageFont.load_default)
CELL = 32
_MARGIN, _LINE, _LEGEND_ENTRY = 16, 22, 160
_BOARD_TOP = 96
_OVERSAMPLE = 4  # marks are drawn large and shrunk, which smooths their edges


def draw_picture(scene: Scene) -> Array:
    """The size depends on the rules alone and is even both ways, as video encoders need."""
    rows, columns = scene.boards[0].marks.shape
    notes = max(len(board.notes) for board in scene.boards)
    panel_width = max((columns + 1) * CELL, 2 * _LEGEND_ENTRY) + _MARGIN
    width = len(scene.boards) * panel_width + _MARGIN
    legend_top = _BOARD_TOP + rows * CELL + notes * _LINE + _MARGIN
    per_line = (width - 2 * _MARGIN) // _LEGEND_ENTRY
    height = legend_top + math.ceil(len(scene.legend) / per_line) * (CELL + 4) + _MARGIN

    image = Image.new("RGB", (width, height), PAPER)
    pen = ImageDraw.Draw(image)
    pen.text((_MARGIN, _MARGIN), scene.headline, INK, font(20))
    for index, board in enumerate(scene.boards):
        _draw_board(image, board, _MARGIN + CELL + index * panel_width)
    for index, mark in enumerate(scene.legend):
        line, slot = divmod(index, per_line)
        x, y = _MARGIN + slot * _LEGEND_ENTRY, legend_top + line * (CELL + 4)
        pen.rectangle((x, y, x + CELL, y + CELL), HULL if mark is Mark.SHIP else _ground(mark), GRID)
        image.paste(_glyph(mark), (x, y), _glyph(mark))
        pen.text((x + CELL + 8, y + CELL // 2), mark.meaning, INK, font(14), anchor="lm")
    return np.array(image)


def _draw_board(image: Image.Image, board: BoardView, left: int) -> None:
    pen = ImageDraw.Draw(image)
    rows, columns = board.marks.shape
    pen.text((left, _BOARD_TOP - 2 * _LINE), board.title, INK, font(16))
    for column in range(columns):
        pen.text(
            (left + column * CELL + CELL // 2, _BOARD_TOP - 10), ascii_uppercase[column], FAINT, font(14), anchor="mm"
        )
    for row in range(rows):
        pen.text((left - 6, _BOARD_TOP + row * CELL + CELL // 2), str(row + 1), FAINT, font(14), anchor="rm")

    def corner(row: int, column: int, inset: int = 0) -> tuple[int, int]:
        return left + column * CELL + inset, _BOARD_TOP + row * CELL + inset

    for (row, column), mark in np.ndenumerate(board.marks):
        pen.rectangle((corner(row, column), corner(row + 1, column + 1)), _ground(mark), GRID)
    for ship in np.unique(board.ships[board.ships != WATER]):
        cells = np.argwhere(board.ships == ship)
        (top, bow), (bottom, stern) = cells[0], cells[-1] + 1
        pen.rounded_rectangle((corner(top, bow, inset=2), corner(bottom, stern, inset=-2)), 10, HULL, INK)
    for (row, column), mark in np.ndenumerate(board.marks):
        image.paste(_glyph(mark), corner(row, column), _glyph(mark))
    for index, note in enumerate(board.notes):
        pen.text((left, _BOARD_TOP + rows * CELL + 6 + index * _LINE), note, INK, font(14))


def _ground(mark: Mark) -> str:
    return READ_SEA if mark in (Mark.READ_EMPTY, Mark.CONTACT) else SEA


@cache
def _glyph(mark: Mark) -> Image.Image:
    size = CELL * _OVERSAMPLE
    glyph = Image.new("RGBA", (size, size))
    pen = ImageDraw.Draw(glyph)

    def points(*shares: float) -> list[float]:
        return [share * size for share in shares]

    diamond = points(0.5, 0.16, 0.84, 0.5, 0.5, 0.84, 0.16, 0.5)
    stroke = size // 10
    if mark is Mark.MISS:
        pen.ellipse(points(0.33, 0.33, 0.67, 0.67), PAPER, INK, stroke // 2)
    elif mark in (Mark.HIT, Mark.SUNK):
        if mark is Mark.HIT:
            pen.ellipse(points(0.14, 0.14, 0.86, 0.86), ORANGE)
        else:
            pen.rounded_rectangle(points(0.14, 0.14, 0.86, 0.86), stroke, INK)
        pen.line(points(0.33, 0.33, 0.67, 0.67), PAPER, stroke)
        pen.line(points(0.33, 0.67, 0.67, 0.33), PAPER, stroke)
    elif mark is Mark.PENDING:
        pen.ellipse(points(0.26, 0.26, 0.74, 0.74), None, ORANGE, stroke * 2 // 3)
        pen.line(points(0.5, 0.12, 0.5, 0.88), ORANGE, stroke // 2)
        pen.line(points(0.12, 0.5, 0.88, 0.5), ORANGE, stroke // 2)
    elif mark is Mark.READ_EMPTY:
        wave = [(size * (0.25 + step / 40), size * (0.5 - 0.06 * math.sin(step * math.pi / 10))) for step in range(21)]
        pen.line(wave, FAINT, stroke // 2, joint="curve")
    elif mark is Mark.STALE_EMPTY:
        pen.line(points(0.32, 0.5, 0.68, 0.5), FAINT, stroke // 2)
    elif mark in (Mark.CONTACT, Mark.STALE_CONTACT):
        pen.polygon(diamond, CONTACT if mark is Mark.CONTACT else None, INK, stroke // 3)
        pen.text((size / 2, size / 2), mark.symbol, INK, font(size * 2 // 5), anchor="mm", stroke_width=1)
    return glyph.resize((CELL, CELL), Image.Resampling.LANCZOS)


_SPAN, _SHORE = 420, 22  # pixels: the longer side of the ocean, and the water shown round it
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 52, 16, 36
_MIN_WIDTH, _CHART_OVERSAMPLE = 320, 3


def draw_chart(chart: Chart) -> Array:
    spans = [high - low for low, high in zip(chart.low, chart.high, strict=True)]
    unit = _SPAN / max(spans)
    width, height = (2 * round(span * unit / 2) + 2 * _SHORE for span in spans)

    def spot(point: Point) -> tuple[float, float]:
        return _SHORE + (point[0] - chart.low[0]) * unit, _SHORE + (chart.high[1] - point[1]) * unit

    sea = Image.new("RGB", (width * _CHART_OVERSAMPLE, height * _CHART_OVERSAMPLE), READ_SEA)
    pen = ImageDraw.Draw(sea)

    def disc(point: Point, radius: float, fill: str | None, outline: str | None = None, stroke: float = 0) -> None:
        (x, y), radius = spot(point), radius + stroke / 2
        box = [_CHART_OVERSAMPLE * each for each in (x - radius, y - radius, x + radius, y + radius)]
        pen.ellipse(box, fill, outline, round(stroke * _CHART_OVERSAMPLE))

    xs, ys = (range(low, high + 1) for low, high in zip(chart.low, chart.high, strict=True))
    for point in ((x, y) for x in xs for y in ys):
        disc(point, min(2, unit / 5), GRID)
    for guess, radius in chart.circles.items():
        disc(guess, radius * unit, None, INK, 1.4)
    for guess in chart.circles:
        disc(guess, 5, PAPER, INK, 2)
    if chart.ship is not None:
        disc(chart.ship, 10, ORANGE)

    image = Image.new("RGB", (max(_LEFT + width + _RIGHT, _MIN_WIDTH), _TOP + height + _BOTTOM), PAPER)
    image.paste(sea.resize((width, height), Image.Resampling.LANCZOS), (_LEFT, _TOP))
    pen = ImageDraw.Draw(image)
    pen.text((16, 16), chart.headline, INK, font(20))
    every = math.ceil(max(30, 9 * len(str(xs[0]))) / unit)
    for x in xs[::every]:
        pen.text((_LEFT + spot((x, 0))[0], _TOP + height + 14), str(x), FAINT, font(13), anchor="mm")
    for y in ys[::every]:
        pen.text((_LEFT - 6, _TOP + spot((0, y))[1]), str(y), FAINT, font(13), anchor="rm")
    labels = {guess: chart.reading(guess) for guess in chart.circles} | ({chart.ship: "ship"} if chart.ship else {})
    for point, label in labels.items():
        left, top = spot(point)
        offset, anchor = (13, "lm") if left < width / 2 else (-13, "rm")
        pen.text(
            (_LEFT + left + offset, _TOP + top), label, INK, font(14), anchor, stroke_width=3, stroke_fill=READ_SEA
        )
    return np.array(image)
