"""One person's game as the server stores it, and what the page may be told of it."""

import secrets
from typing import Any

import numpy as np

from battleship_env import AGENT, OPPONENT, Replay, Rules, UserError
from battleship_env.actions import WAYS
from battleship_env.checks import one_of, true_or_false, whole_number
from battleship_env.geometry import legal_places
from battleship_env.moves.legality import open_kinds, why_misplaced
from battleship_env.rendering.board import board_data
from battleship_env.rendering.scene import headline, legend_for, make_scene
from battleship_env.session import Session, deal, random_fleet
from battleship_train.app.web.menu import board_title, served_rules
from battleship_train.app.web.players import describe

_SEED_BITS = 62  # far too many to find the seed by trying each against the shots so far


def new_seed() -> int:
    return secrets.randbits(_SEED_BITS)


class Game(Session):
    """While the person places their ships, each change deals the game again."""

    FORMAT, FORMAT_VERSION = "battleship-served-game", 2

    def __init__(self, game: Replay, is_placing: bool = False) -> None:
        super().__init__(game)
        self.is_placing = is_placing
        self.revision = 0  # counts changes

    @classmethod
    def new(cls, rules: Rules, opponent: str | None) -> "Game":
        game = cls(Replay(rules, deal(rules, new_seed()), (), opponent, new_seed()), "own_fleet" in rules.traits.start)
        if game.is_placing:
            game.shuffle()
        return game

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Game":
        opponent = fields["opponent"] and str(fields["opponent"])
        seed = whole_number("seed", fields["seed"], 0, 2**_SEED_BITS)
        replay = Replay(served_rules(fields["rules"]), fields["start"], tuple(fields["actions"]), opponent, seed)
        game = cls(replay, true_or_false("placing", fields["placing"]))
        game.gave_up = true_or_false("gave_up", fields["gave_up"])
        game.revision = whole_number("revision", fields["revision"], 0)
        if game.start != replay.start:  # what it lacks has just been dealt afresh
            raise UserError("its start does not say where every ship lay and who opened")
        is_out_of_turn = bool(game.actions) if game.is_placing else game.to_move == OPPONENT
        if is_out_of_turn or any(line.own and line.kind == "illegal" for line in game.lines):
            raise UserError("its moves cannot have been played")
        return game

    def to_fields(self) -> dict[str, Any]:
        fields = {"rules": self.rules.to_dict(), "opponent": self.opponent, "seed": self.seed, "start": self.start}
        state = {"placing": self.is_placing, "gave_up": self.gave_up, "revision": self.revision}
        return fields | state | {"actions": self.actions}

    @property
    def phase(self) -> str:
        return "over" if self.over else "placing" if self.is_placing else "playing"

    def require_phase(self, phase: str) -> None:
        if self.phase != phase:
            now = {"placing": "has not begun", "playing": "is under way", "over": "is over"}[self.phase]
            raise UserError(f"The game {now}")

    def place(self, ship: Any, cell: object, way: object, or_nearby: bool = False) -> None:
        """Put a ship's top-left cell here. With `or_nearby` it may slide to the nearest place that is free."""
        rules, fleet = self.rules, self.state.own_fleet or []
        ship, way = whole_number("ship", ship, 0, len(fleet) - 1), one_of("way", way, WAYS)
        row, column = divmod(whole_number("cell", cell, 0, rules.cells - 1), rules.width)
        place = row, column, way if rules.ships[ship] > 1 else "h"
        if or_nearby:
            alike = (each for each in legal_places(rules, rules.ships[ship]) if each[2] == place[2])
            nearest = sorted(alike, key=lambda each: (each[0] - row) ** 2 + (each[1] - column) ** 2)
            place = next((each for each in nearest if not why_misplaced(rules, fleet, ship, each)), place)
        if reason := why_misplaced(rules, fleet, ship, place):
            raise UserError(reason)
        fleet[ship] = place
        self.restart(self.start | {"own_fleet": fleet})

    def shuffle(self) -> None:
        self.restart(self.start | {"own_fleet": random_fleet(self.rules, new_seed())})

    def begin(self) -> None:
        self.is_placing = False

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
        is_playing = self.phase == "playing"
        return self.summary() | {
            "revision": self.revision,
            "rules": self.rules.to_dict(),
            "opponent": self.opponent and describe(self.opponent),
            "boards": boards(self, self.over),
            "lines": [line._asdict() for line in self.lines],
            **board_style(self.rules),
            "won": self.won,
            "shots_left": self.shots_left if is_playing else 0,
            "open": sorted(open_kinds(self.rules, self.mask)) if is_playing else [],
        }


def boards(game: Session, reveal: bool) -> dict[str, Any]:
    shown = {}
    scene = make_scene(game.state, reveal)
    for name, shooter, board in zip(("enemy", "own"), (AGENT, OPPONENT), scene.boards, strict=False):
        last = [{"cell": parts.cell, "reach": int(parts.kind == "sonar")} for parts in game.last_turn[shooter]]
        moved = game.moved_ship.get(1 - shooter) if reveal or name == "own" else None
        shown[name] = board_data(board) | {"notes": board.notes, "last": last, "moved": moved}
    distances = game.state.planes().get("distance", np.zeros(0))
    shown["enemy"]["circles"] = [(cell, float(distances[cell])) for cell in np.flatnonzero(distances).tolist()]
    return shown


def board_style(rules: Rules) -> dict[str, Any]:
    rows, columns = rules.grid.labels
    grid = {"rows": rows, "columns": columns, "points": rules.grid.origin == "lower"}
    return {"grid": grid, "legend": "".join(mark.symbol for mark in legend_for(rules))}
