"""One game between a person and an agent, with its prompts."""

import contextlib
import secrets
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from battleship_agents.advice import advise_on
from battleship_agents.evaluation.results import to_table
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.registry import names_for
from battleship_agents.loading.resolver import load_agent
from battleship_env import AGENT, NOBODY, OPPONENT, WATER, Agent, GameBatch, Hider, Replay, Rules, Seat, UserError
from battleship_env.agent import is_built_in, ship_to_place
from battleship_env.batch.snapshot import side_rules
from battleship_env.checks import whole_number
from battleship_env.files.text import printable
from battleship_env.files.writing import require_new_file, write_unused
from battleship_env.fleets.hiders import HIDERS
from battleship_env.fleets.options import Setup, parse_options, parse_seed
from battleship_env.fleets.places import Place, clash, legal_places, ship_text
from battleship_env.notation.outcomes import make_move, narrate
from battleship_env.rendering import show
from battleship_env.rendering.scene import BoardView, Mark, Scene
from battleship_env.rendering.text import draw_text
from battleship_env.rules import DEFAULT_OPPONENT, opponent_in
from battleship_train.app.terminal.orders import (
    PLACE_FORM,
    as_order,
    check_place,
    describe_orders,
    parse_order,
    parse_place,
    shots_left,
)

_SHORT_SEEDS = 1_000_000  # easy to type again
_HELP = ("help", "?", "h")
_PLACING_HELP = f"{PLACE_FORM}.\nType undo to take a ship back, or random to leave the whole fleet to chance."
_ADVISERS = (DEFAULT_OPPONENT, "lattice", "uniform")


class TerminalGame:
    """The person has the agent's seat, so a seed deals the same game as `env.reset` does."""

    def __init__(
        self,
        rules: Rules,
        opponent: str | None,
        adviser: str | None,
        seed: int | None,
        options: LoadOptions,
        hiders: Mapping[int, Hider],
    ) -> None:
        self.rules, self._opponent = rules, opponent_in(rules, opponent)
        self._seed = secrets.randbelow(_SHORT_SEEDS) if seed is None else whole_number("seed", seed, 0)
        self._adviser = adviser or next(name for name in _ADVISERS if name in names_for(rules))
        self._batch = GameBatch(rules, hiders=hiders)
        self._batch.start_recording()
        self._seats: list[Seat] = []
        self._agents: list[Agent] = []
        self._resumed: Path | None = None
        for side, name in enumerate(filter(None, (self._adviser, self._opponent))):
            agent = load_agent(name, side_rules(rules, side), options)
            self._agents.append(agent)
            self._seats.append(Seat(agent, self._batch, side))
            if is_built_in(agent):  # a turn in a game of its own, so that a first run compiles now and not in mid-game
                (trial := GameBatch(rules)).deal(np.arange(1), Setup(first=side))
                Seat(agent, trial, side).ask(np.arange(1))
                make_move(trial, int(trial.masks(trial.to_move())[0].argmax()))

    def run(self, place: bool, first: str | None, save: Path | None) -> None:
        """Play until the game is over or the person leaves. Either way it is saved, if they asked for that."""
        print(f"{self._title}, seed {self._seed}.", flush=True)
        with self._saving(save):
            own_fleet = place_fleet(self.rules) if place and not self.rules.traits.places else None
            self._deal({"own_fleet": own_fleet, "first": first} if self._opponent else None)
            self._play([])

    def resume(self, replay: Replay, file: Path, save: Path | None) -> None:
        """`run`, from where a saved game stopped. That file may be saved to again."""
        self._resumed = file
        news = self._follow(replay)
        print(f"{self._title}, going on after move {len(replay.actions)} of {printable(str(file))}.", flush=True)
        with self._saving(save):
            self._play(news)

    @property
    def _title(self) -> str:
        return self.rules.game.title() + (f" against {printable(self._opponent)}" if self._opponent else "")

    @contextlib.contextmanager
    def _saving(self, save: Path | None) -> Iterator[None]:
        try:
            yield
        except (EOFError, KeyboardInterrupt) as leaving:
            print("\nYou have left the game.")
            if isinstance(leaving, KeyboardInterrupt):
                raise
        finally:
            if save is not None and self._batch.log is not None:
                self._save(save)

    def _deal(self, options: dict[str, Any] | None) -> None:
        self._batch.seed(0, parse_seed(self._seed))
        self._batch.deal(np.arange(1), parse_options(self.rules, options))
        for seat in self._seats:
            seat.begin()

    def _follow(self, replay: Replay) -> list[str]:
        """Play the saved moves again. Returns the news since the person's last turn began."""
        self._deal(replay.start)
        news: list[str] = []
        for action in replay.actions:
            if (side := self._batch.to_move()) == AGENT:
                news = []
            elif self._seats[side].keeps_rows and not is_built_in(self._agents[side]):
                self._choice_of(side)  # so that an agent that remembers has seen the whole game
            news += self._move(action)
        if self._batch.to_move() == NOBODY:
            file = shlex.quote(str(self._resumed))
            raise UserError(f"the game in {self._resumed} is over. To watch it: battleship replay {file}")
        if 0 < len(self._batch.state().own_fleet or []) < len(self.rules.ships):
            raise UserError(f"{self._resumed} was saved with the fleet half placed: start a new game")
        return news

    def _move(self, action: int) -> list[str]:
        """Returns what there is to tell of it."""
        move = make_move(self._batch, action)
        is_news = self.rules.traits.fires and not move.is_pick and move.rules.action_parts(action).kind != "place"
        return [narrate(move, "You" if move.side == AGENT else str(self._opponent))] * is_news

    def _play(self, news: list[str]) -> None:
        self._place_ships()
        if self.rules.traits.fires:
            print(describe_orders(self.rules))
        while (side := self._batch.to_move()) != NOBODY:
            if side == AGENT:
                self._show(news)
                news = []
            for action in self._ask_for_actions() if side == AGENT else [self._choice_of(OPPONENT)]:
                news += self._move(action)
        self._show([*news, self._verdict()])

    def _place_ships(self) -> None:
        """In Classic and Hide. The person's whole fleet is asked for first, so that they can take a ship back."""
        fleet: list[Place] = []
        while (side := self._batch.to_move()) != NOBODY:
            ship = ship_to_place(side_rules(self.rules, side), self._batch.observations(side))[0]
            if ship < 0:
                return
            if side == OPPONENT:
                make_move(self._batch, self._choice_of(OPPONENT))
                continue
            fleet = fleet or place_fleet(self.rules, self._placing_hint) or self._random_fleet()
            row, column, way = fleet[ship]
            make_move(self._batch, self.rules.actions.encode("place", row * self.rules.width + column, way=way))

    def _placing_hint(self) -> str:
        """The adviser places a whole fleet in a game of its own."""
        batch = GameBatch(self.rules, hiders={OPPONENT: HIDERS[self.rules.placement](self.rules)})
        batch.seed(0, parse_seed(self._seed + _SHORT_SEEDS))
        batch.deal(np.arange(1), Setup(first=AGENT))
        seat = Seat(self._agents[AGENT], batch, AGENT)
        seat.begin()
        for _ in self.rules.ships:
            batch.move(AGENT, seat.ask(np.arange(1)))
        self._seats[AGENT].begin()
        ships = map(ship_text, self.rules.ships, batch.state().own_fleet or [])
        return f"{printable(self._adviser)} would place: {', '.join(ships)}"

    def _random_fleet(self) -> list[Place]:
        return HIDERS[self.rules.placement](self.rules).hide(self._batch.player_seeds(AGENT, np.arange(1)))[0]

    def _verdict(self) -> str:
        if not self.rules.traits.fires:
            return f"Your fleet lasted {self._batch.score(0)['turns']} turns against {self._opponent}."
        return "You win!" if self._batch.games.status["winner"][0] == AGENT else f"{self._opponent} wins."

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
                if line.lower() in _HELP:
                    print(describe_orders(self.rules))
                elif line.lower() == "board":
                    self._show([])
                elif line.lower() == "hint":
                    print(f"{printable(self._adviser)} would play: {as_order(state, self._choice_of(AGENT))}")
                elif line.lower() == "odds":
                    Console().print(to_table(advise_on(self.rules, self._batch.observations()[0])))
                elif command.lower() == "save":
                    name = rest.strip(" \"'") or self._resumed or "game.json"
                    self._save(require_save_path(Path(name), self._resumed))
                else:
                    return parse_order(line, state, mask)
            except UserError as error:
                print(f"{printable(str(error))}. It is still your turn.")
            except OSError as error:
                print(f"{printable(str(error.filename))}: {error.strerror}. It is still your turn.")

    def _save(self, path: Path) -> None:
        replay = replace(Replay.of(self._batch), opponent=self._opponent, seed=self._seed)
        if path == self._resumed and _holds_start_of(path, replay):
            replay.save(path)
        else:
            path = write_unused(path, replay.save)
        file = printable(shlex.quote(str(path)))
        print(f"Saved. To watch it: battleship replay {file}")
        if self._batch.to_move() != NOBODY:
            print(f"To go on with it: battleship play {file}")


