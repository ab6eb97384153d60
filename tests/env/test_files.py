import errno
import os
from functools import partial

import gymnasium as gym
import pytest

from battleship_agents import read_games
from battleship_agents.players.neural.card import read_card
from battleship_agents.players.neural.storage import read_tensors
from battleship_agents.tables import read_table
from battleship_agents.tables.chain import read_plan
from battleship_env import Replay, UserError
from battleship_env.files.reading import GB, KB, MB
from battleship_env.files.text import decode
from battleship_env.files.writing import require_folder, require_new_file, write_new, write_unused, write_whole
from battleship_train import load_recipe
from battleship_train.training.checkpoint import read_checkpoint
from tests.helpers import ROOT

READERS = {
    "recipe.toml": (load_recipe, 128 * KB),
    "chain.toml": (read_plan, 128 * KB),
    "table.xlsx": (read_table, 16 * MB),
    "replay.json": (Replay.load, 16 * MB),
    "agent.json": (lambda path: read_card(path.parent), 16 * MB),
    "games.json": (read_games, 2 * GB),
    "games.csv": (read_games, 2 * GB),
    "weights.safetensors": (read_tensors, 2 * GB),
    "checkpoint.safetensors": (lambda path: read_checkpoint(path.parent), 32 * GB),
}


def saving(content):
    return partial(write_whole, content=content)


@pytest.mark.parametrize("has_links", [True, False])
def test_two_writers_of_one_name_both_keep_their_work(tmp_path, monkeypatch, has_links):
    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    def slow(draft):
        draft.write_text("slow")
        write_new(tmp_path / "games.csv", saving(b"quick"))

    if not has_links:
        monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(UserError, match=r"saved as .*games-2\.csv"):
        write_new(tmp_path / "games.csv", slow)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"games.csv": "quick", "games-2.csv": "slow"}


def test_a_name_that_passes_the_check_can_be_written_and_a_longer_one_is_refused(tmp_path):
    longest = require_new_file(tmp_path / f"{'a' * 251}.csv")
    assert [write_unused(longest, saving(text)).read_bytes() for text in (b"1", b"2")] == [b"1", b"2"]
    for check, path in ((require_new_file, "a" * 256), (require_folder, f"new/{'a' * 256}/figures")):
        with pytest.raises(UserError, match="cannot be written"):
            check(tmp_path / path)


@pytest.mark.skipif(os.name == "nt", reason="its files are not sparse")
@pytest.mark.parametrize("name", READERS)
def test_a_file_over_its_limit_is_refused(tmp_path, name):
    read, limit = READERS[name]
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(UserError, match=rf"{name}: it is over \d+ .B"):
        read(tmp_path / name)
    (tmp_path / name).unlink()


@pytest.mark.skipif(not os.path.exists("/dev/zero"), reason="needs an endless file")
def test_an_endless_file_is_refused():
    with pytest.raises(UserError, match="over 16 MB"):
        Replay.load("/dev/zero")


@pytest.mark.parametrize("depth", [32, 50_000])
@pytest.mark.parametrize("name", [name for name in READERS if name.endswith((".json", ".toml"))])
def test_deep_nesting_is_refused(tmp_path, name, depth):
    nested = "[" * depth + "]" * depth
    for text in [f'{{"a": {nested}}}'] if name.endswith(".json") else [f"a = {nested}", "a." * depth + "a = 1"]:
        (tmp_path / name).write_text(text)
        with pytest.raises(UserError, match="more than 32 levels"):
            READERS[name][0](tmp_path / name)


def test_too_many_envs_are_refused():
    with pytest.raises(UserError, match="num_envs must be a whole number from 1 to 1048576"):
        gym.make_vec("Battleship/Hunt-v0", 2**20 + 1)


RECIPE = (ROOT / "train/battleship_train/recipes/salvo.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        RECIPE.replace("opponent = ", "opponent =\xa0").encode(),
        RECIPE.replace("\n", "\r").encode("utf-16"),
        f"```toml\n# Zoë\n{RECIPE}```\n".encode("cp1252"),
    ],
    ids=["a no-break space", "old line ends", "a code fence"],
)
def test_a_recipe_reads_alike_however_it_was_saved(tmp_path, content):
    (tmp_path / "mine.toml").write_bytes(content)
    assert load_recipe(tmp_path / "mine.toml") == load_recipe("salvo")


def test_a_recipe_that_is_not_text_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\x81\xd8\xd8" * 9)
    with pytest.raises(UserError, match="not text"):
        load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("rare", ["\xa0", "×", "夸绊扒雕", "Łukasz", "👩‍💻"])
def test_utf_8_with_one_rare_character_is_not_misread(rare):
    for text in (f"# {rare}\n{RECIPE}", f"{RECIPE}# {rare}\n"):
        assert decode(text.encode()) == text
