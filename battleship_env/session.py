"""One game against an opponent, move by move. It does no I/O, so any front end can hold one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from battleship_env.actions import ActionParts
from battleship_env.agent import Agent, checked_action, is_built_in
from battleship_env.arrays import Array
from battleship_env.batch.games import GameBatch
from battleship_env.batch.seat import Seat
from battleship_env.batch.snapshot import GameState
from battleship_env.checks import UserError, whole_number
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT
from battleship_env.fleets.hiders import HIDERS, Hider
from battleship_env.fleets.options import one_way, parse_options, parse_seed
from battleship_env.geometry import Place
from battleship_env.moves.legality import actions_for, length_to_place, open_kinds, why_illegal
from battleship_env.moves.outcomes import Move, make_move, narrate
from battleship_env.notation.moves import parse_move
from battleship_env.replay import Replay
from battleship_env.rules import Rules

_ONLY_GAME = np.arange(1)


def deal(
    rules: Rules, seed: int, first: str | None = None, hiders: Mapping[int, Hider] | None = None
) -> dict[str, Any]:
    """The `start` of the game that `env.reset` deals with this seed."""
    batch = GameBatch(rules, hiders=hiders)
    batch.seed(0, parse_seed(seed))
    batch.deal(_ONLY_GAME, parse_options(rules, {"first": first} if first else None))
    return batch.state().start()


def random_fleet(rules: Rules, seed: int) -> list[Place]:
    return HIDERS[rules.placement](rules).hide(np.array([seed], np.uint64))[0]


class LogLine(NamedTuple):
    """Of any move but a placing, or a pick of a volley that has yet to land."""

    own: bool
    kind: str  # "fire", "sonar", "move" or "illegal"
    text: str
    hit: bool


class Session:
    """The player has the agent's seat. Whatever is refused raises `UserError`, and leaves the game as it was.

    Args:
        game: The deal and any moves so far. Its `seed` is where the players' own draws come from.
        enemy: What the log calls the opponent.
    """

    def __init__(self, game: Replay, enemy: str = "The enemy") -> None:
        self.rules, self.opponent, self.seed = game.rules, game.opponent, game.seed or 0
        self.gave_up, self._enemy, self._batch = False, enemy, GameBatch(game.rules)
        self.restart(game.start, game.actions)

    def restart(self, start: dict[str, Any], actions: Sequence[int] = ()) -> None:
        self._batch.deal(_ONLY_GAME, parse_options(self.rules, start))
        self.state: GameState = self._batch.state()
        self.start, self.actions, self.lines = self.state.start(), list[int](), list[LogLine]()
        self.last_turn: dict[int, list[ActionParts]] = {AGENT: [], OPPONENT: []}  # each side's latest shots and pings
        self.moved_ship: dict[int, int] = {}  # by side
        self._ended_turn = {AGENT: True, OPPONENT: True}
        for action in actions:
            self.move(action)

    @property
    def replay(self) -> Replay:
        return Replay(self.rules, self.start, tuple(self.actions), self.opponent, self.seed)

    @property
    def to_move(self) -> int:
        return NOBODY if self.gave_up else self._batch.to_move()

    @property
    def turns(self) -> int:
        return int(self._batch.score(0)["turns"])

    @property
    def over(self) -> bool:
        return self.gave_up or self.state.over

    @property
    def won(self) -> bool:
        return bool(self.state.games.status["winner"][0] == AGENT)

    @property
    def observation(self) -> Array:
        return self._batch.observations()[0]

    @property
    def mask(self) -> Array:
        return self._batch.masks()[0]

    @property
    def length_to_place(self) -> int:
        """Of the ship that the player is to place next in Classic or Hide, or 0."""
        return length_to_place(self.rules, self.observation)

    @property
    def shots_left(self) -> int:
        """How many more cells the player may pick this turn."""
        games, salvo = self.state.games, self.rules.salvo
        volley = int(games.fleets["afloat"][0, AGENT] if salvo == "ships" else salvo)
        untried = len(self.rules.actions.shots(np.flatnonzero(self.mask)))
        return int(games.players["picks_left"][0, AGENT]) or min(volley, untried)

    @property
    def adviser_seed(self) -> int:
        """A hint must tell nothing of the opponent's seed, from which it places its ships in Classic."""
        return int(one_way(np.array([parse_seed(self.seed)], np.uint64), "adviser")[0])

    def move(self, action: int) -> None:
        """Play an action for the side that is to move, as the engine does: an illegal one forfeits the turn."""
        if self.over:
            raise UserError("a move comes after the game's end")
        rules = self.rules.of_side(self.to_move)
        move = make_move(self._batch, whole_number("each action", action, 0, rules.action_count - 1))
        self.state = move.state
        self.actions.append(move.action)
        if (parts := rules.action_parts(action)).kind != "place":
            self._log(move, parts)

    def _log(self, move: Move, parts: ActionParts) -> None:
        kind = "illegal" if move.answer.illegal else parts.kind
        if self._ended_turn[move.side]:
            self.last_turn[move.side] = []
        self._ended_turn[move.side] = move.ended_turn
        if kind == "move":
            self.moved_ship[move.side] = parts.ship
        elif kind != "illegal":
            self.last_turn[move.side].append(parts)
        if not move.is_pick:
            text = narrate(move, "You" if move.side == AGENT else self._enemy)
            self.lines.append(LogLine(move.side == AGENT, kind, text, bool(move.answer.hits)))

    def play(self, text: str) -> None:
        """The player's move as they wrote it, which may be several picks of a volley."""
        if self.to_move != AGENT:
            raise UserError("the game is over" if self.over else "it is the opponent's turn")
        observation, mask = self.observation, self.mask
        written = parse_move(self.rules.grid, text, self.length_to_place > 0)
        actions = actions_for(self.rules, written, observation)
        for index, action in enumerate(actions):
            if action in actions[:index] or not mask[action]:
                raise UserError(why_illegal(self.rules, action, observation))
        if len(actions) > max(left := self.shots_left, 1):
            raise UserError(f"that is {len(actions)} cells, and you have {left} shot{'s' * (left > 1)}")
        for action in actions:
            self.move(action)

    def reply(self, opponent: "Player") -> None:
        """Let the opponent move until it is the player's turn."""
        while self.to_move == OPPONENT:
            action, mask = opponent.choose(self.replay, OPPONENT, self.seed), self._batch.masks(OPPONENT)[0]
            if not mask[action] and open_kinds(self.rules.opponent_rules, mask) == {"place"}:
                raise UserError(f"{self.opponent} cannot place its ships. Play it in a Duel, where they are dealt")
            if not mask[action] and self.rules.illegal == "raise":  # the engine's reason would tell where its ships lie
                raise UserError(f'{self.opponent} made an illegal move, which illegal="raise" does not let pass')
            self.move(action)

    def unpick(self, cell: object) -> None:
        """Take back a pick of a volley. Nothing is learnt until the volley lands."""
        picks = np.flatnonzero(self.state.planes().get("pending", ())).tolist()
        if cell not in picks:
            raise UserError("that cell is not picked")
        earlier, volley = self.actions[: -len(picks)], self.actions[-len(picks) :]
        self.restart(self.start, [*earlier, *(pick for pick in volley if pick != cell)])

    def give_up(self) -> None:
        self.gave_up = True

    def hint(self, adviser: "Player") -> int:
        return adviser.choose(self.replay, AGENT, self.adviser_seed)

    def fleet_hint(self, adviser: "Player") -> list[Place]:
        """Where the adviser would place a whole fleet, in a game of its own."""
        options = {"fleet": random_fleet(self.rules, 0), "first": "agent"} if self.rules.traits.fires else {}
        trial = Session(Replay(self.rules, options, (), seed=self.seed))
        for _ in self.rules.ships:
            trial.move(trial.hint(adviser))
        return trial.state.own_fleet or []


