"""Filling in the page's templates. Jinja escapes every value, so a name is never read as markup."""

import base64
import hashlib
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from html import escape
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.advice import Advice
from battleship_agents.comparison.ranking import Overview, Ranking, as_ranking
from battleship_agents.diagnosis import findings
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.exploitability.result import CURVE, Attack
from battleship_agents.printing import INTERVALS, Printable, counted, rule_changes, shortened
from battleship_agents.reporting.section import Section, curve_range, hider_notes
from battleship_agents.statistics import Estimate, is_level, percent_text, turns_text
from battleship_env import __version__
from battleship_env.display import as_html
from battleship_env.rendering.notebook import asset, scenes_html, scoped
from battleship_env.rendering.scene import Scene, legend_for


def render_page(sections: list[Section], command: str, is_derived: bool) -> bytes:
    style = asset("board.css") + asset("page.css", __package__)
    script = asset("marks.js") + asset("board.js") + asset("viewer.js", __package__)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = _template("page.html").render(
        sections=sections, command=command, is_derived=is_derived, style=style, script=script, script_hash=script_hash
    )
    return html.encode(errors="replace")  # a name made from a file's may not be valid Unicode


@as_html.register(Evaluation | Ranking | Attack | Overview)
def _result_html(result: Evaluation | Ranking | Attack | Overview) -> str:
    """For a notebook: the parts of the page that need no script and no further counting."""
    rankings = filter(None, map(as_ranking, result.values() if isinstance(result, Overview) else [result]))
    sections = [Section(ranking) for ranking in rankings if ranking.results]
    return _template("inline.html").render(sections=sections, style=scoped(asset("page.css", __package__)))


@as_html.register
def _advice_html(advice: Advice) -> str:
    scene = Scene(advice.verdict, [replace(advice.board, notes=advice.notes)], legend_for(advice.rules))
    return scenes_html([scene], str(advice), advice.odds, [cell for cell, _ in advice.best_shots])


@as_html.register
def _table_html(result: Printable) -> str:
    return f"<pre>{escape(str(result))}</pre>"


@cache
def _template(name: str) -> Any:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals |= {each.__name__: each for each in (Scale, curve_range, hider_notes, rule_changes, zip)}
    templates.globals |= {"version": __version__, "findings": findings, "median": np.median}
    templates.globals |= {"CURVE": CURVE, "INTERVALS": INTERVALS}
    templates.filters |= {"turns": turns_text, "percent": percent_text}
    templates.filters |= {"counted": counted, "places": _places, "shortened": shortened}
    templates.tests["level"] = is_level
    return templates.get_template(name)


def _places(places: list[int]) -> str:
    """Places counted from 0, for people: `#1, #5–9`."""
    runs = np.split(np.array(places) + 1, np.flatnonzero(np.diff(places) != 1) + 1)
    return ", ".join(f"#{run[0]}" + f"–{run[-1]}" * (len(run) > 1) for run in runs)


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate]) -> "Scale":
        ends = [end for estimate in estimates for end in estimate if math.isfinite(end)]
        room = (max(ends) - min(ends)) / 25 or 1
        return cls(min(ends) - room, max(ends) + room)

    def at(self, value: float) -> float:
        """In percent of the chart's width."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def ticks(self, whole: bool = True, most: int = 8) -> list[float]:
        steps = (step * 10**power for power in range(0 if whole else -6, 12) for step in (1, 2, 5))
        step = next(step for step in steps if self.high - self.low <= step * most)
        return [round(each * step, 6) for each in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
