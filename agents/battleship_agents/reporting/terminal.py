"""Results as tables for a terminal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from string import ascii_uppercase

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from battleship_agents.advice import Advice
from battleship_agents.diagnosis.findings import Diagnosis, Tally
from battleship_agents.diagnosis.review import GameReview
from battleship_agents.evaluation.ratings import RoundRobin
from battleship_agents.evaluation.results import Comparison, Evaluation, to_table
from battleship_agents.exploitability.hardest import HardestMix
from battleship_agents.exploitability.result import Attack
from battleship_agents.exploitability.solving import Solution
from battleship_agents.reporting import attack as attack_words
from battleship_agents.reporting import wording
from battleship_agents.reporting.wording import NO_FIGURE, counted
from battleship_agents.statistics import percent_text, rate_of, turns_text
from battleship_env import cell_name
from battleship_env.files.text import printable
from battleship_env.fleets.places import ship_cells
from battleship_env.rendering.scene import Mark

_MATRIX_COLUMNS = 7
_OVERVIEW_HEADINGS = {"hunt": "Hunt\nshots", "hunt-sonar": "Hunt with sonar\nturns", "duel": "Duel v salvo-hard\nwins"}


@to_table.register
def _evaluation_table(result: Evaluation) -> RenderableType:
    return to_table(Comparison(result.trial, [result]))


@to_table.register
def _comparison_table(comparison: Comparison) -> RenderableType:
    results, columns = comparison.results, _columns(comparison)
    headings = list(columns)
    rows = [(result.mean_turns, [result.agent, *(cell(result) for cell in columns.values())]) for result in results]
    notes = ["± is a 95% interval." + (" Behind best is paired, game by game." if len(results) > 1 else "")]
    if not comparison.trial.rules.traits.fires:
        notes.append("The turns are those that the seeker needed, so more are better.")

    if comparison.published:
        entries = {entry.agent: entry for entry in comparison.published}
        for result, (_, row) in zip(results, rows, strict=True):
            row.append(entries[result.agent].mean_shots if result.agent in entries else "")
        played = {result.agent for result in results}
        for entry in comparison.published:
            if entry.agent not in played:
                rows.append((float(entry.mean_shots), [entry.team, *[NO_FIGURE] * len(headings), entry.mean_shots]))
        rows.sort(key=lambda row: row[0])
        headings.append("Published")
        teams = ", ".join(f"{entry.agent} as {entry.team}" for entry in comparison.published if entry.agent in played)
        notes.append("Published: the Battleship Commander Competition's own figures, not measured here.")
        notes += [f"It entered {teams}."] if teams else []

    notes += wording.reference_notes(comparison.trial) + wording.weights_notes(results)
    notes += wording.verdict_notes(comparison.verdicts()) + wording.fault_notes(results)
    notes += attack_words.column_notes(comparison.attacks.values())
    notes += [f"Left out: {reason}" for reason in comparison.skipped.values()]
    return table_page(wording.trial_title(comparison.trial), headings, [row for _, row in rows], notes)


@to_table.register(dict)
def _overview_table(comparisons: dict[str, Comparison]) -> RenderableType:
    """One row for each agent and one column for each game."""
    scores = [
        {result.agent: each.trial.metric.text(result.score) for result in each.results} for each in comparisons.values()
    ]
    agents = dict.fromkeys(agent for column in scores for agent in column)
    rows = [[agent, *(column.get(agent, NO_FIGURE) for column in scores)] for agent in agents]
    first = next(iter(comparisons.values()))
    notes = [f"{wording.INTERVALS} Fewer shots and turns are better."]
    notes += [f"{NO_FIGURE} marks a game that the agent cannot play."] if any(NO_FIGURE in row for row in rows) else []
    for game, each in comparisons.items():
        ties = [verdict for verdict in each.verdicts() if not verdict.told_apart]
        notes += [f"{game}: {note}" for note in wording.verdict_notes(ties, most=3) + wording.fault_notes(each.results)]
    notes += [f"Left out: {reason}" for agent, reason in first.skipped.items() if agent not in agents]
    hiders = {side: name for each in comparisons.values() for side, name in each.trial.hider_names.items()}
    hidden = "".join(f"{side}={name}, " for side, name in hiders.items())
    title = f"Default rules, {hidden}{counted(first.trial.games, 'game')} each, seed {first.trial.seed}"
    return table_page(title, [_OVERVIEW_HEADINGS[name] for name in comparisons], rows, notes)


@to_table.register
def _round_robin_table(robin: RoundRobin) -> RenderableType:
    """The ratings, and under them the win matrix, in as many parts as it takes to fit 80 columns."""
    places = {agent: str(place) for place, agent in enumerate(robin.agents, 1)}
    labels = {agent: f"{place} {agent}" for agent, place in places.items()}
    ratings = [
        [labels[agent], f"{rating.value:+.0f}", f"{rating.low:+.0f} to {rating.high:+.0f}"]
        for agent, rating in robin.ratings.items()
    ]
    title = wording.trial_title(replace(robin.trial, opponent="each other", own_fleets=None), " a pair")
    parts = [table_page(title, ["Rating", "95% interval"], ratings, [])]
    for first in range(0, len(places), _MATRIX_COLUMNS):
        rivals = robin.agents[first : first + _MATRIX_COLUMNS]
        rows = [
            [
                label,
                *(NO_FIGURE if rival == agent else f"{robin.win_rate(agent, rival).value:.1%}" for rival in rivals),
            ]
            for agent, label in labels.items()
        ]
        parts.append(table_page("Wins against", [places[rival] for rival in rivals], rows, []))
    notes = ["Bradley–Terry ratings average 0, and 400 points are odds of ten to one."]
    notes += wording.verdict_notes(robin.verdicts()) + wording.forfeit_notes(robin.duels)
    notes += [f"Left out: {reason}" for reason in robin.skipped.values()]
    return Group(*parts, *(_text(note, "dim") for note in notes))


@to_table.register
def _mix_table(mix: HardestMix) -> RenderableType:
    changes = [f"{name}={value}" for name, value in wording.rule_changes(mix.rules).items()]
    title = ", ".join(["The hardest mix for Hunt", *changes, counted(mix.games, "game"), f"seed {mix.seed}"])
    rows = [["This mix", turns_text(mix.turns)], ["Uniform", turns_text(mix.uniform_turns)]]
    notes = [f"A counting seeker that knows the fleets' odds, in {mix.fresh_games:,} fresh games. ± is a 95% interval."]
    if mix.turns.low <= mix.uniform_turns.high:
        notes.append("The mix is not clearly harder than uniform fleets. More games may make it so.")
    return table_page(title, ["Mean shots"], rows, notes, "Fleets")


def table_page(
    title: str, headings: list[str], rows: list[list[str]], notes: list[str], first_heading: str = "Agent"
) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=False, padding=(0, 0, 0, 1))
    table.add_column(first_heading, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(_text, row))
    return Group(_text(title, "bold"), table, *(_text(note, "dim") for note in notes))


def _text(text: str, style: str = "") -> Text:
    """Neither brackets nor control characters in a name are obeyed."""
    return Text(printable(text), style)


def _columns(comparison: Comparison) -> dict[str, Callable[[Evaluation], str]]:
    results, metric = comparison.results, comparison.trial.metric
    columns: dict[str, Callable[[Evaluation], str]] = {metric.name: lambda result: metric.text(result.score)}
    if metric.estimate is rate_of:  # a rate's interval can be lopsided, so it is given by its ends
        columns[metric.name] = lambda result: f"{result.score.value:.1%}"
        columns["95% interval"] = lambda result: f"{result.score.low:.1%} to {result.score.high:.1%}"
    columns |= wording.wording_for(comparison.trial).details
    if len(results) > 1:
        columns["Behind best"] = lambda each: "best" if each is results[0] else metric.text(each.behind(results[0]))
    if comparison.attacks:
        columns["Attacked"] = lambda result: turns_text(comparison.attacks[result.agent].attacked.score)
    return columns


@to_table.register
def _solution_table(solution: Solution) -> RenderableType:
    rules, mix = solution.rules, solution.mix
    cover = [[0.0] * rules.width for _ in range(rules.height)]
    for fleet, chance in mix:
        for row, column in chain.from_iterable(map(ship_cells, rules.ships, fleet)):
            cover[row][column] += chance
    title = ", ".join(["Hide-and-seek", *(f"{name}={value}" for name, value in wording.rule_changes(rules).items())])
    values = [["uniform", f"{solution.uniform_value:.6f}"], ["optimal (the game's value)", f"{solution.value:.6f}"]]
    shares = [[str(row), *(f"{share:.1%}" for share in each)] for row, each in enumerate(cover, 1)]
    note = (
        f"The hider mixes {len(mix):,} of {counted(solution.fleets, 'legal fleet')}. "
        f"Pure strategies that the seeker mixes, each turned and flipped at random: {solution.strategies}."
    )
    return Group(
        table_page(title, ["Least mean shots"], values, [], first_heading="Hider"),
        table_page("Where the optimal hider's ships lie", list(ascii_uppercase[: rules.width]), shares, [note], ""),
    )


@to_table.register
def _attack_table(attack: Attack) -> RenderableType:
    scores = {attack_words.usual_fleets(attack): attack.uniform.score, "Attacked": attack.attacked.score}
    rows = [[name, turns_text(score)] for name, score in (scores | {"Difference": attack.extra_turns}).items()]
    parts = [table_page(attack_words.title(attack), ["Mean turns"], rows, [], first_heading="Fleets")]
    if curve := attack_words.curve_rows(attack):
        title = f"The search, which tried {counted(attack.search.fleets_tried, 'fleet')}"
        parts.append(table_page(title, ["Leading fleet", "Turns added"], curve, [], first_heading="Games"))
    parts.append(_text(f"Where the ships hide, in the {counted(len(attack.fleets), 'fleet')} found", "bold"))
    lines = [*attack_words.picture(attack), f"The costliest: {attack.fleet_lines[0]}", ""]
    lines += [*attack_words.verdict(attack), attack_words.lower_bound(attack), *attack_words.fault_notes(attack)]
    return Group(*parts, *map(_text, lines), _text(f"± is a 95% interval. {attack_words.CURVE * bool(curve)}", "dim"))


@to_table.register
def diagnosis_table(
    diagnosis: Diagnosis, worst: list[GameReview] | None = None, saved: Sequence[Path] = ()
) -> RenderableType:
    worst = diagnosis.worst_games() if worst is None else worst
    columns = [_tally_column(tally) for tally in (diagnosis.hunting, diagnosis.finishing, diagnosis.overall)]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    title = f"{diagnosis.agent}: {turns_text(diagnosis.turns)} turns. {wording.trial_title(diagnosis.trial)}"
    parts = [table_page(title, ["Hunting", "Finishing", "Overall"], rows, [], first_heading="")]
    if worst:
        games = [[f"{each.game}", f"{each.turns}", f"{each.given_up:.2f}", _costliest(each)] for each in worst]
        parts.append(
            table_page("Worst games", ["Turns", "Given up", "Costliest shot"], games, [], first_heading="Game")
        )
    notes = [
        f"{wording.INTERVALS} {wording.GIVEN_UP}",
        wording.NOT_ALWAYS_A_MISTAKE,
        *wording.odds_notes([diagnosis]),
        *_play_notes(diagnosis),
    ]
    return Group(*parts, *(_text(note, "dim") for note in notes), *(_text(f"Saved {path}") for path in saved))


def _play_notes(diagnosis: Diagnosis) -> list[str]:
    notes = [f"It pinged {diagnosis.pings / diagnosis.trial.games:.1f} times a game."] if diagnosis.pings else []
    if illegal := diagnosis.illegal_actions:
        notes.append(f"It played {counted(illegal, 'illegal action')}, each of which gives up a whole shot.")
    replies = [review.replies for review in diagnosis.reviews if review.replies]
    notes += wording.reply_notes("It", replies, "which count as turns and are not judged")
    if faulted := diagnosis.faulted_games:
        notes.append(
            f"It could not finish {counted(len(faulted), 'game')}, whose shots count up to the fault. "
            f"The first is {diagnosis.trial.game_text(faulted[0].game)}: {faulted[0].fault}"
        )
    return notes


def _tally_column(tally: Tally) -> dict[str, str]:
    return {
        "Shots a game": turns_text(tally.shots),
        "Hit chance given up a game": turns_text(tally.given_up),
        "Hit chance given up a shot": percent_text(tally.given_up_per_shot) if tally.given_up_per_shot else NO_FIGURE,
        "Shots at a likeliest cell": percent_text(tally.best_shot_rate) if tally.best_shot_rate else NO_FIGURE,
        "Impossible shots a game": turns_text(tally.impossible_shots),
    }


def _costliest(review: GameReview) -> str:
    if (shot := review.costliest_shot) is None:
        return NO_FIGURE
    name = review.rules.cell_name
    played = "illegal" if shot.cell is None else f"{name(shot.cell)} at {shot.chance:.1%}"
    return f"move {shot.move}: {played}, not {name(shot.best_cell)} at {shot.best_chance:.1%}"


@to_table.register
def _advice_table(advice: Advice) -> RenderableType:
    rules, board = advice.rules, advice.board
    size = 4 if rules.width < 20 else 3  # to fit 80 columns
    rows, columns = rules.grid.labels
    shown = [mark for mark in (Mark.MISS, Mark.HIT, Mark.SUNK, Mark.PENDING) if mark in board.marks]
    lines = [
        _text("The chance of a ship on each cell, in %", "bold"),
        Text("  " + "".join(f"{x:>{size}}" for x in columns)),
    ]
    listed = dict(advice.best_shots)
    for row, label in enumerate(rows):
        lines.append(line := Text(f"{label:>2}", no_wrap=True))
        for column, (mark, chance) in enumerate(zip(board.marks[row], advice.odds[row], strict=True)):
            style = "dim" if mark in shown else "bold green" if cell_name(row, column) in listed else ""
            line.append(f"{mark.symbol if mark in shown else _whole_percent(chance):>{size}}", style)
    notes = ["  ".join(f"{mark.symbol} {mark.meaning}" for mark in shown), *board.notes]
    if isinstance(advice.layouts, float):
        notes.append("There are too many fleets to count, so these odds are estimates.")
    elif not advice.exact:
        notes.append("The enemy has moved a ship, so these odds rest on a guess at how it chose, and are only a guide.")
    best = ", ".join(f"{name} ({chance:.1%})" for name, chance in listed.items())
    verdict = f"Best shot{'s' * (len(listed) > 1)}: {best}" if best else "Every ship is sunk."
    return Group(*lines, "", *(_text(note, "dim") for note in notes if note), _text(verdict, "bold"))


def _whole_percent(chance: float) -> str:
    """Only a certainty is 0 or 100."""
    return "<1" if 0 < chance < 0.005 else f"{min(100 * chance, 99 + (chance == 1)):.0f}"
