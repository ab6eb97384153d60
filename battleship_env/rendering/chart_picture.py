"""A Rangefinder chart as an RGB picture."""

import math

import numpy as np
from PIL import Image, ImageDraw

from battleship_env.arrays import Array
from battleship_env.coordinates import Point
from battleship_env.rendering.chart import Chart
from battleship_env.rendering.picture import FAINT, FIRE, GRID, INK, PAPER, READ_SEA, font

_SPAN, _SHORE = 420, 22  # pixels: the longer side of the ocean, and the water shown round it
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 52, 16, 36
_MIN_WIDTH = 320
_OVERSAMPLE = 3


def draw_chart(chart: Chart) -> Array:
    spans = [high - low for low, high in zip(chart.low, chart.high, strict=True)]
    unit = _SPAN / max(spans)
    width, height = (2 * round(span * unit / 2) + 2 * _SHORE for span in spans)

    def spot(point: Point) -> tuple[float, float]:
        return _SHORE + (point[0] - chart.low[0]) * unit, _SHORE + (chart.high[1] - point[1]) * unit

    sea = Image.new("RGB", (width * _OVERSAMPLE, height * _OVERSAMPLE), READ_SEA)
    pen = ImageDraw.Draw(sea)

    def disc(point: Point, radius: float, fill: str | None, outline: str | None = None, stroke: float = 0) -> None:
        (x, y), radius = spot(point), radius + stroke / 2
        box = [_OVERSAMPLE * each for each in (x - radius, y - radius, x + radius, y + radius)]
        pen.ellipse(box, fill, outline, round(stroke * _OVERSAMPLE))

    xs, ys = (range(low, high + 1) for low, high in zip(chart.low, chart.high, strict=True))
    for point in ((x, y) for x in xs for y in ys):
        disc(point, min(2, unit / 5), GRID)
    for guess, radius in chart.circles.items():
        disc(guess, radius * unit, None, INK, 1.4)
    for guess in chart.circles:
        disc(guess, 5, PAPER, INK, 2)
    if chart.ship is not None:
        disc(chart.ship, 10, FIRE)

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
