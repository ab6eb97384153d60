"""Which games an evaluation plays, and what their seeds deal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from battleship_agents.evaluation.fleets import Fleets
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.digests import digest_of
from battleship_agents.loading.hiders import AnyHider, listed_by, resolver
from battleship_agents.loading.resolver import AgentLike, agent_name
from battleship_agents.loading.wrappers import WrappedEnv, Wrapper
from battleship_agents.parallel.isolation import isolated_hider
from battleship_agents.players.heuristics.memory import ReferenceScores, reference_scores
from battleship_agents.printing import counted, title_with_rules
from battleship_agents.statistics import Metric, metric_for
from battleship_env import AGENT, FIRST_RESERVED_SEED, NOBODY, OPPONENT, GameBatch, MemoryRules, Rules, __version__
from battleship_env.arrays import Array
from battleship_env.checks import whole_number
from battleship_env.fleets.options import HIDER_ARGUMENTS, Setup, hiders_by_side
from battleship_env.geometry import describe_fleets, ship_text
from battleship_env.rules import opponent_in

RESULTS_FORMAT_VERSION = 1
DEFAULT_GAMES, MAX_GAMES, RECORDED_GAMES = 10_000, 10**8, 500
MAX_SEED = 2**32 - 1
_SEEDS_IN_A_SET = 2**30
# What an export keeps of the files and code that made the games.
LABELS = ("fleets", "fleets_digest", "own_fleets", "own_fleets_digest", "opponent_digest", "wrapper", "wrapper_digest")
_DIGEST_PREFIX = "sha256:"  # so that a spreadsheet never takes one for a number


def evaluation_seed(game: int, seed: int = 0) -> int:
    """The seed with which `env.reset` deals evaluation game number `game`, counted from 0, of the set `seed`."""
    seed, game = whole_number("seed", seed, 0, MAX_SEED), whole_number("game", game, 0, _SEEDS_IN_A_SET - 1)
    return FIRST_RESERVED_SEED + seed * _SEEDS_IN_A_SET + game


@dataclass(frozen=True)
class EvaluationSpec:
    """Which games are played. Two results with equal specs are paired game by game."""

    rules: Rules
    games: int
    seed: int
    opponent: str | None
    recorded: int = field(default=RECORDED_GAMES, compare=False, repr=False)  # the first games, whose moves are kept
    fleets: Fleets | None = None  # that the agent fires at; by default they are drawn as `rules.placement` says
    own_fleets: Fleets | None = None
    first_seed: int | None = field(default=None, repr=False)  # for games that are not of the evaluation set `seed`
    alternates: bool = field(default=True, repr=False)  # or else a duel's seed says who opens it, as in the env
    opponent_digest: str = field(default="", repr=False)  # unless it is built in
    wrapper: Wrapper | None = None

    @property
    def wrapped_env(self) -> WrappedEnv | None:
        """A new one, to read the spaces from."""
        return WrappedEnv(self.wrapper, self.rules, 1, AutoresetMode.NEXT_STEP) if self.wrapper else None

    def loading(self, options: LoadOptions) -> LoadOptions:
        """For the agent's seat, which alone sees the wrapper."""
        return options._replace(wrapped=env.single_observation_space) if (env := self.wrapped_env) else options

    def labels(self) -> dict[str, str]:
        """Those of `LABELS` that apply."""
        parts: dict[str, Fleets | Wrapper] = {**self.hidden, **({"wrapper": self.wrapper} if self.wrapper else {})}
        digests = {name: part.digest for name, part in parts.items()} | {"opponent": self.opponent_digest}
        names = {name: part.name for name, part in parts.items()}
        return names | {f"{name}_digest": _DIGEST_PREFIX + digest for name, digest in digests.items() if digest}

    def labelled(self, labels: Mapping[str, Any]) -> "EvaluationSpec":
        """Undoes `labels`, for results that are read from an export."""

        def digest(name: str) -> str:
            return str(labels.get(f"{name}_digest") or "").removeprefix(_DIGEST_PREFIX)

        kinds = dict.fromkeys(HIDER_ARGUMENTS, Fleets) | {"wrapper": Wrapper}
        parts: Any = {
            name: kind(str(labels[name]), digest=digest(name)) for name, kind in kinds.items() if labels.get(name)
        }
        return replace(self, opponent_digest=digest("opponent"), **parts)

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
        return metric_for(self.rules, self.wrapper is not None)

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
        first = evaluation_seed(0, self.seed) if self.first_seed is None else self.first_seed
        return range(first, first + self.games)

    def openers(self, games: Array) -> Array:
        """The side that moves first in each of these games. Where one plays alone, the engine ignores it."""
        return np.where(games % 2, OPPONENT, AGENT) if self.alternates else np.full(len(games), NOBODY)

    def deal(self, batch: GameBatch, games: Array) -> None:
        """Start these games in the batch's rows, with their fleets, seats and players' seeds."""
        batch.seed(np.arange(batch.count), games.astype(np.uint64) + np.uint64(self.seeds.start))
        for opener in (AGENT, OPPONENT, NOBODY):
            if (rows := np.flatnonzero(self.openers(games) == opener)).size:
                sources = {HIDER_ARGUMENTS[name]: each.source_for(games[rows]) for name, each in self.hidden.items()}
                batch.deal(rows, Setup(opener, sources))

    def reset_options(self, game: int) -> dict[str, Any]:
        """The `options` with which `env.reset(seed=spec.seeds[game])` deals this game, whatever hid its fleets."""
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

    def title(self, per: str = "") -> str:
        game = self.rules.game.title() + (f" against {self.opponent}" if self.opponent else "") + self.metric.seating
        named = (f"{key}={name}" for key, name in self.labels().items() if not key.endswith("_digest"))
        return title_with_rules(game, self.rules, *named, counted(self.games, "game") + per, f"seed {self.seed}")

    def reference_notes(self) -> list[str]:
        """A memory benchmark's scale."""
        if (scores := self.references) is None:
            return []
        best = "For perfect memory on this board and these fleets, compare with search"
        if scores.perfect_memory is not None:
            best = f"With perfect memory, {scores.agent} scores {self.metric.text(scores.perfect_memory)}"
        return [
            f"Memoryless play scores {scores.memoryless:.3f}, and never repeating a shot {scores.never_repeating:.3f}.",
            f"{best}.",
            "Built-in agents, saved runs and firing tables see every shot so far.",
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": RESULTS_FORMAT_VERSION,
            "version": __version__,
            "rules": self.rules.to_dict(),
            "games": self.games,
            "seed": self.seed,
            "opponent": self.opponent,
            **self.labels(),
            **({"references": references.to_dict()} if (references := self.references) else {}),
        }


def make_evaluation_spec(
    rules: Rules,
    games: int | None,
    seed: int,
    options: LoadOptions,
    opponent: AgentLike | None = None,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    wrapper: Wrapper | None = None,
) -> EvaluationSpec:
    """From a user's arguments. Without `games`, a list of fleets is played once."""
    name = None if (opponent := opponent_in(rules, opponent)) is None else agent_name(opponent)
    hiders = hiders_by_side(rules, fleets, own_fleets, resolver(options, isolated_hider))
    if games is None:
        lists = map(listed_by, hiders.values())
        games = max((len(each) for each in lists if each is not None), default=DEFAULT_GAMES)
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0, MAX_SEED)
    digest = "" if opponent is None else digest_of(opponent)
    spec = EvaluationSpec(rules, games, seed, name, opponent_digest=digest, wrapper=wrapper)
    for (argument, side), given in zip(HIDER_ARGUMENTS.items(), (fleets, own_fleets), strict=True):
        if given is not None:
            hidden = Fleets.of(given, hiders[side], side, rules, spec.seeds, options.move_timeout)
            spec = replace(spec, **{argument: hidden})  # type: ignore[arg-type]
    return spec
