"""A diagnosis in words and tables, for people."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from battleship_agents.diagnosis.findings import Diagnosis, Tally
from battleship_agents.diagnosis.review import GameReview
from battleship_agents.report import table_page
from battleship_agents.wording import NO_FIGURE, counted, percent_text, trial_title, turns_text

GIVEN_UP = "Hit chance given up is the likeliest cell's chance of a hit less the chosen cell's, summed over a game."
NOT_ALWAYS_A_MISTAKE = (
    "Giving some up is not always a mistake: search and salvo-hard do it on purpose, to shorten the game."
)


def diagnosis_table(diagnosis: Diagnosis, worst: list[GameReview], saved: Sequence[Path] = ()) -> RenderableType:
    columns = [_tally_column(tally) for tally in (diagnosis.hunting, diagnosis.finishing, diagnosis.overall)]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    title = f"{diagnosis.agent}: {turns_text(diagnosis.turns)} turns. {trial_title(diagnosis.trial)}"
    parts = [table_page(title, ["Hunting", "Finishing", "Overall"], rows, [], first_heading="")]
    if worst:
        games = [[f"{each.game}", f"{each.turns}", f"{each.given_up:.2f}", _costliest(each)] for each in worst]
        parts.append(
            table_page("Worst games", ["Turns", "Given up", "Costliest shot"], games, [], first_heading="Game")
        )
    notes = [
        f"± is a 95% interval. {GIVEN_UP}",
        NOT_ALWAYS_A_MISTAKE,
        *odds_notes([diagnosis]),
        *_play_notes(diagnosis),
    ]
    return Group(*parts, *(Text(note, "dim") for note in notes), *(Text(f"Saved {path}") for path in saved))


def odds_notes(diagnoses: Sequence[Diagnosis]) -> list[str]:
    """What limits the odds that these diagnoses of one trial rest on."""
    rules, notes = diagnoses[0].trial.rules, []
    if estimated := sum(diagnosis.estimated_shots for diagnosis in diagnoses):
        notes.append(
            f"These rules have too many layouts to count, so the odds of {counted(estimated, 'shot')} are estimates. "
            "Their noise overstates what is given up, and none of those shots counts as impossible."
        )
    if rules.placement != "uniform":
        notes.append(
            f"The odds take every fleet as equally likely, which {rules.placement} placement does not make them."
        )
    if rules.sonar:
        notes.append("A ping is not a shot, and is not judged.")
    return notes


def _play_notes(diagnosis: Diagnosis) -> list[str]:
    notes = [f"It pinged {diagnosis.pings / diagnosis.trial.games:.1f} times a game."] if diagnosis.pings else []
    if illegal := diagnosis.illegal_actions:
        notes.append(f"It played {counted(illegal, 'illegal action')}, each of which gives up a whole shot.")
    if faulted := diagnosis.faulted_games:
        notes.append(
            f"It could not finish {counted(len(faulted), 'game')}, whose shots count up to the fault. "
            f"The first is game {faulted[0].game} (seed {faulted[0].record.seed}): {faulted[0].fault}"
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
