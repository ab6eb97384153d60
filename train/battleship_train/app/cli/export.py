"""`battleship export`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import with_loading, with_rules
from battleship_train.app.cli.output import progress_bar, say


@with_rules
@with_loading
def export(
    agent: Annotated[
        str, typer.Argument(help="ppo, ppo/NAME, a run's folder, or a MaskablePPO .zip.", show_default=False)
    ],
    file: Annotated[Path, typer.Argument(help="A new .onnx file.", show_default=False)],
    *,
    loading: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Write a network as an ONNX file, which plays without torch."""
    with progress_bar():
        from battleship_agents import export_onnx

        file = export_onnx(agent, file, **loading, **rules)
    say(f"Saved {file}. Play it with: battleship evaluate {shlex.quote(str(file))}")
