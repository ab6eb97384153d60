"""Filling in the page's templates. Jinja escapes every value, so a name is never read as markup."""

import base64
import hashlib
import math
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np

from battleship_agents.diagnosis import findings
from battleship_agents.exploitability.result import CURVE
from battleship_agents.printing import INTERVALS, counted, rule_changes, shortened
from battleship_agents.reporting.section import Section, hider_notes, is_level
from battleship_agents.statistics import Estimate, percent_text, turns_text
from battleship_env import __version__
from battleship_env.arrays import Array


def render_page(sections: list[Section], command: str, is_derived: bool) -> bytes:
    style, script = _joined("board.css", "page.css"), _joined("board.js", "viewer.js")
    page = _templates().get_template("page.html")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = page.render(
        sections=sections, command=command, is_derived=is_derived, style=style, script=script, script_hash=script_hash
    )
    return html.encode(errors="replace")  # a name made from a file's may not be valid Unicode


def _joined(*assets: str) -> str:
    return "\n".join(files(__package__).joinpath("assets", name).read_text(encoding="utf-8") for name in assets)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    functions = Scale, histogram_path, shaded_cells, hider_notes, rule_changes, zip
    templates.globals |= {each.__name__: each for each in functions}
    templates.globals |= {"version": __version__, "findings": findings, "median": np.median}
    templates.globals |= {"CURVE": CURVE, "INTERVALS": INTERVALS}
    templates.filters |= {"turns": turns_text, "percent": percent_text, "rule": _rule_text}
    templates.filters |= {"counted": counted, "places": _places, "shortened": shortened}
    templates.tests["level"] = is_level
    return templates


def _rule_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "no limit" if value is None else str(value)


def _places(places: list[int]) -> str:
    """Places counted from 0, for people: `#1, #5–9`."""
    runs = np.split(np.array(places) + 1, np.flatnonzero(np.diff(places) != 1) + 1)
    return ", ".join(f"#{run[0]}" + f"–{run[-1]}" * (len(run) > 1) for run in runs)


_MOST_TICKS = 8
_BARS_WORTH_A_CUT = 3


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate]) -> "Scale":
        ends = [end for estimate in estimates for end in estimate if math.isfinite(end)]
        room = (max(ends) - min(ends)) / 25 or 1
        return cls(min(ends) - room, max(ends) + room)

    @classmethod
    def for_bars(cls, lengths: Iterable[float]) -> "Scale":
        """One bar that would dwarf several others runs off the end."""
        longest, *others = sorted(lengths, reverse=True)
        dwarfs = len(others) >= _BARS_WORTH_A_CUT and longest > 3 * others[0] > 0
        return cls(0, 1.25 * others[0] if dwarfs else longest or 1)

    def at(self, value: float) -> float:
        """In percent of the chart's width."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def whole_ticks(self) -> range:
        steps = (step * 10**power for power in range(9) for step in (1, 2, 5))
        step = next(step for step in steps if self.high - self.low <= step * _MOST_TICKS)
        return range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)


def histogram_path(counts: Array, edges: Sequence[float], tallest: int) -> str:
    """An outline in a box 100 wide and 100 high."""
    tops, scale = 100 - 100 * counts / tallest, Scale(edges[0], edges[-1])
    return (
        "M0 100" + "".join(f"V{top:.1f}H{scale.at(edge)}" for top, edge in zip(tops, edges[1:], strict=True)) + "V100Z"
    )


def shaded_cells(shares: Array) -> list[tuple[int, int, float]]:
    """The row, column and depth of each cell that has a share. The largest share is darkest."""
    return [(row, column, round(shares[row, column] / shares.max(), 2)) for row, column in np.argwhere(shares).tolist()]
