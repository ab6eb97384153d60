"""A section's charts for papers. They are drawn without pyplot, so a caller's own figures and style are left alone."""

import io
import math
import warnings
from collections.abc import Callable, Container, Iterator

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter
from rich.cells import cell_len

from battleship_agents.comparison.groups import RunGroup
from battleship_agents.printing import counted, shortened
from battleship_agents.reporting.section import MOST_SHOWN, Maps, Matrix, Section, curve_range
from battleship_agents.statistics import Estimate, is_level, turns_text
from battleship_env import Rules
from battleship_env.arrays import Array
from battleship_env.files.text import printable

_BLUE, _PALE_BLUE, _PALE_ORANGE = "#1c64b0", "#4c9be6", "#f0995a"
_GREY, _RULE, _INK = "#b4bec9", "#e3e8ee", "#17222e"
_WIDTH, _ROW, _LINE = 6.5, 0.26, 0.14  # inches
_MAPS_ACROSS = 4
_FIRST_FONT = "DejaVu Sans"  # matplotlib ships it
_LONGEST, _LONGEST_NOTE = 34, 70
STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "battleship",
    "savefig.dpi": 300,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _RULE,
}


def draw_figures(section: Section) -> dict[str, bytes]:
    """Each figure as PNG and as SVG, by file name."""
    fonts, missing = fonts_for(" ".join(["", *section.scores, *_notes(section)]))
    # Whatever shows an SVG brings its own fonts. Where ours lack no letter, one drawing serves both.
    drawings = [(["png"], missing), (["svg"], set())] if missing else [(["png", "svg"], missing)]
    files = {}
    style = STYLE | {"font.family": [*fonts, "sans-serif"]}
    with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for kinds, spelt in drawings:
            for name, figure in _figures(section, spelt):
                for kind in kinds:
                    figure.savefig(file := io.BytesIO(), format=kind, metadata={"Date": None} if kind == "svg" else {})
                    figure.set_layout_engine("none")  # it is laid out now
                    files[f"{name}.{kind}"] = file.getvalue()
    return files


def _figures(section: Section, spelt: set[str]) -> Iterator[tuple[str, Figure]]:
    labels = [f"{place}. {label(entrant.name, spelt)}" for place, entrant in enumerate(section.entrants, 1)]
    yield "leaderboard", _leaderboard(section, labels, [label(note, spelt, _LONGEST_NOTE) for note in _notes(section)])
    if section.ranking.groups.has_several_runs:
        yield "recipes", _recipes(section, spelt)
    if section.curves:
        yield "learning-curves", _curves(section, spelt)
    yield "turns", _turns(section, labels)
    for maps in section.maps:
        yield maps.kind, _maps(section, labels, maps)
    if section.matrix:
        yield "win-matrix", _matrix(section, section.matrix, labels)
    if section.diagnoses:
        yield "diagnosis", _diagnosis(section, labels)
    if section.attacks:
        yield "attacks", _attacks(section, labels)


def _notes(section: Section) -> list[str]:
    wrapper = section.spec.wrapper
    return section.hider_notes + ([f"The game is changed by the wrapper “{wrapper.name}”."] if wrapper else [])


def _rows(labels: list[str], measure: str, row: float = _ROW) -> tuple[Figure, Axes]:
    """A chart with a row for each agent, the best at the top."""
    figure = Figure((_WIDTH, 0.9 + row * len(labels) + _LINE * measure.count("\n")), layout="constrained")
    axes = figure.add_subplot()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_xlabel(measure)
    return figure, axes


def _intervals(axes: Axes, estimates: list[Estimate], marker: str, colour: str) -> None:
    values, lows, highs = np.nan_to_num(np.transpose(estimates), posinf=np.nan, neginf=np.nan)
    errors = values - lows, highs - values
    axes.errorbar(values, range(len(values)), xerr=errors, fmt=marker, color=colour, markersize=3.5, capsize=2, lw=1)


def _list_on_the_right(axes: Axes, figures: list[str]) -> None:
    side = axes.secondary_yaxis("right")
    side.set_yticks(range(len(figures)), figures)
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)


def _leaderboard(section: Section, labels: list[str], notes: list[str]) -> Figure:
    games = counted(section.spec.games, "game") + " a pair" * section.is_round_robin
    whose = " of the seeker (more are better)" * (section.spec.metric.key == "turns" and not section.rules.traits.fires)
    measure = f"{section.ranking.score_name}{whose} with its 95% interval, {games}"
    figure, axes = _rows(labels, "\n".join([measure, *notes]))
    _scores(axes, list(section.scores.values())[: len(labels)], section.ranking.score_text)
    return figure


