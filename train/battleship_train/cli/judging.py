"""`battleship evaluate` and `battleship compare`."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType

from battleship_train.cli.flags import RULE_FLAGS, with_flags
from battleship_train.cli.progress import progress_bar

Games = Annotated[int, typer.Option(help="Games for each agent.")]
Seed = Annotated[int, typer.Option(help="Which set of evaluation fleets.")]
Opponent = Annotated[str | None, typer.Option(help="In a duel: a name, folder or file.", show_default="salvo-hard")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]

_RULES_PANEL = "Rules (by default a saved agent's own, or else Hunt's)"
_AGENTS = (
    "random, hunt-target, parity, j2fk2, spiral, spiral-switch, salvo-easy, salvo-medium, salvo-hard, posterior, "
    "search, search-fast, ppo, heron and lattice for Rangefinder, a run's folder, "
    "or a firing table's or a chain's file."
)
_ENTRANTS = f"{_AGENTS} Any other folder stands for the entries in it."


@with_flags("rules", RULE_FLAGS, _RULES_PANEL)
def evaluate(
    agent: Annotated[str, typer.Argument(help=_AGENTS, show_default=False)],
    *,
    games: Games = 10_000,
    seed: Seed = 0,
    opponent: Opponent = None,
    as_json: Json = False,
    rules: dict[str, Any],
) -> None:
    """Measure one agent on the evaluation fleets."""
    with progress_bar() as progress:
        import battleship_agents
        from battleship_agents.report import comparison_table

        result = battleship_agents.evaluate(
            agent, games=games, seed=seed, opponent=opponent, progress=progress, **rules
        )
    _show(result.to_dict() if as_json else comparison_table(battleship_agents.Comparison(result.trial, [result])))


@with_flags("rules", RULE_FLAGS, _RULES_PANEL)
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
    as_json: Json = False,
    rules: dict[str, Any],
) -> None:
    """Rank agents on the same fleets."""
    if all_games and (rules or competition or opponent):
        raise ValueError("--all-games plays by default rules: leave out --competition, --opponent and the rule flags")
    with progress_bar() as progress:
        import battleship_agents
        from battleship_agents.report import comparison_table, overview_table

        shared: dict[str, Any] = {"games": games, "seed": seed, "baselines": baselines, "progress": progress}
        if all_games:
            by_game = battleship_agents.compare_all_games(agents or (), **shared)
            output = {game: each.to_dict() for game, each in by_game.items()} if as_json else overview_table(by_game)
        else:
            comparison = battleship_agents.compare(
                agents or (), opponent=opponent, competition=competition, **shared, **rules
            )
            output = comparison.to_dict() if as_json else comparison_table(comparison)
    _show(output)


def _show(output: dict[str, Any] | RenderableType) -> None:
    if isinstance(output, dict):
        print(json.dumps(output))
    else:
        Console().print(output)
