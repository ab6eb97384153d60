"""Results as plain data, and back. The data is an export's JSON, which `exports.py` also lays out as CSV.

Each of its `results` has a setting, `by_game` with a column for each fact about a game, and `details` for the rest.
"""

import contextlib
import itertools
import json
import math
import platform
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata
from typing import Any, TypeAlias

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
from battleship_env.arrays import Array
from battleship_env.checks import one_of, whole_number
from battleship_env.fleets.hiders import FleetList
from battleship_env.geometry import fleet_places
from battleship_env.rules import opponent_in, rules_from_dict
from battleship_env.text.dialogue import REPLY_COUNTS, BadReply, ReplyLog

FORMAT, FORMAT_VERSION = "battleship-games", 2  # version 1 has no details, digests, wrapper or attacks
COLUMNS = ("seed", "turns", "won", "lost", "illegal_actions", "fault", "opponent_illegal_actions", "opponent_fault")
_KINDS = ("evaluation", "comparison", "all-games", "round-robin", "attack")
_LIBRARIES = ("numpy", "numba", "gymnasium", "scipy", "torch", "stable-baselines3", "sb3-contrib")

Results: TypeAlias = Evaluation | Comparison | RoundRobin | Attack | dict[str, Comparison]
Data: TypeAlias = dict[str, Any]


def to_data(results: Results) -> Data:
    data: Data = {"format": FORMAT, "format_version": FORMAT_VERSION, "versions": _versions(), "skipped": {}}
    if isinstance(results, Attack):
        return data | {"kind": "attack", "results": _attack_records(results)}
    if isinstance(results, Mapping) and results.keys() == STANDARD_GAMES.keys():
        skipped = {name: each.skipped for name, each in results.items()}
        records = [_record(result) for each in results.values() for result in each.results]
        return data | {"kind": "all-games", "skipped_by_game": skipped, "results": records}
    if (ranking := as_ranking(results)) is None:
        raise UserError(f"only what evaluate, compare or round_robin returned can be exported, not {results!r}")
    kind = ranking.kind if ranking is results else "evaluation"
    records = [*map(_record, ranking.results), *itertools.chain(*map(_attack_records, ranking.attacks.values()))]
    return data | {"kind": kind, "skipped": ranking.skipped, "published": ranking.published, "results": records}


def from_data(data: Data) -> Results:
    kind, results, attacks = one_of("kind", data["kind"], _KINDS), [], {}
    records = [(record.get("details", {}), _evaluation(record)) for record in data["results"]]
    uniform = {details["uniform"]: result for details, result in records if "uniform" in details}
    for details, result in records:
        if agent := details.get("attacked"):
            attacks[agent] = _attack(details, replace(result, agent=agent), replace(uniform[agent], agent=agent))
        elif "uniform" not in details:
            results.append(result)
    if kind == "attack" and attacks:
        return next(iter(attacks.values()))
    if not results:
        raise UserError("it holds no games")
    if attacks and attacks.keys() != {result.agent for result in results}:
        raise UserError("each agent needs the games of its attack, or else none may have them")
    first, skipped = results[0].spec, dict(data.get("skipped", {}))
    if kind == RoundRobin.kind:
        pairs = {frozenset((duel.agent, duel.spec.opponent)) for duel in results}
        if len(pairs) != math.comb(len(frozenset().union(*pairs)), 2):
            raise UserError("a round robin needs the games of every pair, with each agent under one name")
        return RoundRobin(replace(first, opponent=None), results, skipped)
    if kind != "all-games":
        published = [Entry(*each) for each in data.get("published", ())]
        return results[0] if kind == "evaluation" else Comparison(first, results, skipped, published, attacks)
    by_game = Overview()
    for name, rules in STANDARD_GAMES.items():
        played = [result for result in results if result.spec.rules == rules]
        spec = played[0].spec if played else replace(first, rules=rules, opponent=None, own_fleets=None)
        by_game[name] = Comparison(spec, played, dict(data.get("skipped_by_game", {}).get(name, {})))
    return by_game