def _recipes(section: Section, spelt: set[str]) -> Figure:
    groups, metric = section.ranking.groups[:MOST_SHOWN], section.spec.metric
    labels = [_group_label(group, spelt) for group in groups]
    figure, axes = _rows(labels, f"{metric.name} with its 95% interval over seeds. Each orange dot is a run")
    for row, group in enumerate(groups):
        axes.plot(group.scores, [row + 0.2] * len(group.runs), ".", color=_PALE_ORANGE)
    _scores(axes, [group.mean for group in groups], metric.text)
    return figure


def _scores(axes: Axes, scores: list[Estimate], text: Callable[[Estimate], str]) -> None:
    _intervals(axes, scores, "o", _BLUE)
    axes.grid(axis="y")
    if "%" in text(scores[0]):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    _list_on_the_right(axes, list(map(text, scores)))


def _group_label(group: RunGroup, spelt: set[str]) -> str:
    return f" {label(group.name, spelt)}, {counted(len(group.runs), 'seed')}"  # a legend hides what starts with _


def _curves(section: Section, spelt: set[str]) -> Figure:
    figure = Figure((_WIDTH, 0.6 + 3 * len(section.curves)), layout="constrained")
    for number, (metric, groups) in enumerate(section.curves.items(), 1):
        axes = figure.add_subplot(len(section.curves), 1, number)
        for group in groups:
            steps, (values, lows, highs) = list(group.curve), np.transpose(list(group.curve.values()))
            (line,) = axes.plot(steps, values, ".-", lw=1.3, label=_group_label(group, spelt))
            axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.18, lw=0)
        axes.set(xlim=(0, None), ylim=curve_range(groups), ylabel=f"{metric.name} in validation")
        axes.set_xlabel("Training steps\nA band is a 95% interval over seeds or, for one run, over games")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if metric.key == "won":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
    return figure


def _turns(section: Section, labels: list[str]) -> Figure:
    losses = not all(entrant.won.all() for entrant in section.entrants)
    turns = "Turns" if section.rules.traits.fires else "The seeker's turns"
    key = "wins in blue, losses in grey; " * losses
    figure, axes = _rows(labels, f"{turns} ({key}the line is the median)", 1.6 * _ROW)
    for row, entrant in enumerate(section.entrants):
        if entrant.turns.size:
            every, won = entrant.histograms(section.turn_edges)
            floor = row + 0.4
            for counts, colour in [(every, _GREY)] * losses + [(won, _PALE_BLUE)]:
                axes.stairs(
                    floor - 0.85 * counts / every.max(), section.turn_edges, baseline=floor, fill=True, color=colour
                )
            axes.vlines(np.median(entrant.turns), floor - 0.85, floor, color=_INK, lw=1)
    unfinished = [entrant.games - entrant.turns.size for entrant in section.entrants]
    if any(unfinished):
        _list_on_the_right(axes, [f"{count:,} unfinished" if count else "" for count in unfinished])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return figure


def _heat_map(axes: Axes, rules: Rules, shares: Array, darkest: float) -> None:
    shades = LinearSegmentedColormap.from_list("shares", ["#f1f6fb", _BLUE])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=darkest, origin=rules.grid.origin, interpolation="none")  # type: ignore[arg-type]
    for axis, names in zip((axes.yaxis, axes.xaxis), rules.grid.labels, strict=True):
        step = math.ceil(len(names) / 10)
        axis.set_ticks(range(0, len(names), step), names[::step])
    axes.tick_params(length=0, labelsize=6.5)
    axes.spines[:].set_visible(False)


def _maps(section: Section, labels: list[str], maps: Maps) -> Figure:
    rules, across = section.rules, min(len(labels), _MAPS_ACROSS)
    down, side = math.ceil(len(labels) / across), 2.4
    figure = Figure(
        (max(side * across, 3.4), (side * min(rules.height / rules.width, 1.5) * 0.8 + 0.6) * down + 0.3),
        layout="constrained",
    )
    figure.suptitle(maps.label)
    for number, shares in enumerate(maps.shares):
        axes = figure.add_subplot(down, across, number + 1)
        _heat_map(axes, rules, shares, shares.max() or 1)
        axes.set_title(labels[number], fontsize=7.5, y=1, pad=3)
        darkest = f"Darkest: {shares.max():.0%} of games" if shares.any() else maps.if_empty
        axes.set_xlabel(f"{darkest}\n", fontsize=7, labelpad=2)
    return figure


