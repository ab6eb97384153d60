"""Rangefinder's ocean as a chart, with y upwards and a circle for each guess."""

import math
from dataclasses import dataclass

import numpy as np

from battleship_env.batch.snapshot import GameState
from battleship_env.notation.cells import Point
from battleship_env.rendering.scene import headline


@dataclass(frozen=True)
class Chart:
    headline: str
    low: Point
    high: Point
    circles: dict[Point, float]  # each guess that missed, and its distance
    decimals: int
    ship: Point | None  # once it may be shown

    def reading(self, guess: Point) -> str:
        return f"{self.circles[guess]:.{self.decimals}f}"


def make_chart(state: GameState, reveal: bool) -> Chart:
    rules = state.rules
    distances = state.planes()["distance"]
    circles = {rules.ocean.point(cell): float(distances[cell]) for cell in np.flatnonzero(distances).tolist()}
    ship = state.ship if state.over or reveal else None
    return Chart(headline(state), rules.low, rules.high, circles, min(rules.decimals, 4), ship)


def chart_text(chart: Chart) -> str:
    xs, ys = (range(low, high + 1) for low, high in zip(chart.low, chart.high, strict=True))
    width = max(len(str(end)) for end in (*chart.low, *chart.high))

    def line(label: object, cells: list[object]) -> str:
        return " ".join(f"{cell:>{width}}" for cell in (label, *cells))

    rows = [line(y, [_symbol(chart, (x, y)) for x in xs]) for y in reversed(ys)]
    readings = [f"From {guess}: {chart.reading(guess)}" for guess in chart.circles]
    legend = "o guess  * near a circle  + near two or more  S ship"
    return "\n".join([chart.headline, "", *rows, line("", list(xs)), "", *readings, legend, ""])


def _symbol(chart: Chart, point: Point) -> str:
    if point == chart.ship:
        return "S"
    if point in chart.circles:
        return "o"
    near = sum(abs(math.dist(point, guess) - radius) <= 0.5 for guess, radius in chart.circles.items())
    return ".*+"[min(near, 2)]