def require_save_path(path: Path, resumed: Path | None) -> Path:
    """A new file, or the one that the game came from."""
    return resumed if resumed and path.expanduser().resolve() == resumed.resolve() else require_new_file(path)


def _holds_start_of(path: Path, replay: Replay) -> bool:
    """Whether saving over it would lose nothing. It may have been played on from in another terminal."""
    try:
        saved = Replay.load(path)
    except (OSError, UserError):
        return False
    return saved == replace(replay, actions=replay.actions[: len(saved.actions)])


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


def place_fleet(rules: Rules, hint: Callable[[], str] = lambda: _PLACING_HELP) -> list[Place] | None:
    """The fleet, or None for a random one."""
    print(_PLACING_HELP)
    fleet: list[Place] = []
    print(_drawn(rules, fleet))
    while len(fleet) < len(rules.ships):
        length = rules.ships[len(fleet)]
        others = list(zip(rules.ships, fleet, strict=False))
        if all(any(clash(rules, other, (length, place)) for other in others) for place in legal_places(rules, length)):
            print(f"No room is left for a ship of length {length}: type undo, or random.")
        line = ask(f"Ship of length {length}")
        if line.lower() == "random":
            return None
        if line.lower() in (*_HELP, "hint"):
            print(hint() if line.lower() == "hint" else _PLACING_HELP)
            continue
        if line.lower() == "undo":
            fleet = fleet[:-1]
        elif line.lower() != "board":
            try:
                place = parse_place(rules, line, length)
                check_place(rules, others, length, place)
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
    board = BoardView("Your fleet", np.where(ships == WATER, np.array(Mark.UNKNOWN), np.array(Mark.SHIP)), ships, [])
    return draw_text(Scene(f"\n{len(fleet)} of {len(rules.ships)} ships placed", [board], []), colour=False)