def _matrix(section: Section, matrix: Matrix, labels: list[str]) -> Figure:
    count = len(matrix.places)
    headings = 0.07 * max(map(len, labels))
    figure = Figure((max(2.8 + 0.42 * count, 5), 1 + headings + 0.32 * count), layout="constrained")
    axes = figure.add_subplot()
    rates = np.array([[rate.value if rate else np.nan for rate in row] for row in matrix.rates])
    shades = LinearSegmentedColormap.from_list("wins", [_PALE_ORANGE, "white", _PALE_BLUE])
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, rates, cmap=shades, vmin=0, vmax=1, edgecolors="white", lw=0.5)
    for row, row_rates in enumerate(matrix.rates):
        for column, rate in enumerate(row_rates):
            if rate:
                axes.text(column, row, f"{'≈' * is_level(rate)}{100 * rate.value:.0f}", ha="center", va="center")
    names = [labels[place - 1] for place in matrix.places]
    axes.set_xticks(range(count), names, rotation=90)
    axes.set_yticks(range(count), names)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    figure.supxlabel(f"Percent of {section.spec.metric.beats}\n≈ cannot be told apart from 50", fontsize="medium")
    return figure


def _attacks(section: Section, labels: list[str]) -> Figure:
    """A row for each agent: its curve, and where the ships hide."""
    rules, attacks = section.rules, section.attacks
    figure = Figure((_WIDTH, 0.7 + 1.8 * len(labels)), layout="constrained")
    rows = figure.subplots(len(labels), 2, squeeze=False, width_ratios=(5, 2))
    for (axes, board), attack, name in zip(rows, attacks, labels, strict=True):
        games = [0, *(point.games for point in attack.search.curve)]
        turns = [attack.uniform.score, *(point.turns for point in attack.search.curve)]
        values, margins = [each.value for each in turns], [each.margin for each in turns]
        margins = np.nan_to_num(margins, posinf=np.nan).tolist()
        axes.errorbar(games, values, margins, fmt="o-", color=_BLUE, markersize=3, lw=1, label="Leading fleet")
        axes.axhline(attack.uniform_turns, color=_GREY, label=f"{attack.usual_fleets()} fleets")
        axes.axhline(attack.mean_turns, color=_PALE_ORANGE, ls="--", label="Attacked, in fresh games: a lower bound")
        axes.set(ylim=section.attack_range, ylabel="Mean turns")
        axes.set_title(f"{name}: {turns_text(attack.attacked.score)}, {attack.trend()}", fontsize=8.5)
        _heat_map(board, rules, attack.cell_shares, 1)
        board.set_title(f"{counted(len(attack.fleets), 'fleet')} found", fontsize=7.5)
    rows[-1, 0].set_xlabel("Games of search")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _diagnosis(section: Section, labels: list[str]) -> Figure:
    diagnoses, rows = section.diagnoses, range(len(labels))
    estimated = ", by estimated odds" * any(diagnosis.estimated_shots for diagnosis in diagnoses)
    games = counted(diagnoses[0].spec.games, "game")
    figure, axes = _rows(labels, f"Hit chance given up a game, with its 95% interval\n{games}{estimated}")
    hunting = [diagnosis.hunting.given_up.value for diagnosis in diagnoses]
    finishing = [diagnosis.finishing.given_up.value for diagnosis in diagnoses]
    axes.barh(rows, hunting, 0.65, color=_BLUE, label="Hunting")
    axes.barh(rows, finishing, 0.65, hunting, color=_PALE_ORANGE, label="Finishing")
    totals = [diagnosis.overall.given_up for diagnosis in diagnoses]
    _intervals(axes, totals, "none", _INK)
    _list_on_the_right(axes, list(map(turns_text, totals)))
    axes.set_xlim(left=0)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.set_figheight(figure.get_figheight() + 0.2)
    return figure


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The usual font and then any installed ones that have letters which it lacks, and the letters that none has."""
    fonts: list[str] = []
    missing = set(printable(text))
    upright = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    for font in [_FIRST_FONT, *sorted(upright)]:
        if missing and not font.startswith("Last Resort") and (found := missing & _letters_of(font)):
            fonts, missing = [*fonts, font], missing - found
    return fonts, missing


def label(name: str, spelt: Container[str] = (), longest: int = _LONGEST) -> str:
    """One line of bounded width, in which the `spelt` letters are given by their codes."""
    text = "".join(ascii(letter)[1:-1] if letter in spelt else letter for letter in printable(name))
    return next(short for length in range(longest, 0, -1) if cell_len(short := shortened(text, length)) <= longest)


def _letters_of(font: str) -> set[str]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[font]))
        return set(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError):  # a font that has been removed, or that FreeType cannot scale
        return set()
