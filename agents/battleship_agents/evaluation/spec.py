"""Which games an evaluation plays, what their seeds deal, and their moves."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.evaluation.recording import Recording as Recording
from battleship_agents.loading.hiders import AnyHider, asking, typed_name
from battleship_agents.parallel.randomness import seeded
from battleship_agents.players.heuristics.memory import ReferenceScores, reference_scores
from battleship_agents.statistics import Metric, metric_for
from battleship_env import (
    AGENT,
    FIRST_RESERVED_SEED,
    OPPONENT,
    GameBatch,
    Hider,
    MemoryRules,
    Replay,
    Rules,
    UserError,
    __version__,
)
from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.engine.sample_fleet import IN_ORDER, make_source
from battleship_env.fleets.hiders import FleetList, ask_hider, hider_name, source_of
from battleship_env.fleets.options import HIDER_ARGUMENTS, Setup, hider_seeds
from battleship_env.fleets.places import describe_fleets, fleet_places, ship_text

MAX_SEED = 2**32 - 1
_SEEDS_IN_A_SET = 2**30
_ASKED_AT_ONCE = 10_000
_DIGEST = re.compile(r" \([0-9a-f]{8}\)$")


def evaluation_seed(game: int, seed: int = 0) -> int:
    """The seed with which `env.reset` deals evaluation game number `game`, counted from 0, of the set `seed`."""
    seed, game = whole_number("seed", seed, 0, MAX_SEED), whole_number("game", game, 0, _SEEDS_IN_A_SET - 1)
    return FIRST_RESERVED_SEED + seed * _SEEDS_IN_A_SET + game


RECORDED_GAMES = 500
RESULTS_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Fleets:
    """Where one side's fleets come from. A result that was read from an export has only the name.

    The name is what `--fleets` takes. A list or an object has no such name, so its own ends with a digest of its
    fleets: two of one name are then not paired, and no command can mistake it for another hider.
    """

    name: str
    source: Array | None = field(default=None, compare=False, repr=False)  # for the engine to draw from
    listed: Array | None = field(default=None, compare=False, repr=False)  # or else by game, round and round
    first: int = field(default=0, compare=False, repr=False)  # the game that the list starts with

    @classmethod
    def of(cls, given: AnyHider, hider: Hider, side: int, trial: "EvaluationSpec") -> "Fleets":
        """A user's hider is asked now, so that a bad fleet is refused before any game and no worker needs its code."""
        name, listed = typed_name(given, trial.rules), in_order(hider)
        source = source_of(hider) if listed is None else None
        if listed is None and source is None:
            listed = _asked(name or hider_name(hider), hider, side, trial)
        if name is None:
            name, content = hider_name(hider), np.ascontiguousarray(source if listed is None else listed).tobytes()
            name += "" if _DIGEST.search(name) else f" ({hashlib.sha256(content).hexdigest()[:8]})"
        return cls(name, source, listed)

    @property
    def can_be_typed(self) -> bool:
        return not _DIGEST.search(self.name)

    def places(self, games: Array) -> Array:
        if self.listed is None:
            raise UserError(f"these results name the hider {self.name}, but do not hold its fleets")
        return self.listed[(games - self.first) % len(self.listed)]

    def source_for(self, games: Array) -> Array:
        return make_source(IN_ORDER, self.places(games)) if self.source is None else self.source

    def only(self, games: Array) -> "Fleets":
        return self if self.listed is None else replace(self, listed=self.places(games), first=int(games[0]))


def _asked(name: str, hider: Hider, side: int, trial: "EvaluationSpec") -> Array:
    fleets = []
    for first in range(0, trial.games, _ASKED_AT_ONCE):
        seeds = hider_seeds(side, np.array(trial.seeds[first : first + _ASKED_AT_ONCE], np.uint64))
        with asking(name), seeded((), int(seeds[0])):
            fleets.append(ask_hider(hider, trial.rules, seeds))
    return np.concatenate(fleets)


def in_order(hider: Hider) -> Array | None:
    """The fleets of a plain list or file, which an evaluation plays one after another."""
    return hider.listed if type(hider) is FleetList and hider.weights is None else None


