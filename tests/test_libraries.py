"""The manual's lines for other libraries, run against the libraries themselves."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers import ROOT

PAGE = (ROOT / "docs/libraries.md").read_text(encoding="utf-8")
BLOCKS = dict(re.findall(r'^```python title="(\w+)"\n(.*?)^```', PAGE, re.MULTILINE | re.DOTALL))
CHECKS = {
    "TorchRL": """
assert steps["turns"][-1] == len(steps) and not steps["illegal"].any()
from torchrl.envs import GymEnv, check_env_specs
check_env_specs(GymEnv("Battleship/Hunt-v0"))
""",
    "Minari": """
assert dataset[0].infos["turns"][-1] == len(dataset[0]) == len(dataset[0].infos["action_mask"]) - 1
assert "turns" in dataset.recover_environment().reset()[1]
env.reset(options={"minari_autoseed": False})
""",
    "Tianshou": "assert len(buffer) == 400 and not buffer.info.illegal.any()",
}


@pytest.mark.slow
def test_the_manuals_lines_work(tmp_path):
    """In a process of their own, as TorchRL changes how `multiprocessing` starts others."""
    assert set(BLOCKS) == set(CHECKS)
    # Tianshou 2 needs older versions of some pinned packages, so it is tried only where it has been installed.
    names = ["TorchRL", "Minari", *["Tianshou"] * bool(find_spec("tianshou"))]
    script = "\n".join(BLOCKS[name] + CHECKS[name] for name in names)
    env = os.environ | {"MINARI_DATASETS_PATH": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
