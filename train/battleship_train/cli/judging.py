"""`battleship evaluate` and `battleship compare`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType

from battleship_train.cli.flags import POLICY_FLAGS, RULE_FLAGS, WORKER_FLAGS, WORKERS_PANEL, with_flags
from battleship_train.cli.progress import progress_bar

Games = Annotated[int, typer.Option(help="Games for each agent.")]
Seed = Annotated[int, typer.Option(help="Which set of evaluation fleets.")]
Opponent = Annotated[str | None, typer.Option(help="In a duel: any agent.", show_default="salvo-hard")]
Export = Annotated[Path | None, typer.Option(help="Write every game's result to this new .csv or .json file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]

_RULES_PANEL = "Rules (by default a saved agent's own, or else Hunt's)"
_POLICIES_PANEL = "Your own policies"
_AGENTS = (
    "random, hunt-target, parity, j2fk2, spiral, spiral-switch, salvo-easy, salvo-medium, salvo-hard, posterior, "
    "search, search-fast, ppo, heron and lattice for Rangefinder, a run's folder, "
    "a firing table's or a chain's file, module:attribute, file.py:attribute, or a Stable-Baselines3 .zip."
)
_ENTRANTS = f"{_AGENTS} Any other folder stands for the entries in it."


@with_flags("rules", RULE_FLAGS, _RULES_PANEL)
@with_flags("staffing", WORKER_FLAGS, WORKERS_PANEL)
@with_flags("handling", POLICY_FLAGS, _POLICIES_PANEL)
def evaluate(
    agent: Annotated[str, typer.Argument(help=_AGENTS, show_default=False)],
    *,
    games: Games = 10_000,
    seed: Seed = 0,
    opponent: Opponent = None,
    as_json: Json = False,
    export: Export = None,
    handling: dict[str, Any],
    staffing: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Measure one agent on the evaluation fleets."""
    with _playing(export) as progress:
        import battleship_agents
        from battleship_agents.report import comparison_table

        result = battleship_agents.evaluate(
            agent, games=games, seed=seed, opponent=opponent, progress=progress, **handling, **staffing, **rules
        )
    _show(result.to_dict() if as_json else comparison_table(battleship_agents.Comparison(result.trial, [result])))
    _export(result, export)


@with_flags("rules", RULE_FLAGS, _RULES_PANEL)
@with_flags("staffing", WORKER_FLAGS, WORKERS_PANEL)
@with_flags("handling", POLICY_FLAGS, _POLICIES_PANEL)
def compare(
    agents: Annotated[list[str] | None, typer.Argument(help=_ENTRANTS, show_default="all built-in agents")] = None,
    *,
    games: Games = 10_000,
    seed: Seed = 0,
    opponent: Opponent = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Add the built-in agents to those named.")] = False,
    competition: Annotated[
        bool, typer.Option("--competition", help="Play by the competition's rules, beside its published figures.")
    ] = False,
    all_games: Annotated[
        bool, typer.Option("--all-games", help="One table for Hunt, Hunt with sonar and Duel.")
    ] = False,
    round_robin: Annotated[
        bool, typer.Option("--round-robin", help="Duels between every pair, for a win matrix and ratings.")
    ] = False,
    as_json: Json = False,
    export: Export = None,
    handling: dict[str, Any],
    staffing: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Rank agents on the same fleets."""
    if all_games and (rules or competition or opponent):
        raise ValueError("--all-games plays by default rules: leave out --competition, --opponent and the rule flags")
    if round_robin and (all_games or competition or opponent):
        raise ValueError(
            "in --round-robin the agents duel each other: leave out --all-games, --competition and --opponent"
        )
    with _playing(export) as progress:
        import battleship_agents
        from battleship_agents.report import comparison_table, overview_table, round_robin_table

        shared: dict[str, Any] = {"games": games, "seed": seed, "baselines": baselines, "progress": progress}
        shared |= handling | staffing
        results: Any
        if all_games:
            results = by_game = battleship_agents.compare_all_games(agents or (), **shared)
            output = {game: each.to_dict() for game, each in by_game.items()} if as_json else overview_table(by_game)
        elif round_robin:
            results = battleship_agents.round_robin(agents or (), **shared, **rules)
            output = results.to_dict() if as_json else round_robin_table(results)
        else:
            results = comparison = battleship_agents.compare(
                agents or (), opponent=opponent, competition=competition, **shared, **rules
            )
            output = comparison.to_dict() if as_json else comparison_table(comparison)
    _show(output)
    _export(results, export)


@contextmanager
def _playing(export: Path | None) -> Iterator[Callable[[str, int, int], None]]:
    """Whatever a policy prints goes to stderr, so that stdout holds the results alone."""
    with progress_bar() as progress, redirect_stdout(sys.stderr):
        if export is not None:
            from battleship_agents.export import require_export_path

            require_export_path(export)
        yield progress


def _export(results: Any, path: Path | None) -> None:
    if path is not None:
        from battleship_agents import export_games

        export_games(results, path)


def _show(output: dict[str, Any] | RenderableType) -> None:
    if isinstance(output, dict):
        print(json.dumps(output))
    else:
        Console().print(output)
