"""`--report` and `--figures`, for `evaluate` and `compare`."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from battleship_train.cli.flags import Flag

if TYPE_CHECKING:
    from battleship_agents import RoundRobin

REPORT_FLAGS = (
    Flag("report", Path, "Write a page that works offline to this new .html file."),
    Flag("figures", Path, "Save the report's figures in this folder, as PNG and SVG."),
    Flag("diagnosed_games", int, "Games to diagnose for each agent in Hunt: by default up to 200, as time allows."),
)
REPORT_PANEL = "Report"

# They change no figure, and name the writer's own files and machines.
_NOT_REPEATED = ("--report", "--figures", "--export", "--workers", "--scheduler")
_DUELS_A_PAIR = 100, 1000


@dataclass(frozen=True)
class Reporting:
    report: Path | None = None
    figures: Path | None = None
    diagnosed_games: int | None = None

    @property
    def is_wanted(self) -> bool:
        return self.report is not None or self.figures is not None

    def check(self, export: Path | None) -> None:
        """Refuse, before any game is played, what `write` would refuse."""
        from battleship_agents.reporting.report import check_diagnosed_games, require_figure_folder, require_page_path

        if self.diagnosed_games is not None and not self.is_wanted:
            raise ValueError("--diagnosed-games goes with --report or --figures")
        check_diagnosed_games(self.diagnosed_games)
        files = [export, self.report and require_page_path(self.report)]
        if self.figures is not None:
            folder = require_figure_folder(self.figures).resolve()
            for file in filter(None, files):
                if folder.is_relative_to(file.expanduser().resolve()):
                    raise ValueError(f"{file} cannot be both a file and the figures' folder")

    def write(
        self,
        results: Any,
        round_robin: "RoundRobin | None",
        arguments: Sequence[str] | None,
        progress: Callable[[str, int, int], None],
    ) -> list[str]:
        """Returns a line on each thing written."""
        from battleship_agents import Report

        command = repeating_command(arguments) if arguments else None
        report = Report(
            results, round_robin=round_robin, diagnosed_games=self.diagnosed_games, command=command, progress=progress
        )
        lines = [f"Wrote {report.save(self.report)}."] if self.report else []
        if self.figures:
            lines.append(f"Wrote {len(report.save_figures(self.figures))} files of figures to {self.figures}.")
        return lines


def duels_for_matrix(results: Any, agents: Sequence[str], options: dict[str, Any]) -> "RoundRobin | None":
    """A round robin among a duel's ranked agents, in which each plays about as many games again."""
    from battleship_agents import Comparison, round_robin
    from battleship_agents.reporting.chapter import MOST_SHOWN

    comparison = results["duel"] if isinstance(results, dict) else results
    if not isinstance(comparison, Comparison):
        return None
    trial, count = comparison.trial, len(comparison.results)
    if not trial.rules.is_duel or not 2 <= count <= MOST_SHOWN:
        return None
    fewest, most = _DUELS_A_PAIR
    options = {**options, "games": min(max(trial.games // (count - 1), fewest), most, trial.games)}
    playing = [agent for agent in agents if agent not in comparison.skipped]
    return round_robin(playing, trial.rules, **options)


def repeating_command(arguments: Sequence[str]) -> str:
    kept, words = [], iter(arguments)
    for word in words:
        if word in _NOT_REPEATED:
            next(words, None)
        elif word.partition("=")[0] not in (*_NOT_REPEATED, "--json"):
            kept.append(word)
    return shlex.join(["battleship", *kept, "--report", "again.html"])
