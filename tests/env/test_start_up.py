"""What a new process does the first time, and every later time."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from battleship_env import UserError
from battleship_env.engine.rng import branch
from battleship_env.jit import kernel
from tests.helpers import ROOT

pty = pytest.importorskip("pty")

# Such rules compile one small kernel. Root may write anywhere, so a folder is made unwritable by being a file.
PROGRAM = (
    "import sys, battleship_env; battleship_env.Rules(placement='edges'); print(battleship_env.__file__, *sys.modules)"
)
MINE = """
import numpy as np
from battleship_env.engine.rng import branch
from battleship_env.jit import kernel
print(kernel(lambda seed: branch(seed, 2))(np.uint64(1)))
"""


def run(folder, variables, on_a_terminal=True, program=PROGRAM):
    """Returns the standard output and the standard error."""
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    reader, writer = pty.openpty() if on_a_terminal else os.pipe()
    try:
        os.write(writer, b">")  # so that there is always something to read
        output = subprocess.check_output([sys.executable, "-c", program], stderr=writer, cwd=folder, env=environment)
        return output.decode().split(), os.read(reader, 10_000).decode()[1:]
    finally:
        os.close(reader), os.close(writer)


@pytest.mark.slow
def test_compiling_is_announced_once_and_a_later_start_loads_nothing_to_compile_with(tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    modules, told = run(tmp_path, variables)
    assert (told.count("compiling"), "kept for later runs" in told, "numba.np.linalg" in modules) == (1, True, True)
    modules, told = run(tmp_path, variables)
    assert (told, {"numba.np.linalg", "scipy.linalg", "torch"} & set(modules)) == ("", set())


@pytest.mark.slow
def test_only_a_terminal_is_told(tmp_path):
    assert run(tmp_path, {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, on_a_terminal=False)[1] == ""


@pytest.mark.slow
def test_it_runs_with_nowhere_to_write_and_says_how_to_keep_its_work(tmp_path):
    package = shutil.copytree(ROOT / "battleship_env", tmp_path / "battleship_env", ignore=lambda *_: ["__pycache__"])
    for folder in [package, *(path for path in package.iterdir() if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    modules, told = run(tmp_path, dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home")))
    assert modules[0] == str(package / "__init__.py")
    assert "set NUMBA_CACHE_DIR" in told
    assert not list(tmp_path.rglob("*.nbc"))


def test_disabling_numba_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    with pytest.raises(UserError, match="NUMBA_DISABLE_JIT"):
        kernel(lambda: 1)()


@pytest.mark.slow
def test_an_upgrade_never_leaves_the_old_machine_code_running(tmp_path):
    """The change is in a callee's file, and keeps that file's size and time."""
    package = shutil.copytree(ROOT / "battleship_env", tmp_path / "battleship_env", ignore=lambda *_: ["__pycache__"])
    (tmp_path / "mine.py").write_text(MINE)
    variables, rng = {"PYTHONDONTWRITEBYTECODE": "1"}, package / "engine/rng.py"
    before, _ = run(tmp_path, variables, program="import mine")
    assert (before[0] == str(branch(np.uint64(1), 2)), len(list(tmp_path.glob("__pycache__/*.nbc")))) == (True, 1)
    rng.write_text(rng.read_text().replace("0x9E37", "0x9E38"))
    shutil.copystat(ROOT / "battleship_env/engine/rng.py", rng)
    assert run(tmp_path, variables, program="import mine")[0] != before
