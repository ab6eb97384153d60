"""Who takes part: the agents named, the entries in folders, and the built-in agents."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from battleship_agents.entries import entry_folder, find_entries, require_readable
from battleship_agents.policies.loading import AgentLike, agent_name
from battleship_agents.referee.players import Player, make_player
from battleship_agents.registry import AGENT_NAMES, UnsuitedRulesError, is_slow, names_for
from battleship_env import MissingExtraError, Rules

Agents: TypeAlias = Iterable[AgentLike] | Mapping[str, AgentLike]
_REASONS_SHOWN = 5


class Field(NamedTuple):
    """Agents are all made before any plays, so that a mistake shows at once."""

    players: list[Player]
    skipped: dict[str, str]


class Entrants:
    def __init__(self, agents: Agents, baselines: bool, allow_pickle: bool) -> None:
        self.named, self._entries = _with_folders_opened(_by_name(agents))
        self._baselines, self._allow_pickle = baselines or not (self.named or self._entries), allow_pickle

    def field(self, rules: Rules, named_may_sit_out: bool = False) -> Field:
        field = Field([], {})
        built_in: dict[str, AgentLike] = {name: name for name in names_for(rules) if self._baselines}
        for name, entrant in (built_in | self.named | self._entries).items():
            if name not in self.named and is_slow(name, rules):
                field.skipped[name] = f"{name} is slow under these rules, so it plays only if it is named"
                continue
            try:
                field.players.append(self._player(name, entrant, rules))
            except (ValueError, OSError, MissingExtraError) as error:
                is_required = name in self.named and not named_may_sit_out
                may_sit_out = not is_required and isinstance(error, UnsuitedRulesError | MissingExtraError)
                if not may_sit_out and name not in self._entries:
                    raise
                field.skipped[name] = printable(str(error))
        return field

    def _player(self, name: str, entrant: AgentLike, rules: Rules) -> Player:
        if name in self._entries and isinstance(entrant, Path):
            require_readable(entrant)
        player = make_player(entrant, rules, self._allow_pickle, name)
        own_rules = getattr(player.agent, "rules", None)
        if isinstance(own_rules, Rules) and own_rules.planes != rules.planes:
            raise UnsuitedRulesError(f"{name} was made for rules with other observations")
        return player


def some_reasons(skipped: dict[str, str]) -> str:
    reasons = list(skipped.values())
    more = [f"and {len(reasons) - _REASONS_SHOWN} more"] if len(reasons) > _REASONS_SHOWN else []
    return "; ".join(reasons[:_REASONS_SHOWN] + more)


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
            name = printable(path.relative_to(folder).as_posix())
            clashes = len(folders) > 1
            while clashes or name in (*AGENT_NAMES, *named, *entries):
                name, clashes = f"{Path(folder_name).as_posix()}/{name}", False
            entries[name] = path
    return named, entries


def printable(text: str) -> str:
    """A file name that came out of an archive may not be valid Unicode."""
    return text.encode(errors="replace").decode()
