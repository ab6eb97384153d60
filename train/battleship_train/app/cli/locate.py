"""`battleship locate`."""

import json
import re
from typing import TYPE_CHECKING, Annotated

import typer

from battleship_train.app.cli.flags import mistake

if TYPE_CHECKING:
    from battleship_agents.players.heuristics.rangefinder import Triangle
    from battleship_env.notation.cells import Point

_EXAMPLE = "battleship locate 0,0 8.5440 10,0 3.6056"
_FORM = f"give two corners and the distance from each, as in: {_EXAMPLE}"
_STANDARD_OCEANS = (((0, 0), (10, 10)), ((-10, -10), (10, 10)))
_GAME_DECIMALS = 4


def locate(
    readings: Annotated[
        list[str], typer.Argument(metavar="X,Y DISTANCE X,Y DISTANCE", help=f"As in: {_EXAMPLE}", show_default=False)
    ],
    *,
    low: Annotated[str | None, typer.Option(metavar="X,Y", help="The ocean's lower left corner.")] = None,
    high: Annotated[str | None, typer.Option(metavar="X,Y", help="The ocean's upper right corner.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the working.")] = False,
) -> None:
    """Find Rangefinder's ship from two distances, by Heron's formula."""
    from battleship_agents.players.heuristics.rangefinder import Triangle
    from battleship_env.notation.cells import checked_ocean, parse_point

    (first, second), distances = _parse(readings)
    triangle = Triangle(first, float(distances[0]), second, float(distances[1]))
    points, decimals = _fitting(triangle, max(len(text.partition(".")[2]) for text in distances))
    if low or high:
        ocean = checked_ocean(parse_point(low or "0,0"), parse_point(high or "10,10"))
        if not (inside := _within(ocean, points)):
            raise mistake(f"these distances fit no integer point from {ocean[0]} to {ocean[1]}, only {_or(points)}")
    else:
        oceans = [each for each in _STANDARD_OCEANS if {first, second} <= {(x, y) for x, _ in each for _, y in each}]
        inside = next(filter(None, (_within(each, points) for each in oceans)), points)
    if as_json:
        figures = {name: getattr(triangle, name) for name in ("base", "half_perimeter", "area", "height", "along")}
        print(json.dumps({"points": inside, **figures}))
        return
    print(_working(triangle))
    if decimals < _GAME_DECIMALS:
        print(f"The distances are taken as rounded to {decimals} decimal place{'s' * (decimals > 1)}.")
    if outside := [point for point in points if point not in inside]:
        print(f"Outside the ocean: {', '.join(map(str, outside))}.")
    print(f"The ship is at {_or(inside)}.")


def _parse(readings: list[str]) -> tuple[list["Point"], list[str]]:
    """Corners and distances may mix in any order."""
    from battleship_env.notation.cells import parse_point, plain_text

    words = re.sub(r"\s*,\s*(?=[-+\d])", ",", plain_text(" ".join(readings))).split()
    corners, distances = [word for word in words if "," in word], [word for word in words if "," not in word]
    for text in distances:
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", text):
            raise mistake(f"{text!r} is not a number or an option: {_FORM}")
    if len(corners) != 2 or len(distances) != 2:
        raise mistake(_FORM)
    try:
        return [parse_point(corner) for corner in corners], distances
    except ValueError as error:
        raise mistake(f"{error}: {_FORM}") from None


def _fitting(triangle: "Triangle", decimals_typed: int) -> tuple[list["Point"], int]:
    """The game's 8.5440 prints as 8.544, so fewer digits count as rougher rounding only if nothing else fits."""
    from battleship_agents import locate

    try:
        return locate(*triangle, _GAME_DECIMALS), _GAME_DECIMALS
    except ValueError:
        if not 0 < decimals_typed < _GAME_DECIMALS:
            raise
    return locate(*triangle, decimals_typed), decimals_typed


def _within(ocean: tuple["Point", "Point"], points: list["Point"]) -> list["Point"]:
    (left, bottom), (right, top) = ocean
    return [(x, y) for x, y in points if left <= x <= right and bottom <= y <= top]


def _or(points: list["Point"]) -> str:
    return " or ".join(map(str, points))


def _working(triangle: "Triangle") -> str:
    steps = [
        (f"From {triangle.first} to the ship", "a", triangle.first_distance),
        (f"From {triangle.second} to the ship", "b", triangle.second_distance),
        ("The base, from corner to corner", "c", triangle.base),
        ("Half the perimeter", "s = (a + b + c) / 2", triangle.half_perimeter),
        ("The area, by Heron's formula", "A = sqrt(s(s - a)(s - b)(s - c))", triangle.area),
        ("The height off the base", "h = 2A / c", triangle.height),
        ("Along the base, by Pythagoras", f"d = {'-' * (triangle.along < 0)}sqrt(a^2 - h^2)", triangle.along),
    ]
    width = max(len(what) for what, _, _ in steps)
    lines = [f"{what:<{width}}  {formula} = {value:z.4f}" for what, formula, value in steps]
    return "\n".join([*lines, "", f"Going d along the base and h to either side gives {triangle.crossings(2)}."])
