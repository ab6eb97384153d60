"""`Battleship/Memory-v0`, single and vector: Hunt's games, shown and paid as the memory benchmarks do it."""

from typing import Any

from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from battleship_env.arrays import Array
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.checks import UserError, whole_number
from battleship_env.env import BattleshipEnv
from battleship_env.env_base import refuse_unknown
from battleship_env.fleets.hiders import HiderLike
from battleship_env.fleets.options import hiders_by_side
from battleship_env.memory.batch import MemoryBatch
from battleship_env.memory.rules import MEMORY_OPTIONS, MemoryRules
from battleship_env.vector import BattleshipVectorEnv


class MemoryEnv(BattleshipEnv):
    """Shows only whether the last shot was a new hit, so the agent must remember the rest.

    - Observation and action: `MemoryRules.observation_space` and `MemoryRules.action_space`.
    - Info: in pobax's `action_mask`; after a step `illegal`, which means a repeated shot; at the end `turns`.

    Args:
        reward: One of Hunt's, to train on in place of the benchmark's own.
        render_mode: As in `BattleshipEnv`. A frame shows every shot so far.
        fleets: As in `BattleshipEnv`. By default they are drawn as the benchmark draws them.
        **rules: `benchmark`, `previous_action`, `height`, `width` and `ships`, as in `MemoryRules`.
    """

    rules: MemoryRules

    def __init__(
        self,
        *,
        reward: str | None = None,
        render_mode: str | None = None,
        fleets: HiderLike | None = None,
        **rules: Any,
    ) -> None:
        self._take_rules(_memory_rules(MemoryEnv, rules), render_mode)
        self.observation_space, self.action_space = self.rules.observation_space, self.rules.action_space
        self._take_batch(OpponentBatch(self.rules, 1, reward=reward, hiders=hiders_by_side(self.rules, fleets, None)))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Fire one shot. Returns observation, reward, terminated, truncated and info."""
        if not self._playing:
            raise ResetNeeded("the game is over, or has not begun: call reset() before step()")
        reward, terminated, truncated, illegal = self._batch.play_one(self.rules.cell_of(action))
        observation, info = self._observe()
        info["illegal"] = illegal
        if self.render_mode == "human":
            self.render()
        if terminated or truncated:
            self._playing = False
            info |= self._batch.score(0)
            truncated = info["turns"] >= self.rules.turn_limit
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """In pobax's, which cells have not been fired at. POPGym's have no mask, and raise `ValueError`."""
        _require_mask(self.rules)
        return super().action_masks()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        rules, players = self.rules, self._batch.games.players
        info = {"action_mask": self._view.int8_mask.copy()} if rules.task.has_mask else {}
        if rules.previous_action:
            return rules.observe(players["hits"][0], players["last_action"][0])[0], info
        return players["hits"].item(), info


class MemoryVectorEnv(BattleshipVectorEnv):
    """Many games of `MemoryEnv` in one kernel call. It equals Gymnasium's `SyncVectorEnv` of them step for step.

    Actions are `(num_envs, 2)` rows and columns or, in pobax's, `(num_envs,)` cells.

    Args:
        num_envs: As in `BattleshipVectorEnv`, like the next four.
        autoreset_mode: When a finished game is dealt anew.
        render_mode: "ansi" or "rgb_array".
        threads: Only 1, as a step is too short to share among threads.
        max_episode_steps: Truncates a game before the benchmark does.
        reward: As in `MemoryEnv`, like the rest.
        fleets: What hides the fleets, in place of the benchmark's own way.
        **rules: The benchmark, and any changes to it.
    """

    rules: MemoryRules

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        reward: str | None = None,
        render_mode: str | None = None,
        threads: int | None = None,
        max_episode_steps: int | None = None,
        fleets: HiderLike | None = None,
        **rules: Any,
    ) -> None:
        if threads is not None and whole_number("threads", threads, 1) > 1:
            raise UserError(f"the memory env steps on one thread, as a step is too short to share: drop {threads=}")
        self._take_rules(_memory_rules(MemoryVectorEnv, rules), render_mode)
        self._lay_out(
            num_envs, self.rules.observation_space, self.rules.action_space, autoreset_mode, max_episode_steps
        )
        self._batch = MemoryBatch(self.rules, self.num_envs, reward, hiders_by_side(self.rules, fleets, None))
        self._tells_mask = self.rules.task.has_mask

    def action_masks(self) -> Array:
        """As in `MemoryEnv`, of shape `(num_envs, cells)`."""
        _require_mask(self.rules)
        return super().action_masks()

    def _observations(self) -> Array:
        return self._batch.observations()


def _memory_rules(env: type, options: dict[str, Any]) -> MemoryRules:
    refuse_unknown(options, MEMORY_OPTIONS, env.__init__)  # type: ignore[misc]
    return MemoryRules(**options)


def _require_mask(rules: MemoryRules) -> None:
    if not rules.task.has_mask:
        raise UserError(f"{rules.benchmark} has no action mask, as remembering where it has fired is the agent's task")
