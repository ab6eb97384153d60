"""Our envs under random legal play. A row that only resets has taken no step."""

from typing import Any

import gymnasium as gym
import numpy as np

from battleship_env import ENV_IDS, Rules, make_hider
from battleship_env.arrays import Array
from battleship_env.jit import Kernel
from benchmarks.racing.peers import fire_in_orders, shuffled_orders, shuffled_points
from benchmarks.racing.turns import Burst

_STEPS_A_BURST = 10_000
_ORDERS = 64
_MEMORY = "Battleship/Memory-v0"
_CALLS_TO_SETTLE = {
    "hunt": 300,
    "duel": 40,
    "hide": 6,
    "classic": 40,
}  # games begin together, and take this long to fall out of step


def single_hunt(**options: Any) -> Burst:
    return fire_in_orders(gym.make(ENV_IDS["hunt"], **options), shuffled_orders(100))


def single_duel(**options: Any) -> Burst:
    env, bits, action = gym.make(ENV_IDS["duel"], **options), np.zeros(1, np.uint64), np.zeros(1, np.int64)
    env.reset(seed=0)

    def one_game() -> int:
        (_, info), steps = env.reset(), 0
        while "turns" not in info:
            draw_from_masks.unchecked(info["action_mask"][None], bits, action)
            info, steps = env.step(action[0])[4], steps + 1
        return steps

    return one_game


def vector(
    game: str, boards: int, side: int = 10, threads: int = 1, reads_masks: bool = False, **options: Any
) -> Burst:
    """Hunt is played in shuffled orders, as POPGym is, unless it `reads_masks` as the duel must."""
    envs = gym.make_vec(ENV_IDS[game], boards, height=side, width=side, threads=threads, **options)
    observations, info = envs.reset(seed=0)
    actions, bits, fired = np.zeros(boards, np.int64), np.zeros(1, np.uint64), np.zeros(boards, np.int16)
    orders, none_stepped = np.array(shuffled_orders(side * side, _ORDERS), np.int16), np.zeros(boards, np.bool_)
    _follow_orders.unchecked(orders, none_stepped, fired, actions)

    def play(calls: int) -> int:
        nonlocal observations, info
        steps = 0
        for _ in range(calls):
            if reads_masks or game != "hunt":
                draw_from_masks.unchecked(info["action_mask"], bits, actions)
                observations, _, _, _, info = envs.step(actions)
                steps += int(np.count_nonzero(info.get("_illegal", none_stepped)))
            else:
                observations, _, _, _, info = envs.step(actions)
                steps += _follow_orders.unchecked(orders, info.get("_illegal", none_stepped), fired, actions)
        return steps

    play(_CALLS_TO_SETTLE[game])
    if game == "hide":  # whole games, as nearly all the work is in the last step
        return lambda: play(_CALLS_TO_SETTLE[game])
    return lambda: play(min(max(_STEPS_A_BURST // boards, 1), 100))


def single_memory() -> Burst:
    return fire_in_orders(gym.make(_MEMORY), shuffled_points())


def vector_memory(boards: int, benchmark: str = "popgym-medium", previous_action: bool | None = None) -> Burst:
    """In shuffled orders, on a 10×10 board."""
    envs = gym.make_vec(_MEMORY, boards, benchmark=benchmark, previous_action=previous_action)
    envs.reset(seed=0)
    actions, fired = np.zeros(envs.action_space.shape or (), np.int64), np.zeros(boards, np.int16)
    orders, follow = np.array(shuffled_orders(100, _ORDERS), np.int16), _follow_orders
    if actions.ndim == 2:
        orders, follow = np.array(shuffled_points()[:_ORDERS], np.int8), _follow_points
    follow.unchecked(orders, none_stepped := np.zeros(boards, np.bool_), fired, actions)

    def play(calls: int = 100) -> int:
        steps = 0
        for _ in range(calls):
            steps += follow.unchecked(orders, envs.step(actions)[4].get("_illegal", none_stepped), fired, actions)
        return steps

    play(_CALLS_TO_SETTLE["hunt"])
    return play


def uncopied_hunt() -> Burst:
    return vector("hunt", 1024, copy=False)


def hidden_by(hider: str | int | None) -> Burst:
    """Hunt on a hider's fleets, or on a list of this many."""
    fleets = make_hider("people", Rules()).hide(np.arange(hider)) if isinstance(hider, int) else hider
    return vector("hunt", 1024, fleets=fleets)


def only_copying(boards: int) -> Burst:
    observations, info = gym.make_vec(ENV_IDS["hunt"], boards).reset(seed=0)
    masks = info["action_mask"]

    def burst() -> int:
        for _ in range(10):
            observations.copy(), masks.copy()
        return 10 * boards

    return burst


def compile_everything() -> None:
    """Compiling takes memory of its own, so it is done in a process that is not measured."""
    for burst in (single_hunt(), single_duel(), vector("hunt", 2), vector("duel", 2, threads=2)):
        burst()


def memory_in_use(game: str, marks: tuple[int, ...]) -> list[float]:
    """Resident megabytes after each number of steps."""
    import psutil

    burst, steps, megabytes = vector(game, 1024), 0, []
    for mark in marks:
        while steps < mark:
            steps += burst()
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    return megabytes


@Kernel
def _follow_orders(orders: Array, stepped: Array, fired: Array, actions: Array) -> int:
    """Choose each row's next cell, from the top if the row has just been dealt. Returns how many rows stepped."""
    steps = 0
    for row in range(actions.size):
        fired[row] = min(fired[row] + 1, orders.shape[1] - 1) * stepped[row]
        actions[row] = orders[row % _ORDERS, fired[row]]
        steps += stepped[row]
    return steps


@Kernel
def _follow_points(orders: Array, stepped: Array, fired: Array, actions: Array) -> int:
    """The same for rows and columns."""
    steps = 0
    for row in range(fired.size):
        has_stepped = np.int64(stepped[row])
        shot = min(fired[row] + 1, orders.shape[1] - 1) * has_stepped
        point = orders[row & (_ORDERS - 1), shot]
        fired[row], actions[row, 0], actions[row, 1] = shot, point[0], point[1]
        steps += int(has_stepped)
    return steps


@Kernel
def draw_from_masks(masks: Array, state: Array, actions: Array) -> None:
    """Draws until the mask agrees, from an inline generator, so that choosing costs little beside the env."""
    bits = state[0]
    for row in range(len(masks)):
        while True:
            bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            actions[row] = ((bits >> np.uint64(32)) * np.uint64(masks.shape[1])) >> np.uint64(32)
            if masks[row, actions[row]]:
                break
    state[0] = bits
