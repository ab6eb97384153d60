"""Compiling the kernels before the tests start: half on each core, rather than all of them on both."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_ENGINE = """
import gymnasium as gym
from battleship_agents import compare
from battleship_env import ENV_IDS

compare(["salvo-hard", "parity", "random"], game="duel", games=502, height=5, width=5, ships=(3, 2))
for name in ENV_IDS.values():
    env = gym.make_vec(name, 2)
    env.reset(seed=0)
    env.step(env.action_space.sample())
"""
_ODDS = """
import numpy as np
from battleship_agents import make_agent, posterior
from battleship_env import Rules

empty = np.zeros((1, 7, 10, 10), np.uint8)
make_agent("search", Rules()).act(empty, np.ones((1, 100), bool))
posterior(Rules(height=26, width=26), np.zeros((7, 26, 26)), estimate=True)
"""


def warm(cache):
    """Two processes can garble one cache, so each fills its own. A kernel that both compile is taken from one."""
    cache.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.parent) as scratch:
        first, second = Path(scratch, "engine"), Path(scratch, "odds")
        runs = [
            subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(folder)})
            for code, folder in ((_ENGINE, first), (_ODDS, second))
        ]
        if any([run.wait() for run in runs]):  # noqa: C419 (both must end)
            return  # the tests will show what is wrong
        for index in second.rglob("*.nbi"):
            folder = first / index.parent.relative_to(second)
            if not (folder / index.name).exists():
                folder.mkdir(exist_ok=True)
                for file in index.parent.glob(f"{index.stem}.*"):
                    shutil.copy(file, folder)
        first.rename(cache)
