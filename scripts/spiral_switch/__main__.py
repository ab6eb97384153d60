"""Search for the best spiral that widens as the small ships sink, on training fleets alone."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from battleship_agents import tables
from battleship_agents.statistics import mean_of
from scripts.spiral_switch.games import RULES, deal, shots
from scripts.spiral_switch.saving import save_chain
from scripts.spiral_switch.search import finalists
from scripts.spiral_switch.spirals import Design

_FEWEST_FLEETS = 2


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.spiral_switch", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fleets", type=int, default=80_000, help="in a race of openings, and for the finalists")
    parser.add_argument("--out", type=Path, default=Path("runs/spirals"), help="a new folder for the best chains")
    options = parser.parse_args(arguments)
    if options.fleets < _FEWEST_FLEETS or options.seed < 0:
        parser.error(f"--fleets must be {_FEWEST_FLEETS} or more, and --seed 0 or more")
    if options.out.exists():
        parser.error(f"{options.out} already exists: choose a new folder")
    options.out.mkdir(parents=True)

    rng = np.random.default_rng(options.seed)
    pure, coarse_first = finalists(True, rng, options.fleets), finalists(False, rng, options.fleets)
    scores = _judge(pure + coarse_first, rng, options.fleets)
    for name, designs in {"pure-spiral": pure, "spiral-switch": pure + coarse_first}.items():
        best = min((design for design in designs if design.widenings), key=scores.__getitem__)
        print(f"\n{save_chain(best.plan(), options.out, name)}: {best}")


def _judge(designs: list[Design], rng: np.random.Generator, fleets: int) -> dict[Design, float]:
    """Mean shots on fleets that no race has used."""
    games, rows = deal(rng, fleets), np.arange(fleets)
    j2fk2 = shots(tables.j2fk2(RULES), games, rows)
    print(f"{'Design':44}  Shots  Against j2fk2's {j2fk2.mean():.2f}")
    scores = {}
    for design in designs:
        counts = shots(design.plan(), games, rows)
        scores[design], gap = float(counts.mean()), mean_of(counts - j2fk2)
        print(f"{_summary(design):44}  {scores[design]:.2f}  {gap.value:+.2f} ± {gap.margin:.2f}", flush=True)
    return scores


def _summary(design: Design) -> str:
    lengths = ", ".join(str(widening.length) for widening in design.widenings)
    form = "coarse first" if design.opening.lead else "pure"
    return f"{form}, widening for lengths {lengths}" if lengths else f"{form}, never widening"


if __name__ == "__main__":
    main()
