"""What an export holds, whichever its form: for each result, its setting and a column for each fact about a game."""

import contextlib
import itertools
import json
import math
import platform
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import metadata
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from battleship_agents.comparison.ranking import STANDARD_GAMES, Comparison, Entry, Overview, as_ranking
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.evaluation.fault_log import Fault, FaultLog
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.exploitability.result import Attack, CurvePoint, SearchFault, SearchLog
from battleship_agents.players.neural.card import Card
from battleship_agents.statistics import Estimate
from battleship_env import AGENT, NOBODY, OPPONENT, MemoryRules, UserError, __version__
from battleship_env.checks import one_of, whole_number
from battleship_env.fleets.hiders import FleetList
from battleship_env.geometry import fleet_places
from battleship_env.rules import opponent_in, rules_from_dict
from battleship_env.text.dialogue import REPLY_COUNTS, BadReply, ReplyLog

FORMAT, FORMAT_VERSION = "battleship-games", 2  # version 1 has no details, digests, wrapper or attacks
COLUMNS = ("turns", "won", "lost", "illegal_actions", "fault", "opponent_illegal_actions", "opponent_fault")
HITS, RETURN = "hits", "return"  # further columns, in a memory benchmark and with a wrapper
# Only where a text function plays.
REPLY_COLUMNS = tuple(f"{prefix}text_{name}" for prefix in ("", "opponent_") for name in REPLY_COUNTS)
_KINDS = ("evaluation", "comparison", "all-games", "round-robin", "attack")
_LIBRARIES = ("numpy", "numba", "gymnasium", "scipy", "torch", "stable-baselines3", "sb3-contrib")

Results: TypeAlias = Evaluation | Comparison | RoundRobin | Attack | dict[str, Comparison]


class Record(NamedTuple):
    result: Evaluation
    details: dict[str, Any]  # whatever is not by game


class Contents(NamedTuple):
    kind: str
    records: list[Record]
    summary: dict[str, Any]  # whatever belongs to no one result


def take_apart(results: Results) -> Contents:
    if isinstance(results, Attack):
        return Contents("attack", _attack_records(results), {"skipped": {}})
    if isinstance(results, Mapping) and results.keys() == STANDARD_GAMES.keys():
        records = [_record(result) for each in results.values() for result in each.results]
        skipped = {name: each.skipped for name, each in results.items()}
        return Contents("all-games", records, {"skipped": {}, "skipped_by_game": skipped})
    if (ranking := as_ranking(results)) is None:
        raise UserError(f"only what evaluate, compare or round_robin returned can be exported, not {results!r}")
    records = [*map(_record, ranking.results), *itertools.chain(*map(_attack_records, ranking.attacks.values()))]
    summary = {"skipped": ranking.skipped, "published": ranking.published}
    return Contents(ranking.kind if ranking is results else "evaluation", records, summary)


def _record(result: Evaluation, **details: Any) -> Record:
    details |= {"weights": result.weights, "card": result.card and json.loads(result.card.to_json())}
    for prefix, log in (("", result.log), ("opponent_", result.opponent_log)):
        latest_first = sorted(log.replies.items(), reverse=True)
        details[f"{prefix}bad_replies"] = {
            kind: (game, bad) for game, each in latest_first for kind, bad in each.examples.items()
        }
    return Record(result, {name: value for name, value in details.items() if value})


def _attack_records(attack: Attack) -> list[Record]:
    """Its games go under other names, so that nobody averages them with the agent's usual ones."""

    def finite(estimate: Estimate) -> list[float]:
        return [estimate.value, *(estimate.interval() or ())]

    search, agent = attack.search, attack.agent
    curve = [(games, finite(turns)) for games, turns in search.curve]
    found = vars(search) | {"curve": curve, "halfway": search.halfway and finite(search.halfway)}
    found["faults"] = [fault._replace(seed=str(fault.seed)) for fault in search.faults]  # type: ignore[arg-type]
    return [
        _record(
            replace(attack.attacked, agent=f"{agent} (attacked)"), attacked=agent, search=found, found=attack.fleets
        ),
        _record(replace(attack.uniform, agent=f"{agent} (uniform)"), uniform=agent),
    ]


