"""An attack in words, alike in the terminal and on the page, and its curve and picture in characters."""

import itertools
from collections.abc import Collection

import numpy as np

from battleship_agents.exploitability.result import Attack
from battleship_agents.reporting import wording
from battleship_agents.reporting.wording import counted
from battleship_agents.statistics import mean_of, turns_text

CURVE = "The curve is what the leading fleet cost as the search went on, in games played after it was picked."
_BAR = 20  # characters


def title(attack: Attack) -> str:
    changes = (f"{name}={value}" for name, value in wording.rule_changes(attack.rules).items())
    budget = f"a budget of {counted(attack.search.budget, 'game')}"
    return ", ".join([f"An attack on {attack.agent} in Hunt", *changes, budget, f"seed {attack.attacked.trial.seed}"])


def usual_fleets(attack: Attack) -> str:
    """Uniform, unless the ships are too crowded to be drawn that way."""
    return "Uniform" if attack.uniform.trial.fleets else attack.rules.placement.title()


def lower_bound(attack: Attack) -> str:
    return (
        f"The attacked figure is a lower bound: it is from {attack.attacked.trial.games:,} fresh games on the "
        f"costliest fleets that a search of {counted(attack.search.budget, 'game')} found, and worse ones may exist."
    )


def trend(attack: Attack) -> str:
    return {True: "levelled off", False: "still rising", None: "cannot tell"}[attack.levelled_off]


def verdict(attack: Attack) -> list[str]:
    search, gain = attack.search, attack.late_gain
    notes = [] if attack.extra_turns.low > 0 else ["The attack found no weakness."]
    if search.tried_every_fleet:
        is_exact = attack.attacked.score.margin == 0 and not (search.games_with_faults or attack.attacked.faults)
        exactly = " If the policy draws nothing at random, this is exactly its worst case." * is_exact
        notes.append(f"It tried all {counted(search.fleets_tried, 'legal fleet')}.{exactly}")
        if is_exact:
            return notes
    if gain is None:
        return [*notes, "These games cannot tell whether the attack has levelled off."]
    meaning = {
        True: "it has levelled off",
        False: "it is still rising, and a larger budget should find more",
        None: "it is too noisy to tell whether it has levelled off",
    }
    return [*notes, f"The second half of the attack added {turns_text(gain)} turns: {meaning[attack.levelled_off]}."]


def fault_notes(attack: Attack, with_uniform: bool = True) -> list[str]:
    search, attacked, notes = attack.search, attack.attacked, []
    if search.games_with_faults:
        notes.append(
            f"In the search, {attack.agent} failed in {search.games_with_faults:,} of {counted(search.games, 'game')}"
            f"{', and the search stopped' * (search.games < search.budget)}. Those were not taken for weakness:"
        )
        notes += [f"  fleet {fault.fleet} (seed {fault.seed}): {fault.reason}" for fault in search.faults]
    if search.illegal_actions:
        illegal = counted(search.illegal_actions, "illegal action")
        notes.append(f"In the search, {attack.agent} played {illegal}. They cost turns, so the search sought them out.")
    for fleets, result in [("the fleets found", attacked), ("random fleets", attack.uniform)][: 1 + with_uniform]:
        notes += [note if note[0] == " " else f"On {fleets}, {note}" for note in wording.fault_notes([result])]
    if 0 < len(attacked.faults) < attacked.trial.games:
        finished = mean_of(np.delete(attacked.turns, [fault.game for fault in attacked.faults]))
        notes.append(f"On the fleets found, the games that {attack.agent} finished took {turns_text(finished)} turns.")
    return notes


def column_notes(attacks: Collection[Attack]) -> list[str]:
    """For a comparison's table."""
    notes = [lower_bound(attack) for attack in itertools.islice(attacks, 1)]
    if rising := [attack.agent for attack in attacks if attack.levelled_off is False]:
        notes.append(f"The attack was still rising on {', '.join(rising)}, so a larger budget should find more.")
    if unsure := [attack.agent for attack in attacks if attack.levelled_off is None]:
        notes.append(f"These games cannot tell whether the attack has levelled off on {', '.join(unsure)}.")
    return notes + [note for attack in attacks for note in fault_notes(attack, with_uniform=False)]


def chart_range(attack: Attack) -> tuple[float, float]:
    """Of the turns on a curve's axis. Noise is not blown up to look like a rise."""
    turns = [attack.uniform_turns, attack.mean_turns, *(point.turns.value for point in attack.search.curve)]
    return 0.95 * min(turns), 1.05 * max(turns)


def curve_rows(attack: Attack) -> list[list[str]]:
    """Each bar starts at the uniform mean."""
    curve, start = attack.search.curve, attack.uniform_turns
    longest = max([start / 5, *(point.turns.value - start for point in curve)])
    bars = ("#" * round(_BAR * (point.turns.value - start) / longest) for point in curve)
    return [
        [f"{point.games:,}", turns_text(point.turns), f"|{bar:.<{_BAR}}"]
        for point, bar in zip(curve, bars, strict=True)
    ]


def picture(attack: Attack) -> list[str]:
    rows, columns = attack.rules.grid.labels
    shares = attack.cell_shares
    marks = (["#" if share == 1 else str(round(10 * share) or ".") for share in row] for row in shares.tolist())
    lines = [f"{label:>3} {' '.join(row)}" for label, row in zip(["", *rows], [columns, *marks], strict=True)]
    return lines + ["# is in every fleet, and 1 to 9 in that many tenths."] * bool(((shares > 0) & (shares < 1)).any())