class Player:
    """An agent that can be asked about any game under one set of rules, so sessions can share it.

    It follows the last game that it was asked about. An agent with memory is shown any other game from the start.
    """

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self.agent, self._batch = agent, GameBatch(rules)
        self._remembers = hasattr(agent, "begin") and not is_built_in(agent)
        self._following: object = None
        self._actions: list[int] = []
        self._choice: int | None = None

    def choose(self, game: Replay, side: int, seed: int) -> int:
        """Its action for the side that is to move at the end of this game."""
        self._follow(game, side, seed)
        return self._ask()

    def think_ahead(self, game: Replay, side: int, seed: int) -> None:
        """Rehearse its next turn. A counting agent then has its odds ready, as no shot at it can change them."""
        self._follow(game, side, seed)
        while (other := self._batch.to_move()) not in (side, NOBODY):
            self._move(int(self._batch.masks(other)[0].argmax()))
        turns = self._batch.score(0, side)["turns"]
        while self._batch.to_move() == side and self._batch.score(0, side)["turns"] == turns:
            self._move(self._ask())

    def _follow(self, game: Replay, side: int, seed: int) -> None:
        if self._following != (game.start, side, seed) or list(game.actions[: len(self._actions)]) != self._actions:
            self._following = None
            self._batch.seed(0, parse_seed(seed))
            self._batch.deal(_ONLY_GAME, parse_options(self._batch.rules, game.start))
            self._seat, self._actions, self._choice = Seat(self.agent, self._batch, side), [], None
            self._seat.begin()
            self._following = game.start, side, seed
        for action in game.actions[len(self._actions) :]:
            if self._remembers and self._batch.to_move() == side:
                self._ask()
            self._move(action)

    def _ask(self) -> int:
        if self._choice is None:
            following, self._following = self._following, None  # after a failure it is shown the game afresh
            rules = self._batch.rules.of_side(self._batch.to_move())
            self._choice, self._following = checked_action(rules, int(self._seat.ask(_ONLY_GAME)[0])), following
        return self._choice

    def _move(self, action: int) -> None:
        self._batch.move(self._batch.to_move(), np.array([action], np.int64))
        self._actions.append(action)
        self._choice = None
