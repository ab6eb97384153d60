"""Seeded games on record. `python -m tests.recording` adds new ones to seeds/games.json and never alters one."""

import hashlib
import json

import gymnasium as gym
import numpy as np

from battleship_agents import make_agent
from tests.helpers import DUEL, HUNT, RANGEFINDER, ROOT, SALVO

RECORD = ROOT / "seeds/games.json"
ODD = {"height": 6, "width": 9, "ships": [1, 4, 2, 2]}
SETUPS = [
    *((HUNT, {}, agent) for agent in ("random", "parity", "salvo-easy", "salvo-medium", "salvo-hard")),
    *((HUNT, {"placement": "sequential"}, agent) for agent in ("hunt-target", "j2fk2", "spiral")),
    (HUNT, {"sonar": True}, "salvo-hard"),
    (
        HUNT,
        ODD | {"touching": False, "placement": "edges", "reveal": "cells", "sonar": True, "max_pings": 2},
        "salvo-hard",
    ),
    (HUNT, ODD | {"reveal": "nothing", "reward": "misses"}, "salvo-medium"),
    *((DUEL, {"opponent": level}, "salvo-hard") for level in ("salvo-easy", "salvo-medium", "salvo-hard")),
    (DUEL, ODD | {"sonar": False, "reward": "turns"}, "salvo-medium"),
    *((SALVO, {"opponent": level}, "j2fk2") for level in ("salvo-easy", "salvo-medium", "salvo-hard")),
    (SALVO, ODD | {"sonar": True, "reposition": True, "reward": "hits"}, "salvo-hard"),
    (HUNT, {"salvo": 3, "reveal": "cells"}, "salvo-hard"),
    (RANGEFINDER, {}, "heron"),
    (RANGEFINDER, {"low": [-10, -10], "decimals": 1}, "lattice"),
    (HUNT, {"placement": "sequential"}, "spiral-switch"),
    *((HUNT, {"height": 8, "width": 8}, agent) for agent in ("posterior", "search", "search-fast")),
    (DUEL, {}, "random"),
    (DUEL, {"height": 3, "width": 5, "ships": [2, 2], "touching": False}, "salvo-hard"),
    (DUEL, {"height": 4, "width": 8, "ships": [3, 1], "reveal": "nothing"}, "salvo-hard"),
    (DUEL, {"height": 26, "width": 26, "ships": [26, 13, 9, 9, 1]}, "salvo-hard"),
    (HUNT, {"height": 6, "width": 7, "ships": [2] * 16, "reveal": "nothing", "placement": "sequential"}, "salvo-easy"),
]
GAMES_IN_A_SERIES = 3


def play_series(env_id, options, agent_name, seed):
    """Games in a row from one seed: the actions, and a digest of all that the env returned."""
    env = gym.make(env_id, **options)
    agent, games = make_agent(agent_name, env.unwrapped.rules), []
    for game in range(GAMES_IN_A_SERIES):
        observation, info = env.reset(seed=None if game else seed)
        if hasattr(agent, "begin"):
            agent.begin(np.array([0]), np.array([game]))
        digest, actions, ended = hashlib.sha256(observation.tobytes()), [], False
        while not ended:
            actions.append(int(agent.act(observation[None], info["action_mask"][None])[0]))
            observation, reward, terminated, truncated, info = env.step(actions[-1])
            digest.update(observation.tobytes() + info["action_mask"].tobytes() + f"{reward + 0:.6f}".encode())
            ended = terminated or truncated
        games.append(
            {"actions": " ".join(map(str, actions)), "turns": info["turns"], "digest": digest.hexdigest()[:16]}
        )
    return games


def main():
    records = json.loads(RECORD.read_text()) if RECORD.exists() else []
    known = [(record["env"], record["options"], record["agent"]) for record in records]
    for env_id, options, agent in SETUPS:
        if (env_id, options, agent) not in known:
            seed = len(records)
            games = play_series(env_id, options, agent, seed)
            records.append({"env": env_id, "options": options, "agent": agent, "seed": seed, "games": games})
    RECORD.write_text("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n")


if __name__ == "__main__":
    main()
