"""What `evaluate`, `compare` and `exploit` do with their results: print them, and write exports, pages and figures."""

import inspect
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from battleship_train.app.cli import flags
from battleship_train.app.cli.flags import Flag, mistake, with_flags
from battleship_train.app.cli.output import discard, playing, say, show

if TYPE_CHECKING:
    from battleship_agents import RoundRobin

with_outputs = with_flags(
    "files",
    "Files to write",
    Flag("export", Path, "Write every game's result to this new .csv or .json file."),
    Flag("report", Path, "Write a page that works offline to this new .html file."),
    Flag("figures", Path, "Save the report's figures in this folder, as PNG and SVG."),
    Flag("diagnosed_games", int, "Games to diagnose for each agent in Hunt: by default up to 200, as time allows."),
)
# They change no figure, and name the writer's own files and machines.
_NOT_REPEATED = ("--report", "--figures", "--export", "--save", "--workers", "--scheduler")
_DUELS_A_PAIR = 100, 1000
_NOT_FOR_THE_MATRIX = ("own_fleets", "wrapper", "retries", "concurrency", "journal")


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The flags of both `evaluate` and `compare`, which get them as the dicts `files`, `rules` and `options`."""

    @wraps(command)
    def merge(**given: Any) -> None:
        rules = given.pop("rules") | given.pop("benchmark_rules")
        options = given.pop("handling") | given.pop("text") | given.pop("where") | given.pop("hiding")
        options |= given.pop("changing")
        if given["files"].get("diagnosed_games") is not None:
            from battleship_agents.reporting.section import is_diagnosed

            if given.get("round_robin") or "wrapper" in options or not is_diagnosed(rules.get("game", "hunt")):
                raise mistake("--diagnosed-games would do nothing: only Hunt is diagnosed, and not with --wrapper")
        command(**given, rules=rules, options=options)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
    merge.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    groups = flags.with_handling, flags.with_text, flags.with_workers, flags.with_both_fleets, flags.with_wrapper
    return flags.with_rules(flags.with_benchmark(reduce(lambda inner, add: add(inner), groups, with_outputs(merge))))


@dataclass(frozen=True)
class Outputs:
    """Making one refuses, before any game is played, what `deliver` would refuse."""

    arguments: Sequence[str]  # of the command
    as_json: bool
    export: Path | None = None
    report: Path | None = None
    figures: Path | None = None
    diagnosed_games: int | None = None
    save: Path | None = None  # for an attack's fleets

    def __post_init__(self) -> None:
        from battleship_agents.reporting.exports import require_export_path
        from battleship_agents.reporting.report import check_diagnosed_games, require_figure_folder, require_page_path
        from battleship_env.files.writing import require_new_file

        if self.diagnosed_games is not None and not (self.report or self.figures):
            raise mistake("--diagnosed-games goes with --report or --figures")
        check_diagnosed_games(self.diagnosed_games)
        checks = {require_export_path: self.export, require_page_path: self.report, require_new_file: self.save}
        files = [require(path).resolve() for require, path in checks.items() if path]
        folders = [require_figure_folder(self.figures).resolve()] if self.figures else []
        for file, other in itertools.combinations(files + folders, 2):
            if other.is_relative_to(file):
                raise mistake(f"{file} cannot be both a file and another output")

    def deliver(self, results: Any, agents: Sequence[str] = (), **options: Any) -> None:
        """Each output is made whatever befalls the others. The export comes first, and the slow report last."""
        from battleship_agents import export_games
        from battleship_env.files.writing import write_new

        steps: list[Callable[[], object]] = [partial(show, results, self.as_json)]
        if self.export:
            steps.insert(0, partial(write_new, self.export.expanduser(), partial(export_games, results)))
        if self.save:
            steps.insert(0, partial(write_new, self.save.expanduser(), results.write_fleets))
        if self.report or self.figures:
            steps.append(partial(self._write_report, results, agents, options))
        _do_all(steps)

    def _write_report(self, results: Any, agents: Sequence[str], options: dict[str, Any]) -> None:
        from battleship_agents import Report
        from battleship_agents.comparison.ranking import as_ranking
        from battleship_agents.reporting.report import figures_in
        from battleship_env.files.writing import write_new

        def write_page(path: Path) -> None:
            lines.append(f"Wrote {write_new(path.expanduser(), report.save)}.")

        def write_figures(folder: Path) -> None:
            if figures_in(folder):  # another's have come since
                write_new(folder.expanduser(), report.save_figures)
            else:
                lines.append(f"Wrote {len(report.save_figures(folder))} files of figures to {folder}.")

        ranking: Any = as_ranking(results["duel"] if isinstance(results, dict) else results)
        with playing() as progress:
            robin = _duels_for_matrix(ranking, agents, options | {"progress": progress})
            ties = [each for each in ranking.with_round_robin(robin).verdicts() if not each.told_apart] if robin else []
            lines = [f"By the report's round robin, {tie}" for tie in ties if tie.duel_winner]
            report = Report(
                results,
                round_robin=robin,
                diagnosed_games=self.diagnosed_games,
                command=_repeating_command(self.arguments, ranking.spec.seed, self.report or Path()),
                progress=progress,
            )
            writers = (write_page, self.report), (write_figures, self.figures)
            _do_all([partial(write, path) for write, path in writers if path])
        if not self.as_json:
            say(*lines)


def _do_all(steps: Sequence[Callable[[], object]]) -> None:
    """Then raise the first error, and tell of the others. Only Ctrl-C stops the steps."""
    errors: list[BaseException] = []
    for step in steps:
        try:
            step()
        except (BrokenPipeError, SystemExit):  # the reader has seen enough, which rich answers by exiting
            discard(sys.stdout)
        except Exception as error:
            errors.append(error)
    for other in errors[1:]:
        say(f"battleship: {other}", file=sys.stderr)
    if errors:
        raise errors[0]


def _duels_for_matrix(comparison: Any, agents: Sequence[str], options: dict[str, Any]) -> "RoundRobin | None":
    """A round robin among a duel's ranked agents, in which each plays about as many games again."""
    from battleship_agents import round_robin
    from battleship_agents.reporting.section import MOST_SHOWN

    if not comparison.needs_round_robin or not 2 <= (count := len(comparison.results)) <= MOST_SHOWN:
        return None
    if any(result.replies for result in comparison.results):  # a language model's games are paid for
        return None
    spec, (fewest, most) = comparison.spec, _DUELS_A_PAIR
    options = {name: value for name, value in options.items() if name not in _NOT_FOR_THE_MATRIX}
    options["games"] = min(max(spec.games // (count - 1), fewest), most, spec.games)
    return round_robin([agent for agent in agents if agent not in comparison.skipped], spec.rules, **options)


def _repeating_command(arguments: Sequence[str], seed: int, page: Path) -> str:
    from battleship_agents.reporting.report import with_report_flag

    kept, words = [], iter(arguments)
    for word in words:
        if word in _NOT_REPEATED:
            next(words, None)
        elif word.partition("=")[0] not in (*_NOT_REPEATED, "--json"):
            kept.append(word)
    if seed and not any(word.partition("=")[0] == "--seed" for word in kept):  # it was drawn in secret
        kept += ["--seed", str(seed)]
    return with_report_flag(["battleship", *kept], page)
