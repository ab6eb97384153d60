"""Draw the learning curves on the agents' cards, with the baselines."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.players.neural.card import CARD_FILE

PICTURE = Path(__file__).parents[2] / "docs" / "learning-curves.png"
_OTHER_RUNS = Path(__file__).parent / "runs"  # the cards of runs that are not shipped
_BLUE, _GREEN, _GREY = "#1c64b0", "#2e8b62", "#5a6673"


class Panel(NamedTuple):
    title: str
    limits: tuple[float, float]
    curves: dict[str, tuple[str, str]]  # by label: a shipped agent or a pattern of other runs, and a colour
    baselines: dict[str, float]  # from docs/results.md
    in_wins: bool = False


_PANELS = (
    Panel(
        "Hunt: shots",
        (43.6, 45.0),
        {
            "hunt-lattice": ("hunt-lattice", _BLUE),
            "hunt-fast, 3 seeds": ("hunt-fast-*", _GREEN),
        },
        {"posterior": 44.55, "salvo-hard": 44.14, "search": 43.90},
    ),
    Panel(
        "Hunt with sonar: turns",
        (24.5, 24.85),
        {"hunt-sonar-lattice": ("hunt-sonar-lattice", _BLUE)},
        {"salvo-hard": 24.66},
    ),
    Panel(
        "Duel: wins against its fixed opponents",
        (0, 1),
        {"duel-varied": ("duel-varied", _BLUE), "duel-scratch": ("duel-scratch", _GREEN)},
        {"even": 0.5},
        in_wins=True,
    ),
    Panel(
        "Salvo: wins against salvo-hard",
        (0.3, 0.56),
        {"salvo-taught": ("salvo-taught", _BLUE), "salvo-general": ("salvo-general", _GREEN)},
        {"salvo-hard": 0.5},
        in_wins=True,
    ),
    Panel("Hunt under many rules: shots", (43.8, 45.4), {"general": ("general", _BLUE)}, {"salvo-hard": 44.14}),
    Panel("Hunt in volleys of 4: turns", (12.3, 12.9), {"volleys": ("volleys", _BLUE)}, {"salvo-hard": 12.65}),
    Panel("Hide: the seekers' turns", (43.5, 49), {"hide-mixed": ("hide-mixed", _BLUE)}, {"uniform": 44.14}),
)


def draw(path: Path) -> None:
    figure = Figure((10, 13), layout="constrained")
    for number, panel in enumerate(_PANELS, 1):
        _draw_panel(figure.add_subplot(-(-len(_PANELS) // 2), 2, number), panel)
    figure.savefig(path, dpi=110)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    for label, (name, colour) in panel.curves.items():
        cards = sorted(_OTHER_RUNS.glob(f"{name}.json")) or [SHIPPED_WEIGHTS / name / CARD_FILE]
        for card in cards:
            points = json.loads(card.read_bytes())["validation"]
            points = [each for each in points if each["steps"] or each["score"] < panel.limits[1]]  # not a new network
            steps, scores, margins = (np.array([each[key] for each in points]) for key in ("steps", "score", "margin"))
            axes.plot(steps / 1e6, scores, ".-", color=colour, lw=1.3, label=label if card == cards[0] else None)
            axes.fill_between(steps / 1e6, scores - margins, scores + margins, color=colour, alpha=0.13, lw=0)
    for name, score in panel.baselines.items():
        axes.axhline(score, color=_GREY, lw=0.8, ls="--")
        axes.text(1.01, score, name, color=_GREY, size=9, va="center", transform=axes.get_yaxis_transform())
    axes.set(title=panel.title, xlabel="Million steps", ylim=panel.limits, xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9, loc="lower right" if panel.in_wins else "upper right")
    if panel.in_wins:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
