"""A run on disk: `checkpoint.safetensors`, which holds all that it needs to go on and no pickle, and its folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn
from torch.optim import Optimizer

from battleship_agents.loading.names import ALIASES
from battleship_agents.players.neural.card import CARD_FILE, Source, Validation
from battleship_agents.players.neural.storage import checksum, read_tensors
from battleship_env import GameBatch, UserError
from battleship_env.arrays import Array
from battleship_env.files.reading import GB, checked_version
from battleship_env.files.writing import DRAFTS, remove, write_whole
from battleship_train.recipe import Recipe

FORMAT, FORMAT_VERSION = "battleship-checkpoint", 3
# Version 1 held the games as raw bytes, laid out like this. Later ones hold each field under its name.
_V1_GAMES = {
    "status": np.dtype([("series_seed", "<u8"), ("games_dealt", "<i8"), ("to_move", "<i8"), ("winner", "<i8")]),
    "players": np.dtype(
        [(name, "<i8") for name in ("seed", "turns", "pings_left", "picks_left", "hits")]
        + [("ended_turn", "?"), ("was_illegal", "?")],
        align=True,
    ),
    "fleets": np.dtype(
        [("rng", "<u8"), ("afloat", "<i8")] + [(n, "<i8", 16) for n in ("row", "column", "vertical", "unhit")]
    ),
    "boards": np.dtype("i1"),
}
# Versions 1 and 2 hold no aliases. They may list what `ppo` chose among as `favourites`, and otherwise it was these.
_V1_PPO = ("hunt-lattice", "hunt-sonar-lattice", "duel-self-play", "salvo", "rangefinder", "rangefinder-large")
CHECKPOINT_FILE, LOCK_FILE = "checkpoint.safetensors", ".lock"
MAX_CHECKPOINT_BYTES = 32 * GB
Part = nn.Module | Optimizer | GameBatch | np.ndarray


class Checkpoint(NamedTuple):
    recipe: Recipe
    homes: dict[str, str]  # where the names of the recipe's players were read, as seen from the run's folder
    digests: dict[str, str]  # of the user's files that it names. Both are by the recipe's key
    source: Source | None  # of a user's design
    tensors: dict[str, Tensor]
    cpu_seconds: float = 0.0
    curve: tuple[Validation, ...] = ()
    aliases: Mapping[str, Sequence[str]] = ALIASES  # as they were when the run began


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    fields = {"format": FORMAT, "format_version": FORMAT_VERSION} | checkpoint._asdict()
    del fields["tensors"]
    record = json.dumps(fields | {"recipe": checkpoint.recipe.to_dict()})
    metadata = {"record": record, "sha256": checksum(record, checkpoint.tensors)}
    write_whole(folder / CHECKPOINT_FILE, safetensors.torch.save(checkpoint.tensors, metadata))


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT_FILE
    if not path.is_file():
        advice = f". To train its agent further, use --start {folder}" if (folder / CARD_FILE).is_file() else ""
        if not advice and (folder / LOCK_FILE).is_file():
            advice = f". It stopped before its first one, so start it again with --out {folder}"
        raise UserError(f"{folder} is not a run that can be resumed: it has no {CHECKPOINT_FILE}{advice}")
    tensors, metadata = read_tensors(path, MAX_CHECKPOINT_BYTES)
    record = metadata.get("record", "{}")
    fields: dict[str, Any] = checked_version(record, path, FORMAT, "a checkpoint", FORMAT_VERSION)
    if metadata.get("sha256") != checksum(record, tensors):
        raise UserError(f"{path} is damaged: its checksum is wrong")
    for name, layout in _V1_GAMES.items() if fields["format_version"] == 1 else ():
        array = tensors.pop(f"games/{name}").numpy().view(layout)
        by_field = {f"{name}/{field}": array[field] for field in layout.names or ()} or {name: array}
        tensors |= {f"games/{key}": _tensor(each) for key, each in by_field.items()}
    curve = tuple(Validation(*point) for point in fields["curve"])
    recipe = Recipe.from_dict(fields["recipe"])
    # Versions 1 and 2 have one home for all, and know only their hiders by content.
    homes = dict.fromkeys(recipe.players, fields["home"]) if "home" in fields else fields["homes"]
    digests = fields.get("digests") or fields.get("hider_checksums", {})
    source = None if recipe.shape.is_ours else Source(*fields.get("source") or (fields["home"], ""))
    aliases = fields.get("aliases") or {"ppo": [f"ppo/{name}" for name in fields.get("favourites", _V1_PPO)]}
    return Checkpoint(recipe, homes, digests, source, tensors, fields["cpu_seconds"], curve, aliases)


def tensors_of(name: str, part: Part) -> dict[str, Tensor]:
    if isinstance(part, np.ndarray):
        return {name: _tensor(part)}
    if isinstance(part, GameBatch):
        return {f"{name}/{key}": _tensor(array) for key, array in part.arrays().items()}
    if isinstance(part, nn.Module):
        return part.state_dict(prefix=f"{name}/")
    weights, stepped = part.param_groups[0]["param_names"], part.state_dict()["state"]
    return {f"{name}/{weights[index]}/{key}": each for index in stepped for key, each in stepped[index].items()}


def restore_part(name: str, part: Part, state: Mapping[str, Tensor]) -> None:
    if isinstance(part, GameBatch):
        part.restore({key: tensor.numpy() for key, tensor in under(name, state).items()})
    elif isinstance(part, nn.Module):
        part.load_state_dict(under(name, state))
    elif isinstance(part, Optimizer):
        moments = (under(f"{name}/{weight}", state) for weight in part.param_groups[0]["param_names"])
        part.load_state_dict(part.state_dict() | {"state": {index: each for index, each in enumerate(moments) if each}})
    elif part.shape == state[name].shape:  # a hider with an older model keeps its fleets, and learns anew
        part[...] = state[name].numpy()


def _tensor(array: Array) -> Tensor:
    """Torch has no full uint64, and a seed comes back from int64 unchanged."""
    return torch.from_numpy(array.astype(np.int64) if array.dtype == np.uint64 else array.copy())


def under(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(f"{prefix}/"): tensor for name, tensor in state.items() if name.startswith(f"{prefix}/")}


def require_unused(folder: Path) -> None:
    """A run that was killed before its first checkpoint has left nothing to keep."""
    if folder.exists() and (not folder.is_dir() or {*folder.iterdir()} - {folder / LOCK_FILE, *_leftovers(folder)}):
        advice = ", or --resume that run" if (folder / CHECKPOINT_FILE).is_file() else ""
        raise UserError(f"{folder} already exists, and a run never overwrites another: choose a new folder{advice}")


def _leftovers(folder: Path) -> list[Path]:
    """The drafts of a run that was killed while it saved."""
    return list(folder.glob(DRAFTS)) if (folder / LOCK_FILE).exists() else []


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """The system frees the lock if the process is killed. On a disk with no `flock`, the lock is a file that stays."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path := folder.absolute() / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        stuck = f". If that run has been killed, delete {path}" if path.exists() and path.stat().st_size else ""
        raise UserError(f"another run is training in {folder}, and a run never overwrites another{stuck}") from None
    with lock:
        for draft in _leftovers(folder):
            remove(draft)
        yield
