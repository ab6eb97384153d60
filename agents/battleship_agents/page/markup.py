"""Filling in the page's templates. Jinja escapes every value, so a name is never read as markup."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from battleship_agents import wording
from battleship_agents.diagnosis import text as diagnosis_text
from battleship_agents.intervals import mean_of
from battleship_agents.page import shapes
from battleship_agents.page.chapter import Chapter, is_level
from battleship_env import __version__


def render_page(chapters: list[Chapter], command: str, is_derived: bool) -> bytes:
    style, script = (
        files(__package__).joinpath("assets", name).read_text(encoding="utf-8") for name in ("page.css", "viewer.js")
    )
    page = _templates().get_template("page.html")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = page.render(
        chapters=chapters, command=command, is_derived=is_derived, style=style, script=script, script_hash=script_hash
    )
    return html.encode(errors="replace")  # a name made from a file's may not be valid Unicode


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
    templates.globals |= {
        "version": __version__,
        "shapes": shapes,
        "wording": wording,
        "diagnosis_text": diagnosis_text,
        "median": np.median,
        "mean_of": mean_of,
    }
    templates.filters |= {"turns": wording.turns_text, "percent": wording.percent_text, "rule": _rule_text}
    templates.filters |= {"counted": wording.counted, "places": _places, "shortened": wording.shortened}
    templates.tests["level"] = is_level
    return templates


def _rule_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        ", ".join(map(str, value)) if isinstance(value, list | tuple) else "no limit" if value is None else str(value)
    )


def _places(places: list[int]) -> str:
    """Places counted from 0, for people: `#1, #2, #5–9`."""
    runs = np.split(np.array(places) + 1, np.flatnonzero(np.diff(places) != 1) + 1)
    return ", ".join(
        f"#{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(f"#{place}" for place in run) for run in runs
    )
