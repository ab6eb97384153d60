"""Agents ready to play, who plays whom, and sending them to workers."""

import copy
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from battleship_agents.adapters.importing import Reference, explain, parse_reference
from battleship_agents.adapters.resolver import AgentLike, agent_name, as_agent
from battleship_agents.evaluation.trial import Trial
from battleship_agents.parallel.pool import WorkerError
from battleship_agents.parallel.randomness import Generator
from battleship_agents.parallel.serialization import generators_in, homes_of, pickled_with_code
from battleship_env import Agent, Rules, UserError
from battleship_env.agent import is_built_in
from battleship_env.batch.opponent import opponent_in
from battleship_env.salvo_ai.scratch import LEVELS


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Agent
    level: str | None = None  # a SalvoAI level given by name, which can play inside the engine
    reference: Reference | None = None  # the module that it came from

    @property
    def homes(self) -> list[Path]:
        return homes_of(self.agent) + ([self.reference.home] if self.reference else [])

    @property
    def generators(self) -> list[Generator]:
        """Looked for anew each time, as unpacking another agent of the same class can replace them."""
        return [] if is_built_in(self.agent) else generators_in(self.agent, self.homes)


class Pairing(NamedTuple):
    trial: Trial
    player: Player
    opponent: Player | None  # None in a game for one

    @property
    def players(self) -> list[Player]:
        """By side."""
        return [self.player] if self.opponent is None else [self.player, self.opponent]


def make_player(policy: AgentLike, rules: Rules, allow_pickle: bool = False, name: str | None = None) -> Player:
    level = policy if isinstance(policy, str) and policy in LEVELS else None
    agent = as_agent(policy, rules, allow_pickle=allow_pickle)
    return Player(agent_name(policy) if name is None else name, agent, level, parse_reference(policy))


def make_rival(opponent: AgentLike | None, rules: Rules, allow_pickle: bool = False) -> Player | None:
    opponent = opponent_in(rules, opponent)
    return None if opponent is None else make_player(opponent, rules, allow_pickle)


def make_pairing(trial: Trial, player: Player, opponent: Player | None) -> Pairing:
    if opponent is not None and player.agent is opponent.agent and hasattr(player.agent, "begin"):
        if opponent.reference is None:
            raise UserError(
                "one agent object cannot take both seats, as each would overwrite the other's rows: make two"
            )
        try:
            opponent = replace(opponent, agent=copy.deepcopy(opponent.agent))
        except Exception as error:
            raise UserError(f"{opponent.name} cannot be copied to take both seats: name its class") from error
    return Pairing(trial, player, opponent)


def pack_players(players: Sequence[Player]) -> bytes:
    """The agents themselves, with their weights or tables and the user's own code. Or else where to import them."""
    try:
        return pickled_with_code(players, [home for each in players for home in each.homes])
    except Exception as error:
        for player in players:
            if player.reference is None:
                raise WorkerError(
                    f"{player.name} cannot be sent to a worker, as it cannot be pickled ({explain(error)}): "
                    "give it as module:attribute, for each worker to import"
                ) from None
    return pickle.dumps([Player(each.name, None, None, each.reference) for each in players])  # type: ignore[arg-type]


def unpack_players(payload: bytes, rules: Rules) -> list[Player]:
    try:
        players: list[Player] = pickle.loads(payload)
        return [
            replace(each, agent=as_agent(each.reference.load(), rules))
            if each.reference and each.agent is None
            else each
            for each in players
        ]
    except Exception as error:
        raise WorkerError(f"a worker cannot load a policy that was sent to it: {explain(error)}") from None
