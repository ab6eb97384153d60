"""Evaluate a saved agent, and write the results on its card."""

from dataclasses import replace
from pathlib import Path

from battleship_agents import Evaluation, evaluate
from battleship_agents.players.neural.card import CARD_FILE, read_card
from battleship_env.files.writing import write_whole

_KEPT = ("games", "seed", "opponent", "mean_turns", "mean_turns_interval", "win_rate", "win_rate_interval")


def record_results(folder: Path, games: int) -> Evaluation:
    card, evaluation = read_card(folder), evaluate(folder, games=games)
    results = {name: value for name, value in evaluation.to_dict().items() if name in _KEPT and value is not None}
    write_whole(folder / CARD_FILE, replace(card, results=results).to_json().encode())
    return evaluation
