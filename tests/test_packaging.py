"""Installed copies work outside the checkout. Dependencies come from this environment, so nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from battleship_agents import compare
from tests.helpers import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
WHERE = """
for name in ("battleship_env", "battleship_agents", "battleship_train"):
    print(__import__(name).__file__)
"""


def commit_a_copy(folder):
    """The working tree as a new repository, so that .gitignore applies and uncommitted work is tested too."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "runs"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "copy"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)


def packaged_files(target):
    files = [path for path in target.glob("battleship_*/**/*") if path.is_file() and path.parent.name != "__pycache__"]
    return {path.relative_to(target): path.read_bytes() for path in files if "dist-info" not in str(path)}


@pytest.mark.slow
def test_a_wheel_and_a_git_url_both_run_battleship_compare(tmp_path):
    commit_a_copy(tmp_path / "source")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
    sources = {"from-wheel": next(tmp_path.glob("*.whl")), "from-git": f"git+{(tmp_path / 'source').as_uri()}"}
    # An installed copy compiles afresh, so it plays only the agents that read packaged data. Its files are compared.
    entrants = ["j2fk2", "spiral-switch", "ppo"]
    target, outputs = tmp_path / "installed", []
    env = os.environ | {"PYTHONPATH": str(target), "NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_OPT": "0"}
    for name, source in sources.items():
        subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", target, source], check=True)
        homes = subprocess.check_output([sys.executable, "-c", WHERE], env=env, cwd=tmp_path, text=True).splitlines()
        assert [home.startswith(str(target)) for home in homes] == [True] * 3
        command = [sys.executable, target / "bin/battleship", "compare", "--competition", "--games", "4", "--json"]
        outputs.append(json.loads(subprocess.check_output(command + entrants, env=env, cwd=tmp_path)))
        target.rename(tmp_path / name)
    checkout = packaged_files(ROOT) | packaged_files(ROOT / "agents") | packaged_files(ROOT / "train")
    assert packaged_files(tmp_path / "from-wheel") == packaged_files(tmp_path / "from-git") == checkout
    assert outputs == [compare(entrants, competition=True, games=4).to_dict()] * 2
