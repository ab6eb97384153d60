"""Several agents on the same fleets."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.competition import competition_rules, published_results
from battleship_agents.entries import entry_folder, find_entries, require_readable
from battleship_agents.evaluation import (
    DEFAULT_GAMES,
    AgentLike,
    Progress,
    agent_name,
    as_agent,
    choose_rules,
    make_trial,
    play_trial,
)
from battleship_agents.registry import AGENT_NAMES, UnsuitedRulesError, make_opponent, names_for
from battleship_agents.results import Comparison, Trial
from battleship_env import Agent, MissingExtraError, Rules

Agents = Iterable[AgentLike] | Mapping[str, AgentLike]
_REASONS_SHOWN = 5


class _Field(NamedTuple):
    """Agents are all made before any plays, so that a mistake shows at once."""

    trial: Trial
    agents: dict[str, Agent]
    opponent: str | Agent | None
    skipped: dict[str, str]


def compare(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    opponent: AgentLike | None = None,
    baselines: bool = False,
    competition: bool = False,
    progress: Progress | None = None,
    **rule_changes: Any,
) -> Comparison:
    """`evaluate` for a list of agents, or a dict of them by name.

    With no agents, or with `baselines`, every built-in agent that can play the rules takes part.
    A folder that is not a saved agent's stands for the entries in it. Those that cannot play go in `skipped`.
    `competition` plays by the competition's rules and adds its published figures.
    """
    named, entries = _with_folders_opened(_by_name(agents))
    if competition:
        asked = choose_rules([], rules or competition_rules(), rule_changes)
        if differences := asked.differences(competition_rules()):
            raise ValueError(f"the competition has its own rules, so {', '.join(differences)} cannot be changed")
        rules = asked
    trial = make_trial(choose_rules(named.values(), rules, rule_changes), games, seed, opponent)
    entrants = _with_baselines(named | entries, baselines, trial.rules)
    field = _make_field(trial, entrants, set(named), set(entries), opponent)
    _require_a_player([field])
    comparison = _play(field, progress)
    if competition:
        comparison.published.extend(published_results())
    return comparison


def compare_all_games(
    agents: Agents = (),
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    baselines: bool = False,
    progress: Progress | None = None,
) -> dict[str, Comparison]:
    """`compare` in Hunt, Hunt with sonar and Duel, by their default rules. Agents sit out what they cannot play."""
    named, entries = _with_folders_opened(_by_name(agents))
    standard = {"hunt": Rules(), "hunt-sonar": Rules(sonar=True), "duel": Rules(game="duel")}
    entrants = _with_baselines(named | entries, baselines, standard["hunt"])
    fields = {
        name: _make_field(make_trial(rules, games, seed, None), entrants, set(), set(entries), None)
        for name, rules in standard.items()
    }
    for name in named:
        if not any(name in field.agents for field in fields.values()):
            raise UnsuitedRulesError(fields["hunt"].skipped[name])
    _require_a_player(list(fields.values()))
    return {name: _play(field, progress) for name, field in fields.items()}


def _by_name(agents: Agents) -> dict[str, AgentLike]:
    if isinstance(agents, Mapping):
        return dict(agents)
    if isinstance(agents, str | os.PathLike) or not isinstance(agents, Iterable):
        agents = [agents]
    named: dict[str, AgentLike] = {}
    for agent in agents:
        name, copy = agent_name(agent), 1
        while name in named:
            copy += 1
            name = f"{agent_name(agent)} ({copy})"
        named[name] = agent
    return named


def _with_folders_opened(agents: dict[str, AgentLike]) -> tuple[dict[str, AgentLike], dict[str, AgentLike]]:
    """The agents named one by one, and the entries in any folders, each called by its path within its folder."""
    folders = {name: folder for name, agent in agents.items() if (folder := entry_folder(agent))}
    named = {name: agent for name, agent in agents.items() if name not in folders}
    entries: dict[str, AgentLike] = {}
    for folder_name, folder in folders.items():
        for path in find_entries(folder):
            name = _printable(path.relative_to(folder).as_posix())
            clashes = len(folders) > 1
            while clashes or name in (*AGENT_NAMES, *named, *entries):
                name, clashes = f"{Path(folder_name).as_posix()}/{name}", False
            entries[name] = path
    return named, entries


def _printable(text: str) -> str:
    """A file name that came out of an archive may not be valid Unicode."""
    return text.encode(errors="replace").decode()


def _with_baselines(named: dict[str, AgentLike], baselines: bool, rules: Rules) -> dict[str, AgentLike]:
    return {name: name for name in names_for(rules)} | named if baselines or not named else named


def _make_field(
    trial: Trial, entrants: dict[str, AgentLike], required: set[str], entries: set[str], opponent: AgentLike | None
) -> _Field:
    field = _Field(trial, {}, make_opponent(opponent, trial.rules), {})
    for name, entrant in entrants.items():
        try:
            if name in entries and isinstance(entrant, Path):
                require_readable(entrant)
            own_rules = getattr(entrant, "rules", None)
            if isinstance(own_rules, Rules) and own_rules.planes != trial.rules.planes:
                raise UnsuitedRulesError(f"{name} was made for rules with other observations")
            field.agents[name] = as_agent(entrant, trial.rules)
        except (ValueError, OSError, MissingExtraError) as error:
            may_sit_out = name not in required and isinstance(error, UnsuitedRulesError | MissingExtraError)
            if not may_sit_out and name not in entries:
                raise
            field.skipped[name] = _printable(str(error))
    return field


def _require_a_player(fields: list[_Field]) -> None:
    if not any(field.agents for field in fields):
        reasons = list(fields[0].skipped.values())
        more = [f"and {len(reasons) - _REASONS_SHOWN} more"] if len(reasons) > _REASONS_SHOWN else []
        raise ValueError(f"no entry can play: {'; '.join(reasons[:_REASONS_SHOWN] + more)}")


def _play(field: _Field, progress: Progress | None) -> Comparison:
    results = [play_trial(name, agent, field.trial, field.opponent, progress) for name, agent in field.agents.items()]
    results.sort(key=lambda result: result.score.value, reverse=field.trial.rules.is_duel)
    return Comparison(field.trial, results, field.skipped)
