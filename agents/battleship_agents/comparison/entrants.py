"""Who takes part: the agents named, the built-in ones, and the entries in a competition's folders."""

import itertools
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from battleship_agents.evaluation.players import Entrant, Player, make_player, require_fit, run_folder
from battleship_agents.evaluation.spec import MAX_SEED, EvaluationSpec
from battleship_agents.importing import LoadOptions, Reference, code_files
from battleship_agents.loading.registry import AGENT_NAMES, is_slow, names_for
from battleship_agents.loading.resolver import AgentLike, agent_name
from battleship_agents.parallel.isolation import BrokenPolicyError, PolicyProcess, isolated
from battleship_agents.players.neural.card import CARD_FILE, WEIGHTS_FILE, read_card
from battleship_agents.tables.chain import is_chain, tables_used
from battleship_env import MissingExtraError, Rules, UserError
from battleship_env.agent import UnsuitedRulesError
from battleship_env.files.text import printable
from battleship_env.fleets.hiders import HIDERS

Agents: TypeAlias = Iterable[AgentLike] | Mapping[str, AgentLike]
MAX_ENTRIES = 2000
_LITTER = ("__macosx", "__pycache__", "__init__.py", "thumbs.db", "desktop.ini", "icon\r")
_REASONS_SHOWN = 5
_NAMES_A_POLICY = re.compile(rb"^(?:def |class )?(?:[Pp]olicy|[Aa]gent|act) *[(:=]", re.MULTILINE)
_UNPLAYABLE = ValueError, OSError, MissingExtraError


class Lineup(NamedTuple):
    """Agents are all made before any plays, so that a mistake shows at once."""

    players: list[Player]
    skipped: dict[str, str]


class Entrants:
    def __init__(self, agents: Agents, baselines: bool, options: LoadOptions) -> None:
        def entrant(agent: AgentLike) -> Any:
            if options.allow_code is True and _is_python(agent):
                reference = Reference(agent_name(agent), "", Path.cwd())
                return PolicyProcess(reference.source, reference, options.move_timeout)
            return agent

        named, entries = _with_folders_opened(_by_name(agents))
        self.named = {name: isolated(entrant(agent), options) for name, agent in named.items()}
        self._entries = {name: entrant(path) for name, path in entries.items()}
        self._baselines, self._options = baselines or not (self.named or self._entries), options

    def deciding(self) -> list[Any]:
        """Whose rules and wrapper are the default: the named agents', and a folder's runs' if they are like a sweep's.

        A sweep's runs share their rules, and nothing else there can play. So a student's run never sets a class's.
        """
        runs, rules = [], set()
        for entry in self._entries.values():
            with suppress(*_UNPLAYABLE):
                if folder := run_folder(entry):
                    rules.add(read_card(folder).rules)
                    runs.append(entry)
        others = (name for name, entry in self._entries.items() if not run_folder(entry))
        return [*self.named.values(), *(runs if len(rules) == 1 and not any(map(self._plays_hunt, others)) else ())]

    def _plays_hunt(self, name: str) -> bool:
        with suppress(*_UNPLAYABLE):
            return bool(self._player(name, self._entries[name], Rules(), self._options))
        return False

    def seed(self, given: int | None, is_competition: bool = False) -> int:
        """An entry that is code could know the public fleets by heart, so by default it meets a secret set."""
        entries = (self._entries | self.named if is_competition else self._entries).values()
        if given is None and any(isinstance(entry, PolicyProcess) for entry in entries):
            return 1 + secrets.randbelow(MAX_SEED)
        return 0 if given is None else given

    def lineup(self, spec: EvaluationSpec, named_may_sit_out: bool = False) -> Lineup:
        lineup, rules, options = Lineup([], {}), spec.rules, spec.loading(self._options)
        built_in: dict[str, AgentLike] = {name: name for name in names_for(rules) if self._baselines}
        for name, entrant in (built_in | self.named | self._entries).items():
            if name not in self.named and is_slow(name, rules):
                lineup.skipped[name] = f"{name} is slow under these rules, so it plays only if it is named"
                continue
            try:
                lineup.players.append(require_fit(self._player(name, entrant, rules, options), spec))
            except _UNPLAYABLE as error:
                is_required = name in self.named and not named_may_sit_out
                may_sit_out = not is_required and isinstance(error, UnsuitedRulesError | MissingExtraError)
                if not may_sit_out and name not in self._entries and not isinstance(error, BrokenPolicyError):
                    raise
                lineup.skipped[name] = printable(str(error))
        return lineup

    def _player(self, name: str, entrant: Entrant, rules: Rules, options: LoadOptions) -> Player:
        if name in self._entries and isinstance(entrant, Path):
            require_readable(entrant)
            if _is_python(entrant):
                raise UserError(f"{entrant} is code: if you trust it, pass --allow-code (in Python, allow_code=True)")
        player = make_player(entrant, rules, options, name)
        observes = rules.traits.fires or not hasattr(player.agent, "hide")
        own_rules = getattr(player.agent, "rules", None) if observes else None
        if isinstance(own_rules, Rules) and own_rules.planes != rules.planes:
            raise UnsuitedRulesError(f"{name} was made for rules with other observations")
        return player


