"""`battleship evaluate`."""

from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import AGENTS, Games, Json, Opponent, Seed
from battleship_train.app.cli.output import playing
from battleship_train.app.cli.reporting import Outputs, with_shared_flags


@with_shared_flags
def evaluate(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENTS, show_default=False)],
    *,
    games: Games = None,
    seed: Seed = 0,
    opponent: Opponent = None,
    as_json: Json = False,
    files: dict[str, Any],
    options: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Measure one agent on the evaluation fleets."""
    with playing() as progress:
        from battleship_agents import evaluate

        outputs = Outputs(context.obj, as_json, **files)
        result = evaluate(agent, games=games, seed=seed, opponent=opponent, progress=progress, **options, **rules)
    outputs.deliver(result)
