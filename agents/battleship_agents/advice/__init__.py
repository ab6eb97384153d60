"""`advise`: the odds and the best shots in a game that is played elsewhere, such as on paper."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from battleship_agents.advice.answers import Answer, volley_size
from battleship_agents.advice.logs import AnswerError, read_answers, split_answers
from battleship_agents.players.odds.counter import MAX_SAMPLES, Counter, Posterior
from battleship_agents.players.odds.moved import MovedCounter, has_moved
from battleship_agents.printing import Printable, footnotes, plain_text
from battleship_env import Rules, UserError, cell_name
from battleship_env.arrays import Array
from battleship_env.geometry import geometry_of
from battleship_env.observations import by_plane
from battleship_env.rendering.scene import BoardView, Mark, known_board
from battleship_env.rules import checked_rules

__all__ = ["Advice", "AnswerError", "advise", "advise_on", "split_answers"]
SHOTS_LISTED = 5
IDLE_RULES = ("placement", "illegal", "shoot_again", "max_pings")


@dataclass(frozen=True, eq=False)
class Advice(Printable):
    """What `advise` returns. Every legal fleet that fits the answers counts as equally likely."""

    rules: Rules
    observation: Array
    """What an agent would be shown after these answers, `(planes, height, width)`."""
    odds: Array
    """`(height, width)`: the chance of a ship on each cell, which is 1 on a hit."""
    layouts: int | float
    """How many fleets fit, as `posterior` counts them: an int, or a float where that is an estimate."""

    @property
    def exact(self) -> bool:
        """False where the odds were sampled, or the enemy has moved a ship."""
        return isinstance(self.layouts, int) and not np.any(self._planes.get("enemy_moved", ()))

    @property
    def shots(self) -> list[tuple[str, float]]:
        """Each cell that is still worth a shot and its chance, the likeliest first."""
        chances = np.where(self._planes["hit"] | self._planes.get("pending", 0), 0, self.odds.ravel())
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        return [(self.rules.cell_name(cell), float(chances[cell])) for cell in order]

    @property
    def best(self) -> str | None:
        """The likeliest cell not fired at, such as `"E5"`, or None once every ship is sunk."""
        return next((name for name, _ in self.shots), None)

    @property
    def best_shots(self) -> list[tuple[str, float]]:
        """The first five `shots`, or enough for a volley."""
        return self.shots[: max(SHOTS_LISTED, volley_size(self.rules))]

    @property
    def board(self) -> BoardView:
        return known_board(self.rules, self.observation)

    @property
    def notes(self) -> list[str]:
        """What is printed under the board: the ships afloat, and any reason to doubt the odds."""
        notes = [*self.board.notes]
        if isinstance(self.layouts, float):
            notes.append("There are too many fleets to count, so these odds are estimates.")
        elif not self.exact:
            notes.append(
                "The enemy has moved a ship, so these odds rest on a guess at how it chose, and are only a guide."
            )
        return notes

    @property
    def verdict(self) -> str:
        """`best_shots` in words."""
        best = [f"{name} ({chance:.1%})" for name, chance in self.best_shots]
        return f"Best shot{'s' * (len(best) > 1)}: {', '.join(best)}" if best else "Every ship is sunk."

    @property
    def _planes(self) -> dict[str, Array]:
        return by_plane(self.rules.planes, self.observation)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "best": self.best,
            "shots": [{"cell": name, "chance": chance} for name, chance in self.best_shots],
            "odds": self.odds.tolist(),
            "layouts": self.layouts,
            "exact": self.exact,
            "rules": self.rules.to_dict(),
        }

    def __rich__(self) -> RenderableType:
        rules, board = self.rules, self.board
        size = 4 if rules.width < 20 else 3  # to fit 80 columns
        rows, columns = rules.grid.labels
        shown = [mark for mark in (Mark.MISS, Mark.HIT, Mark.SUNK, Mark.PENDING) if mark in board.marks]
        lines = [
            plain_text("The chance of a ship on each cell, in %", "bold"),
            Text("  " + "".join(f"{x:>{size}}" for x in columns)),
        ]
        listed = dict(self.best_shots)
        for row, label in enumerate(rows):
            lines.append(line := Text(f"{label:>2}", no_wrap=True))
            for column, (mark, chance) in enumerate(zip(board.marks[row], self.odds[row], strict=True)):
                style = "dim" if mark in shown else "bold green" if cell_name(row, column) in listed else ""
                line.append(f"{mark.symbol if mark in shown else _whole_percent(chance):>{size}}", style)
        legend = "  ".join(f"{mark.symbol} {mark.meaning}" for mark in shown)
        return Group(*lines, "", footnotes(filter(None, [legend, *self.notes])), plain_text(self.verdict, "bold"))


def _whole_percent(chance: float) -> str:
    """Only a certainty is 0 or 100."""
    return "<1" if 0 < chance < 0.005 else f"{min(100 * chance, 99 + (chance == 1)):.0f}"


def advise(
    answers: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    rules: Rules | None = None,
    *,
    player: str | None = None,
    **rule_changes: Any,
) -> Advice:
    """The odds of a ship on each cell, and the best shots, after the answers that a player has had so far.

    Args:
        answers: In the order of play, such as `["B7 miss", "C3 hit", "C4 sunk 2"]`, where 2 is the ship's length.
            Text may hold several lines. A file is given as a `Path`: a string is never taken for one.
        rules: Hunt's by default.
        player: Whose shots to read, where the answers call both players by name.
        **rule_changes: Single rules, such as `ships=(4, 3, 2)`.

    Raises:
        UserError: If an answer cannot be read, or no fleet fits. It names the first that cannot be true.
    """
    if idle := next((name for name in IDLE_RULES if name in rule_changes), None):
        raise UserError(f"{idle} would change nothing, as every legal fleet that fits counts alike: leave it out")
    rules = checked_rules(Rules() if rules is None else rules).changed(**rule_changes).opponent_rules
    _require_fleet(rules)
    game = _PaperGame(rules)
    sources = [answers] if isinstance(answers, str) or not isinstance(answers, Iterable) else answers
    for answer in read_answers(rules, sources, player):
        game.add(answer)
    return _advice(rules, game.view, game.checked_count())


def advise_on(rules: Rules, observation: Array) -> Advice:
    """For a game that the engine is playing."""
    _require_fleet(rules)
    view = observation.reshape(len(rules.planes), rules.cells)
    return _advice(rules, view, _count(Counter(rules), view))


def _advice(rules: Rules, view: Array, counted: Posterior) -> Advice:
    odds = MovedCounter(rules).odds(view).reshape(counted.odds.shape) if has_moved(rules, view) else counted.odds
    return Advice(rules, view.reshape(rules.observation_shape), odds, counted.layouts)


def _require_fleet(rules: Rules) -> None:
    if "distance" in rules.planes:
        raise UserError("Rangefinder has no fleet to give odds on: battleship locate finds its ship")


def _count(counter: Counter, view: Array) -> Posterior:
    counted = counter.count(view, MAX_SAMPLES)
    assert counted is not None
    return counted


class _PaperGame:
    """Builds the observation that the engine would give, answer by answer. Counting is left until it is needed."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._counter = rules, Counter(rules)
        self.view = np.zeros((len(rules.planes), rules.cells), np.uint8)
        self._unchecked: list[tuple[Answer, Array]] = []  # each with the view after it

    def add(self, answer: Answer) -> None:
        if answer.moved:  # this forgets the readings, and with them any that cannot be true
            self.checked_count()
            self._unchecked.clear()
        elif self._completes_last_hit(answer):
            self._unchecked.pop()
            self.view = self.view.copy()
            self.view[self._rules.planes.index("hit"), answer.hits] = 0
        try:
            view = self._after(answer)
        except UserError as error:
            self.checked_count()
            raise AnswerError(answer.where, str(error), answer.index) from None
        if not np.array_equal(view, self.view):
            self._unchecked.append((answer, view))
        self.view = view

    def checked_count(self) -> Posterior:
        """An answer only ever rules fleets out, so the first that leaves none is found by halving."""
        if (counted := _count(self._counter, self.view)).layouts or not self._unchecked:
            return counted
        first = bisect_left(self._unchecked, True, key=lambda each: not _count(self._counter, each[1]).layouts)
        answer, view = self._unchecked[first]
        ships, apart = ", ".join(map(str, self._rules.ships)), "" if self._rules.touching else ", none touching,"
        reason = f"cannot be true: no fleet of {ships}{apart} fits it and the answers before it"
        if not _count(self._counter, view).is_exact:
            reason = "seems untrue: sampling found no fleet that fits it and those before it"
        raise AnswerError(answer.where, reason, answer.index)

    def _completes_last_hit(self, answer: Answer) -> bool:
        """As in `C4 hit` and then `C4 sunk 2`."""
        last = self._unchecked[-1][0] if self._unchecked else None
        return bool(last and answer.sunk and last.hits == answer.hits and not last.sunk and not last.misses)

    def _after(self, answer: Answer) -> Array:
        rules, view = self._rules, self.view.copy()
        planes = by_plane(rules.planes, view)
        for cells, plane, other in ((answer.misses, "miss", "hit"), (answer.hits, "hit", "miss")):
            for cell in cells:
                if planes[other][cell]:
                    raise UserError(f"cannot be true: {rules.cell_name(cell)} was a {other} before")
                planes[plane][cell] = 1
        if answer.ping is not None:
            _read_block(rules, planes, answer.ping, answer.contacts)
        if answer.moved:
            _make_stale(rules, planes)
        if answer.sunk and rules.reveal == "nothing":
            raise UserError('does not go with reveal="nothing", under which a sinking is told as a hit')
        shots = [cell for cell in answer.hits if not self.view[rules.planes.index("hit"), cell]]
        if answer.sunk and not shots:
            raise UserError("cannot be true: only a new hit can sink a ship")
        if len(answer.sunk) > len(shots):
            raise UserError("cannot be true: a shot sinks one ship at most")
        for ship in sorted(answer.sunk, key=lambda ship: ship is None):
            view = self._with_wreck(view, answer, shots, ship)
        return view

    def _with_wreck(self, view: Array, answer: Answer, shots: list[int], told: int | tuple[int, ...] | None) -> Array:
        """A ship's length may be left out where only one will do."""
        rules, planes = self._rules, by_plane(self._rules.planes, view)
        afloat = {length: ship for ship, length in [*enumerate(rules.ships)][::-1] if not planes[f"sunk_{ship}"].any()}
        named = len(told) if isinstance(told, tuple) else told
        if named is not None and named not in afloat:
            lack = "is left afloat" if named in rules.ships else f"is in the fleet, {', '.join(map(str, rules.ships))}"
            raise UserError(f"cannot be true: no ship of length {named} {lack}")
        views = {}
        for length in sorted(afloat) if named is None else [named]:
            ship, geometry = afloat[length], geometry_of(rules)
            places = [told] if isinstance(told, tuple) else geometry.cells[ship][geometry.on_board[ship]].tolist()
            if wrecks := [place for place in places if planes["hit"][[*place]].all() and {*place} & {*shots}]:
                views[length] = view.copy()
                views[length][rules.planes.index(f"sunk_{ship}"), np.ravel(wrecks)] = 1
                if rules.has_volleys:
                    views[length][rules.planes.index(f"volley_{ship}"), answer.misses + shots] = 1
        if not views:
            size = "a ship afloat" if named is None else f"a ship of length {named}"
            raise UserError(f"cannot be true: no line of hits through {rules.cell_name(shots[-1])} makes {size}")
        if len(views) > 1:
            views = {length: each for length, each in views.items() if _count(self._counter, each).layouts} or views
            if len(views) > 1:
                raise UserError(f"needs the ship's length after sunk: it could be {' or '.join(map(str, views))}")
        return next(iter(views.values()))


def _read_block(rules: Rules, planes: dict[str, Array], centre: int, contacts: list[int]) -> None:
    if not rules.sonar:
        raise UserError("needs sonar, which these rules lack")
    block = [cell for cell in rules.grid.block(centre) if cell >= 0]
    if outside := [cell for cell in contacts if cell not in block]:
        raise UserError(f"cannot be true: that ping does not reach {rules.cell_name(outside[0])}")
    for cell in block:
        planes["sonar_ship" if cell in contacts else "sonar_empty"][cell] = 1


def _make_stale(rules: Rules, planes: dict[str, Array]) -> None:
    if not rules.reposition:
        raise UserError("needs reposition, which these rules lack")
    if planes["enemy_moved"].any():
        raise UserError("cannot be true: the enemy may move only once")
    planes["enemy_moved"][:], planes["fired_before_move"][:] = 1, planes["hit"] | planes["miss"]
    for reading in ("empty", "ship") * rules.sonar:
        planes[f"stale_{reading}"][:], planes[f"sonar_{reading}"][:] = planes[f"sonar_{reading}"], 0
