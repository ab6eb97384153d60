"""One game between a person and an agent."""

import shlex
from pathlib import Path

import numpy as np

from battleship_agents import make_agent
from battleship_env import Replay, Rules
from battleship_env.batch.games import GameBatch
from battleship_env.batch.opponent import DEFAULT_OPPONENT, refuse_opponent
from battleship_env.batch.seat import Seat
from battleship_env.checks import whole_number
from battleship_env.engine.dealing import make_setup
from battleship_env.engine.state import AGENT, NOBODY, OPPONENT
from battleship_env.files import require_new_file
from battleship_env.fleets import parse_options, parse_seed
from battleship_env.rendering import show
from battleship_env.rendering.story import narrate
from battleship_env.replay import make_move
from battleship_train.play.orders import as_order, describe_orders, parse_order, shots_left
from battleship_train.play.prompts import ask, place_fleet, tolerate_any_bytes

_SHORT_SEEDS = 1_000_000  # easy to type again


class TerminalGame:
    """The person has the agent's seat, so a seed deals the same game as `env.reset` does."""

    def __init__(self, rules: Rules, opponent: str | None, adviser: str | None, seed: int | None) -> None:
        refuse_opponent(rules, opponent)
        self.rules = rules
        self._seed = (
            int(np.random.default_rng().integers(_SHORT_SEEDS)) if seed is None else whole_number("seed", seed, 0)
        )
        self._opponent = opponent or DEFAULT_OPPONENT
        self._adviser = adviser or ("lattice" if rules.is_rangefinder else DEFAULT_OPPONENT)
        names = {AGENT: self._adviser} | ({OPPONENT: self._opponent} if rules.is_duel else {})
        self._seats = {side: Seat(make_agent(name, rules), rules, side) for side, name in names.items()}
        self._batch = GameBatch(rules)
        self._batch.start_recording()
        self._compile()

    def _compile(self) -> None:
        """A turn for each seat at a scratch table, so that a first run waits now rather than in mid-game."""
        scratch = GameBatch(self.rules)
        for side, seat in self._seats.items():
            scratch.deal(np.arange(1), make_setup(first=side))
            if (actions := seat.choose(scratch.games)) is not None:
                make_move(scratch, int(actions[0]))

    def run(self, place: bool, first: str | None, save: Path | None) -> None:
        """Play until the game is over or the person leaves. Either way it is saved, if they asked for that."""
        tolerate_any_bytes()
        against = f" against {self._opponent}" if self.rules.is_duel else ""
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
        self._batch.deal(np.arange(1), parse_options(self.rules, options if self.rules.is_duel else None))
        for seat in self._seats.values():
            seat.begin(self._batch.games, np.arange(1))

    def _play(self) -> None:
        news: list[str] = []
        while (side := self._batch.to_move()) != NOBODY:
            if side == AGENT:
                self._show(news)
                news = []
            for action in self._ask_for_actions() if side == AGENT else [self._choice_of(OPPONENT)]:
                move = make_move(self._batch, action)
                if move.ended_turn or self.rules.action_parts(action).kind != "fire":
                    news.append(narrate(move, "You" if side == AGENT else self._opponent))
        won = self._batch.games.status["winner"][0] == AGENT
        self._show([*news, "You win!" if won else f"{self._opponent} wins."])

    def _show(self, news: list[str]) -> None:
        print()
        show(self._batch.state())
        for line in news:
            print(line)

    def _choice_of(self, side: int) -> int:
        actions = self._seats[side].choose(self._batch.games)
        assert actions is not None
        return int(actions[0])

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
                    print(f"{self._adviser} would play: {as_order(state, self._choice_of(AGENT))}")
                elif command.lower() == "save":
                    self._save(require_new_file(Path(rest.strip(" \"'") or "game.json")))
                else:
                    return parse_order(line, state, mask)
            except ValueError as error:
                print(f"{error}. It is still your turn.")
            except OSError as error:
                print(f"{error.filename}: {error.strerror}. It is still your turn.")

    def _save(self, path: Path) -> None:
        Replay.of(self._batch).save(path)
        print(f"Saved. To watch it: battleship replay {shlex.quote(str(path))}")
