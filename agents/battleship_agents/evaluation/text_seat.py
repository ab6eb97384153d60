"""A text function in an evaluation: its options, its journal, and its seat."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from battleship_agents.evaluation.faults import GuardedSeat
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.spec import DEFAULT_GAMES, EvaluationSpec
from battleship_agents.loading.journal import Journal
from battleship_agents.loading.text import Outcome, TextOptions, decide, new_dialogues
from battleship_env import UserError
from battleship_env.agent import seeds_for
from battleship_env.arrays import Array

TEXT_GAMES = 20  # the default for a text function, as each move is a call that may be slow and paid for


class TextRun:
    """A run's options for its text functions, which share one journal."""

    def __init__(self, retries: int | None = None, concurrency: int | None = None, journal: Any = None) -> None:
        self._changes, self._is_asked = (retries, concurrency), (retries, concurrency, journal) != (None, None, None)
        self._journal = None if journal is False else Journal(journal)

    def seed(self, given: int | None) -> int | None:
        """A run that goes on must not draw another secret seed."""
        runs = self._journal.earlier_runs() if self._journal and given is None else []
        return runs[0]["seed"] if runs else given

    def fit(
        self, spec: EvaluationSpec, games: int | None, players: Sequence[Player | None]
    ) -> tuple[EvaluationSpec, list[Any]]:
        """The players with these options. Unless `games` was asked for, they play few, or as many as a journal has."""
        texts = {each: own for each in players if each and (own := each.text_options)}
        live = {each: own.changed(*self._changes) for each, own in texts.items() if own.journal is None}
        if self._is_asked and not live:
            raise UserError(
                "retries, concurrency and journal are for a function from a prompt to a reply, and none is playing"
            )
        if live and (journal := self._journal):
            journal.open([(each.name, own) for each, own in live.items()], spec.rules, spec.seed)
            for each, own in live.items():
                name = journal.name_for(each.name, own.function) if len(live) == 1 else each.name
                live[each] = own._replace(journal=journal, name=name)
        runs = [run for own in (texts | live).values() if own.journal for run in own.journal.earlier_runs()]
        if texts and games is None and spec.games == DEFAULT_GAMES:
            spec = replace(spec, games=runs[0]["games"] if runs else TEXT_GAMES)
        if runs and not live and not spec.seed and not spec.hidden:
            spec = replace(spec, seed=runs[0]["seed"])
        return spec, [replace(each, text_options=live[each]) if each in live else each for each in players]


def unfinished(pairing: Pairing, faults: Sequence[dict[int, str]]) -> UserError | None:
    """If a text function failed. Long games fail most often, so a mean of the others would flatter it."""
    for player, reasons in zip(pairing.players, faults, strict=False):
        if reasons and (own := player.text_options):
            spec, game = pairing.spec, min(reasons)
            advice = f" To go on, run the function with --journal {own.journal.name}." if own.journal else ""
            return UserError(
                f"{player.name} has no score yet, as {len(reasons):,} of {spec.games:,} games are unfinished.{advice} "
                f"A call failed in {spec.game_text(game)}: {reasons[game]}"
            )
    return None


class TextSeat(GuardedSeat):
    """Its dialogues are kept here, so a call that fails stops its own game and no other."""

    def __init__(self, rival: str | None, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rival = rival

    def begin(self, rows: Array) -> None:
        self._options = cast(TextOptions, self._player.text_options)
        seeds = seeds_for(self._player.agent, self._batch.player_seeds(self.side, rows))
        self._dialogues = new_dialogues(self._seat.rules, self._options, rows, seeds)
        self.replies = {int(self._numbers[row]): dialogue.log for row, dialogue in self._dialogues.items()}
        self._deals = [*zip(seeds.tolist(), self._batch.games.boards.tolist(), strict=True)]
        if self._options.journal:
            self._options.journal.read()

    def _ask(self, rows: Array, actions: Array) -> None:
        asked = {row: self._dialogues[row] for row in rows.tolist()}
        exchange = self._exchange_with_journal if self._options.journal else self._exchange
        for row, action in decide(asked, *self._seat.shown(rows), exchange, self._options.concurrency):
            if isinstance(action, BaseException):
                self._fail(row, action)
            else:
                actions[row] = action

    def _exchange(self, prompts: dict[int, str]) -> dict[int, Outcome]:
        """If the policy's process crashes, any of the calls in flight may have done it."""
        ended, error = self._try(self._numbers[[*prompts]], self._player.agent.exchange, prompts)  # type: ignore[attr-defined]
        return ended if error is None else dict.fromkeys(prompts, error)

    def _exchange_with_journal(self, prompts: dict[int, str]) -> dict[int, Outcome]:
        journal, spec = self._options.journal, self._spec
        calls = {row: self._call(row, prompt) for row, prompt in prompts.items()}
        if known := {row: found for row, call in calls.items() if (found := journal.reply_to(call))}:
            return {row: (self._as_played(row, *found), None) for row, found in known.items()}
        run = {"rules": spec.rules.to_dict(), "games": spec.games, "seed": spec.seed, "retries": self._options.retries}
        for row, outcome in (ended := self._exchange(prompts)).items():
            if not isinstance(outcome, BaseException):
                reply, usage = outcome
                move = self._dialogues[row].move_in(reply)
                journal.write(calls[row] | {"reply": reply, "move": move, "usage": usage} | run)
        return ended

    def _as_played(self, row: int, reply: Any, move: str | None) -> Any:
        """The journal's move stands, even if the release that wrote it read replies in another way."""
        return reply if self._dialogues[row].move_in(reply) == move else f"[{move or ''}]"

    def _call(self, row: int, prompt: str) -> dict[str, Any]:
        """Its `position` tells apart the games that share a prompt, and gives nothing away."""
        dialogue, own = self._dialogues[row], self._options
        game = json.dumps([self._deals[row], self._rival]).encode() + dialogue.observation.tobytes()
        return {
            "agent": own.name,
            "function": own.function,
            "game": int(self._numbers[row]),
            "turn": dialogue.moves + 1,
            "try": dialogue.tries + 1,
            "position": hashlib.sha256(game).hexdigest()[:16],
            "prompt": prompt,
        }
