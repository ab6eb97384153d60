"""The rules and the board as a prompt. It is made from an observation, so it can give nothing away."""

from functools import lru_cache

import numpy as np

from battleship_env.arrays import Array
from battleship_env.moves.legality import length_to_place, open_kinds
from battleship_env.moves.outcomes import answer_to
from battleship_env.observations import by_plane
from battleship_env.rendering.scene import Mark, observed_scene
from battleship_env.rendering.text import draw_board
from battleship_env.rules import Rules

_SINKINGS = {
    "name": "You are told when a ship sinks.",
    "cells": "You are told when a ship sinks, and where it lay.",
    "nothing": "You are not told when a ship sinks.",
}
_LISTED = {"hit": "Hits", "miss": "Misses", "sonar_ship": "Sonar contacts", "pending": "Picked for this volley"}


def longest_prompt(rules: Rules) -> int:
    """An upper bound. No cell is drawn or listed more than a few times, but for its part in each wreck."""
    return 3000 + rules.cells * (48 + 4 * len(rules.ships))


@lru_cache(maxsize=16)
def describe_rules(rules: Rules) -> str:
    if "distance" in rules.planes:
        return (
            f"Find a ship that is hidden on one point (x, y) of whole numbers, from {rules.low} to {rules.high}, "
            "in as few guesses as you can. A wrong guess is told its straight-line distance from the ship."
        )
    lengths = ", ".join(map(str, rules.ships))
    ships = f"ships of lengths {lengths}" if rules.ships[1:] else f"one ship of length {lengths}"
    sentences = [
        f"You are playing Battleship on a board from A1 to {rules.cell_name(rules.cells - 1)}.",
        "Letters are columns and numbers are rows.",
        f"A fleet has {ships}. A ship lies across or down, and ships may {'not ' * (not rules.touching)}touch.",
    ]
    if not rules.traits.fires:
        return " ".join([*sentences, "Place your fleet so that the enemy needs as many shots as possible to sink it."])
    goal = "before the enemy sinks yours" if "enemy_shots" in rules.planes else "in as few turns as you can"
    volley = "one shot for each of your ships afloat" if rules.salvo == "ships" else f"{rules.salvo} shots"
    pings = "" if rules.max_pings is None else f", {rules.max_pings} times a game"
    options = (
        (rules.traits.places, "First place your own fleet."),
        (True, f"Sink the enemy's hidden fleet {goal}. Never fire at a cell twice. {_SINKINGS[rules.reveal]}"),
        (rules.shoot_again, "A hit keeps the turn."),
        (rules.has_volleys, f"A turn is a volley of {volley}. Pick one cell in each reply; they land together."),
        (rules.sonar, f"Instead of firing you may ping a cell{pings}, to see the ships in the 3x3 block round it."),
        (rules.reposition, "Once a game, each side may move an undamaged ship to a place that has not been fired at."),
        (rules.reposition, f"That takes no turn{', and makes the sonar readings of that fleet stale' * rules.sonar}."),
    )
    return " ".join(sentences + [sentence for applies, sentence in options if applies])


def describe_position(rules: Rules, observation: Array) -> str:
    planes = by_plane(rules.planes, observation)
    if "distance" in planes:
        guesses = np.flatnonzero(planes["miss"]).tolist()
        lines = [
            f"From {rules.cell_name(cell)}: {planes['distance'][cell]:.{min(rules.decimals, 4)}f}" for cell in guesses
        ]
        return "\n".join(["Distances so far:", *lines]) if lines else "You have not guessed yet."
    scene, is_placing = observed_scene(rules, observation, ""), length_to_place(rules, observation) > 0
    boards = scene.boards[-1:] if is_placing else scene.boards
    shown = {mark for board in boards for mark in board.marks.flat}
    legend = ", ".join(f"{mark.symbol} {mark.meaning}" for mark in Mark if mark in shown and mark is not Mark.UNKNOWN)
    # One under another, as a model reads line by line. It also reads a list of cells better than a grid.
    parts = [draw_board(board, 0, colour=False) for board in boards]
    if "miss" in planes and not is_placing:
        parts[0] += _lists(rules, planes)
    return "\n\n".join([*map("\n".join, parts), *[f"Key: {legend}"] * bool(legend)])


def _lists(rules: Rules, planes: dict[str, Array]) -> list[str]:
    cells = {label: planes[name] != 0 for name, label in _LISTED.items() if name in planes}
    if "sonar_ship" in planes:
        cells[_LISTED["sonar_ship"]] &= planes["hit"] == 0
    lines = [f"{label}: {rules.grid.names(np.flatnonzero(marked))}" for label, marked in cells.items() if marked.any()]
    for ship, length in enumerate(rules.ships):
        if np.count_nonzero(wreck := planes.get(f"sunk_{ship}", 0)) > length:  # the board cannot mark it as sunk
            lines.append(f"A sunk ship of length {length} lies among: {rules.grid.names(np.flatnonzero(wreck))}")
    return lines


def describe_result(rules: Rules, action: int, before: Array, after: Array) -> str:
    """What the player's last move found, or nothing if it found nothing."""
    told = answer_to(rules, action, False, before, after).told(rules)
    kind, cell, *_ = rules.action_parts(action)
    what = f"ping at {rules.cell_name(cell)}" if kind == "sonar" else f"shot at {rules.cell_name(cell)}"
    return told and f"Your last {'volley' if rules.has_volleys and kind == 'fire' else what}: {told}."


def describe_request(rules: Rules, observation: Array, mask: Array) -> str:
    """How to answer, with an example of each kind of move that is open."""
    ending = "End your reply with one {} in square brackets, such as {}."
    if "distance" in rules.planes:
        return ending.format("guess", f"[{rules.low[0]}, {rules.low[1]}]")
    if length := length_to_place(rules, observation):
        what = f"Place your ship of length {length}, by its top-left cell and the way it lies."
        return f"{what} {ending.format('place', '[A1 across] or [B1 down]')}"
    kinds = open_kinds(rules, mask)
    examples = {
        "fire": "[B2]",
        "sonar": "[ping B2]",
        "move": "[move A1 to C3 down], which takes your ship at A1 and lays it down from C3",
    }
    return ending.format("move", " or ".join(example for kind, example in examples.items() if kind in kinds))
