"""`checkpoint.safetensors`: all that a run needs to go on, in one file that holds no pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from battleship_agents.loading.registry import FAVOURITES
from battleship_agents.players.neural.card import CARD_FILE, Source, Validation
from battleship_agents.players.neural.storage import read_tensors
from battleship_env import UserError
from battleship_env.arrays import Array
from battleship_env.files.reading import GB, checked_version
from battleship_env.files.writing import write_whole
from battleship_train.recipe import Recipe

FORMAT, FORMAT_VERSION = "battleship-checkpoint", 2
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
# Those of a checkpoint that names none.
_FIRST_FAVOURITES = (
    "hunt-lattice",
    "hunt-sonar-lattice",
    "duel-self-play",
    "salvo",
    "rangefinder",
    "rangefinder-large",
)
CHECKPOINT_FILE, LOCK_FILE = "checkpoint.safetensors", ".lock"
MAX_CHECKPOINT_BYTES = 32 * GB


class Checkpoint(NamedTuple):
    recipe: Recipe
    home: str  # the working folder, against which the recipe's paths were given
    cpu_seconds: float
    curve: tuple[Validation, ...]
    tensors: dict[str, Tensor]
    hider_checksums: dict[str, str]  # by the recipe's key
    source: Source | None = None  # of a user's design
    favourites: tuple[str, ...] = FAVOURITES  # among which `ppo` chose when the run began


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    fields = {"format": FORMAT, "format_version": FORMAT_VERSION} | checkpoint._asdict()
    del fields["tensors"]
    record = json.dumps(fields | {"recipe": checkpoint.recipe.to_dict()})
    metadata = {"record": record, "sha256": _checksum(record, checkpoint.tensors)}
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
    if metadata.get("sha256") != _checksum(record, tensors):
        raise UserError(f"{path} is damaged: its checksum is wrong")
    for name, layout in _V1_GAMES.items() if fields["format_version"] == 1 else ():
        array = tensors.pop(f"games/{name}").numpy().view(layout)
        tensors |= game_tensors({f"{name}/{field}": array[field] for field in layout.names or ()} or {name: array})
    curve = tuple(Validation(*point) for point in fields["curve"])
    recipe, checksums = Recipe.from_dict(fields["recipe"]), fields.get("hider_checksums", {})
    source = None if recipe.shape.is_ours else Source(*fields.get("source") or (fields["home"], ""))
    favourites = tuple(fields.get("favourites", _FIRST_FAVOURITES))
    return Checkpoint(recipe, fields["home"], fields["cpu_seconds"], curve, tensors, checksums, source, favourites)


def game_tensors(fields: dict[str, Array]) -> dict[str, Tensor]:
    """Torch has no full uint64, and a seed comes back from int64 unchanged."""
    signed = {
        name: array.astype(np.int64 if array.dtype == np.uint64 else array.dtype) for name, array in fields.items()
    }
    return {f"games/{name}": torch.from_numpy(array) for name, array in signed.items()}


def _checksum(record: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(record.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