def _record(result: Evaluation, **details: Any) -> Data:
    """The seeds stay a range, as each kind of file has its own way to write them."""
    spec, games = result.spec, range(result.spec.games)
    columns: Data = {"seed": spec.seeds, "turns": result.turns.tolist()}
    columns |= {"won": result.won.astype(int).tolist(), "lost": result.lost.astype(int).tolist()}
    details |= {"weights": result.weights, "card": result.card and json.loads(result.card.to_json())}
    for prefix, log in (("", result.log), ("opponent_", result.opponent_log)):
        reasons = {fault.game: fault.reason for fault in log.faults}
        columns[f"{prefix}illegal_actions"] = log.illegal.tolist()
        columns[f"{prefix}fault"] = [reasons.get(game, "") for game in games]
        for name in REPLY_COUNTS if log.replies else ():
            columns[f"{prefix}text_{name}"] = [log.replies.get(game, ReplyLog()).counts[name] for game in games]
        latest_first = sorted(log.replies.items(), reverse=True)
        details[f"{prefix}bad_replies"] = {
            kind: (game, bad) for game, each in latest_first for kind, bad in each.examples.items()
        }
    further = {"hits": result.hits, "return": result.wrapped_returns}
    columns |= {name: column.tolist() for name, column in further.items() if column is not None}
    setting: Data = {"agent": result.agent, "opponent": spec.opponent, "rules": spec.rules.to_dict()}
    setting |= {"games": spec.games, "seed_set": spec.seed, **spec.labels()}
    return setting | {"details": {name: value for name, value in details.items() if value}, "by_game": columns}


def _evaluation(record: Data) -> Evaluation:
    agent, details, columns = record["agent"], record.get("details", {}), record["by_game"]
    rules, games = rules_from_dict(record["rules"]), whole_number("games", record["games"], 1)
    opponent = opponent_in(rules, record["opponent"] or None)
    spec = EvaluationSpec(rules, games, record["seed_set"], opponent).labelled(record)
    if any(len(column) != games for column in columns.values()):
        raise UserError(f"{agent} should have {games:,} games")
    if list(map(int, columns["seed"])) != list(spec.seeds):
        raise UserError(f"the seeds of {agent} are not those of seed set {spec.seed}")

    def numbers(name: str) -> Array:
        values = columns[name]
        return np.array([each if type(each) is int else whole_number(name, each, 0) for each in values], np.int64)

    def log(prefix: str) -> FaultLog:
        reasons = enumerate(columns[f"{prefix}fault"])
        faults = [Fault(game, spec.seeds[game], str(reason)) for game, reason in reasons if reason]
        replies: dict[int, ReplyLog] = {}
        for name in REPLY_COUNTS if f"{prefix}text_replies" in columns else ():
            counts = numbers(f"{prefix}text_{name}")
            for game in np.flatnonzero(counts).tolist():
                replies.setdefault(game, ReplyLog()).counts[name] = int(counts[game])
        for kind, (game, bad) in details.get(f"{prefix}bad_replies", {}).items():
            replies[game].examples[kind] = BadReply(*bad)
        return FaultLog(numbers(f"{prefix}illegal_actions"), faults, replies)

    return Evaluation(
        agent,
        spec,
        turns=numbers("turns"),
        winners=np.select([numbers("won") > 0, numbers("lost") != 0], [AGENT, OPPONENT], NOBODY),
        log=log(""),
        opponent_log=log("opponent_"),
        hits=numbers("hits") if isinstance(rules, MemoryRules) else None,
        wrapped_returns=np.array(columns["return"], np.float64) if spec.wrapper else None,
        weights=tuple(details.get("weights", ())),
        card=Card.from_dict(details["card"]) if "card" in details else None,
    )


def _attack_records(attack: Attack) -> list[Data]:
    """Its games go under other names, so that nobody averages them with the agent's usual ones."""
    agent, log = attack.agent, attack.search
    search = vars(log) | {
        "curve": [(games, _finite(turns)) for games, turns in log.curve],
        "halfway": log.halfway and _finite(log.halfway),
        "faults": [(fleet, str(seed), reason) for fleet, seed, reason in log.faults],
    }
    return [
        _record(attack.attacked, attacked=agent, search=search, found=attack.fleets) | {"agent": f"{agent} (attacked)"},
        _record(attack.uniform, uniform=agent) | {"agent": f"{agent} (uniform)"},
    ]


def _attack(details: Data, attacked: Evaluation, uniform: Evaluation) -> Attack:
    rules, log = uniform.spec.rules, SearchLog(**details["search"])
    log.curve = [CurvePoint(games, Estimate(*turns)) for games, turns in log.curve]
    log.halfway = log.halfway and Estimate(*log.halfway)
    log.faults = [SearchFault(fleet, int(seed), reason) for fleet, seed, reason in log.faults]
    return Attack(FleetList(rules, fleet_places(rules, details["found"], str)), attacked, uniform, log)


def _finite(estimate: Estimate) -> list[float]:
    return [estimate.value, *(estimate.interval() or ())]


def _versions() -> dict[str, str]:
    found = {"battleship-env": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found