def _is_python(agent: object) -> bool:
    return isinstance(agent, str | os.PathLike) and Path(agent).suffix == ".py" and Path(agent).expanduser().is_file()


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
            while clashes or name in (*AGENT_NAMES, *HIDERS, *named, *entries):
                name, clashes = f"{Path(folder_name).as_posix()}/{name}", False
            entries[name] = path
    return named, entries


def entry_folder(agent: object) -> Path | None:
    """The folder that this names, unless it is a saved agent's, or a built-in agent has the name."""
    if not isinstance(agent, str | os.PathLike) or not agent or agent in AGENT_NAMES:
        return None
    path = Path(agent).expanduser()
    return path if path.is_dir() and not _is_saved_agent(path) else None


def find_entries(folder: Path) -> list[Path]:
    """Whatever was handed in, readable or not, but for litter, the tables of a chain and the modules of a policy."""
    found = list(itertools.islice(_walk(folder, set()), MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise UserError(f"{folder} holds over {MAX_ENTRIES:,} files: name a folder that holds only the entries")
    if found == [folder]:
        raise UserError(f"{folder} holds no entries: put a firing table, a chain or a policy in it for each")
    used = {table for path in found if is_chain(path) and path.is_file() for table in tables_used(path)}
    for path in filter(_is_python, found):
        imported = code_files(Reference(str(path), "", Path.cwd()))[1:]
        used |= {file.resolve() for file in imported if not _NAMES_A_POLICY.search(file.read_bytes())}
    return [path for path in found if is_chain(path) or Path(os.path.realpath(path)) not in used]


def require_readable(entry: Path) -> None:
    """Say what is wrong with something that `find_entries` found and that is neither a file nor a saved agent."""
    if entry.is_dir() and not _is_saved_agent(entry):
        raise UserError(
            f"{entry} is a folder with no entry in it" if os.access(entry, os.R_OK) else f"{entry}: Permission denied"
        )
    if not entry.is_dir() and not entry.is_file():
        raise UserError(f"{entry} is a broken link, or not an ordinary file")


def _walk(folder: Path, seen: set[str]) -> Iterator[Path]:
    """A folder with nothing to show is listed itself, so that an empty hand-in is reported."""
    seen.add(os.path.realpath(folder))
    paths = sorted(path for path in folder.iterdir() if not _is_litter(path.name)) if os.access(folder, os.R_OK) else []
    if not paths:
        yield folder
    for path in paths:
        if not os.path.isdir(path) or _is_saved_agent(path):
            yield path
        elif os.path.realpath(path) not in seen:
            yield from _walk(path, seen)


def _is_saved_agent(folder: Path) -> bool:
    return any(os.path.exists(folder / file) for file in (CARD_FILE, WEIGHTS_FILE))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER
