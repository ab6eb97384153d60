"""Saving and loading networks as safetensors plus JSON. Nothing here unpickles."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from battleship_agents.importing import LoadOptions
from battleship_agents.players.neural.card import CARD_FILE, MAX_WEIGHTS_BYTES, WEIGHTS_FILE, Card
from battleship_agents.players.neural.designs import Design, build_network, reopen_design
from battleship_agents.players.neural.network import MaskedNetwork
from battleship_env import Rules, UserError
from battleship_env.files.reading import naming, parsing, require_size
from battleship_env.files.writing import write_whole


def save_weights(folder: Path, tensors: dict[str, Tensor], card: Card) -> None:
    """They must be contiguous, and on the CPU."""
    metadata = {"sha256": _weights_checksum(tensors, card.rules)}
    write_whole(folder / WEIGHTS_FILE, safetensors.torch.save(tensors, metadata))
    write_whole(folder / CARD_FILE, card.to_json().encode())


def read_tensors(path: Path, limit: int = MAX_WEIGHTS_BYTES) -> tuple[dict[str, Tensor], dict[str, str]]:
    """And the file's metadata."""
    with naming(path):
        require_size(path.stat().st_size, limit)
    with parsing(path, SafetensorError), safe_open(path, "pt") as file:
        return {name: file.get_tensor(name).clone() for name in file.keys()}, file.metadata() or {}  # noqa: SIM118


def load_network(
    folder: Path, card: Card, options: LoadOptions, rules: Rules | None = None
) -> tuple[MaskedNetwork, Design | None]:
    """And its design, if that is a user's. `rules` are from `card.rules_for`."""
    design = card.source and reopen_design(card.network.design, card.source, folder, options)
    path = folder / WEIGHTS_FILE
    if not path.is_file():
        raise UserError(f"{folder} is not a whole agent: it has no {WEIGHTS_FILE}")
    tensors, metadata = read_tensors(path)
    if metadata.get("sha256") != _weights_checksum(tensors, card.rules):
        raise UserError(
            f"{path} is damaged, or was made for other rules than those in {CARD_FILE}: its checksum is wrong"
        )
    with torch.random.fork_rng(devices=[]):  # loading an agent must not disturb the caller's seeded run
        network = build_network(rules or card.rules, card.network, design and design.maker, card.recipe.get("sizes"))
    network.load_weights(tensors, f"{path} does not fit the network that {CARD_FILE} describes, {card.network.design}")
    if not network.is_finite():
        raise UserError(f"{path} is damaged: some weights are not finite numbers")
    network.samples, network.mirrors, network.wrapper = card.samples, card.wrapper is None, card.wrapper
    return network.eval(), design


def checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def _weights_checksum(tensors: dict[str, Tensor], rules: Rules) -> str:
    """Covers the board, fleet and planes too: the weights of many other rules would fit the same network."""
    header = f"{rules.height} {rules.width} {rules.ships} {' '.join(rules.planes)}"
    return checksum(header, {name: tensor.float() for name, tensor in tensors.items()})
