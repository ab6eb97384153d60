"""`battleship solve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import RULE_FLAGS, Json, with_flags
from battleship_train.app.cli.output import playing, say, show


@with_flags("rules", "Rules (by default Hunt's, whose board is too large)", *RULE_FLAGS)
def solve(
    *,
    save: Annotated[
        Path | None, typer.Option(help="Write the hider's mix as a fleet file, in which repeats are weights.")
    ] = None,
    as_json: Json = False,
    rules: dict[str, Any],
) -> None:
    """Find the exact value of hide-and-seek on a small board."""
    with playing() as progress:
        import battleship_agents
        from battleship_env.files.writing import require_new_file

        path = save and require_new_file(save)
        solution = battleship_agents.solve(progress=progress, **rules)
    try:
        saved = path and solution.save(path)
    finally:
        show(solution, as_json)
    if saved and not as_json:
        say(f"Saved {saved}, against which the best seeker needs {solution.saved_value:.6f} shots")
