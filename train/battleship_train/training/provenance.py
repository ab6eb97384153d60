"""How a run remembers the user's files: by their content, and with no absolute path, so that it can be shared.

The code that the agent needs, its design and its wrapper, is copied into the run. Other players stay where they are.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.importing import LoadOptions, Reference, code_files, is_reference
from battleship_agents.loading.digests import digest_of
from battleship_agents.loading.wrappers import run_wrapper
from battleship_agents.players.neural.designs import reopen_design
from battleship_env import UserError
from battleship_train.recipe import Recipe
from battleship_train.training.checkpoint import Checkpoint
from battleship_train.training.inputs import RunInputs, load_inputs, load_players

_NAMING_KEYS = ("opponent", "seeker", "fleets", "own_fleets", "teacher", "start")
_WAYS_ON = "put it back as it was, or begin a new run from this one's weights with --start"


class NewRun(NamedTuple):
    checkpoint: Checkpoint  # with no tensors yet
    inputs: RunInputs
    code: dict[str, bytes]  # by path within the run's folder


def prepare(recipe: Recipe, folder: Path, options: LoadOptions) -> NewRun:
    inputs, homes, code = load_inputs(recipe, options), dict[str, str](), dict[str, bytes]()
    names: dict[str, Any] = {key: _without_folder(getattr(recipe, key)) for key in _NAMING_KEYS}
    names["pool"] = [*map(_without_folder, recipe.pool)]
    for key in inputs.digests:
        if _is_in(Path.cwd(), name := recipe.players[key]):  # or else it is installed
            with suppress(ValueError):  # on Windows, no relative path leads to another drive
                homes[key] = os.path.relpath(Path(name).parent if os.path.isabs(name) else ".", folder.resolve())
    digests = inputs.digests | ({"start": start} if recipe.start and (start := digest_of(recipe.start)) else {})
    names |= vars(inputs.start[0].network if inputs.start else recipe.shape)
    if inputs.design:  # a start's may lie in its run, under its own name alone
        home, name = Path(inputs.design.source.folder), names["design"]
        design = Reference.of(name if _is_in(home, name) else Path(name).name, home)
        names["design"], digests["design"] = _copy(design, code), digest_of(design)
    if inputs.wrapper:
        names["wrapper"] = _copy(Reference.of(inputs.wrapper.name, Path.cwd()), code)
        digests["wrapper"] = inputs.wrapper.digest
    source = inputs.design and inputs.design.source._replace(folder="")
    return NewRun(Checkpoint(replace(recipe, **names), homes, digests, source, {}), inputs, code)


def _without_folder(name: str | None) -> str | None:
    return f"./{Path(name).name}" if name and Path(name).is_absolute() else name


def _copy(reference: Reference, code: dict[str, bytes]) -> str:
    """Add its file to `code`, with the neighbours that it imports, and return its name among those."""
    for file in code_files(reference):
        if file.is_relative_to(reference.home):
            name, content = file.relative_to(reference.home).as_posix(), file.read_bytes()
            if code.setdefault(name, content) != content:
                raise UserError(f"the design and the wrapper each have a {name} of their own: rename one")
    own = reference.file() if reference.source.endswith(".py") else None
    return f"{own.name if own else reference.source}:{reference.attribute}"


def reload_inputs(recipe: Recipe, checkpoint: Checkpoint, folder: Path, options: LoadOptions) -> RunInputs:
    """Refuses other players than the run began with, as its card and its validation scores would mix the two."""
    design = checkpoint.source and reopen_design(recipe.design, checkpoint.source, folder, options)
    wrapper = run_wrapper(recipe.wrapper, folder, options) if recipe.wrapper else None
    if wrapper and wrapper.digest != checkpoint.digests["wrapper"]:
        raise UserError(f"the run's copy of its wrapper, {recipe.wrapper}, has changed: {_WAYS_ON}")
    homes = {key: (folder / home).resolve() for key, home in checkpoint.homes.items()}

    def refusal(key: str, fault: str) -> UserError:
        origin = homes.get(key, Path()) / Path(recipe.players[key]).expanduser()
        return UserError(f"the run's {key} came from {origin}, which {fault}: {_WAYS_ON}")

    for key in [key for key in checkpoint.digests if key in homes and not _is_in(homes[key], recipe.players[key])]:
        if not _is_in(Path.cwd(), recipe.players[key]):
            raise refusal(key, "is gone")
        del homes[key]  # it or the run has moved, and the digest will tell whether this is the same file
    homes = {key: home for key, home in homes.items() if home.is_dir()}
    inputs = load_players(recipe, options._replace(aliases=checkpoint.aliases), homes)
    for key in recipe.players:
        if key in checkpoint.digests and inputs.digests.get(key) != checkpoint.digests[key]:
            raise refusal(key, "has changed")
    return inputs._replace(design=design, wrapper=wrapper)


def _is_in(home: Path, name: str) -> bool:
    return Reference.of(name, home).is_in_folder if is_reference(name) else (home / Path(name).expanduser()).exists()
