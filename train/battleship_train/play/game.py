"""One game between a person and an agent, with its prompts."""

import contextlib
import secrets
import shlex
import sys
from pathlib import Path

import numpy as np

from battleship_agents.adapters.resolver import as_agent
from battleship_agents.registry import names_for
from battleship_env import Replay, Rules, UserError
from battleship_env.agent import is_built_in
from battleship_env.batch.games import GameBatch
from battleship_env.batch.opponent import DEFAULT_OPPONENT, opponent_in
from battleship_env.batch.seat import Seat
from battleship_env.checks import whole_number
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT, WATER
from battleship_env.files import printable, require_new_file, write_unused
from battleship_env.fleets.options import Setup, parse_options, parse_seed
from battleship_env.fleets.places import Place
from battleship_env.moves import make_move, narrate
from battleship_env.rendering import show
from battleship_env.rendering.scene import Board, Mark, Scene
from battleship_env.rendering.text import draw_text
from battleship_train.play.orders import as_order, check_place, describe_orders, parse_order, parse_place, shots_left

_SHORT_SEEDS = 1_000_000  # easy to type again


class TerminalGame:
    """The person has the agent's seat, so a seed deals the same game as `env.reset` does."""

    def __init__(
        self, rules: Rules, opponent: str | None, adviser: str | None, seed: int | None, allow_pickle: bool
    ) -> None:
        self.rules, self._opponent = rules, opponent_in(rules, opponent)
        self._seed = secrets.randbelow(_SHORT_SEEDS) if seed is None else whole_number("seed", seed, 0)
        self._adviser = adviser or next(name for name in (DEFAULT_OPPONENT, "lattice") if name in names_for(rules))
        self._batch = GameBatch(rules)
        self._batch.start_recording()
        self._seats = []
        for side, name in enumerate(filter(None, (self._adviser, self._opponent))):
            agent = as_agent(name, rules, allow_pickle=allow_pickle)
            self._seats.append(Seat(agent, self._batch, side))
            if is_built_in(agent):  # a turn in a game of its own, so that a first run compiles now and not in mid-game
                (trial := GameBatch(rules)).deal(np.arange(1), Setup(first=side))
                make_move(trial, int(Seat(agent, trial, side).ask(np.arange(1))[0]))

    def run(self, place: bool, first: str | None, save: Path | None) -> None:
        """Play until the game is over or the person leaves. Either way it is saved, if they asked for that."""
        against = f" against {printable(self._opponent)}" if self._opponent else ""
        print(f"{self.rules.preset.title()}{against}, seed {self._seed}.", flush=True)
        try:
            self._deal(place, first)
            print(describe_orders(self.rules))
            self._play()
        except (EOFError, KeyboardInterrupt) as leaving:
            print("\nYou have left the game.")
            if isinstance(leaving, KeyboardInterrupt):
                raise
        finally:
            if save is not None and self._batch.log is not None:
                self._save(save)

    def _deal(self, place: bool, first: str | None) -> None:
        options = {"own_fleet": place_fleet(self.rules) if place else None, "first": first}
        self._batch.seed(0, parse_seed(self._seed))
        self._batch.deal(np.arange(1), parse_options(self.rules, options if self._opponent else None))
        for seat in self._seats:
            seat.begin()

    def _play(self) -> None:
        news: list[str] = []
        while (side := self._batch.to_move()) != NOBODY:
            if side == AGENT:
                self._show(news)
                news = []
            for action in self._ask_for_actions() if side == AGENT else [self._choice_of(OPPONENT)]:
                move = make_move(self._batch, action)
                if not move.is_pick:
                    news.append(narrate(move, "You" if side == AGENT else str(self._opponent)))
        won = self._batch.games.status["winner"][0] == AGENT
        self._show([*news, "You win!" if won else f"{self._opponent} wins."])

    def _show(self, news: list[str]) -> None:
        print()
        show(self._batch.state())
        for line in news:
            print(printable(line))

    def _choice_of(self, side: int) -> int:
        return int(self._seats[side].ask(np.arange(1))[0])

    def _ask_for_actions(self) -> list[int]:
        state, mask = self._batch.state(), self._batch.masks()[0]
        while True:
            line = ask(f"Pick {shots_left(state, mask)}" if self.rules.has_volleys else "Your move")
            command, _, rest = line.partition(" ")
            try:
                if line.lower() in ("help", "?", "h"):
                    print(describe_orders(self.rules))
                elif line.lower() == "board":
                    self._show([])
                elif line.lower() == "hint":
                    print(f"{printable(self._adviser)} would play: {as_order(state, self._choice_of(AGENT))}")
                elif command.lower() == "save":
                    self._save(require_new_file(Path(rest.strip(" \"'") or "game.json")))
                else:
                    return parse_order(line, state, mask)
            except UserError as error:
                print(f"{printable(str(error))}. It is still your turn.")
            except OSError as error:
                print(f"{printable(str(error.filename))}: {error.strerror}. It is still your turn.")

    def _save(self, path: Path) -> None:
        path = write_unused(path, Replay.of(self._batch).save)
        print(f"Saved. To watch it: battleship replay {printable(shlex.quote(str(path)))}")


def ask(question: str) -> str:
    """The next line that is not blank. Raises `EOFError` at the end of input, and when the person quits."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (gives `input` arrow keys and history)
    while True:
        line = input(f"{question} > ").strip()
        if not sys.stdin.isatty():
            print(printable(line))
        if line.lower() in ("quit", "exit", "q"):
            raise EOFError
        if line:
            return line


def place_fleet(rules: Rules) -> list[Place] | None:
    """The fleet, or None for a random one."""
    print("Give each ship's top-left cell, then h for across or v for down, as in A1 h.")
    print("Type undo to take a ship back, or random to leave the whole fleet to chance.")
    fleet: list[Place] = []
    print(_drawn(rules, fleet))
    while len(fleet) < len(rules.ships):
        length = rules.ships[len(fleet)]
        line = ask(f"Ship of length {length}")
        if line.lower() == "random":
            return None
        if line.lower() == "undo":
            fleet = fleet[:-1]
        else:
            try:
                place = parse_place(rules, line, length)
                check_place(rules, list(zip(rules.ships, fleet, strict=False)), length, place)
            except UserError as error:
                print(f"{error}.")
                continue
            fleet.append(place)
        print(_drawn(rules, fleet))
    return fleet


def _drawn(rules: Rules, fleet: list[Place]) -> str:
    ships = np.full((rules.height, rules.width), WATER)
    for ship, (row, column, way) in enumerate(fleet):
        rows, columns = (rules.ships[ship], 1) if way == "v" else (1, rules.ships[ship])
        ships[row : row + rows, column : column + columns] = ship
    board = Board("Your fleet", np.where(ships == WATER, np.array(Mark.UNKNOWN), np.array(Mark.SHIP)), ships, [])
    return draw_text(Scene(f"\n{len(fleet)} of {len(rules.ships)} ships placed", [board], []), colour=False)
