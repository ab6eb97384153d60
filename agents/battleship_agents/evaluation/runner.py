"""A run: its options, and playing all the games of its pairings, chunk by chunk."""

import inspect
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from battleship_agents.evaluation.chunk import CHUNK, Scores, play_chunk
from battleship_agents.evaluation.dispatch import play_on
from battleship_agents.evaluation.players import Pairing, Player
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.text_seat import TextRun, unfinished
from battleship_agents.evaluation.timeout import DEFAULT_MOVE_TIMEOUT, MoveTimer
from battleship_agents.importing import LoadOptions
from battleship_agents.parallel.isolation import checked_timeout
from battleship_agents.parallel.workers import WorkerConfig
from battleship_env import AGENT, OPPONENT, UserError
from battleship_env.agent import built_in
from battleship_env.arrays import Array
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
_IDLE_GAMES = 20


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
        rest = _DEFAULTS | keywords

        def taken(*names: str) -> dict[str, Any]:
            return {name: rest.pop(name) for name in names}

        if rest["progress"] is not None and not callable(rest["progress"]):
            raise UserError(f"progress must be a function of a name, games done and games, not {rest['progress']!r}")
        loading = LoadOptions(
            **taken("allow_pickle", "allow_code"), move_timeout=checked_timeout(rest.pop("move_timeout"))
        )
        worker_config = WorkerConfig(**taken("workers", "scheduler", "executor"))
        text = TextRun(**taken("retries", "concurrency", "journal"))
        return cls(loading, worker_config, rest.pop("progress"), text, rest)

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
        for name in keywords.keys() - known.keys():
            raise UserError(f"{function.__name__}: {unknown('option', name, known)}")
        return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=[*own, *shared, rules])  # type: ignore[attr-defined]
    return cast(Function, checked)


def failure_throughout(result: Evaluation) -> UserError | None:
    """If the policy finished no game, its score would be that of the penalty alone."""
    if len(result.faults) < result.spec.games:
        return None
    game, _, reason = result.faults[0]
    return UserError(f"{result.agent} failed in every game, as in {result.spec.game_text(game)}: {reason}")


def measure_each(pairings: list[Pairing], options: RunOptions) -> list[Evaluation | UserError]:
    """Agents are measured against the opponent, so a pairing in which that fails has no result."""
    totals = _play(pairings, options, opponent_competes=False)
    return [
        unfinished(pairing, scores.faults) or _opponent_fault(pairing, scores) or scores.result(pairing.player)
        for pairing, scores in totals.items()
    ]


def measure(pairing: Pairing, options: RunOptions) -> Evaluation:
    (outcome,) = measure_each([pairing], options)
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def play_duels(pairings: list[Pairing], options: RunOptions) -> list[Evaluation]:
    """Both sides compete, so whichever fails forfeits that game."""
    totals = _play(pairings, options, opponent_competes=True)
    for pairing, scores in totals.items():
        if error := unfinished(pairing, scores.faults):
            raise error
    return [scores.result(pairing.player) for pairing, scores in totals.items()]


def _play(pairings: list[Pairing], options: RunOptions, opponent_competes: bool) -> dict[Pairing, Scores]:
    """Chunks are taken in order, so what is given up after a fault does not depend on which came back first."""
    totals = {pairing: Scores(pairing.spec, 0, pairing.spec.games) for pairing in pairings}
    given_up: dict[Player, str] = {}  # with what each had done

    def is_open(pairing: Pairing) -> bool:
        opponent_failed = not opponent_competes and totals[pairing].faults[OPPONENT]
        return given_up.keys().isdisjoint(pairing.players) and not opponent_failed

    def forfeit_the_rest(pairing: Pairing, side: int) -> None:
        scores = totals[pairing]
        for game in range(scores.done, scores.count):
            scores.forfeit(side, game, f"not played, as the policy had {given_up[pairing.players[side]]}")
        scores.done = scores.count

    tasks = ((each, first) for each in pairings for first in range(0, each.spec.games, CHUNK) if is_open(each))
    with closing(play_on(options.worker_config, tasks, is_open, options.loading.move_timeout)) as chunks:  # type: ignore[type-var]
        for pairing, chunk in chunks:
            totals[pairing].add(chunk)
            if chunk.given_up is not None:
                side, having = chunk.given_up
                given_up[pairing.players[side]] = having
                forfeit_the_rest(pairing, side)
            label = pairing.player.name + f" v {pairing.spec.opponent}" * opponent_competes
            options.show_progress(label, totals[pairing].done, pairing.spec.games)
    for pairing in pairings:
        for side, each in enumerate(pairing.players):
            if each in given_up:
                forfeit_the_rest(pairing, side)
        if pairing.spec.wrapper and totals[pairing].faults[AGENT]:
            _penalise(pairing, totals[pairing], MoveTimer(options.loading.move_timeout))
    return totals


@built_in
class _Idle:
    def act(self, observations: Any, masks: Array) -> Array:
        return masks.argmin(1)


def _penalise(pairing: Pairing, scores: Scores, timer: MoveTimer) -> None:
    """A wrapper states no lowest return, so a failed game gets the lowest seen, also when every turn is wasted."""
    failed = list(scores.faults[AGENT])
    idle = Pairing(replace(pairing.spec, games=_IDLE_GAMES), Player("", _Idle()), pairing.opponent)
    scores.returns[failed] = play_chunk(idle, 0, timer).returns.min()
    scores.returns[failed] = scores.returns.min()


def _opponent_fault(pairing: Pairing, scores: Scores) -> OpponentFaultError | None:
    spec = pairing.spec
    for game, reason in scores.faults[OPPONENT].items():
        return OpponentFaultError(
            f"{pairing.player.name} cannot be measured, as its {spec.opponent_role}, {spec.opponent}, "
            f"failed in {spec.game_text(game)}: {reason}"
        )
    return None
