"""Our speed beside POPGym and OpenSpiel, what hiders cost, how that grows, and how long starting and training take.

Run on an idle machine with two cores: python benchmarks/speed.py [SECTION ...] [--earlier FOLDER]
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

SECTIONS = ("peers", "memory-env", "hiding", "planning", "wrappers", "growth", "memory", "start-up", "ppo", "learning")


def main(arguments: Sequence[str] | None = None) -> None:
    from rich.console import Console

    from benchmarks.racing import earlier, machine, planning, sections, starting, training, wrapping

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default, all")
    parser.add_argument("--earlier", type=Path, metavar="FOLDER", help="race a checkout of an earlier commit")
    options = parser.parse_args(arguments)
    chosen = options.sections or (() if options.earlier else SECTIONS)
    if options.earlier and not (options.earlier / "benchmarks/racing").is_dir():
        parser.error(f"{options.earlier} is not a checkout of this project: make one with git worktree add")
    if unknown := [name for name in chosen if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    if missing := machine.missing_packages():
        parser.error(f"it needs {', '.join(missing)}: pip install -c constraints.txt '.[benchmarks]'")
    measure = (
        sections.peers,
        sections.memory_env,
        sections.hiding,
        planning.planning,
        wrapping.wrapping,
        sections.growth,
        sections.memory,
        starting.start_up,
        training.ppo,
        training.learning,
    )
    console = Console(width=120, highlight=False)
    console.print(machine.describe(), end="\n\n")
    for name in chosen:
        console.print(*measure[SECTIONS.index(name)](), sep="\n", end="\n\n")
    if options.earlier:
        console.print(*earlier.earlier(options.earlier.resolve()), sep="\n")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    main()