def _attack(attacked: Record, uniform: Evaluation) -> Attack:
    def estimate(value: float, low: float = -math.inf, high: float = math.inf) -> Estimate:
        return Estimate(value, low, high)

    agent, rules, search = attacked.details["attacked"], uniform.spec.rules, SearchLog(**attacked.details["search"])
    search.curve = [CurvePoint(games, estimate(*turns)) for games, turns in search.curve]
    search.halfway = search.halfway and estimate(*search.halfway)
    search.faults = [SearchFault(fleet, int(seed), reason) for fleet, seed, reason in search.faults]
    hider = FleetList(rules, fleet_places(rules, attacked.details["found"], str))
    return Attack(hider, replace(attacked.result, agent=agent), replace(uniform, agent=agent), search)


def assemble(contents: Contents) -> Results:
    kind, records, summary = one_of("kind", contents.kind, _KINDS), contents.records, contents.summary
    uniform = {each.details["uniform"]: each.result for each in records if "uniform" in each.details}
    attacks = {agent: _attack(each, uniform[agent]) for each in records if (agent := each.details.get("attacked"))}
    if kind == "attack" and attacks:
        return next(iter(attacks.values()))
    if not (results := [each.result for each in records if not each.details.keys() & {"attacked", "uniform"}]):
        raise UserError("it holds no games")
    if attacks and attacks.keys() != {result.agent for result in results}:
        raise UserError("each agent needs the games of its attack, or else none may have them")
    first, skipped = results[0].spec, dict(summary.get("skipped", {}))
    if kind == RoundRobin.kind:
        pairs = {frozenset((duel.agent, duel.spec.opponent)) for duel in results}
        if len(pairs) != math.comb(len(frozenset().union(*pairs)), 2):
            raise UserError("a round robin needs the games of every pair, with each agent under one name")
        return RoundRobin(replace(first, opponent=None), results, skipped)
    if kind != "all-games":
        published = [Entry(*each) for each in summary.get("published", ())]
        return results[0] if kind == "evaluation" else Comparison(first, results, skipped, published, attacks)
    by_game = Overview()
    for name, rules in STANDARD_GAMES.items():
        played = [result for result in results if result.spec.rules == rules]
        unplayed = replace(first, rules=rules, opponent=None, own_fleets=None)
        skipped = dict(summary.get("skipped_by_game", {}).get(name, {}))
        by_game[name] = Comparison(played[0].spec if played else unplayed, played, skipped)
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
    further = {HITS: result.hits, RETURN: result.wrapped_returns}
    return columns | {name: column.tolist() for name, column in further.items() if column is not None}


def make_record(agent: str, opponent: str | None, setting: Mapping[str, Any], columns: Mapping[str, Any]) -> Record:
    """Undoes `columns_of`. The setting has `rules`, `games`, `seed_set`, any labels and any `details`."""
    rules, games = rules_from_dict(setting["rules"]), whole_number("games", setting["games"], 1)
    spec = EvaluationSpec(rules, games, setting["seed_set"], opponent_in(rules, opponent or None)).labelled(setting)
    details, further = (
        setting.get("details", {}),
        [HITS] * isinstance(rules, MemoryRules) + [RETURN] * bool(spec.wrapper),
    )
    if lacking := [name for name in further if name not in columns]:
        raise UserError(f"it lacks the column {lacking[0]!r}")
    if any(len(columns[name]) != games for name in ("seed", *COLUMNS, *further)):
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
        logs = {game: ReplyLog(Counter(dict(zip(REPLY_COUNTS, row, strict=True)))) for game, row in by_game if any(row)}
        for kind, (game, bad) in details.get(f"{prefix}bad_replies", {}).items():
            logs[game].examples[kind] = BadReply(*bad)
        return logs

    own, opponents = (
        FaultLog(numbers(f"{prefix}illegal_actions"), faults(columns[f"{prefix}fault"]), replies(prefix))
        for prefix in ("", "opponent_")
    )
    winners = np.select([numbers("won") > 0, numbers("lost") != 0], [AGENT, OPPONENT], NOBODY)
    result = Evaluation(
        *(agent, spec, numbers("turns"), winners, own, opponents),
        hits=numbers(HITS) if HITS in further else None,
        wrapped_returns=np.array(columns[RETURN], np.float64) if RETURN in further else None,
        weights=tuple(details.get("weights", ())),
        card=Card.from_dict(details["card"]) if "card" in details else None,
    )
    return Record(result, details)
