"""PPO on two cores: its steps a second, the env's share of them, and the time that it needs to play well."""

from collections.abc import Sequence

from rich.console import RenderableType

from benchmarks.racing.sections import new_table, rates_and_ratios
from benchmarks.racing.turns import Workload, alone, in_turns, median_and_spread

_OURS, _UNFOCUSED, _STOCK = "The demo recipe", "… learning from every step", "Stock MaskablePPO, DummyVecEnv"


def ppo(rounds: int = 11, steps: int = 16_384) -> list[RenderableType]:
    alone(Workload("learners.env_shares", (1,), cores=2))  # compiles
    workloads = {
        _OURS: Workload("learners.ours", (steps,), cores=2),
        _UNFOCUSED: Workload("learners.ours", (steps, 1.0), cores=2),
        _STOCK: Workload("learners.stock", (steps,), cores=2),
    }
    tables = rates_and_ratios(in_turns(workloads, rounds, 0), [(_OURS, _STOCK), (_UNFOCUSED, _STOCK)])
    share, spread = median_and_spread(alone(Workload("learners.env_shares", (rounds * steps,), cores=2)), "{:.2%}")
    return [*tables, f"The games take {share} of a rollout and its update (middle half {spread})."]


def learning(seeds: Sequence[int] = (0, 1, 2), games: int = 10_000) -> list[RenderableType]:
    table = new_table("Seed", "Seconds, whole command", f"Shots on {games:,} fleets", "Fewer than j2fk2")
    for seed in seeds:
        table.add_row(str(seed), *alone(Workload("learners.train_and_judge", (seed, games), cores=2)))
    return [table]
