"""Battleship for Gymnasium and PettingZoo. Importing this package registers its envs."""

from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

import gymnasium as gym

from battleship_env.agent import Agent, IllegalActionError
from battleship_env.batch.games import GameBatch
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.batch.seat import Seat
from battleship_env.batch.snapshot import GameState
from battleship_env.checks import MissingExtraError, UserError
from battleship_env.engine.rng import FIRST_RESERVED_SEED
from battleship_env.engine.state import AGENT, NO_ACTION, NOBODY, OPPONENT, SIDES, WATER
from battleship_env.env import BattleshipEnv
from battleship_env.fleets.hiders import Hider, make_hider
from battleship_env.memory.env import MemoryEnv, MemoryVectorEnv
from battleship_env.memory.rules import BENCHMARKS, MemoryRules
from battleship_env.notation.cells import cell_name
from battleship_env.replay import Replay
from battleship_env.rules import GAMES, Rules
from battleship_env.salvo_ai.player import SalvoAI
from battleship_env.sb3_patch import patch_sb3
from battleship_env.vector import BattleshipVectorEnv

__all__ = [
    "AGENT",
    "BENCHMARKS",
    "ENV_IDS",
    "FIRST_RESERVED_SEED",
    "GAMES",
    "NOBODY",
    "NO_ACTION",
    "OPPONENT",
    "SIDES",
    "WATER",
    "Agent",
    "BattleshipEnv",
    "BattleshipVectorEnv",
    "GameBatch",
    "GameState",
    "Hider",
    "IllegalActionError",
    "MemoryEnv",
    "MemoryRules",
    "MemoryVectorEnv",
    "MissingExtraError",
    "OpponentBatch",
    "Replay",
    "Rules",
    "SalvoAI",
    "Seat",
    "UserError",
    "cell_name",
    "make_hider",
]

try:
    __version__ = version("battleship-env")
except PackageNotFoundError:  # run from a source tree
    __version__ = "unknown"

ENV_IDS = {game: f"Battleship/{game.title()}-v0" for game in GAMES}
"""The Gymnasium id of each name in `GAMES`."""

for _game, _env_id in ENV_IDS.items():
    gym.register(
        _env_id,
        entry_point="battleship_env.env:BattleshipEnv",
        vector_entry_point="battleship_env.vector:BattleshipVectorEnv",
        kwargs={"game": _game},
        # The env enforces the order itself, and that wrapper would refuse a step after `set_state` on a new env.
        order_enforce=False,
    )

gym.register(
    "Battleship/Memory-v0",
    entry_point="battleship_env.memory.env:MemoryEnv",
    vector_entry_point="battleship_env.memory.env:MemoryVectorEnv",
    order_enforce=False,
)

patch_sb3()

if find_spec("pettingzoo") is not None:
    import pettingzoo

    if hasattr(pettingzoo, "register"):  # older releases have no registry, and must not stop Gymnasium users
        for _game in ("duel", "salvo", "classic"):
            pettingzoo.register("aec", ENV_IDS[_game], "battleship_env.two_player:env", kwargs={"game": _game})
