"""Agents ready to play, and who plays whom."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from battleship_agents.adapters.importing import Reference, parse_reference
from battleship_agents.adapters.resolver import AgentLike, agent_name, as_agent
from battleship_agents.evaluation.randomness import Generator, generators_of
from battleship_agents.evaluation.trial import Trial
from battleship_agents.registry import UnsuitedRulesError
from battleship_env import Agent, Rules
from battleship_env.salvo_ai.scratch import LEVELS


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Agent
    level: str | None = None  # a SalvoAI level given by name, which can play inside the engine
    reference: Reference | None = None  # the module that it came from

    @property
    def is_ours(self) -> bool:
        """Our own agents are neither timed nor caught: a failure of theirs is a bug, and should show as one."""
        module = type(self.agent).__module__
        ours = module.startswith(("battleship_env.", "battleship_agents."))
        return ours and not module.startswith("battleship_agents.adapters")

    def generators(self) -> list[Generator]:
        return [] if self.is_ours else generators_of(self.agent)


class Pairing(NamedTuple):
    trial: Trial
    player: Player
    opponent: Player | None  # None in a game for one, and for the engine's default opponent


def make_player(policy: AgentLike, rules: Rules, allow_pickle: bool = False, name: str | None = None) -> Player:
    level = policy if isinstance(policy, str) and policy in LEVELS else None
    agent = as_agent(policy, rules, allow_pickle=allow_pickle)
    player = Player(agent_name(policy) if name is None else name, agent, level, parse_reference(policy))
    own = getattr(agent, "rules", rules) if player.is_ours else rules
    if (own.observation_shape, own.action_count) != (rules.observation_shape, rules.action_count):
        raise UnsuitedRulesError(f"{player.name} was made for rules with other observations")
    return player


def make_pairing(trial: Trial, player: Player, opponent: Player | None) -> Pairing:
    if opponent is not None and player.agent is opponent.agent and hasattr(player.agent, "begin"):
        if opponent.reference is None:
            raise ValueError(
                "one agent object cannot take both seats, as each would overwrite the other's rows: make two"
            )
        try:
            opponent = replace(opponent, agent=copy.deepcopy(opponent.agent))
        except Exception as error:
            raise ValueError(f"{opponent.name} cannot be copied to take both seats: name its class") from error
    return Pairing(trial, player, opponent)
