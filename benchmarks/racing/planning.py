"""What search and self-play need: sampled states, rollouts from them, and the vector env for both players."""

import gymnasium as gym
import numpy as np
from rich.console import RenderableType

from battleship_agents import make_agent, sample_states
from battleship_env import ENV_IDS, Rules, two_player
from battleship_env.arrays import Array
from benchmarks.racing.ours import draw_from_masks
from benchmarks.racing.sections import rates_and_ratios
from benchmarks.racing.turns import Burst, Workload, in_turns

_STATES = 1000
_PETTINGZOO, _BOTH = "PettingZoo env", "Both players, 1,024 boards"
_DEALT, _SAMPLED = "Hunt from reset", "Hunt from set_states"


def planning(rounds: int = 20, seconds: float = 0.15) -> list[RenderableType]:
    """A sampled state counts as a step, so 10,000 a second is 1,000 states in 100 ms."""
    positions = [(game, steps) for game in ("hunt", "duel", "salvo", "classic") for steps in (0, 20)]
    workloads = {
        f"States: {game}, step {steps}": Workload("planning.states", (game, steps)) for game, steps in positions
    }
    workloads |= {_DEALT: Workload("planning.rollouts", (False,)), _SAMPLED: Workload("planning.rollouts", (True,))}
    workloads |= {_PETTINGZOO: Workload("planning.pettingzoo"), _BOTH: Workload("planning.both_players", (1024,))}
    return rates_and_ratios(in_turns(workloads, rounds, seconds), [(_SAMPLED, _DEALT), (_BOTH, _PETTINGZOO)])


def _position(game: str, steps: int) -> tuple[Rules, Array]:
    env = gym.make(ENV_IDS[game])
    agent, (observation, info) = make_agent("salvo-hard", Rules(game=game), seed=0), env.reset(seed=0)
    for _ in range(steps):
        observation, *_, info = env.step(agent.act(observation[None], info["action_mask"][None] > 0)[0])
    return Rules(game=game), observation


def states(game: str, steps: int) -> Burst:
    rules, observation = _position(game, steps)
    return lambda: len(sample_states(rules, observation, _STATES))


def rollouts(from_states: bool) -> Burst:
    """A hundred steps of random play, with the time to start them."""
    envs, sampled = gym.make_vec(ENV_IDS["hunt"], _STATES).unwrapped, sample_states(*_position("hunt", 20), _STATES, 0)
    bits, actions = np.zeros(1, np.uint64), np.zeros(_STATES, np.int64)

    def burst() -> int:
        _, info = envs.set_states(sampled) if from_states else envs.reset()  # type: ignore[attr-defined]
        for _ in range(100):
            draw_from_masks.unchecked(info["action_mask"], bits, actions)
            info = envs.step(actions)[4]
        return 100 * _STATES

    return burst


def pettingzoo() -> Burst:
    env, bits, action = two_player.env(), np.zeros(1, np.uint64), np.zeros(1, np.int64)

    def one_game() -> int:
        env.reset()
        steps = 0
        while not (last := env.last())[2]:
            draw_from_masks.unchecked(last[0]["action_mask"][None], bits, action)
            env.step(action[0])
            steps += 1
        return steps

    return one_game


def both_players(boards: int) -> Burst:
    envs, bits, actions = two_player.vector_env(boards), np.zeros(1, np.uint64), np.zeros(boards, np.int64)
    _, info = envs.reset(seed=0)

    def burst() -> int:
        nonlocal info
        draw_from_masks.unchecked(info["action_mask"], bits, actions)
        info = envs.step(actions)[4]
        return int(np.count_nonzero(info.get("_illegal", 0)))

    for _ in range(400):  # games begin together, and take this long to fall out of step
        burst()
    return burst
