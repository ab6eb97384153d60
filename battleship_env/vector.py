"""The native vector env behind `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from battleship_env import rendering, spaces
from battleship_env.agent import Agent, checked_actions
from battleship_env.checks import whole_number
from battleship_env.engine.jit import Array
from battleship_env.match import Match
from battleship_env.observing import distances_told
from battleship_env.options import draw_seed, parse_options, parse_seed
from battleship_env.snapshot import GameState


class BattleshipVectorEnv(VectorEnv):
    """Many games in one kernel call. It equals Gymnasium's `SyncVectorEnv` of `BattleshipEnv`s step for step."""

    metadata: dict[str, Any] = rendering.METADATA | {
        "render_modes": ["ansi", "rgb_array"],
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        opponent: str | Agent | None = None,
        reward: str | None = None,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.rules = spaces.rules_from_keywords(rules)
        self.planes, self.action_planes = self.rules.planes, self.rules.action_planes
        self.single_observation_space = spaces.observation_space(self.rules)
        self.single_action_space = spaces.action_space(self.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = rendering.checked_mode(render_mode, self.metadata)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._match = Match(self.rules, self.num_envs, opponent, reward)
        self._dealt = False
        self._every_row = np.ones(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Row `i` is seeded with `seed + i`, or `seed[i]`. `options["reset_mask"]` picks the rows to reset."""
        chosen = np.ones(self.num_envs, np.bool_)
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_reset_mask(options.pop("reset_mask"))
        setup = parse_options(self.rules, options)
        seeds = self._row_seeds(seed)
        rows = np.flatnonzero(chosen)
        seeded = [row for row in rows.tolist() if seeds[row] is not None]
        with self._match.undone_on_error():
            self._match.seed(seeded, np.array([seeds[row] for row in seeded], np.uint64))
            self._match.deal(rows, setup)
        self._dealt = True
        masks = self._match.masks()
        masks[~chosen] = False
        return self._match.observations(), {"action_mask": masks.view(np.int8), "_action_mask": chosen}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._require_games()
        actions = checked_actions(actions, self.num_envs, "actions")
        with self._match.undone_on_error():
            return self._step(actions)

    @property
    def match(self) -> Match:
        """The games themselves, hidden fleets and all: for a critic or a checkpoint, never for an agent."""
        return self._match

    def action_masks(self) -> Array:
        """Which actions are legal, as bools of shape `(num_envs, actions)`."""
        return self._match.masks()

    def get_states(self) -> tuple[GameState, ...]:
        """Each row's game, in the form that the single env's `set_state` takes."""
        self._require_games()
        return tuple(self._match.state(row) for row in range(self.num_envs))

    def render(self) -> tuple[Any, ...]:
        return tuple(rendering.render(state, self.render_mode) for state in self.get_states())

    def _step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Each NumPy call here costs as much as stepping a hundred boards, so there are few."""
        match = self._match
        if self.autoreset_mode is AutoresetMode.DISABLED and (over := match.over()).any():
            raise ResetNeeded(f"the game in row {over.argmax()} is over: reset it with options={{'reset_mask': ...}}")
        rewards, terminated, truncated, illegal, ended, redealt, turns = match.step(actions)
        answers, scores, stepped = {"illegal": illegal}, {}, ~redealt
        if self.rules.is_rangefinder:
            answers["distance"] = distances_told(self.rules, match.games, actions) * stepped
        if np.count_nonzero(ended):
            scores = {"turns": turns, "won": match.scores()["won"]} if self.rules.is_duel else {"turns": turns}

        info: dict[str, Any] = {}
        if scores and self.autoreset_mode is AutoresetMode.SAME_STEP:
            last_step = answers | scores | {"action_mask": match.masks().view(np.int8)}
            final_info = _report({}, _only(last_step, ended), ended)
            _report(info, {"final_info": final_info, "final_obs": self._final_observations(ended)}, ended)
            match.deal(np.flatnonzero(ended))
            answers, stepped = _only(answers, ~ended), ~ended
        else:
            _report(info, scores, ended)
        if np.count_nonzero(stepped):
            _report(info, answers, stepped)
        _report(info, {"action_mask": match.masks().view(np.int8)}, self._every_row)
        return match.observations(), rewards, terminated, truncated, info

    def _final_observations(self, ended: Array) -> Array:
        observations = self._match.observations()
        final = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended):
            final[row] = observations[row].copy()
        return final

    def _row_seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        """None for a row that goes on with its series."""
        given: list[int | None]
        if seed is None:
            given = [None] * self.num_envs
        elif isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
            given = list(seed)
            if len(given) != self.num_envs:
                raise ValueError(f"a list of seeds needs one for each of the {self.num_envs} envs, not {len(given)}")
        else:
            first = whole_number("seed", seed, 0)
            given = [first + row for row in range(self.num_envs)]
            super().reset(seed=first)
        if not self._dealt:
            given = [draw_seed(self.np_random) if each is None else each for each in given]
        return [None if each is None else parse_seed(each) for each in given]

    def _checked_reset_mask(self, reset_mask: object) -> Array:
        chosen = np.array(reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} bools, not {chosen.dtype} of shape {chosen.shape}")
        if not chosen.all():
            self._require_games()
        return chosen

    def _require_games(self) -> None:
        if not self._dealt:
            raise ResetNeeded("there are no games yet: call reset() first")


def _report(info: dict[str, Any], entries: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each vector info with `_name`, which says in which rows it is set."""
    for name, values in entries.items():
        info[name], info["_" + name] = values, present.copy()
    return info


def _only(entries: dict[str, Array], rows: Array) -> dict[str, Array]:
    """With zeros in the other rows."""
    return {name: (values.T * rows).T for name, values in entries.items()}
