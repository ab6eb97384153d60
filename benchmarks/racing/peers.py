"""The other Battleship envs under random legal play, each driven in the fastest way that we found."""

import itertools
import random
import runpy
import sys
from collections.abc import Sequence
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import Any

from benchmarks.racing.turns import Burst

_OPEN_SPIEL_GAME = (
    "battleship(board_width=10,board_height=10,ship_sizes=[5;4;3;3;2],ship_values=[1;1;1;1;1],"
    "num_shots=100,allow_repeated_shots=False,loss_multiplier=1.0)"
)


def shuffled_orders(cells: int, count: int = 256) -> list[list[int]]:
    """Where every cell is legal once, firing in one of these is random legal play, and choosing costs nothing."""
    rng = random.Random(0)
    return [rng.sample(range(cells), cells) for _ in range(count)]


def shuffled_points() -> list[list[tuple[int, int]]]:
    """As rows and columns of a 10×10 board."""
    return [[divmod(cell, 10) for cell in order] for order in shuffled_orders(100)]


def fire_in_orders(env: Any, orders: list[list[Any]]) -> Burst:
    """One whole game of a single env at each burst."""
    env.reset(seed=0)
    coming = itertools.cycle(orders)

    def one_game() -> int:
        env.reset()
        for steps, action in enumerate(next(coming), 1):
            if env.step(action)[2]:
                return steps
        raise AssertionError("a fleet outlived a shot at every cell")

    return one_game


def popgym(ships: Sequence[int] = (5, 4, 3, 3, 2)) -> Burst:
    import gymnasium as gym

    gym.register("POPGymBattleship-v0", "popgym.envs.battleship:Battleship")
    env = gym.make("POPGymBattleship-v0", board_size=10, ship_sizes=list(ships))
    return fire_in_orders(env, shuffled_points())


def pobax(boards: int, calls: int = 20) -> Burst:
    """Many steps in one compiled call, as its own trainer takes them. A game that ends is dealt anew at once."""
    import jax

    # `import pobax.envs` needs a module that its wheel lacks, so the env's own file is run alone.
    sys.modules["pobax.envs.wrappers.gymnax"] = SimpleNamespace(GymnaxWrapper=object)  # type: ignore[assignment]
    env = runpy.run_path(str(distribution("pobax").locate_file("pobax/envs/jax/battleship.py")))["Battleship"]()
    orders, rows = jax.numpy.array(shuffled_orders(100, boards)), jax.numpy.arange(boards)

    def step(carried: tuple[Any, ...], _: None) -> tuple[tuple[Any, ...], Any]:
        key, states, fired = carried
        keys = jax.random.split(key, boards + 1)
        observations, states, _, done, _ = jax.vmap(env.step)(keys[1:], states, orders[rows, fired])
        return (keys[0], states, (fired + 1) * ~done), observations

    play, key = jax.jit(lambda carried: jax.lax.scan(step, carried, length=calls)), jax.random.key(0)
    carried = key, jax.vmap(env.reset)(jax.random.split(key, boards))[1], 0 * rows

    def burst() -> int:
        nonlocal carried
        carried, _ = jax.block_until_ready(play(carried))
        return boards * calls

    return burst


def open_spiel() -> Burst:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game(_OPEN_SPIEL_GAME), random.Random(0)
    observer = make_observation(game, pyspiel.IIGObservationType(perfect_recall=True))  # its only one with a tensor
    actions = range(game.num_distinct_actions())

    def one_game() -> int:
        state = game.new_initial_state()
        while not state.is_terminal():
            observer.set_from(state, state.current_player())
            state.apply_action(rng.choice(list(itertools.compress(actions, state.legal_actions_mask()))))
        return len(state.history())

    return one_game
