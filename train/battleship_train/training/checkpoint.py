"""`checkpoint.safetensors`: all that a run needs to go on, in one file that holds no pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from battleship_agents.neural.card import CARD_FILE, Validation
from battleship_env.files import checked_version, write_whole
from battleship_train.recipe import Recipe

FORMAT, FORMAT_VERSION = "battleship-checkpoint", 1
CHECKPOINT_FILE = "checkpoint.safetensors"


class Checkpoint(NamedTuple):
    recipe: Recipe
    home: str  # the working folder, against which the recipe's paths were given
    cpu_seconds: float
    curve: tuple[Validation, ...]
    tensors: dict[str, Tensor]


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
        raise ValueError(f"{folder} is not a run that can be resumed: it has no {CHECKPOINT_FILE}{advice}")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    record = metadata.get("record", "{}")
    fields: dict[str, Any] = checked_version(record, path, FORMAT, "a checkpoint", FORMAT_VERSION)
    if metadata.get("sha256") != _checksum(record, tensors):
        raise ValueError(f"{path} is damaged: its checksum is wrong")
    curve = tuple(Validation(*point) for point in fields["curve"])
    return Checkpoint(Recipe.from_dict(fields["recipe"]), fields["home"], fields["cpu_seconds"], curve, tensors)


def _checksum(record: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(record.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()
