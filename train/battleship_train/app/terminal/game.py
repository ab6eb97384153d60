"""One game between a person and an agent, with its prompts."""

import contextlib
import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from battleship_agents.advice import advise_on
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.registry import names_for
from battleship_agents.loading.resolver import load_agent
from battleship_env import AGENT, OPPONENT, Replay, Rules, UserError
from battleship_env.agent import is_built_in
from battleship_env.files.text import printable
from battleship_env.files.writing import require_new_file, write_unused
from battleship_env.geometry import Place, ship_text
from battleship_env.moves.legality import move_text
from battleship_env.notation.moves import PLACE_FORM
from battleship_env.rendering import show
from battleship_env.rules import DEFAULT_OPPONENT
from battleship_env.session import Player, Session, random_fleet

_HELP = ("help", "?", "h")
_PLACING_HELP = f"For each ship, {PLACE_FORM}.\nType undo to take a ship back, or random to leave the fleet to chance."
_ADVISERS = (DEFAULT_OPPONENT, "lattice", "uniform")


class TerminalGame:
    """A new game, or one that goes on from the file `resumed`."""

    def __init__(self, game: Replay, adviser: str | None, options: LoadOptions, resumed: Path | None = None) -> None:
        self._game, self._rules, self._resumed = Session(game, str(game.opponent)), game.rules, resumed
        self._file = resumed or Path("game.json")  # for a `save` that names none
        if resumed and self._game.over:
            raise UserError(
                f"the game in {resumed} is over. To watch it: battleship replay {shlex.quote(str(resumed))}"
            )
        if 0 < len(self._game.state.own_fleet or []) < len(game.rules.ships):
            raise UserError(f"{resumed} was saved with the fleet half placed: start a new game")
        self._adviser = adviser or next(name for name in _ADVISERS if name in names_for(game.rules))
        names = enumerate(filter(None, (self._adviser, game.opponent)))
        self._players = [
            Player(load_agent(name, game.rules.of_side(side), options), game.rules) for side, name in names
        ]
        for side, player in enumerate(self._players):
            if is_built_in(player.agent):  # so that a first run compiles now, and not in mid-game
                player.think_ahead(replace(game, actions=()), side, 0)
        self._lines_shown = max((number for number, line in enumerate(self._game.lines) if line.own), default=0)

    def run(self, save: Path | None, place: bool = False) -> None:
        """Play until the game is over or the person leaves. Either way it is saved, if they asked for that."""
        game, rules = self._game, self._rules
        title = rules.game.title() + (f" against {game.opponent}" if game.opponent else "")
        going_on = f"going on after move {len(game.actions)} of {self._resumed}"
        print(printable(f"{title}, {going_on if self._resumed else f'seed {game.seed}'}."), flush=True)
        self._file, has_begun = save or self._file, False
        try:
            if place and not rules.traits.places and (fleet := place_fleet(rules)):
                game.restart(game.start | {"own_fleet": fleet})
            has_begun = True
            self._play()
        except (EOFError, KeyboardInterrupt) as leaving:
            print("\nYou have left the game.")
            if isinstance(leaving, KeyboardInterrupt):
                raise
        finally:
            if save is not None and has_begun:
                self._save(save)

    def _play(self) -> None:
        game, rules = self._game, self._rules
        game.reply(self._players[-1])
        if game.length_to_place:  # in Classic and Hide
            fleet = place_fleet(rules, self._placing_hint) or random_fleet(rules, game.adviser_seed)
            for length, place in zip(rules.ships, fleet, strict=True):
                game.play(ship_text(length, place))
                game.reply(self._players[OPPONENT])
        if rules.traits.fires:
            print(_describe_commands(rules))
        while not game.over:
            self._show()
            while not self._obey(ask(f"Pick {game.shots_left}" if rules.has_volleys else "Your move")):
                pass
            game.reply(self._players[-1])
        self._show()
        if rules.traits.fires:
            print("You win!" if game.won else printable(f"{game.opponent} wins."))
        else:
            print(printable(f"Your fleet lasted {game.turns} turns against {game.opponent}."))

    def _placing_hint(self) -> str:
        ships = map(ship_text, self._rules.ships, self._game.fleet_hint(self._players[AGENT]))
        return f"{printable(self._adviser)} would place: {', '.join(ships)}"

    def _show(self) -> None:
        print()
        show(self._game.state)
        for line in self._game.lines[self._lines_shown :] if self._rules.traits.fires else ():
            print(printable(line.text))
        self._lines_shown = len(self._game.lines)

    def _obey(self, line: str) -> bool:
        """Returns whether the line was a move, and was played."""
        game, (command, _, rest) = self._game, line.partition(" ")
        try:
            if line.lower() in _HELP:
                print(_describe_commands(self._rules))
            elif line.lower() == "board":
                self._show()
            elif line.lower() == "hint":
                move = move_text(self._rules, game.hint(self._players[AGENT]), game.observation)
                print(f"{printable(self._adviser)} would play: {move}")
            elif line.lower() == "odds":
                Console().print(advise_on(self._rules, game.observation))
            elif command.lower() == "save":
                file = Path(rest.strip(" \"'") or self._file).expanduser()
                self._save(file if file.is_file() else require_new_file(file))
            else:
                game.play(line)
                return True
        except UserError as error:
            print(f"Sorry, {printable(str(error))}. It is still your turn.")
        except OSError as error:
            print(f"{printable(str(error.filename))}: {error.strerror}. It is still your turn.")
        return False

    def _save(self, path: Path) -> None:
        """Beside the file, if that holds anything but an earlier part of this game."""
        replay = self._game.replay
        self._file = replay.save(path) if replay.continues(path) else write_unused(path, replay.save)
        file = printable(shlex.quote(str(self._file)))
        print(f"Saved. To watch it: battleship replay {file}")
        if not self._game.over:
            print(f"To go on with it: battleship play {file}")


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
    """The fleet, or None for a random one. It is drafted in a game of Hide, so that a ship can be taken back."""
    draft = Session(Replay(rules.changed(game="hide"), {}, ()))
    print(_PLACING_HELP)
    show(draft.state)
    while draft.length_to_place:
        line = ask(f"Ship of length {draft.length_to_place}").lower()
        if line == "random":
            return None
        if line in (*_HELP, "hint"):
            print(hint() if line == "hint" else _PLACING_HELP)
            continue
        try:
            if line == "undo":
                draft.restart({}, draft.actions[:-1])
            elif line != "board":
                draft.play(line)
        except UserError as error:
            print(f"Sorry, {printable(str(error))}.")
        else:
            show(draft.state)
    return draft.state.own_fleet


def _describe_commands(rules: Rules) -> str:
    commands = (
        (True, *rules.grid.example),
        (rules.has_volleys, "b2 a1 ...", "pick several cells of a volley at once"),
        (rules.sonar, "ping b2", "read the 3x3 block round B2 instead of firing"),
        (rules.reposition, "move a1 c5 v", "once a game, move your undamaged ship on A1 to start at C5,"),
        (rules.reposition, "", "across (h) or down (v). You keep the turn"),
        (True, "hint", "ask an agent what it would do"),
        ("distance" not in rules.planes, "odds", "show the chance of a ship on each cell"),
        (True, "save FILE", "save the game so far, to go on with it later or to watch it"),
        (True, "board, help, quit", ""),
    )
    return "\n".join(f"  {command:<14}{meaning}" for offered, command, meaning in commands if offered)
