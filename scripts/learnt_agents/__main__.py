"""Measure the learnt agents, or draw their learning curves."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from scripts.learnt_agents import away, cards, curves, value, worth


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.learnt_agents", description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    for name, module, games in (
        ("away", away, 10_000),
        ("worth", worth, 5000),
        ("value", value, 48_000),
        ("card", cards, 20_000),
    ):
        jobs.add_parser(name, help=module.__doc__).add_argument("--games", type=int, default=games)
    jobs.choices["value"].add_argument("--steps", type=int, default=3_600_000)
    jobs.choices["card"].add_argument("folder", type=Path)
    jobs.add_parser("curves", help=curves.__doc__).add_argument("--out", type=Path, default=curves.PICTURE)
    options = parser.parse_args(arguments)
    if options.job == "away":
        away.report(options.games)
    elif options.job == "value":
        value.report(options.games, options.steps)
    elif options.job == "worth":
        worth.report(options.games)
    elif options.job == "card":
        print(cards.record_results(options.folder, options.games).score)
    else:
        curves.draw(options.out)


if __name__ == "__main__":
    main()
