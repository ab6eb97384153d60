"""`battleship evaluate`."""

from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import (
    AGENTS,
    Games,
    Json,
    Opponent,
    Seed,
    with_benchmark,
    with_both_fleets,
    with_handling,
    with_rules,
    with_text,
    with_workers,
)
from battleship_train.app.cli.output import playing
from battleship_train.app.cli.reporting import Outputs, with_outputs


@with_rules
@with_benchmark
@with_both_fleets
@with_workers
@with_text
@with_handling
@with_outputs
def evaluate(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENTS, show_default=False)],
    *,
    games: Games = None,
    seed: Seed = 0,
    opponent: Opponent = None,
    as_json: Json = False,
    files: dict[str, Any],
    handling: dict[str, Any],
    text: dict[str, Any],
    where: dict[str, Any],
    hiding: dict[str, Any],
    benchmark_rules: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Measure one agent on the evaluation fleets."""
    with playing() as progress:
        from battleship_agents import evaluate

        outputs = Outputs(context.obj, as_json, **files)
        options = handling | text | where | hiding | rules | benchmark_rules
        result = evaluate(agent, games=games, seed=seed, opponent=opponent, progress=progress, **options)
    outputs.deliver(result)
