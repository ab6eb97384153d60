"""What an export holds, whichever its form: for each result, its setting and a column for each fact about a game."""

import contextlib
import math
import platform
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import metadata
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from battleship_agents.comparison.ranking import STANDARD_GAMES, Comparison, Overview, as_ranking
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.evaluation.fault_log import Fault, FaultLog
from battleship_agents.evaluation.fleets import Fleets
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.exploitability.result import Attack
from battleship_env import AGENT, NOBODY, OPPONENT, MemoryRules, UserError, __version__
from battleship_env.checks import one_of, whole_number
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_env.rules import opponent_in, rules_from_dict
from battleship_env.text.dialogue import REPLY_COUNTS, ReplyLog

FORMAT, FORMAT_VERSION = "battleship-games", 1
COLUMNS = ("turns", "won", "lost", "illegal_actions", "fault", "opponent_illegal_actions", "opponent_fault")
HITS = "hits"  # one more column, in a memory benchmark
# Only where a text function plays.
REPLY_COLUMNS = tuple(f"{prefix}text_{name}" for prefix in ("", "opponent_") for name in REPLY_COUNTS)
_KINDS = ("evaluation", "comparison", "all-games", "round-robin")
_LIBRARIES = ("numpy", "numba", "gymnasium", "scipy", "torch", "stable-baselines3", "sb3-contrib")

Results: TypeAlias = Evaluation | Comparison | RoundRobin | dict[str, Comparison]


class Contents(NamedTuple):
    kind: str
    results: list[Evaluation]
    skipped: dict[str, str]


def take_apart(results: Results | Attack) -> Contents:
    results = results.attacked if isinstance(results, Attack) else results
    if isinstance(results, Mapping) and results.keys() == STANDARD_GAMES.keys():
        return Contents("all-games", [result for each in results.values() for result in each.results], {})
    if (ranking := as_ranking(results)) is None:
        raise UserError(f"only what evaluate, compare or round_robin returned can be exported, not {results!r}")
    return Contents(ranking.kind if ranking is results else "evaluation", ranking.results, ranking.skipped)


def assemble(contents: Contents) -> Results:
    kind, results, skipped = one_of("kind", contents.kind, _KINDS), contents.results, contents.skipped
    if not results:
        raise UserError("it holds no games")
    first = results[0].spec
    if kind == RoundRobin.kind:
        pairs = {frozenset((duel.agent, duel.spec.opponent)) for duel in results}
        if len(pairs) != math.comb(len(frozenset().union(*pairs)), 2):
            raise UserError("a round robin needs the games of every pair, with each agent under one name")
        return RoundRobin(replace(first, opponent=None), results, skipped)
    if kind != "all-games":
        return results[0] if kind == "evaluation" else Comparison(first, results, skipped)
    by_game = Overview()
    for name, rules in STANDARD_GAMES.items():
        played = [result for result in results if result.spec.rules == rules]
        unplayed = replace(first, rules=rules, opponent=None, own_fleets=None)
        by_game[name] = Comparison(played[0].spec if played else unplayed, played)
    return by_game


def versions() -> dict[str, str]:
    found = {"battleship-env": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def columns_of(result: Evaluation) -> dict[str, list[Any]]:
    """A fault is its reason, or "" for none."""
    games = result.spec.games
    columns = {
        "turns": result.turns.tolist(),
        "won": result.won.astype(int).tolist(),
        "lost": result.lost.astype(int).tolist(),
    }
    for prefix, log in (("", result.log), ("opponent_", result.opponent_log)):
        reasons = {fault.game: fault.reason for fault in log.faults}
        columns[f"{prefix}illegal_actions"] = log.illegal.tolist()
        columns[f"{prefix}fault"] = [reasons.get(game, "") for game in range(games)]
        for name in REPLY_COUNTS if log.replies else ():
            logs = (log.replies.get(game) for game in range(games))
            columns[f"{prefix}text_{name}"] = [log.counts[name] if log else 0 for log in logs]
    return columns if result.hits is None else columns | {HITS: result.hits.tolist()}


def make_result(agent: str, opponent: str | None, setting: Mapping[str, Any], columns: Mapping[str, Any]) -> Evaluation:
    """Undoes `columns_of`. The setting has `rules`, `games`, `seed_set` and any hiders, and the columns `seed`."""
    rules, games = rules_from_dict(setting["rules"]), whole_number("games", setting["games"], 1)
    spec = EvaluationSpec(rules, games, setting["seed_set"], opponent_in(rules, opponent or None))
    spec = replace(spec, **{name: Fleets(str(setting[name])) for name in HIDER_ARGUMENTS if setting.get(name)})  # type: ignore[arg-type]
    has_hits = isinstance(rules, MemoryRules)
    if has_hits and HITS not in columns:
        raise UserError(f"it lacks the column {HITS!r}")
    if any(len(columns[name]) != games for name in ("seed", *COLUMNS, *[HITS] * has_hits)):
        raise UserError(f"{agent} should have {games:,} games")
    seeds = spec.seeds
    if any(int(found) != seed for found, seed in zip(columns["seed"], seeds, strict=True)):
        raise UserError(f"the seeds of {agent} are not those of seed set {spec.seed}")

    def numbers(name: str) -> Any:
        return np.array(
            [value if type(value) is int else whole_number(name, value, 0) for value in columns[name]], np.int64
        )

    def faults(reasons: Iterable[str]) -> list[Fault]:
        return [Fault(game, seeds[game], str(reason)) for game, reason in enumerate(reasons) if reason]

    def replies(prefix: str) -> dict[int, ReplyLog]:
        counts = [numbers(name).tolist() for each in REPLY_COUNTS if (name := f"{prefix}text_{each}") in columns]
        by_game = enumerate(zip(*counts, strict=True))
        return {game: ReplyLog(Counter(dict(zip(REPLY_COUNTS, row, strict=True)))) for game, row in by_game if any(row)}

    own, opponents = (
        FaultLog(numbers(f"{prefix}illegal_actions"), faults(columns[f"{prefix}fault"]), replies(prefix))
        for prefix in ("", "opponent_")
    )
    winners = np.select([numbers("won") > 0, numbers("lost") != 0], [AGENT, OPPONENT], NOBODY)
    return Evaluation(agent, spec, numbers("turns"), winners, own, opponents, numbers(HITS) if has_hits else None)
