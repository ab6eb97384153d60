"""Saving every game as a replay."""

import os
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym


class RecordGames(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Saves each finished game as `folder/game-N.json`, skipping the numbers that are taken."""

    def __init__(self, env: gym.Env, folder: str | os.PathLike[str]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, folder=os.fspath(folder))
        gym.Wrapper.__init__(self, env)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._number = 0
        env.get_wrapper_attr("start_recording")()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            self.env.get_wrapper_attr("get_replay")().save(self._claim_file())
        return observation, reward, terminated, truncated, info

    def _claim_file(self) -> Path:
        """Creating the file claims its number, so several processes can share the folder."""
        while True:
            self._number += 1
            path = self.folder / f"game-{self._number}.json"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path
