"""Agents ready to play, who plays whom, and sending them to workers."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.evaluation.timeout import checked_timeout
from battleship_agents.importing import LoadOptions, explain, parse_reference
from battleship_agents.loading.resolver import AgentLike, FunctionAgent, agent_name, load_agent
from battleship_agents.loading.text import TextOptions, text_options
from battleship_agents.parallel.isolation import IsolatedAgent, PolicyProcess
from battleship_agents.parallel.pool import WorkerError
from battleship_agents.parallel.randomness import Generator
from battleship_agents.parallel.serialization import generators_in, homes_of, pickled_with_code
from battleship_env import Agent, Rules, UserError
from battleship_env.agent import is_built_in
from battleship_env.rules import opponent_in
from battleship_env.salvo_ai.scratch import LEVELS

Entrant: TypeAlias = AgentLike | PolicyProcess


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Agent
    level: str | None = None  # a SalvoAI level given by name, which can play inside the engine
    asked_text_options: TextOptions | None = None  # in place of the agent's own

    @property
    def text_options(self) -> TextOptions | None:
        """None unless it plays by text."""
        return self.asked_text_options or text_options(self.agent)

    @property
    def runs_here(self) -> bool:
        """Whether it is a user's object, whose code runs in this process."""
        return not is_built_in(self.agent) and not isinstance(self.agent, IsolatedAgent)

    @property
    def is_function(self) -> bool:
        agent = self.agent
        return agent.is_function if isinstance(agent, IsolatedAgent) else isinstance(agent, FunctionAgent)

    @property
    def generators(self) -> list[Generator]:
        """Looked for anew each time, as unpacking another agent of the same class can replace them."""
        return generators_in(self.agent, homes_of(self.agent)) if self.runs_here else []


class Pairing(NamedTuple):
    spec: EvaluationSpec
    player: Player
    opponent: Player | None = None  # None in a game for one

    @property
    def players(self) -> list[Player]:
        """By side."""
        return [self.player] if self.opponent is None else [self.player, self.opponent]


def isolated(policy: Any, options: LoadOptions) -> Any:
    """A policy that is named by file or module gets a process of its own, which lasts as long as its players do."""
    reference = parse_reference(policy)
    if reference is None or reference.source == "__main__":  # which no other process can import
        return policy
    reference.file()  # a mistyped path is the caller's mistake, rather than the policy's
    return PolicyProcess(policy, reference, checked_timeout(options.move_timeout))


def make_player(policy: Entrant, rules: Rules, options: LoadOptions, name: str | None = None) -> Player:
    """From what `isolated` returns."""
    if isinstance(policy, PolicyProcess):
        return Player(policy.name if name is None else name, policy.agent(rules))
    level = policy if isinstance(policy, str) and policy in LEVELS and not rules.traits.places else None
    agent = load_agent(policy, rules, options)
    return Player(agent_name(policy) if name is None else name, agent, level)


def make_rival(opponent: AgentLike | None, rules: Rules, options: LoadOptions) -> Player | None:
    if (opponent := opponent_in(rules, opponent)) is None:
        return None
    return make_player(isolated(opponent, options), rules.opponent_rules, options)


def make_pairing(spec: EvaluationSpec, player: Player, opponent: Player | None) -> Pairing:
    if opponent is not None and player.agent is opponent.agent and hasattr(player.agent, "begin"):
        raise UserError("one agent object cannot take both seats, as each would overwrite the other's rows: make two")
    return Pairing(spec, player, opponent)


def pack_players(players: Sequence[Player]) -> bytes:
    """The agents themselves, with their weights or tables and the user's own code."""
    try:
        return pickled_with_code(players, [home for each in players for home in homes_of(each.agent)])
    except Exception as error:
        raise WorkerError(
            f"{' or '.join(each.name for each in players)} cannot be sent to a worker, as it cannot be pickled "
            f"({explain(error)}): give it as module:attribute, for each worker to import"
        ) from None


def unpack_players(payload: bytes) -> list[Player]:
    try:
        players: list[Player] = pickle.loads(payload)
        for each in players:
            if isinstance(each.agent, IsolatedAgent):
                each.agent.prepare()  # now, as a worker that lacks a package is no fault of the policy's
        return players
    except Exception as error:
        raise WorkerError(f"a worker cannot load a policy that was sent to it: {explain(error)}") from None
