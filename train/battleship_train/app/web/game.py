"""One person's game, and what the page may be told of it."""

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from battleship_agents.reporting.board import board_data
from battleship_env import AGENT, NOBODY, OPPONENT, GameBatch, GameState, Replay, Rules, UserError
from battleship_env.actions import WAYS
from battleship_env.checks import one_of, true_or_false, whole_number
from battleship_env.fleets.hiders import HIDERS
from battleship_env.fleets.options import one_way, parse_options
from battleship_env.fleets.places import Place, legal_places
from battleship_env.notation.outcomes import Move, make_move, narrate
from battleship_env.rendering.scene import headline, legend_for, make_scene
from battleship_train.app.terminal.orders import check_place, parse_order, shots_left
from battleship_train.app.web.menu import GAMES, board_title, served_rules
from battleship_train.app.web.players import Roster, describe

FORMAT = "battleship-served-game"
FORMAT_VERSION = 1
_SEED_BITS = 62  # far too many to find the seed by trying each against the shots so far


def new_seed() -> int:
    return secrets.randbits(_SEED_BITS)


class GameLog:
    """The moves so far, as the person saw them."""

    def __init__(self, state: GameState) -> None:
        self.state = state
        self.lines: list[dict[str, Any]] = []
        self._last_turn: dict[int, list[dict[str, int]]] = {AGENT: [], OPPONENT: []}
        self._ended_turn = {AGENT: True, OPPONENT: True}
        self._moved_ship: dict[int, int] = {}

    def add(self, move: Move) -> bool:
        """Whether the move was worth a line. Placings and a volley's picks are not."""
        self.state = move.state
        kind, cell, ship, _ = move.rules.action_parts(move.action)
        if kind == "place":
            return False
        if self._ended_turn[move.side]:
            self._last_turn[move.side] = []
        self._ended_turn[move.side] = move.ended_turn
        if kind != "move" and not move.answer.illegal:
            self._last_turn[move.side].append({"cell": cell, "reach": int(kind == "sonar")})
        if kind == "move" and not move.answer.illegal:
            self._moved_ship[move.side] = ship
        if not move.is_pick:
            text = narrate(move, "You" if move.side == AGENT else "The enemy")
            self.lines.append({"own": move.side == AGENT, "text": text, "hit": bool(move.answer.hits)})
        return not move.is_pick

    def boards(self, reveal: bool) -> dict[str, Any]:
        scene = make_scene(self.state, reveal)
        boards = {
            name: board_data(board) | {"notes": board.notes, "last": list(self._last_turn[shooter])}
            for name, shooter, board in zip(("enemy", "own"), (AGENT, OPPONENT), scene.boards, strict=False)
        }
        if "own" in boards:
            boards["own"]["moved"] = self._moved_ship.get(AGENT)
        boards["enemy"]["moved"] = self._moved_ship.get(OPPONENT) if reveal else None
        distances = self.state.planes().get("distance", np.zeros(0))
        boards["enemy"]["circles"] = [(cell, float(distances[cell])) for cell in np.flatnonzero(distances).tolist()]
        return boards


class Game:
    """The person has the agent's seat. While they place their ships, each change deals the game again."""

    def __init__(
        self,
        rules: Rules,
        opponent: str | None,
        seed: int,
        start: dict[str, Any],
        is_placing: bool,
        actions: tuple[int, ...] = (),
        gave_up: bool = False,
        revision: int = 0,
    ) -> None:
        self.rules, self.opponent, self.seed = rules, opponent, seed
        self.is_placing, self.gave_up = is_placing, gave_up
        self.revision = revision  # counts changes, so that a request made twice, or from a stale tab, can be refused
        self._batch = GameBatch(rules)
        self._deal(start, actions)

    @classmethod
    def new(cls, rules: Rules, opponent: str | None) -> "Game":
        batch = GameBatch(rules)
        batch.seed(0, new_seed())
        batch.deal(np.arange(1))
        start, has_fleet = batch.state().start(), "own_fleet" in rules.traits.start
        return cls(
            rules, opponent, new_seed(), start | ({"own_fleet": _any_fleet(rules)} if has_fleet else {}), has_fleet
        )

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Game":
        return cls(
            served_rules(fields["rules"]),
            fields["opponent"] and str(fields["opponent"]),
            whole_number("seed", fields["seed"], 0, 2**_SEED_BITS),
            fields["start"],
            true_or_false("placing", fields["placing"]),
            tuple(fields["actions"]),
            true_or_false("gave_up", fields["gave_up"]),
            whole_number("revision", fields["revision"], 0),
        )

    def to_bytes(self) -> bytes:
        fields = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": self.rules.to_dict()}
        fields |= {"opponent": self.opponent, "seed": self.seed, "start": self._start, "actions": self._actions}
        fields |= {"placing": self.is_placing, "gave_up": self.gave_up, "revision": self.revision}
        return json.dumps(fields | {"summary": self.summary()}).encode()

    @property
    def state(self) -> GameState:
        return self._story.state

    @property
    def replay(self) -> Replay:
        return Replay(self.rules, self._start, tuple(self._actions))

    @property
    def phase(self) -> str:
        return "over" if self.gave_up or self.state.over else "placing" if self.is_placing else "playing"

    @property
    def adviser_seed(self) -> int:
        """A hint must tell nothing of the opponent's seed, from which it places its ships in Classic."""
        return int(one_way(np.array([self.seed], np.uint64), "adviser")[0])

    def require_phase(self, *phases: str) -> None:
        if self.phase not in phases:
            now = {"placing": "has not begun", "playing": "is under way", "over": "is over"}[self.phase]
            raise UserError(f"The game {now}")

    def place(self, ship: object, cell: object, way: object, or_nearby: bool = False) -> None:
        """Put a ship's top-left cell here. With `or_nearby` it may slide to the nearest place that is free."""
        self.require_phase("placing")
        rules, fleet = self.rules, list(self.state.own_fleet or ())
        ship = whole_number("ship", ship, 0, len(fleet) - 1)
        length, others = rules.ships[ship], list(zip(rules.ships, fleet, strict=True))
        del others[ship]
        wanted = (*divmod(whole_number("cell", cell, 0, rules.cells - 1), rules.width), one_of("way", way, WAYS))
        wanted = wanted if length > 1 else (*wanted[:2], "h")
        if or_nearby:
            wanted = next(_free_places(rules, others, length, wanted), wanted)
        check_place(rules, others, length, wanted)
        fleet[ship] = wanted
        self._deal(self._start | {"own_fleet": fleet})

    def shuffle(self) -> None:
        self.require_phase("placing")
        self._deal(self._start | {"own_fleet": _any_fleet(self.rules)})

    def begin(self, roster: Roster) -> None:
        self.require_phase("placing")
        self.is_placing = False
        self._reply(roster)

    def play(self, order: str, roster: Roster) -> None:
        """An order as it is typed in the terminal, and then the opponent's reply."""
        self.require_phase("playing")
        for action in parse_order(order, self.state, self._batch.masks()[0]):
            self._move(action)
        self._reply(roster)

    def unpick(self, cell: object) -> None:
        """Take back a pick of a volley. Nothing is learnt until the volley lands."""
        self.require_phase("playing")
        picks = np.flatnonzero(self.state.planes().get("pending", ())).tolist()
        if cell not in picks:
            raise UserError("That cell is not picked")
        earlier, volley = self._actions[: -len(picks)], self._actions[-len(picks) :]
        self._deal(self._start, (*earlier, *(pick for pick in volley if pick != cell)))

    def give_up(self) -> None:
        self.require_phase("playing")
        self.gave_up = True

    def _deal(self, start: dict[str, Any], actions: tuple[int, ...] = ()) -> None:
        self._batch.deal(np.arange(1), parse_options(self.rules, start))
        self._story = GameLog(self._batch.state())
        self._start, self._actions = self.state.start(), list[int]()
        for action in actions:
            if self._batch.to_move() == NOBODY:
                raise UserError("it has moves after the game's end")
            self._move(whole_number("each action", action, 0, self.rules.action_count - 1))

    def _move(self, action: int) -> None:
        self._story.add(make_move(self._batch, action))
        self._actions.append(action)

    def _reply(self, roster: Roster) -> None:
        while self._batch.to_move() == OPPONENT:
            if not roster.has(self.opponent):
                raise UserError(f"To go on with this game, start the server with: battleship serve {self.opponent}")
            action = roster.player(self.opponent, self.rules).choose(self.replay, OPPONENT, self.seed)
            mask = self._batch.masks(OPPONENT)[0]
            if not mask[action] and self.rules.action_parts(int(mask.argmax())).kind == "place":
                raise UserError(f"{self.opponent} cannot place its ships. Play it in a Duel, where they are dealt")
            self._move(action)

    def summary(self) -> dict[str, Any]:
        against = f" against {describe(self.opponent)['title']}" if self.opponent else ""
        standing = "Placing ships" if self.is_placing else headline(self.state)
        return {
            "title": self.rules.game.title() + against,
            "board": board_title(self.rules),
            "phase": self.phase,
            "headline": "You gave up" if self.gave_up else standing,
        }

    def view(self) -> dict[str, Any]:
        """All that the page gets before the end. It is drawn from the person's own observation."""
        state, rules, is_playing = self.state, self.rules, self.phase == "playing"
        mask = self._batch.masks()[0]
        kinds = [plane.partition("_")[0] for plane in rules.action_planes]
        is_open = mask.reshape(len(kinds), -1).any(axis=1)
        return self.summary() | {
            "revision": self.revision,
            "rules": rules.to_dict(),
            "about": GAMES[rules.game],
            "opponent": self.opponent and describe(self.opponent),
            "boards": self._story.boards(self.phase == "over"),
            "lines": self._story.lines,
            **board_style(rules),
            "won": bool(state.games.status["winner"][0] == AGENT),
            "shots_left": shots_left(state, mask) if is_playing else 0,
            "open": sorted({kind for kind, legal in zip(kinds, is_open, strict=True) if legal and is_playing}),
        }


def board_style(rules: Rules) -> dict[str, Any]:
    rows, columns = rules.grid.labels
    grid = {"rows": rows, "columns": columns, "points": rules.grid.origin == "lower"}
    return {"grid": grid, "legend": "".join(mark.symbol for mark in legend_for(rules))}


def _any_fleet(rules: Rules) -> list[Place]:
    return HIDERS[rules.placement](rules).hide(np.array([new_seed()], np.uint64))[0]


def _free_places(rules: Rules, others: list[tuple[int, Place]], length: int, wanted: Place) -> Iterator[Place]:
    """Those that lie the same way, the nearest first."""
    row, column, way = wanted
    for place in sorted(legal_places(rules, length), key=lambda each: (each[0] - row) ** 2 + (each[1] - column) ** 2):
        with suppress(UserError):
            if place[2] == way:
                check_place(rules, others, length, place)
                yield place
