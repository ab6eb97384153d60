"""What a recipe trains with: its opponents, its hiders, its teacher, its starting weights and a user's design."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import load_hider
from battleship_agents.loading.registry import FAVOURITES, ppo_agent, starting_folder
from battleship_agents.loading.resolver import load_agent
from battleship_agents.players.heuristics.weighted_counting import LearningSeeker
from battleship_agents.players.neural.card import WEIGHTS_FILE, Card, read_card
from battleship_agents.players.neural.designs import Design, check_design, import_design
from battleship_agents.players.neural.storage import design_of, load_network
from battleship_env import Agent, Hider, Rules, UserError
from battleship_env.agent import RowAgent, ask_about, built_in, placings, sees_every_row, ship_to_place
from battleship_env.arrays import Array
from battleship_env.batch.seat import seeds_for
from battleship_env.files.reading import prefixing_errors
from battleship_env.fleets.hiders import HIDERS, FleetList, ask_hider
from battleship_env.fleets.options import one_way
from battleship_env.rules import DEFAULT_OPPONENT
from battleship_env.salvo_ai.scratch import LEVELS
from battleship_train.recipe import LEARNING, Recipe


class Start(NamedTuple):
    card: Card
    weights: dict[str, object]  # tensors, by name
    design: Design | None


class Partners(NamedTuple):
    opponent: str | Agent | None
    teacher: Agent | None
    pool: tuple[Agent, ...] = ()  # the opponent and the others, where it is not alone
    start: Start | None = None
    hiders: Mapping[str, Hider] = {}  # by the recipe's key
    checksums: Mapping[str, str] = {}  # of those that were read from a file or a folder
    design: Design | None = None  # unless it is one of ours


def make_partners(
    recipe: Recipe,
    options: LoadOptions,
    design: Design | None = None,
    favourites: Sequence[str] = FAVOURITES,
) -> Partners:
    """A run that is resumed has found its `design` already, and `ppo` chooses among the `favourites` of its day."""

    @cache
    def agent(name: str, rules: Rules = recipe.rules.opponent_rules) -> Agent:
        if name == LEARNING and not recipe.rules.traits.fires:
            return LearningSeeker(rules)
        if name == "ppo":
            return ppo_agent(rules, recipe.seed, favourites)
        return load_agent(name, rules, options, recipe.seed)

    hiders = {}
    for key, name in recipe.hidden.items():
        with prefixing_errors(key):
            hiders[key] = load_hider(name, recipe.rules, options)
    checksums = {key: checksum for key, name in recipe.hidden.items() if (checksum := _checksum(name, hiders[key]))}
    opponent, pool = recipe.rival, recipe.pool
    members = tuple(map(agent, (opponent or DEFAULT_OPPONENT, *pool))) if pool or recipe.snapshots else ()
    # The teacher is never an opponent's object, as it has its own rows.
    teacher = agent.__wrapped__(recipe.teacher, recipe.rules) if recipe.imitation_steps else None
    start = None if recipe.start is None else _read_start(recipe.start, recipe, options)
    if start is not None:
        design = start.design
    elif design is None and not recipe.shape.is_ours:
        design = import_design(recipe.design, Path.cwd())
    if design is not None:
        check_design(recipe.rules, design.maker)
    # A SalvoAI level plays fastest by name, inside the engine.
    rival = opponent if opponent is None or opponent in LEVELS else agent(opponent)
    return Partners(rival, teacher, members, start, hiders, checksums, design)


def _checksum(name: str, hider: Hider) -> str | None:
    """Of a file's fleets, however they are written, or of a Hide run's weights."""
    if name in HIDERS or not (path := Path(name).expanduser()).exists():
        return None
    if isinstance(hider, FleetList):
        return hashlib.sha256(hider.listed.astype("<i4").tobytes()).hexdigest()
    return hashlib.sha256((path / WEIGHTS_FILE if path.is_dir() else path).read_bytes()).hexdigest()


def _read_start(name: str, recipe: Recipe, options: LoadOptions) -> Start:
    folder = starting_folder(name, recipe.rules)
    card = read_card(folder)
    rule = "ships" if type(card.rules.grid) is type(recipe.rules.grid) else "game"
    if (own := getattr(card.rules_for(recipe.rules), rule)) != (wanted := getattr(recipe.rules, rule)):
        raise UserError(f"{name} cannot be the start, as it was trained for {rule}={own!r} (not {wanted!r})")
    if not (card.rules.traits.places or recipe.rules.traits.fires):
        raise UserError(f"{name} cannot be the start in Hide, as it has not learnt to place ships")
    replace(recipe, start=None, **vars(card.network))  # checks the recipe with this network
    design = design_of(folder, card, options.allow_code)
    return Start(card, dict(load_network(folder, card, design).state_dict()), design)


@built_in
class Pool(RowAgent):
    """An opponent for which each game's seed picks one of the members, with equal chances."""

    def __init__(self, members: Sequence[Agent], games: int, rules: Rules) -> None:
        self._rules, self._seeds = rules, np.zeros(games, np.uint64)
        self._members = list({id(member): member for member in members}.values())
        self._draws = np.array([self._members.index(member) for member in members])
        self._playing = np.zeros(games, np.int64)
        self._last_shown: list[Array] = []

    def begin(self, rows: Array, seeds: Array) -> None:
        self._seeds[rows] = seeds
        self._playing[rows] = self._draws[(seeds >> np.uint64(16)) % np.uint64(len(self._draws))]
        for member in self._members:
            if hasattr(member, "begin"):
                member.begin(rows, seeds_for(member, seeds))

    def act_in_rows(self, rows: Array, observations: Any, masks: Any) -> Array:
        actions = np.zeros(len(masks), np.int64)
        for index, member in enumerate(self._members):
            own = self._playing[rows] == index
            if hasattr(member, "hide") and (placing := own & (ship_to_place(self._rules, observations) >= 0)).any():
                fleets = ask_hider(member, self._rules, one_way(self._seeds[rows[placing]], "hide"))  # type: ignore[arg-type]
                actions[placing], own = placings(self._rules, fleets, observations[placing]), own & ~placing
            if not own.any():
                continue
            if sees_every_row(member):
                actions[own] = np.asarray(member.act(*self._every_row(rows, observations, masks)))[rows[own]]
            else:
                actions[own] = ask_about(member, rows[own], observations[own], masks[own])
        return actions

    def _every_row(self, rows: Array, observations: Array, masks: Array) -> list[Array]:
        """The other rows are shown as they last were."""
        if not self._last_shown:
            self._last_shown = [np.repeat(each[:1], len(self._playing), 0) for each in (observations, masks)]
        self._last_shown[0][rows], self._last_shown[1][rows] = observations, masks
        return [each.copy() for each in self._last_shown]
