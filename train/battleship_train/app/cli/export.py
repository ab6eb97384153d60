"""`battleship export`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import mistake, with_loading, with_rules
from battleship_train.app.cli.output import progress_bar, say


@with_rules
@with_loading
def export(
    agent: Annotated[
        str, typer.Argument(help="ppo, ppo/NAME, a run's folder, or a MaskablePPO .zip.", show_default=False)
    ],
    file: Annotated[Path, typer.Argument(help="A new .onnx or .zip file.", show_default=False)],
    *,
    loading: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Write a network as an ONNX file, which plays without torch, or as a zip for MaskablePPO.load."""
    is_zip = file.suffix.lower() == ".zip"
    if not is_zip and file.suffix.lower() != ".onnx":
        raise mistake(f"the file's name must end in .onnx or .zip, which says what to write, not {file}")
    with progress_bar():
        import battleship_agents
        import battleship_train

        write = battleship_train.export_sb3 if is_zip else battleship_agents.export_onnx
        file = write(agent, file, **loading, **rules)
    say(f"Saved {file}. Play it with: battleship evaluate {shlex.quote(str(file))}{' --allow-pickle' * is_zip}")
