"""Loading what a recipe names: its opponents, its hiders, its teacher, its starting weights and a user's code."""

import hashlib
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.importing import LoadOptions
from battleship_agents.loading.digests import digest_of
from battleship_agents.loading.hiders import load_hider
from battleship_agents.loading.names import starting_folder
from battleship_agents.loading.resolver import load_agent
from battleship_agents.loading.wrappers import Wrapper, load_wrapper
from battleship_agents.players.neural.card import WEIGHTS_FILE, Card, NetworkShape, read_card
from battleship_agents.players.neural.designs import Design, import_design
from battleship_agents.players.neural.storage import load_network
from battleship_env import Agent, Hider, UserError
from battleship_env.files.reading import prefixing_errors
from battleship_env.fleets.hiders import HIDERS, FleetList
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_env.rules import DEFAULT_OPPONENT
from battleship_env.salvo_ai.scratch import LEVELS
from battleship_train.recipe import LEARNING, Recipe
from battleship_train.training.opponents import LearningSeeker


class RunInputs(NamedTuple):
    """They can be sent to a worker that has none of the files."""

    opponent: str | Agent | None
    pool: tuple[Agent, ...]  # the opponent and the others, where it is not alone
    teacher: Agent | None
    hiders: dict[int, Hider]  # by the side whose fleet it hides
    digests: dict[str, str]  # of those that come from a user's files, by their keys in `Recipe.players`
    start: tuple[Card, dict[str, Any]] | None = None  # and its weights
    design: Design | None = None  # unless it is one of ours
    wrapper: Wrapper | None = None

    @property
    def hiding(self) -> dict[str, Hider]:
        """The hiders as an env's options."""
        return {key: self.hiders[side] for key, side in HIDER_ARGUMENTS.items() if side in self.hiders}


def load_inputs(recipe: Recipe, options: LoadOptions) -> RunInputs:
    """For a new run."""
    recipe.refuse_idle(key for key in recipe.idle_keys if getattr(recipe, key) != getattr(Recipe, key))
    inputs, start, design = load_players(recipe, options, {}), None, None
    if recipe.start is not None:
        card = _starting_card(folder := starting_folder(recipe.start, recipe.rules), recipe)
        network, design = load_network(folder, card, options)
        start = card, dict(network.state_dict())
    elif not recipe.shape.is_ours:
        design = import_design(recipe.design, Path.cwd())
    return inputs._replace(start=start, design=design, wrapper=load_wrapper(recipe.wrapper) if recipe.wrapper else None)


def load_players(recipe: Recipe, options: LoadOptions, homes: Mapping[str, Path]) -> RunInputs:
    """A name is read in the folder that `homes` has for its key, or else in the current one."""
    rules, players, digests = recipe.rules, dict[str, Any](), dict[str, str]()
    opponents: dict[tuple[str, Path | None], Agent] = {}  # a name that is repeated is one member of the pool

    def opponent(name: str, home: Path | None = None) -> Agent:
        if (name, home) not in opponents:
            learns, seen = name == LEARNING and not rules.traits.fires, rules.opponent_rules
            opponents[name, home] = LearningSeeker(seen) if learns else load_agent(name, seen, options, recipe.seed)
        return opponents[name, home]

    for key, name in recipe.players.items():
        with chdir(homes.get(key, ".")):  # which also undoes any move that the user's code makes
            if key in HIDER_ARGUMENTS:
                with prefixing_errors(key):
                    players[key] = load_hider(name, rules, options)
            elif key == "teacher":
                players[key] = load_agent(name, rules, options, recipe.seed)
            else:
                players[key] = opponent(name, homes.get(key))
        with chdir(homes.get(key, ".")):
            digests[key] = _hider_digest(name, players[key]) if key in HIDER_ARGUMENTS else digest_of(name)
    rival, pool = players.get("opponent", players.get("seeker")), []
    if recipe.pool or recipe.snapshots:
        pool = [opponent(DEFAULT_OPPONENT) if rival is None else rival]
        pool += [each for key, each in players.items() if key.startswith("pool")]
    hiders = {HIDER_ARGUMENTS[key]: players[key] for key in recipe.hidden}
    alone = recipe.rival if recipe.rival in LEVELS else rival  # a level plays fastest by name, inside the engine
    digests = {key: digest for key, digest in digests.items() if digest}
    return RunInputs(alone, tuple(pool), players.get("teacher"), hiders, digests)


def _hider_digest(name: str, hider: Hider) -> str:
    """Of a file's fleets, however they are written, or of a Hide run's weights, as every checkpoint holds it."""
    if name in HIDERS or not (path := Path(name).expanduser()).exists():
        return digest_of(name)
    if isinstance(hider, FleetList):
        return hashlib.sha256(hider.listed.astype("<i4").tobytes()).hexdigest()
    return hashlib.sha256((path / WEIGHTS_FILE if path.is_dir() else path).read_bytes()).hexdigest()


def _starting_card(folder: Path, recipe: Recipe) -> Card:
    card, name = read_card(folder), recipe.start
    rule = "ships" if type(card.rules.grid) is type(recipe.rules.grid) else "game"
    if (own := getattr(card.rules_for(recipe.rules), rule)) != (wanted := getattr(recipe.rules, rule)):
        raise UserError(f"{name} cannot be the start, as it was trained for {rule}={own!r} (not {wanted!r})")
    if not (card.rules.traits.places or recipe.rules.traits.fires):
        raise UserError(f"{name} cannot be the start in Hide, as it has not learnt to place ships")
    if recipe.shape not in (card.network, NetworkShape()):
        raise UserError(f"design, channels and blocks cannot be set, as the network takes its shape from {name}")
    replace(recipe, start=None, **vars(card.network))  # checks the recipe with this network
    return card
