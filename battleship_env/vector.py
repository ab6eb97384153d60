"""The native vector env behind `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from battleship_env import rendering
from battleship_env.agent import Agent
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.opponent import OpponentBatch
from battleship_env.batch.snapshot import GameState, joined
from battleship_env.batch.step import StepOutput
from battleship_env.checks import UserError, true_or_false, whole_number
from battleship_env.engine.rewards import ENDED, ENDED_AGAIN, EVERY_ROW, ILLEGAL, STEPPED, TERMINATED, TRUNCATED, WON
from battleship_env.engine.state import AGENT
from battleship_env.env_base import EnvBase, first_seed, observation_space
from battleship_env.fleets.hiders import HiderLike, in_order
from battleship_env.fleets.options import FLEET_OPTIONS, Setup, hiders_by_side, parse_options, parse_seed, require_fleet
from battleship_env.geometry import fleet_places
from battleship_env.replay import Replay, replay_from_log
from battleship_env.rules import one_opponent

MAX_NUM_ENVS = 2**20
_DISABLED, _SAME_STEP = AutoresetMode.DISABLED, AutoresetMode.SAME_STEP


class BattleshipVectorEnv(EnvBase, VectorEnv):
    """Many games in one kernel call. It equals Gymnasium's `SyncVectorEnv` of `BattleshipEnv`s step for step.

    Observations are `(num_envs, planes, height, width)`, actions, rewards and flags `(num_envs,)`, and
    `info["action_mask"]` is int8 `(num_envs, actions)`. By default, every array is safe to keep.

    Args:
        num_envs: The number of games.
        autoreset_mode: When a finished game is dealt anew: at the next step, at the same step, or never.
        opponent: As in `BattleshipEnv`. An `Agent` is asked about all its games at once.
        reward: As in `BattleshipEnv`.
        render_mode: "ansi" or "rgb_array".
        threads: How many share a step's games. By default, as many as the batch has work and cores for.
        observation_dtype: As in `BattleshipEnv`.
        max_episode_steps: Truncates a game after this many steps, as in `gym.make`.
        copy: With False, a step's observations and masks may be read-only views, which the next step overwrites.
        fleets: As in `BattleshipEnv`, like `own_fleets` and `seeker`.
        **rules: Any fields of `Rules`.
    """

    metadata: dict[str, Any] = rendering.METADATA | {
        "render_modes": ["ansi", "rgb_array"],
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _side = AGENT  # whose observations and masks it gives

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        render_mode: str | None = None,
        threads: int | None = None,
        observation_dtype: DTypeLike | None = None,
        max_episode_steps: int | None = None,
        copy: bool = True,
        fleets: HiderLike | None = None,
        own_fleets: HiderLike | None = None,
        seeker: str | Agent | None = None,
        **rules: Any,
    ) -> None:
        self._set_up(BattleshipVectorEnv.__init__, rules, render_mode, observation_dtype)
        spaces = observation_space(self.rules, self._dtype), Discrete(self.rules.action_count)
        self._lay_out(num_envs, *spaces, autoreset_mode, max_episode_steps)
        opponent, hiders = one_opponent(self.rules, opponent, seeker), hiders_by_side(self.rules, fleets, own_fleets)
        copy = true_or_false("copy", copy)
        self._batch: GameBatch = OpponentBatch(self.rules, self.num_envs, opponent, reward, threads, hiders, copy)

    def _lay_out(
        self,
        num_envs: int,
        observations: Space,
        actions: Space,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_NUM_ENVS)
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.autoreset_mode = self.metadata["autoreset_mode"] = AutoresetMode(autoreset_mode)
        unlimited = max_episode_steps is None or max_episode_steps == -1  # as `gym.make` reads it
        self._step_limit = 0 if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        self._steps = np.zeros(self.num_envs, np.int64)  # counted only under a limit
        self._gives_floats = self._dtype is np.float32
        self._dealt, self._tells_mask = False, True
        self._tells_winner, self._tells_distance = "won" in self.rules.traits.scores, "distance" in self.planes

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | list[dict[str, Any]] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Deal new games, and return their observations and info.

        Args:
            seed: Row `i` is seeded with `seed + i`, or `seed[i]`.
            options: The single env's, for every row, or a list with each row's. `reset_mask` picks the rows
                to reset, and `fleets` and `own_fleets` list a fleet for each row.
        """
        chosen = np.ones(self.num_envs, np.bool_)
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_reset_mask(options.pop("reset_mask"))
        rows = np.flatnonzero(chosen)
        if isinstance(options, list):
            listed = enumerate(self._one_a_row("options", options))
            deals = [(np.array([row]), parse_options(self.rules, each)) for row, each in listed]
        else:
            deals = [(rows, self._setup(options, rows))]
        seeds = self._row_seeds(seed)
        seeded = [row for row in rows.tolist() if seeds[row] is not None]
        with self._batch.undone_on_error():
            self._batch.seed(seeded, np.array([seeds[row] for row in seeded], np.uint64))
            for deal in deals:
                self._batch.deal(*deal)
        return self._begun(chosen)

    def _begun(self, chosen: Array) -> tuple[Array, dict[str, Any]]:
        """The observations and info, once the chosen rows have new games."""
        self._dealt, self._steps[chosen] = True, 0
        if not self._tells_mask:
            return self._observations(), {}
        masks = self._batch.masks(self._side)
        masks[~chosen] = False
        return self._observations(), {"action_mask": masks.view(np.int8), "_action_mask": chosen}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play `(num_envs,)` whole numbers. One that is refused leaves every game as it was."""
        if not self._dealt:
            self._require_games()
        with self._batch.undone_on_error():
            return self._step(actions)

    def action_masks(self) -> Array:
        """Which actions are legal, as bools of shape `(num_envs, actions)`."""
        return self._batch.masks(self._side)

    def get_states(self) -> tuple[GameState, ...]:
        """Each row's game, in the form that the single env's `set_state` takes."""
        self._require_games()
        return tuple(self._batch.states())

    def set_states(self, states: Sequence[GameState]) -> tuple[Array, dict[str, Any]]:
        """Go on from a saved or sampled game in each row. Returns the observations and info, as `reset` does."""
        if not isinstance(states, Sequence):
            raise UserError(f"set_states takes a list with a state for each env, not {type(states).__name__}")
        self._batch.restore(joined(self.rules, self._one_a_row("states", states), self._side != AGENT))
        return self._begun(np.ones(self.num_envs, np.bool_))

    def start_recording(self) -> None:
        """Keep each game's moves for `get_replay`, from its next deal on. It changes no game, and slows the steps."""
        self._batch.start_recording()

    def get_replay(self, row: int, previous: bool = False) -> Replay:
        """The row's current game so far or, with `previous`, the one before, which a same-step reset has replaced."""
        logs = self._batch.earlier_logs if previous else self._batch.logs
        return replay_from_log(logs.get(whole_number("row", row, 0, self.num_envs - 1)))

    def render(self) -> tuple[Any, ...]:
        """A frame for each game."""
        return tuple(rendering.render(state, self.render_mode) for state in self.get_states())

    def _step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Each NumPy call here costs as much as stepping a dozen boards, so the kernel fills every array."""
        batch = self._batch
        if self.autoreset_mode is _DISABLED and (over := self._over()).any():
            batch.checked_actions(actions)
            raise ResetNeeded(f"the game in row {over.argmax()} is over: reset it with options={{'reset_mask': ...}}")
        output, ended, dealt = self._step_under_limit(actions) if self._step_limit else batch.step_and_observe(actions)
        rewards, flags, turns, observations, masks = output
        if self._gives_floats:
            observations = self._observations()
        # Gymnasium pairs each entry with `_name`, which says in which rows it is set.
        info = {"action_mask": masks, "_action_mask": flags[EVERY_ROW]} if self._tells_mask else {}
        if ended and (not self._step_limit or flags[ENDED].any()):
            info["turns"], info["_turns"] = turns, flags[ENDED]
            if self._tells_winner:
                info["won"], info["_won"] = flags[WON], flags[ENDED_AGAIN]
        if dealt < self.num_envs:
            info["illegal"], info["_illegal"] = flags[ILLEGAL], flags[STEPPED]
            if self._tells_distance:
                distances = batch.distances(np.asarray(actions, np.int64))
                info["distance"], info["_distance"] = distances * flags[STEPPED], flags[STEPPED].copy()
        if ended and self.autoreset_mode is _SAME_STEP:
            info = self._deal_at_once(flags[TERMINATED] | flags[TRUNCATED], observations, info)
        return observations, rewards, flags[TERMINATED], flags[TRUNCATED], info

    def _step_under_limit(self, actions: Any) -> tuple[StepOutput, int, int]:
        """As under `TimeLimit`, a game that is cut short is truncated but has no score."""
        output, _, dealt = self._batch.step_abandoning(actions, self._out_of_steps())
        flags = output[1]
        self._steps = (self._steps + 1) * flags[STEPPED]
        flags[TRUNCATED] |= self._out_of_steps()
        return output, int((flags[TERMINATED] | flags[TRUNCATED]).sum()), dealt

    def _out_of_steps(self) -> Array:
        return self._steps >= self._step_limit

    def _over(self) -> Array:
        return self._batch.over() | self._out_of_steps() if self._step_limit else self._batch.over()

    def _observations(self) -> Array:
        return self._batch.observations(self._side).astype(self._dtype, copy=False)

    def _deal_at_once(self, ended: Array, observations: Array, last: dict[str, Array]) -> dict[str, Any]:
        """Put new games in the rows that have ended. Returns the info, in which the old games' part is final."""
        rows, going_on = np.flatnonzero(ended), ~ended
        final_observations = np.full(self.num_envs, None, object)
        final_info: dict[str, Array] = {}
        for row in rows.tolist():
            final_observations[row] = observations[row].copy()
        info: dict[str, Any] = {"final_obs": final_observations, "_final_obs": ended.copy()}
        info |= {"final_info": final_info, "_final_info": ended.copy()}
        for name in [name for name in last if not name.startswith("_")]:
            final_info[name], final_info[f"_{name}"] = np.zeros_like(last[name]), ended & last[f"_{name}"]
            final_info[name][rows] = last[name][rows]
            if name in ("illegal", "distance") and len(rows) < self.num_envs:
                last[name][rows] = 0
                info[name], info[f"_{name}"] = last[name], going_on.copy()
        self._batch.deal(rows)
        self._steps[rows] = 0
        if observations.flags.writeable:  # or else they are the engine's own
            observations[rows] = self._batch.observations(self._side, rows)
        if not self._tells_mask:
            return info
        if last["action_mask"].flags.writeable:
            last["action_mask"][rows] = self._batch.masks(self._side, rows)
        return info | {name: last[name] for name in ("action_mask", "_action_mask")}

    def _setup(self, options: Any, rows: Array) -> Setup:
        by_row = {f"{name}s": name for name in FLEET_OPTIONS if isinstance(options, dict) and f"{name}s" in options}
        shared = {name: value for name, value in options.items() if name not in by_row} if by_row else options
        first, sources = parse_options(self.rules, shared)
        for plural, name in by_row.items():
            require_fleet(self.rules, name)
            if name in shared or not isinstance(options[plural], Sequence) or isinstance(options[plural], str):
                raise UserError(
                    f"the reset option {plural!r} must list a fleet for each env, and goes without {name!r}"
                )
            fleets, names = self._one_a_row(plural, options[plural]), [f"{plural}[{row}]" for row in rows.tolist()]
            places = fleet_places(self.rules, [fleets[row] for row in rows.tolist()], names.__getitem__)
            sources = {**sources, FLEET_OPTIONS[name]: in_order(places)}
        return Setup(first, sources)

    def _row_seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        """None for a row that goes on with its series."""
        given: list[int | None]
        if seed is None:
            given = [None] * self.num_envs
        elif isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
            given = self._one_a_row("seeds", seed)
        else:
            first = whole_number("seed", seed, 0)
            given = [first + row for row in range(self.num_envs)]
            super().reset(seed=first)
        if not self._dealt:
            given = [first_seed(self, row) if each is None else each for row, each in enumerate(given)]
        return [None if each is None else parse_seed(each) for each in given]

    def _one_a_row(self, what: str, values: Sequence[Any] | Array) -> list[Any]:
        if len(values) != self.num_envs:
            raise UserError(f"a list of {what} needs one for each of the {self.num_envs} envs, not {len(values)}")
        return list(values)

    def _checked_reset_mask(self, reset_mask: object) -> Array:
        chosen = np.array(reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise UserError(f"reset_mask must be {self.num_envs} bools, not {chosen.dtype} of shape {chosen.shape}")
        if not chosen.all():
            self._require_games()
        return chosen

    def _require_games(self) -> None:
        if not self._dealt:
            raise ResetNeeded("there are no games yet: call reset() first")
