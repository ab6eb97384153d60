"""`battleship diagnose`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import (
    AGENTS,
    Json,
    Seed,
    mistake,
    with_fleets,
    with_handling,
    with_rules,
    with_text,
)
from battleship_train.app.cli.output import playing, say, show


@with_rules
@with_fleets
@with_text
@with_handling
def diagnose(
    agent: Annotated[str, typer.Argument(help=AGENTS, show_default=False)],
    *,
    games: Annotated[
        int | None, typer.Option(help="Games to review.", show_default="200, or fewer where the odds are slow to count")
    ] = None,
    seed: Seed = 0,
    worst: Annotated[int, typer.Option(help="How many of the worst games to list and save.", min=0)] = 3,
    worst_by: Annotated[str, typer.Option(help="What makes a game bad: turns or given-up.")] = "turns",
    replays: Annotated[Path | None, typer.Option(help="Save the worst games in this folder, as replays.")] = None,
    wrapper: Annotated[
        str | None, typer.Option(help="Give none to review a run that was trained with a wrapper in the plain game.")
    ] = None,
    as_json: Json = False,
    handling: dict[str, Any],
    text: dict[str, Any],
    hiding: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Set each shot of a policy against the exact odds."""
    with playing() as progress:
        import battleship_agents
        from battleship_agents.diagnosis.findings import badness
        from battleship_env.files.writing import require_folder

        badness(worst_by)
        if not worst and (replays or worst_by != "turns"):
            raise mistake("--worst 0 lists no games, so --replays and --worst-by would do nothing")
        folder = replays and require_folder(replays)
        diagnosis = battleship_agents.diagnose(
            agent, games=games, seed=seed, wrapper=wrapper, progress=progress, **handling, **text, **hiding, **rules
        )
    saved = diagnosis.save_worst(folder, worst, worst_by) if folder else []
    if as_json:
        print(json.dumps(diagnosis.to_dict(worst, worst_by) | {"replays": list(map(str, saved))}))
    else:
        show(diagnosis.table(diagnosis.worst_games(worst, worst_by)), as_json)
        for path in saved:
            say(f"Saved {path}")
