"""`battleship hardest`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import RULE_FLAGS, Json, with_flags
from battleship_train.app.cli.output import progress_bar, say, show


@with_flags("rules", "Rules (the board, the ships, touching and reveal shape the mix)", *RULE_FLAGS)
def hardest(
    *,
    out: Annotated[Path, typer.Option(help="The new file. It serves as --fleets and as an agent.")] = Path("mix.json"),
    games: Annotated[
        int | None, typer.Option(help="Games for each of the two.", show_default="400,000, or fewer on a large board")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same mix.")] = 0,
    as_json: Json = False,
    rules: dict[str, Any],
) -> None:
    """Make the mix of fleets that is hardest even when it is known, and tune robust for the same rules."""
    with progress_bar() as progress:
        from battleship_agents import hardest_mix
        from battleship_env.files.writing import require_new_file

        out = require_new_file(out)
        mix = hardest_mix(games=games, seed=seed, progress=progress, **rules)
    say(f"Saved {mix.save(out)}", file=sys.stderr)
    show(mix, as_json)