@dataclass(frozen=True)
class EvaluationSpec:
    """Which games are played. Two results of one trial are paired game by game."""

    rules: Rules
    games: int
    seed: int
    opponent: str | None
    recorded: int = field(default=RECORDED_GAMES, compare=False, repr=False)  # the first games, whose moves are kept
    fleets: Fleets | None = None  # that the agent fires at; by default they are drawn as `rules.placement` says
    own_fleets: Fleets | None = None

    @property
    def hidden(self) -> dict[str, Fleets]:
        """Those of `fleets` and `own_fleets` that were given."""
        return {name: fleets for name in HIDER_ARGUMENTS if (fleets := getattr(self, name))}

    @property
    def hider_names(self) -> dict[str, str]:
        return {name: fleets.name for name, fleets in self.hidden.items()}

    def only(self, games: Array) -> "EvaluationSpec":
        """The same, without the fleets of any games but these, which are consecutive. It is small enough to send."""
        return replace(self, **{name: fleets.only(games) for name, fleets in self.hidden.items()})  # type: ignore[arg-type]

    @property
    def worst_turns(self) -> int:
        """What a game that the agent could not finish counts as."""
        return self.rules.turn_limit if self.rules.traits.fires else 0

    @property
    def opponent_role(self) -> str:
        return "opponent" if self.rules.traits.fires else "seeker"

    @property
    def metric(self) -> Metric:
        return metric_for(self.rules)

    @property
    def references(self) -> ReferenceScores | None:
        """In a memory benchmark. The perfect-memory score holds only for its own fleets."""
        if not isinstance(self.rules, MemoryRules):
            return None
        scores = reference_scores(self.rules)
        return scores._replace(perfect_memory=None, agent=None) if self.fleets else scores

    @cached_property
    def seeds(self) -> range:
        """By game: the seed with which `env.reset` deals it."""
        first = evaluation_seed(0, self.seed)
        return range(first, first + self.games)

    @staticmethod
    def openers(games: Array) -> Array:
        """The side that moves first in each of these games. Where one plays alone, the engine ignores it."""
        return np.where(games % 2, OPPONENT, AGENT)

    def deal(self, batch: GameBatch, games: Array) -> None:
        """Start these games in the batch's rows, with their fleets, seats and players' seeds."""
        batch.seed(np.arange(batch.count), games.astype(np.uint64) + np.uint64(self.seeds.start))
        for opener in (AGENT, OPPONENT):
            if (rows := np.flatnonzero(self.openers(games) == opener)).size:
                sources = {HIDER_ARGUMENTS[name]: each.source_for(games[rows]) for name, each in self.hidden.items()}
                batch.deal(rows, Setup(opener, sources))

    def reset_options(self, game: int) -> dict[str, Any]:
        """The `options` with which `env.reset(seed=trial.seeds[game])` deals this game, whatever hid its fleets."""
        self.deal(batch := GameBatch(self.rules), np.array([whole_number("game", game, 0, self.games - 1)]))
        return {name: value for name, value in batch.state().start().items() if value is not None}

    def game_text(self, game: int) -> str:
        """A game and what deals it. The seed alone does not pick a fleet from a list that is played in order."""
        parts = [f"seed {self.seeds[game]}"]
        for name, fleets in self.hidden.items():
            if fleets.listed is not None:
                (fleet,) = describe_fleets(self.rules, fleets.places(np.array([game])))
                parts.append(f"{name.removesuffix('s')} {' '.join(map(ship_text, self.rules.ships, fleet))}")
        return f"game {game} ({', '.join(parts)})"

    def to_dict(self) -> dict[str, Any]:
        header = {"format_version": RESULTS_FORMAT_VERSION, "version": __version__}
        return header | {
            "rules": self.rules.to_dict(),
            "games": self.games,
            "seed": self.seed,
            "opponent": self.opponent,
            **self.hider_names,
            **({"references": references.to_dict()} if (references := self.references) else {}),
        }


class RecordedGame(NamedTuple):
    """An evaluation game as one side played it."""

    trial: EvaluationSpec
    number: int
    moves: Array  # both sides', in order
    side: int = AGENT

    @property
    def seed(self) -> int:
        return self.trial.seeds[self.number]

    def shots(self, rules: Rules) -> list[int]:
        """The cells at which the side fired, in order."""
        return list(dict.fromkeys(rules.actions.shots(self.moves["action"][self.moves["side"] == self.side]).tolist()))

    def replay(self, rules: Rules) -> Replay:
        """With this side in the agent's seat."""
        self.trial.deal(batch := GameBatch(rules), np.array([self.number]))
        return Replay(rules, batch.state().start(self.side), tuple(self.moves["action"].tolist()))

    def hunt(self) -> "RecordedGame":
        """In Hide, the seeker's part, as a game of Hunt. The agent must have placed its whole fleet."""
        rules, shots = self.trial.rules, self.moves[self.moves["side"] == OPPONENT]
        *_, placed = self._replace(moves=self.moves[self.moves["side"] == AGENT]).replay(rules).moves()
        fleets = Fleets("", listed=fleet_places(rules, [placed.state.own_fleet], str))
        shots["side"] = AGENT
        return RecordedGame(replace(self.trial, rules=rules.opponent_rules, fleets=fleets), self.number, shots)


def recorded_games(recording: Recording, trial: EvaluationSpec, side: int = AGENT) -> list[RecordedGame]:
    by_game = np.split(recording.moves, recording.lengths.cumsum())[:-1]
    return [RecordedGame(trial, number, moves, side) for number, moves in enumerate(by_game)]
