"""Loading what a recipe names: its opponents, its hiders, its teacher, its starting weights and a user's design."""

import hashlib
import os
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import load_hider
from battleship_agents.loading.names import starting_folder
from battleship_agents.loading.resolver import load_agent
from battleship_agents.players.neural.card import WEIGHTS_FILE, Card, read_card
from battleship_agents.players.neural.designs import Design, check_design, import_design, reopen_design
from battleship_agents.players.neural.storage import load_network
from battleship_env import Agent, Hider, UserError
from battleship_env.files.reading import prefixing_errors
from battleship_env.fleets.hiders import HIDERS, FleetList
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_env.rules import DEFAULT_OPPONENT
from battleship_env.salvo_ai.scratch import LEVELS
from battleship_train.recipe import LEARNING, Recipe
from battleship_train.training.checkpoint import Checkpoint
from battleship_train.training.opponents import LearningSeeker


class RunInputs(NamedTuple):
    """They can be sent to a worker that has none of the files."""

    opponent: str | Agent | None
    pool: tuple[Agent, ...]  # the opponent and the others, where it is not alone
    teacher: Agent | None
    hiders: dict[int, Hider]  # by the side whose fleet it hides
    checksums: dict[str, str]  # of hiders that were read from a file or a folder, by the recipe's key
    start: tuple[Card, dict[str, Any]] | None  # and its weights
    design: Design | None  # unless it is one of ours


def load_inputs(recipe: Recipe, options: LoadOptions, design: Design | None = None) -> RunInputs:
    """A run that is resumed has found its `design` already."""

    @cache
    def opponent(name: str) -> Agent:
        if name == LEARNING and not recipe.rules.traits.fires:
            return LearningSeeker(recipe.rules.opponent_rules)
        return load_agent(name, recipe.rules.opponent_rules, options, recipe.seed)

    hiders, checksums, start, rival = {}, {}, None, recipe.rival
    for key, name in recipe.hidden.items():
        with prefixing_errors(key):
            hiders[HIDER_ARGUMENTS[key]] = hider = load_hider(name, recipe.rules, options)
        if name not in HIDERS and (path := Path(name).expanduser()).exists():
            checksums[key] = _checksum(path, hider)
    pool = tuple(map(opponent, (rival or DEFAULT_OPPONENT, *recipe.pool))) if recipe.pool or recipe.snapshots else ()
    teacher = load_agent(recipe.teacher, recipe.rules, options, recipe.seed) if recipe.imitation_steps else None
    if recipe.start is not None:
        card = _starting_card(folder := starting_folder(recipe.start, recipe.rules), recipe)
        network, design = load_network(folder, card, options)
        start = card, dict(network.state_dict())
    elif design is None and not recipe.shape.is_ours:
        design = import_design(recipe.design, Path.cwd())
    if design is not None:
        check_design(recipe.rules, design.maker)
    # A SalvoAI level plays fastest by name, inside the engine.
    alone = rival if rival is None or rival in LEVELS else opponent(rival)
    return RunInputs(alone, pool, teacher, hiders, checksums, start, design)


def reload_inputs(recipe: Recipe, checkpoint: Checkpoint, folder: Path, options: LoadOptions) -> RunInputs:
    """Refuses other fleets than the run began with, as its card and its validation scores would mix the two."""

    def refusal(key: str, fault: str) -> UserError:
        return UserError(
            f"the run's {key} came from {Path(recipe.hidden[key]).expanduser().absolute()}, which {fault}: "
            "put it back as it was, or begin a new run from this one's weights with --start"
        )

    design = checkpoint.source and reopen_design(recipe.design, checkpoint.source, folder, options)
    with chdir(checkpoint.home if os.path.isdir(checkpoint.home) else "."):
        for key in checkpoint.hider_checksums:
            if not Path(recipe.hidden[key]).expanduser().exists():
                raise refusal(key, "is gone")
        inputs = load_inputs(recipe, options._replace(aliases=checkpoint.aliases), design)
        for key, checksum in checkpoint.hider_checksums.items():
            if inputs.checksums.get(key) != checksum:
                raise refusal(key, "has changed")
    return inputs


def _checksum(path: Path, hider: Hider) -> str:
    """Of a file's fleets, however they are written, or of a Hide run's weights."""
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
    replace(recipe, start=None, **vars(card.network))  # checks the recipe with this network
    return card
