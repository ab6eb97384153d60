"""Agents ready to play, who plays whom, and sending them to workers."""

import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.importing import LoadOptions, explaining
from battleship_agents.loading.functions import FunctionAgent
from battleship_agents.loading.hiders import listed_by
from battleship_agents.loading.registry import AGENT_NAMES
from battleship_agents.loading.resolver import AgentLike, agent_name, load_agent
from battleship_agents.loading.text import TextOptions, text_options
from battleship_agents.parallel.isolation import IsolatedAgent, PolicyProcess, isolated
from battleship_agents.parallel.pool import WorkerError
from battleship_agents.parallel.serialization import homes_of, pickled_with_code
from battleship_agents.players.neural.agents import network_of
from battleship_agents.players.neural.card import CARD_FILE, WEIGHTS_FILE, Card, agent_folder, read_card
from battleship_env import Agent, Rules, UserError
from battleship_env.agent import KernelAgent, built_in, is_built_in
from battleship_env.arrays import Array
from battleship_env.geometry import Place, describe_fleets
from battleship_env.rules import opponent_in
from battleship_env.salvo_ai.scratch import LEVELS

Entrant: TypeAlias = AgentLike | PolicyProcess


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Agent
    level: str | None = None  # a SalvoAI level given by name, which can play inside the engine
    text_options: TextOptions | None = None  # if it plays by text
    card: Card | None = None  # of a saved run

    @property
    def runs_here(self) -> bool:
        """Whether it is a user's object, whose code runs in this process."""
        return not is_built_in(self.agent) and not isinstance(self.agent, IsolatedAgent)

    @property
    def is_function(self) -> bool:
        agent = self.agent
        return agent.is_function if isinstance(agent, IsolatedAgent) else isinstance(agent, FunctionAgent)

    def in_games(self, numbers: Array, rules: Rules) -> "Player":
        """In Hide, a list of fleets is played in order, as it is when it is fired at."""
        listed = self.agent.listed if isinstance(self.agent, IsolatedAgent) else listed_by(self.agent)
        if listed is None:
            return self
        return Player(self.name, _Listed(describe_fleets(rules, listed[numbers % len(listed)])))  # type: ignore[arg-type]


@built_in
class _Listed(NamedTuple):
    fleets: list[list[Place]]

    def hide(self, seeds: Array) -> list[list[Place]]:
        return self.fleets


class Pairing(NamedTuple):
    spec: EvaluationSpec
    player: Player
    opponent: Player | None = None  # None in a game for one

    @property
    def players(self) -> list[Player]:
        """By side."""
        return [self.player] if self.opponent is None else [self.player, self.opponent]


def make_player(policy: Entrant, rules: Rules, options: LoadOptions, name: str | None = None) -> Player:
    """From what `isolated` returns."""
    if isinstance(policy, PolicyProcess):
        agent: Agent = policy.agent(rules, options.wrapped)
    else:
        agent = load_agent(policy, rules, options)
    level = policy if isinstance(policy, str) and policy in LEVELS and not rules.traits.places else None
    card = read_card(folder) if (folder := run_folder(policy)) else None
    return Player(agent_name(policy) if name is None else name, agent, level, text_options(agent), card)  # type: ignore[arg-type]


def run_folder(agent: object) -> Path | None:
    """The folder of the saved run that this names, if it names one."""
    if not isinstance(agent, str | os.PathLike) or not agent or agent in AGENT_NAMES:
        return None
    path = Path(agent).expanduser()
    return agent_folder(path) if path.name in (CARD_FILE, WEIGHTS_FILE) or (path / CARD_FILE).is_file() else None


def require_fit(player: Player, spec: EvaluationSpec) -> Player:
    """Under a wrapper that changes the spaces, only a user's own code or model can know what they mean."""
    if (env := spec.wrapped_env) is None or (changed := env.changed_spaces) is None:
        return player
    if (network := network_of(player.agent)) is not None and player.card and not network.is_ours:
        sizes = env.single_observation_space.shape, env.action_masks().shape[1]
        fits = getattr(network, "sizes", None) == sizes  # a user's own design, trained under such a wrapper
    else:
        fits = not (is_built_in(player.agent) or isinstance(player.agent, KernelAgent) or player.text_options)
    # What a function returns is read as a number, or as a row and a column.
    parts = getattr(env.single_action_space, "nvec", (spec.rules.height, spec.rules.width))
    if not fits or (player.is_function and tuple(parts) != (spec.rules.height, spec.rules.width)):
        raise changed.refusal(player.name)
    return player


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
    names = " or ".join(each.name for each in players)
    failure = f"for a worker to play {names}, give it as module:attribute, as the object cannot be pickled"
    with explaining(failure, WorkerError):
        return pickled_with_code(players, [home for each in players for home in homes_of(each.agent)])


def unpack_players(payload: bytes) -> list[Player]:
    with explaining("a worker cannot load a policy that was sent to it", WorkerError):
        players: list[Player] = pickle.loads(payload)
        for each in players:
            if isinstance(each.agent, IsolatedAgent):
                each.agent.prepare()  # now, as a worker that lacks a package is no fault of the policy's
        return players
