"""Write docs/tutorial.ipynb from docs/tutorial.md."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parents[1] / "docs" / "tutorial.md"
NOTEBOOK = SOURCE.with_suffix(".ipynb")
_BLOCK = re.compile(r"^```(python|sh(?=\nbattleship)|text)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
_PICTURE = re.compile(r"^!\[.*\n", re.MULTILINE)


def cells(page: str) -> Iterator[tuple[str, str]]:
    """Each cell's type and source. The page's outputs and pictures are left out, as running the cells makes them."""
    first, *parts = _BLOCK.split(_PICTURE.sub("", page))
    yield "markdown", first
    for language, code, prose in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if language == "python":
            yield "code", re.sub(r"\A# (\w+\.py)\n", r"%%writefile \1\n", code)
        elif language == "sh":
            yield "code", re.sub(r"(?m)^battleship", "!battleship", code)
        yield "markdown", prose


def notebook() -> str:
    made: list[dict[str, Any]] = []
    for kind, source in cells(SOURCE.read_text(encoding="utf-8")):
        if lines := source.strip().splitlines(keepends=True):
            cell = {"cell_type": kind, "id": f"cell-{len(made)}", "metadata": {}, "source": lines}
            made.append(cell | {"execution_count": None, "outputs": []} if kind == "code" else cell)
    metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    whole = {"cells": made, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    NOTEBOOK.write_text(notebook(), encoding="utf-8")
