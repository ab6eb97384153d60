"""`Report`: results, ready to be written as a page or as figures."""

import hashlib
import itertools
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from battleship_agents.comparison.ranking import Comparison, as_ranking
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import Progress
from battleship_agents.evaluation.spec import RECORDED_GAMES
from battleship_agents.exploitability.result import Attack
from battleship_agents.printing import rule_changes
from battleship_agents.reporting.html import render_page
from battleship_agents.reporting.section import Section, is_diagnosed
from battleship_env import Rules, UserError
from battleship_env.checks import require_extra, whole_number
from battleship_env.files.writing import require_folder, require_new_file, write_new, write_whole

_FIGURES = "leaderboard|recipes|curves|turns|first-shots|openings|ships|win-matrix|diagnosis|attacks"


class Report:
    """Results as one web page or as figures. No game is played again.

    Args:
        result: What `evaluate`, `compare`, `compare_all_games`, `round_robin` or `exploit` returned.
        round_robin: Gives a duel's comparison its win matrix.
        diagnosed_games: How many of each agent's games are diagnosed in Hunt. By default, as in `diagnose`.
        command: Shown as the way to repeat the results. By default it is worked out from them.
        progress: As in `evaluate`.
    """

    def __init__(
        self,
        result: Evaluation | Comparison | RoundRobin | Attack | Mapping[str, Comparison],
        *,
        round_robin: RoundRobin | None = None,
        diagnosed_games: int | None = None,
        command: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        check_diagnosed_games(diagnosed_games)
        parts = dict(result) if isinstance(result, Mapping) else {"": result}
        self._sections: dict[str, Section] = {}
        for name, part in parts.items():
            if (shown := as_ranking(part)) is None:
                raise UserError(f"a report is of a result such as compare's, not of a {type(part).__name__}")
            if shown.results:
                self._sections[name] = Section(
                    shown.with_round_robin(round_robin), diagnosed_games, progress, 1 / len(parts)
                )
        if not self._sections:
            raise UserError("a report needs the results of at least one agent")
        if round_robin and not any(each.ranking.round_robin and each.matrix for each in self._sections.values()):
            raise UserError("round_robin would do nothing: it must be by a compared duel's rules, among its agents")
        hunts = (each for each in self._sections.values() if is_diagnosed(each.rules.game))
        if diagnosed_games is not None and not any(each.has_moves for each in hunts):
            raise UserError("the number of diagnosed games would do nothing: only Hunt, with its moves, is diagnosed")
        self._command = command

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one page that needs no other file and no network. A path that is taken is refused."""
        path, sections = require_page_path(Path(path)), list(self._sections.values())
        derived = "\n".join(with_report_flag(_words(section), path) for section in sections)
        page = render_page(sections, self._command or derived, self._command is None)
        return write_new(path, partial(write_whole, content=page))

    def save_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each figure as PNG and SVG, making the folder if need be. One that holds figures is refused."""
        folder = require_figure_folder(Path(folder))
        from battleship_agents.reporting.figures import draw_figures

        files = {
            folder / f"{game}{'-' * bool(game)}{name}": content
            for game, section in self._sections.items()
            for name, content in draw_figures(section).items()
        }
        return [write_new(path, partial(write_whole, content=content)) for path, content in files.items()]


def check_diagnosed_games(games: int | None) -> None:
    if games is not None:
        whole_number("the number of diagnosed games", games, 1, RECORDED_GAMES)


def require_page_path(path: Path) -> Path:
    """Refuse, before any work is done, what would stop `save`."""
    if require_new_file(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"a report's name ends in .html, and {path} does not")
    return path.expanduser()


def require_figure_folder(folder: Path) -> Path:
    """Refuse, before any work is done, what would stop `save_figures`."""
    require_extra("figures", "saving figures")
    folder = require_folder(folder)
    if taken := figures_in(folder):
        raise UserError(f"{taken[0]} already exists: choose a new folder for the figures")
    return folder


def figures_in(folder: Path) -> list[Path]:
    return [path for path in folder.expanduser().glob("*") if re.search(rf"({_FIGURES})\.(png|svg)$", path.name)]


def with_report_flag(words: Iterable[str], page: Path) -> str:
    """The command for the `page`. It writes to a free name of its own, so that several can be run in one folder."""
    command = shlex.join(words)
    stem = f"again-{hashlib.sha256(command.encode(errors='replace')).hexdigest()[:6]}"
    names = (f"{stem}{f'-{number}' * (number > 1)}.html" for number in itertools.count(1))
    return f"{command} --report {next(name for name in names if name != page.name and not os.path.lexists(name))}"


def _words(section: Section) -> Iterator[str]:
    spec = section.spec
    yield from ("battleship", "compare", *section.scores)
    if section.is_round_robin:
        yield "--round-robin"
    yield from ["--competition"] if section.ranking.published else _rule_flags(spec.rules)
    if spec.opponent is not None:
        yield from (f"--{spec.opponent_role}", spec.opponent)
    for side, name in spec.hider_names.items():
        if side == "fleets" or not section.is_round_robin:
            yield from (f"--{side.replace('_', '-')}", name)
    if spec.wrapper:
        yield from ("--wrapper", spec.wrapper.name)
    yield from ("--games", str(spec.games), "--seed", str(spec.seed))
    if section.attacks:
        yield from ("--exploit", "--exploit-games", str(section.attacks[0].search.budget))
    if section.diagnoses:
        yield from ("--diagnosed-games", str(section.diagnoses[0].spec.games))


def _rule_flags(rules: Rules) -> Iterator[str]:
    yield from ("--game", rules.game)
    for name, value in rule_changes(rules).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            yield f"--{flag}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
