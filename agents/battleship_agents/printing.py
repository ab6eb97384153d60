"""What every result's table in a terminal is made of."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from battleship_env import MemoryRules, Rules
from battleship_env.checks import require_extra
from battleship_env.display import Displayed
from battleship_env.files.text import printable

if TYPE_CHECKING:
    import pandas

NO_FIGURE = "-"
INTERVALS = "± is a 95% interval, and a lopsided one is given by its ends."


class Printable(Displayed, ABC):
    """A result that `print`, rich's `Console.print` and a notebook show as a table."""

    @abstractmethod
    def __rich__(self) -> RenderableType: ...

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=120, color_system=None, force_jupyter=False).print(self)
        return text.getvalue().rstrip()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def table_rows(self) -> list[dict[str, Any]]:
        figures = self.to_dict()  # type: ignore[attr-defined]
        return [{key: figures[key] for key in figures if key not in ("format", "format_version", "version", "rules")}]

    def to_dataframe(self) -> "pandas.DataFrame":
        """The figures of `to_dict` with one row for each entry, and an interval as `NAME_low` and `NAME_high`."""
        require_extra("pandas", "making a DataFrame")
        import pandas

        rows = [dict(_cells(row)) for row in self.table_rows()]
        counts = {name: "Int64" for row in rows[:1] for name, value in row.items() if type(value) is int}
        return pandas.DataFrame(rows).astype(counts)  # which stay whole beside the blanks of a skipped entry


def _cells(figures: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in figures.items():
        if key.endswith("interval"):
            ends = (prefix + key.replace("interval", end) for end in ("low", "high"))
            yield from zip(ends, value or [math.nan] * 2, strict=True)
        elif isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}_")
        elif not isinstance(value, list):
            yield prefix + key, value


def table_page(
    title: str, headings: Iterable[str], rows: list[list[str]], notes: Iterable[str] = (), first_heading: str = "Agent"
) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=False, padding=(0, 0, 0, 1))
    table.add_column(first_heading, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(plain_text, row))
    return Group(plain_text(title, "bold"), table, footnotes(notes))


def footnotes(notes: Iterable[str]) -> RenderableType:
    return Group(*(plain_text(note, "dim") for note in notes))


def plain_text(text: str, style: str = "") -> Text:
    """Neither brackets nor control characters in a name are obeyed."""
    return Text(printable(text), style)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def shortened(name: str, longest: int) -> str:
    """Cut in the middle, as the names of runs differ most at their ends."""
    kept = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[:kept]}…{name[-kept:]}"


def rule_changes(rules: Rules) -> dict[str, object]:
    """The rules that are not their game's defaults."""
    if isinstance(rules, MemoryRules):
        return rules.choices
    return {name: getattr(rules, name) for name in rules.differences(Rules(game=rules.game))}


def title_with_rules(subject: str, rules: Rules, *details: str) -> str:
    return ", ".join([subject, *(f"{name}={value}" for name, value in rule_changes(rules).items()), *details])
