"""A batch of games in which the caller moves for both sides: the one shell on the engine."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from battleship_env.arrays import Array, Record, boxed
from battleship_env.engine.dealing import deal_all, make_setup
from battleship_env.engine.rewards import Outcomes, make_payoff, outcome, outcome_arrays, write_outcomes
from battleship_env.engine.spec import make_spec
from battleship_env.engine.state import AGENT, NOBODY, Games, make_games
from battleship_env.engine.turns import ALL_PLAYED, play_all
from battleship_env.observations import observe
from battleship_env.rules import Rules
from battleship_env.snapshot import GameState, snapshot


class IllegalActionError(ValueError):
    """A masked action was played under `illegal="raise"`."""


class GameLog(NamedTuple):
    dealt: GameState
    actions: list[int]  # both sides', in order


class GameBatch:
    def __init__(self, rules: Rules, count: int = 1, reward: str | None = None) -> None:
        self.rules = rules
        self.count = count
        self._spec = boxed(make_spec(rules))
        self._payoff = boxed(make_payoff(rules, reward))
        self._all_drawn = boxed(make_setup())
        self.games = make_games(rules, count)
        self._arrays = tuple(self.games)  # a call passes a plain tuple twice as fast as a named one
        self._recording = False
        self.log: GameLog | None = None  # None unless this game has been recorded from its deal

    def start_recording(self) -> None:
        """Keep a log of each game from the next deal on. For a table of one game."""
        self._recording = True

    def seed(self, rows: int | list[int] | Array, seeds: ArrayLike) -> None:
        """Make each row's next game the first of its seed's series."""
        self.games.status["series_seed"][rows] = seeds
        self.games.status["games_dealt"][rows] = 0

    def deal(self, rows: Array, *setups: Record) -> None:
        """Start each row's next game. The rows take the setups in turn; with none, everything is drawn."""
        if not setups:
            deal_all(self._spec, self._arrays, rows, self._all_drawn)
        for turn, setup in enumerate(setups):
            deal_all(self._spec, self._arrays, rows[turn :: len(setups)].copy(), boxed(setup))
        if self._recording:
            self.log = GameLog(self.state(), [])

    def move(self, side: int, actions: Array) -> None:
        """Play the side's int64 actions wherever it is to move. One bad action changes no game."""
        self._raise_if_refused(side, play_all(self._spec, self._arrays, side, actions), actions)
        if self.log is not None:
            self.log.actions.append(int(actions[0]))

    def restore(self, saved: Games) -> None:
        self.games.restore(saved)
        self.log = None

    def state(self, game: int = 0) -> GameState:
        return snapshot(self.rules, self.games, game)

    def observations(self, side: int = AGENT) -> Array:
        return observe(self.rules, self.games, side)

    def masks(self, side: int = AGENT) -> Array:
        return self.games.masks[:, side].copy()

    def outcome(self, game: int, side: int = AGENT) -> tuple[float, bool, bool, bool]:
        """The reward, terminated, truncated and illegal of the side's last action."""
        return outcome(self._spec, self._payoff, self.games.status, self.games.players, game, side)

    def outcomes(self) -> Outcomes:
        """The agent's `outcome` in every game."""
        return Outcomes.of(self._outcome_arrays())

    def to_move(self, game: int = 0) -> int:
        """The side, or NOBODY once the game is over."""
        return int(self.games.status["to_move"][game])

    def over(self) -> Array:
        return self.games.status["to_move"] == NOBODY

    def scores(self, side: int = AGENT) -> dict[str, Array]:
        """What `info` reports when a game ends, for every game."""
        scores = {"turns": self.games.players["turns"][:, side].copy()}
        if self.rules.is_duel:
            scores["won"] = self.games.status["winner"] == side
        return scores

    def score(self, game: int, side: int = AGENT) -> dict[str, int | bool]:
        """One game's `scores`, as plain values."""
        return {name: values[game].item() for name, values in self.scores(side).items()}

    def _outcome_arrays(self) -> tuple[Array, Array, Array]:
        into = outcome_arrays(self.count)
        write_outcomes(self._spec, self._payoff, self.games.status, self.games.players, into)
        return into

    def _raise_if_refused(self, side: int, game: int, actions: Array) -> None:
        """`game` is what a playing kernel returned."""
        if game != ALL_PLAYED:
            raise self._refusal(side, game, int(actions[game]))

    def _refusal(self, side: int, game: int, action: int) -> ValueError:
        culprit = f"{'' if side == AGENT else 'opponent '}action {action}{f' in row {game}' if self.count > 1 else ''}"
        if not 0 <= action < self.rules.action_count:
            return ValueError(f"{culprit} is outside the action space, 0 to {self.rules.action_count - 1}")
        return IllegalActionError(f"{culprit} ({self.rules.action_name(action)}) is illegal: the mask rules it out")
