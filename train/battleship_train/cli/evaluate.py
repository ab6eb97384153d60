"""`battleship evaluate` and `battleship compare`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.cli.flags import POLICY_FLAGS, RULE_FLAGS, WORKER_FLAGS, WORKERS_PANEL, with_flags
from battleship_train.cli.output import playing, show
from battleship_train.cli.reporting import REPORT_FLAGS, REPORT_PANEL, Reporting, duels_for_matrix

Games = Annotated[int, typer.Option(help="Games for each agent.")]
Seed = Annotated[int, typer.Option(help="Which set of evaluation fleets.")]
Opponent = Annotated[str | None, typer.Option(help="In a duel: any agent.", show_default="salvo-hard")]
Export = Annotated[Path | None, typer.Option(help="Write every game's result to this new .csv or .json file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]

RULES_PANEL = "Rules (by default a saved agent's own, or else Hunt's)"
POLICIES_PANEL = "Your own policies"
AGENTS = (
    "random, hunt-target, parity, j2fk2, spiral, spiral-switch, salvo-easy, salvo-medium, salvo-hard, posterior, "
    "search, search-fast, ppo, heron and lattice for Rangefinder, a run's folder, "
    "a firing table's or a chain's file, module:attribute, file.py:attribute, or a Stable-Baselines3 .zip."
)
_ENTRANTS = f"{AGENTS} Any other folder stands for the entries in it."


@with_flags("rules", RULE_FLAGS, RULES_PANEL)
@with_flags("worker_config", WORKER_FLAGS, WORKERS_PANEL)
@with_flags("handling", POLICY_FLAGS, POLICIES_PANEL)
@with_flags("sharing", REPORT_FLAGS, REPORT_PANEL)
def evaluate(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENTS, show_default=False)],
    *,
    games: Games = 10_000,
    seed: Seed = 0,
    opponent: Opponent = None,
    as_json: Json = False,
    export: Export = None,
    sharing: dict[str, Any],
    handling: dict[str, Any],
    worker_config: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Measure one agent on the evaluation fleets."""
    reporting = Reporting(**sharing)
    with playing() as progress:
        _check_outputs(export, reporting)
        import battleship_agents
        from battleship_agents.reporting.terminal import comparison_table

        result = battleship_agents.evaluate(
            agent, games=games, seed=seed, opponent=opponent, progress=progress, **handling, **worker_config, **rules
        )
    show(result.to_dict() if as_json else comparison_table(battleship_agents.Comparison(result.trial, [result])))
    _export(result, export)
    _report(reporting, result, context, as_json)


@with_flags("rules", RULE_FLAGS, RULES_PANEL)
@with_flags("worker_config", WORKER_FLAGS, WORKERS_PANEL)
@with_flags("handling", POLICY_FLAGS, POLICIES_PANEL)
@with_flags("sharing", REPORT_FLAGS, REPORT_PANEL)
def compare(
    context: typer.Context,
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
    sharing: dict[str, Any],
    handling: dict[str, Any],
    worker_config: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Rank agents on the same fleets."""
    if all_games and (rules or competition or opponent):
        raise ValueError("--all-games plays by default rules: leave out --competition, --opponent and the rule flags")
    if round_robin and (all_games or competition or opponent):
        raise ValueError(
            "in --round-robin the agents duel each other: leave out --all-games, --competition and --opponent"
        )
    reporting = Reporting(**sharing)
    with playing() as progress:
        _check_outputs(export, reporting)
        import battleship_agents
        from battleship_agents.reporting.terminal import comparison_table, overview_table, round_robin_table

        shared: dict[str, Any] = {"games": games, "seed": seed, "baselines": baselines, "progress": progress}
        shared |= handling | worker_config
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
    show(output)
    _export(results, export)
    _report(reporting, results, context, as_json, agents or [], shared)


def _check_outputs(export: Path | None, reporting: Reporting) -> None:
    from battleship_agents.reporting.exports import require_export_path

    if export is not None:
        require_export_path(export)
    reporting.check(export)


def _export(results: Any, path: Path | None) -> None:
    if path is not None:
        from battleship_agents import export_games

        export_games(results, path)


def _report(
    reporting: Reporting,
    results: Any,
    context: typer.Context,
    as_json: bool,
    agents: Sequence[str] = (),
    options: dict[str, Any] | None = None,
) -> None:
    """It comes after the results are shown, so that nothing here can cost them."""
    if reporting.is_wanted:
        sys.stdout.flush()
        with playing() as progress:
            robin = duels_for_matrix(results, agents, (options or {}) | {"progress": progress})
            lines = reporting.write(results, robin, context.obj, progress)
        if not as_json:
            print(*lines, sep="\n")
