"""A batch of games in which the caller moves for both sides: the one shell on the engine."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from battleship_env.actions import WAYS
from battleship_env.agent import checked_actions, refusal
from battleship_env.arrays import Array, boxed
from battleship_env.batch.snapshot import GameState, observe
from battleship_env.batch.step import StepOutput
from battleship_env.checks import UserError
from battleship_env.engine.dealing import deal_all, pack_setup
from battleship_env.engine.feasibility import PACKING
from battleship_env.engine.place_phase import begin_placing, play_all_placing
from battleship_env.engine.position import reach_position
from battleship_env.engine.rewards import (
    ENDED,
    ILLEGAL,
    PAYOFF,
    STEPPED,
    outcome,
    outcome_arrays,
    write_outcomes,
    write_rewards,
)
from battleship_env.engine.state import AGENT, FLEET, MOVER, NOBODY, OPPONENT, PLAYER, STATUS, WATER, Games
from battleship_env.engine.turns import ALL_PLAYED, play_all
from battleship_env.fleets.hiders import HIDERS, BuiltInHider, Hider, ask_hider, in_order, source_of
from battleship_env.fleets.options import Setup, hider_seeds
from battleship_env.geometry import geometry_of
from battleship_env.observations import by_plane
from battleship_env.rules import Rules, make_spec

_CANNOT_FAIL_HALFWAY = nullcontext()


class GameLog(NamedTuple):
    dealt: GameState
    actions: list[int]  # both sides', in order


class GameBatch:
    """Many games in which the caller moves for both sides, with no Gymnasium round them. Each game has a row.

    Call `seed` and `deal`, and then `move` for each side in turn until all are `over`. A side is `AGENT` or `OPPONENT`.
    The batch knows the hidden fleets, so show a player only its own `observations` and `masks`, as a `Seat` does.

    Args:
        rules: The rules of every game.
        count: The number of games.
        reward: As in `BattleshipEnv`.
        hiders: For a side, the `Hider` that places its fleet. Other fleets are drawn by `rules.placement`.
    """

    def __init__(
        self, rules: Rules, count: int = 1, reward: str | None = None, hiders: Mapping[int, Hider] | None = None
    ) -> None:
        self.rules = rules
        self.count = count
        self._spec = boxed(make_spec(rules))
        self._payoff = np.array([rules.payoff_for(reward)], PAYOFF)
        self.miss_reward = float(self._payoff["turn"][0] + self._payoff["no_hit"][0])  # of a turn with no hit
        self._hiders = dict(hiders or {})  # by the side whose fleet each hides
        self._sources = [rules.fleet_source] * 2
        for side, hider in self._hiders.items():
            self._sources[side] = self._sources[side] if (source := source_of(hider)) is None else source
        self._asked_hiders = [side for side, hider in self._hiders.items() if source_of(hider) is None]
        self._needs_python = bool(self._asked_hiders)
        self._all_drawn = pack_setup(NOBODY, self._sources)
        self._packing = _make_packing(rules) if rules.traits.places else None
        self.games = _make_games(rules, count)
        self._arrays = tuple(self.games)  # a call passes a plain tuple twice as fast as a named one
        self._undone = self._arrays  # after an error
        self._recording = False
        self.logs: dict[int, GameLog] = {}  # by row, for the games that have been recorded from their deal
        self.earlier_logs: dict[int, GameLog] = {}  # the same, for the game that each row had before

    @property
    def log(self) -> GameLog | None:
        """The first row's."""
        return self.logs.get(0)

    def start_recording(self) -> None:
        """Keep a log of each game from its next deal on."""
        self._recording = True

    def seed(self, rows: int | list[int] | Array, seeds: ArrayLike) -> None:
        """Make each row's next game the first of its seed's series."""
        self.games.status["series_seed"][rows] = seeds
        self.games.status["games_dealt"][rows] = 0

    def deal(self, rows: Array, setup: Setup | None = None) -> None:
        """Start each row's next game. What the setup does not give comes from the hiders and the game's seed."""
        packed, given = self._all_drawn, {}
        if setup or self._asked_hiders:
            first, fixed = setup or Setup()
            asked = {side: self._ask_hider(side, rows) for side in self._asked_hiders if side not in fixed}
            given = asked | dict(fixed)
            packed = pack_setup(first, [given.get(side, source) for side, source in enumerate(self._sources)])
        deal_all.unchecked(self._spec, self._arrays, np.ascontiguousarray(rows, np.int64), packed)
        if self._packing is not None:
            placers = (AGENT, OPPONENT)[: 1 + self.rules.traits.fires]
            by_hand = np.array([side in placers and side not in {*given, *self._hiders} for side in (AGENT, OPPONENT)])
            begin_placing(self._spec, self._packing, self._arrays, rows, by_hand)
        for row in rows.tolist() if self._recording else ():
            if row in self.logs:
                self.earlier_logs[row] = self.logs[row]
            self.logs[row] = GameLog(GameBatch.state(self, row), [])

    def deal_position(self, view: Array, fleets: Array) -> None:
        """Deal games that show the agent this `(planes, cells)` view, with hidden `fleets` that fit it, in turn."""
        rules, rows, planes = self.rules, np.arange(self.count), by_plane(self.rules.planes, view)
        own = [planes[name] for ship in range(len(rules.ships)) if (name := f"own_{ship}") in planes]
        cells = [np.flatnonzero(ship) for ship in own if ship.any()]
        places = [rules.actions.place(ship[0], WAYS[int(ship[-1] - ship[0] >= len(ship))]) for ship in cells]
        if any((geometry_of(rules).covers[ship, place] != own[ship]).any() for ship, place in enumerate(places)):
            raise UserError("the observation's planes of the player's own ships do not show the ships of these rules")
        if len(places) < len(own):  # it is still placing them
            self.deal(rows, Setup(sources={OPPONENT: in_order(fleets)}))
            for place in places:
                self.move(AGENT, np.full(self.count, rules.actions.first_place + place))
        else:
            self.deal(rows, Setup(sources={OPPONENT: in_order(fleets)} | ({AGENT: in_order([places])} if own else {})))
            reach_position(self._spec, self._arrays, view, np.flatnonzero(planes.get("enemy_shots", 0)))

    def use_hider(self, side: int, hider: BuiltInHider) -> None:
        """For the side's fleet in later deals, where it had no hider or a built-in one."""
        self._hiders[side], self._sources[side] = hider, hider.source
        self._all_drawn = pack_setup(NOBODY, self._sources)

    def _ask_hider(self, side: int, rows: Array) -> Array:
        status = self.games.status[rows]
        seeds = hider_seeds(side, status["series_seed"], status["games_dealt"])
        return in_order(ask_hider(self._hiders[side], self.rules, seeds))

    def move(self, side: int, actions: Array) -> None:
        """Play the side's int64 actions wherever it is to move. One bad action changes no game."""
        moving = self._rows_in_play(side) if self.logs else None
        if self._packing is None:
            refused = play_all(self._spec, self._arrays, side, actions)
        else:
            refused = play_all_placing(self._spec, self._packing, self._arrays, side, actions)
        self._raise_if_refused(side, refused, actions)
        if moving is not None:
            self._log(moving, actions)

    def checked_actions(self, actions: ArrayLike) -> Array:
        return checked_actions(actions, self.count, "actions")

    def step_and_observe(self, actions: ArrayLike) -> tuple[StepOutput, int, int]:
        """Move for the side to move in each duel, and deal anew those that were over. Rewards and turns are by side.

        Also returns how many games ended, and how many were dealt.
        """
        finished, players = np.flatnonzero(self.over()), self.games.players
        self.move(MOVER, self.checked_actions(actions))
        _, flags, _ = self._deal_and_report(finished)
        flags[ILLEGAL] |= players["was_illegal"][:, OPPONENT]
        rewards, turns = np.empty((self.count, 2)), players["turns"] * flags[ENDED, :, None]
        write_rewards(self._spec, self._payoff, self.games.status, players, rewards)
        output = rewards, flags, turns, self.observations(MOVER), self.masks(MOVER).view(np.int8)
        return output, int(flags[ENDED].sum()), finished.size

    def _deal_and_report(self, finished: Array) -> tuple[Array, Array, Array]:
        """The end of a step: the agent's rewards, flags and turns."""
        if finished.size:
            self.deal(finished)
        outcomes = outcome_arrays(self.count)
        write_outcomes(self._spec, self._payoff, self.games.status, self.games.players, outcomes)
        outcomes[1][STEPPED, finished] = False
        return outcomes

    def step_abandoning(self, actions: ArrayLike, abandoned: Array) -> tuple[StepOutput, int, int]:
        """`step_and_observe`, which also deals anew where the bools say, though those games are not over."""
        phases, over = self._phases()
        before = phases[abandoned]
        phases[abandoned] = over
        try:
            return self.step_and_observe(actions)
        except BaseException:
            phases[abandoned] = before
            raise

    def _phases(self) -> tuple[Array, int]:
        """What says of each game whether it is over, and the value that says so."""
        return self.games.status["to_move"], NOBODY

    def _log(self, rows: Array, actions: Array) -> None:
        for row in self.logs.keys() & rows.tolist():
            self.logs[row].actions.append(int(actions[row]))

    def _rows_in_play(self, side: int) -> Array:
        """Where the side's next action is a part of the game."""
        return self.rows_to_move(side)

    def forfeit(self, game: int, side: int) -> None:
        """End the game now, as a win for the other side."""
        self.games.status["to_move"][game], self.games.status["winner"][game] = NOBODY, 1 - side
        self.games.masks[game] = True

    def arrays(self) -> dict[str, Array]:
        """Views of all that the games consist of, as plain arrays by name, for a checkpoint. `restore` takes copies."""
        return _by_field(self.games)

    def restore(self, saved: Games | Mapping[str, Array]) -> None:
        """Go back to a copy of `games` or of `arrays()`. A field that the engine has gained since then is 0."""
        fields = _by_field(saved) if isinstance(saved, Games) else saved
        for name, array in _by_field(self.games).items():
            array[...] = fields[name].reshape(array.shape) if name in fields else 0
        self.logs = {}

    def undone_on_error(self) -> AbstractContextManager[None]:
        """An agent or a hider can fail halfway through a round; the games must not be left waiting for it."""
        return self._undoing() if self._needs_python else _CANNOT_FAIL_HALFWAY

    @contextmanager
    def _undoing(self) -> Iterator[None]:
        copies, earlier_logs = [array.copy() for array in self._undone], dict(self.earlier_logs)
        logs = {row: (log, len(log.actions)) for row, log in self.logs.items()}
        try:
            yield
        except BaseException:
            for array, copy in zip(self._undone, copies, strict=True):
                array[...] = copy
            self.logs = {row: GameLog(log.dealt, log.actions[:length]) for row, (log, length) in logs.items()}
            self.earlier_logs = earlier_logs
            raise

    def state(self, game: int = 0) -> GameState:
        """A copy of one whole game."""
        return GameState(self.rules, Games(*(array[game : game + 1].copy() for array in self.games)))

    def states(self) -> list[GameState]:
        """A copy of every game."""
        return [self.state(game) for game in range(self.count)]

    def observations(self, side: int = AGENT, rows: Array | None = None) -> Array:
        """What the side sees in these rows, or in all: a new `(rows, planes, height, width)` array."""
        if side == MOVER:
            return self._of_movers(self.games.views, rows).reshape(-1, *self.rules.observation_shape)
        return observe(self.rules, self.games, side, rows)

    def distances(self, guesses: Array) -> Array:
        """In Rangefinder, from each game's guess to its ship."""
        fleets = self.games.fleets[:, OPPONENT]
        ships = fleets["row"][:, 0], fleets["column"][:, 0]
        return self.rules.ocean.distances[(*ships, *np.divmod(guesses, self.rules.width))]

    def places(self, side: int, rows: Array | slice = slice(None)) -> Array:
        """Where the side's ships lie now, as int32 place numbers of shape `(rows, ships)`."""
        fleets, ships = self.games.fleets[:, side][rows], len(self.rules.ships)
        parts = tuple(fleets[name][:, :ships] for name in ("vertical", "row", "column"))
        return np.asarray(np.ravel_multi_index(parts, (2, self.rules.height, self.rules.width)), np.int32)

    def player_seeds(self, side: int, rows: Array) -> Array:
        """These give away the game's seed, so an agent gets them only through `seeds_for`."""
        return self.games.players["seed"][rows, side]

    def rows_to_move(self, side: int) -> Array:
        """The rows in which it is this side's move."""
        return np.flatnonzero(~self.over() if side == MOVER else self.games.status["to_move"] == side)

    def masks(self, side: int = AGENT, rows: Array | None = None) -> Array:
        """The side's legal actions in these rows, or in all: new `(rows, actions)` bools."""
        if side == MOVER:
            return self._of_movers(self.games.masks, rows)
        masks = self.games.masks[:, side, : self.rules.of_side(side).action_count]
        return masks.copy() if rows is None else masks[rows]

    def movers(self) -> Array:
        """The side to move in each game. In one that is over it is the loser, or with no loser the agent."""
        to_move = self.games.status["to_move"]
        return np.where(to_move == NOBODY, self.winners() == AGENT, to_move)

    def winners(self) -> Array:
        """Each game's winning side, or NOBODY."""
        return self.games.status["winner"].copy()

    def _of_movers(self, by_side: Array, rows: Array | None) -> Array:
        rows = np.arange(self.count) if rows is None else rows
        return by_side[rows, self.movers()[rows]]

    def outcome(self, game: int, side: int = AGENT) -> tuple[float, bool, bool, bool]:
        """The reward, terminated, truncated and illegal of the side's last action."""
        return outcome(self._spec, self._payoff, self.games.status, self.games.players, game, side)

    def to_move(self, game: int = 0) -> int:
        """The side, or NOBODY once the game is over."""
        return int(self.games.status["to_move"][game])

    def over(self) -> Array:
        """A bool for each game: whether it has ended, or has not been dealt."""
        return self.games.status["to_move"] == NOBODY

    def scores(self, side: int = AGENT) -> dict[str, Array]:
        """What `info` reports when a game ends, for every game."""
        scores = {"turns": self.games.players["turns"][:, side].copy(), "won": self.games.status["winner"] == side}
        return {name: scores[name] for name in self.rules.traits.scores}

    def score(self, game: int, side: int = AGENT) -> dict[str, int | bool]:
        """One game's `scores`, as plain values."""
        return {name: values[game].item() for name, values in self.scores(side).items()}

    def _raise_if_refused(self, side: int, game: int, actions: Array) -> None:
        """`game` is what a playing kernel returned."""
        if game != ALL_PLAYED:
            whose, where = "opponent " * (side == OPPONENT), f" in row {game}" * (self.count > 1)
            raise refusal(self.rules.of_side(side), int(actions[game]), whose, where)


def _by_field(games: Games) -> dict[str, Array]:
    """A view of each plain array, under a name such as `boards` or `players/turns`."""
    fields = {name: array for name, array in games._asdict().items() if not array.dtype.names}
    for name, array in games._asdict().items():
        fields |= {f"{name}/{field}": array[field] for field in array.dtype.names or ()}
    return fields


def _make_packing(rules: Rules) -> Array:
    """Every game starts from the same plan, as a mask must not depend on the seed."""
    packing = np.zeros(1, PACKING)
    packing["first_plan"][:, : len(rules.ships)] = HIDERS[rules.placement](rules).places(0)
    return packing


def _make_games(rules: Rules, count: int) -> Games:
    """Room for `count` games, none of them dealt yet."""
    sides = rules.traits.sides
    games = Games(
        status=np.zeros(count, STATUS),
        players=np.zeros((count, sides), PLAYER),
        fleets=np.zeros((count, 2), FLEET),
        boards=np.full((count, 2, rules.cells), WATER, np.int8),
        views=np.zeros((count, sides, len(rules.planes), rules.cells), np.uint8),
        masks=np.ones((count, sides, rules.action_count), np.bool_),
    )
    games.status["to_move"] = games.status["winner"] = NOBODY
    return games
