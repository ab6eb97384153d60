"""A run: its options, and playing all the games of its pairings, chunk by chunk."""

import inspect
import itertools
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import wraps
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar, cast

from battleship_agents.evaluation.chunk import Scores, chunk_size
from battleship_agents.evaluation.dispatch import play_on
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.text_seat import TextRun, unfinished
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT
from battleship_agents.importing import LoadOptions
from battleship_agents.parallel.isolation import checked_timeout
from battleship_agents.parallel.workers import WorkerConfig
from battleship_env import OPPONENT, UserError
from battleship_env.checks import unknown
from battleship_env.memory.rules import MEMORY_OPTIONS
from battleship_env.rules import RULE_NAMES

# Called as an agent's games finish, with its name, the games done and the games in all.
Progress: TypeAlias = Callable[[str, int, int], None]
Function = TypeVar("Function", bound=Callable[..., Any])
_DEFAULTS: dict[str, Any] = {
    "allow_pickle": False,
    "allow_code": False,
    "move_timeout": DEFAULT_MOVE_TIMEOUT,
    **dict.fromkeys(("progress", "retries", "concurrency", "journal", "workers", "scheduler", "executor")),
}
_UNPLAYED = "not counted, as the policy was given up"


class OpponentFaultError(UserError):
    """The opponent failed, so the games say nothing about the agent."""


@dataclass(frozen=True)
class RunOptions:
    """The keywords that `evaluate` describes, and that every function which plays games shares with it."""

    loading: LoadOptions = field(default_factory=LoadOptions)
    worker_config: WorkerConfig = field(default_factory=WorkerConfig)
    progress: Progress | None = None
    text: TextRun = field(default_factory=TextRun)
    rule_changes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> "RunOptions":
        """A keyword that is no option is taken for a rule, which `Rules` checks."""
        given = SimpleNamespace(**_DEFAULTS | keywords)
        if given.progress is not None and not callable(given.progress):
            raise UserError(f"progress must be a function of a name, games done and games, not {given.progress!r}")
        return cls(
            LoadOptions(given.allow_pickle, given.allow_code, checked_timeout(given.move_timeout)),
            WorkerConfig(given.workers, given.scheduler, given.executor),
            given.progress,
            TextRun(given.retries, given.concurrency, given.journal),
            {name: value for name, value in keywords.items() if name not in _DEFAULTS},
        )

    def show_progress(self, label: str, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(label, done, total)


def takes_run_options(function: Function) -> Function:
    """Shows what its `**options` stand for in its signature, and refuses any other keyword but a rule."""
    *own, rules = (signature := inspect.signature(function)).parameters.values()
    shared = [inspect.Parameter(name, rules.KEYWORD_ONLY, default=value) for name, value in _DEFAULTS.items()]
    known = dict.fromkeys([*(each.name for each in (*own, *shared)), *RULE_NAMES, *MEMORY_OPTIONS])

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if strangers := keywords.keys() - known.keys():
            raise UserError(f"{function.__name__}: {unknown('option', min(strangers), known)}")
        return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=[*own, *shared, rules])  # type: ignore[attr-defined]
    return cast(Function, checked)


def failure_throughout(result: Evaluation) -> UserError | None:
    """If the policy finished no game, its score would be that of the penalty alone."""
    if len(result.faults) < result.spec.games:
        return None
    game, _, reason = result.faults[0]
    was_given_up = result.faults[-1].reason == _UNPLAYED
    failure = "was given up, and has no score, after" if was_given_up else "failed in every game, as in"
    return UserError(f"{result.agent} {failure} {result.spec.game_text(game)}: {reason}")


def measure(pairing: Pairing, options: RunOptions) -> Evaluation:
    return raising_errors(measure_each([pairing], options))[0]


def raising_errors(outcomes: list[Evaluation | UserError]) -> list[Evaluation]:
    for outcome in outcomes:
        if isinstance(outcome, UserError):
            raise outcome
    return cast(list[Evaluation], outcomes)


def measure_each(
    pairings: list[Pairing], options: RunOptions, opponent_competes: bool = False
) -> list[Evaluation | UserError]:
    """A pairing in which the opponent fails has no result. If the opponent competes too, it only forfeits that game.

    Chunks are taken in order, so what is given up after a fault does not depend on which came back first.
    """
    totals = {pairing: Scores(pairing.spec, 0, pairing.spec.games) for pairing in pairings}
    given_up: list[Player] = []

    def opponent_fault(pairing: Pairing) -> OpponentFaultError | None:
        spec, faults = pairing.spec, totals[pairing].faults[OPPONENT]
        if opponent_competes or not faults:
            return None
        game, reason = next(iter(faults.items()))
        return OpponentFaultError(
            f"{pairing.player.name} cannot be measured, as its {spec.opponent_role}, {spec.opponent}, "
            f"failed in {spec.game_text(game)}: {reason}"
        )

    def is_open(pairing: Pairing) -> bool:
        return not opponent_fault(pairing) and not any(each in given_up for each in pairing.players)

    tasks = (
        (each, first) for each in pairings for first in range(0, each.spec.games, chunk_size(each)) if is_open(each)
    )
    with closing(play_on(options.worker_config, tasks, is_open, options.loading.move_timeout)) as chunks:  # type: ignore[type-var]
        for pairing, chunk in chunks:
            totals[pairing].add(chunk)
            if chunk.given_up is not None:
                given_up.append(pairing.players[chunk.given_up])
            label, games = pairing.player.name + f" v {pairing.spec.opponent}" * opponent_competes, pairing.spec.games
            options.show_progress(label, totals[pairing].done if is_open(pairing) else games, games)
    for player, (pairing, scores) in itertools.product(given_up, totals.items()):
        if player in pairing.players:
            for game in range(scores.done, scores.count):
                scores.forfeit(pairing.players.index(player), game, _UNPLAYED)
            scores.done = scores.count
    return [
        unfinished(each, totals[each].faults) or opponent_fault(each) or totals[each].result(each) for each in pairings
    ]
