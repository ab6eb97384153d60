"""The vector env for both players."""

from typing import Any

from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode
from numpy.typing import DTypeLike

from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.engine.state import MOVER
from battleship_env.env_base import observation_space
from battleship_env.fleets.hiders import HiderLike
from battleship_env.fleets.options import hiders_by_side
from battleship_env.vector import BattleshipVectorEnv


class TwoPlayerVectorEnv(BattleshipVectorEnv):
    """`vector_env` describes it. Row `i` plays the same games as the PettingZoo env does with `seed + i`."""

    _side = MOVER

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        reward: str | None = None,
        render_mode: str | None = None,
        observation_dtype: DTypeLike | None = None,
        max_episode_steps: int | None = None,
        fleets: HiderLike | None = None,
        own_fleets: HiderLike | None = None,
        **rules: Any,
    ) -> None:
        self._set_up(TwoPlayerVectorEnv.__init__, rules, render_mode, observation_dtype)
        spaces = observation_space(self.rules, self._dtype), Discrete(self.rules.action_count)
        self._lay_out(num_envs, *spaces, autoreset_mode, max_episode_steps)
        self._batch = GameBatch(self.rules, self.num_envs, reward, hiders_by_side(self.rules, fleets, own_fleets))
        self._tells_winner = False

    def _begun(self, chosen: Array) -> tuple[Array, dict[str, Any]]:
        observations, info = super()._begun(chosen)
        return observations, self._with_players(info)

    def _step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super()._step(actions)
        return observations, rewards, terminated, truncated, self._with_players(info)

    def _deal_at_once(self, ended: Array, observations: Array, last: dict[str, Array]) -> dict[str, Any]:
        return super()._deal_at_once(ended, observations, self._with_players(last))

    def _with_players(self, info: dict[str, Any]) -> dict[str, Any]:
        if "turns" in info:
            info["winner"], info["_winner"] = self._batch.winners() * info["_turns"], info["_turns"].copy()
        return info | {"player": self._batch.movers(), "_player": info["_action_mask"].copy()}
