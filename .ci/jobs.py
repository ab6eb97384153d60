"""The main jobs, run in an empty folder by an installed copy. `--extras` adds those of the extras.

`--lowest` also checks that each dependency is at its lowest declared version.
"""

import json
import os
import re
import subprocess
import sys
from http.client import HTTPConnection
from importlib.metadata import requires, version
from pathlib import Path
from urllib.parse import urlsplit

import gymnasium as gym

import battleship_env
from battleship_agents import compare, inspect_task, make_agent, trl_environment

SMALL = "--height 5 --width 5 --ships 3,2"


def battleship(command, status=0, typed=""):
    """A command that never exits fails too."""
    print("battleship", command, flush=True)
    done = subprocess.run(["battleship", *command.split()], input=typed, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    assert not status or done.stderr.count("\n") == 1, done.stderr
    return done.stderr if status else done.stdout


def play_out(env):
    agent, ended = make_agent("random", env.unwrapped.rules), False
    observation, info = env.reset(seed=0)
    while not ended:
        action = agent.act(observation[None], info["action_mask"][None])[0]
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
    env.close()


def core():
    for name in battleship_env.ENV_IDS.values():
        play_out(gym.make(name))
        envs = gym.make_vec(name, 4)
        envs.reset(seed=0)
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space
    assert "With perfect memory" in battleship("evaluate random --benchmark pobax --games 10")
    assert json.loads(battleship("advise B7 miss --json"))["odds"][6][1] == 0
    assert "compare" in battleship("--help")
    assert battleship("--version").split() == ["battleship", version("battleship-env")]
    assert "Missing argument" in battleship("replay", status=2)
    assert "No such option" in battleship("evaluate random --gmes 3", status=2)
    assert "unknown agent" in battleship("evaluate nobody", status=2)
    assert "j2fk2" in battleship("evaluate --help")  # an argument's help
    alone, shared = (battleship(f"evaluate random --games 2000 --json {flag}") for flag in ("", "--workers 2"))
    assert json.loads(alone) == json.loads(shared)
    assert "j2fk2" in battleship("compare j2fk2 salvo-hard --games 50 --report report.html --export games.csv")
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")
    assert "parity" in battleship(f"compare parity salvo-easy --round-robin --games 20 {SMALL}")
    battleship(f"diagnose parity --games 4 --replays worst {SMALL}")
    assert "Turn" in battleship(f"replay {next(Path('worst').iterdir())}")
    assert "Turn" in battleship("play --seed 0 --save mine.json", typed="A1\nB2\n")


def missing_extras():
    assert "[train]" in battleship("train demo", status=2)
    assert "[pictures]" in battleship("replay mine.json --gif mine.gif", status=2)
    assert "[serve]" in battleship("serve", status=2)
    assert "[export]" in battleship("export ppo ppo.onnx", status=2)
    assert "[minari]" in battleship("record random", status=2)
    assert "[figures]" in battleship("compare random parity --games 2 --figures figures", status=2)


def bounds_are_installed():
    """A bound below what the other dependencies allow would never be tried."""
    for requirement in requires("battleship-env"):
        if "'dev'" not in requirement:
            name, bound = re.match(r"([\w-]+)[^;]*>=([\d.]+)", requirement).groups()
            assert re.fullmatch(rf"{re.escape(bound)}(\.0)*", version(name)), f"{requirement}, not {version(name)}"


def served_game():
    command = ["battleship", "serve", "--port", "0", "--folder", "games"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            page = HTTPConnection(urlsplit(server.stdout.readline().split()[-1].decode()).netloc)
            page.request("POST", "/api/games", b'{"rules": {"game": "hunt"}}', {"Content-Type": "application/json"})
            assert json.load(page.getresponse())["phase"] == "playing"
            for path in ("/", "/assets/board.js", "/assets/game.js"):
                page.request("GET", path)
                answer = page.getresponse()
                assert (answer.status, len(answer.read()) > 0) == (200, True)
        finally:
            server.terminate()


def extras():
    import minari
    import openpyxl
    import pettingzoo
    from distributed import LocalCluster
    from pettingzoo.test import api_test
    from sb3_contrib import MaskablePPO

    from battleship_train import BattleshipPolicy, make_sb3_env

    battleship(f"train --steps 512 --envs 16 --channels 8 --validation-games 4 --out run {SMALL}")
    envs = make_sb3_env("Battleship/Hunt-v0", n_envs=8, seed=0, height=5, width=5, ships=(3, 2))
    MaskablePPO(BattleshipPolicy, envs, n_steps=8, policy_kwargs={"rules": envs.rules}).learn(128).save("model.zip")
    assert "model" in battleship(f"compare run model.zip --allow-pickle --games 10 {SMALL}")

    battleship("export run run.onnx")
    assert "run.onnx" in battleship("evaluate run.onnx --games 10")
    served_game()

    book = openpyxl.Workbook()
    for row in range(10):
        book.active.append(range(10 * row + 1, 10 * row + 11))
    book.save("rows.xlsx")
    assert "rows" in battleship("compare ppo rows.xlsx --games 20 --figures figures")
    assert {path.suffix for path in Path("figures").iterdir()} == {".png", ".svg"}

    battleship("replay mine.json --gif mine.gif")
    assert Path("mine.gif").read_bytes().startswith(b"GIF")
    play_out(gym.wrappers.RecordVideo(gym.make("Battleship/Hunt-v0", render_mode="rgb_array"), "videos"))
    assert next(Path("videos").glob("*.mp4")).stat().st_size

    os.environ["MINARI_DATASETS_PATH"] = os.path.abspath("datasets")
    battleship(f"record parity --games 3 {SMALL}")
    dataset = minari.load_dataset("battleship/hunt/parity-v0")
    assert minari.get_normalized_score(dataset, dataset[2].rewards.sum()) > -1
    play_out(dataset.recover_environment())

    assert "parity" in compare(["parity", "random"], games=10).to_dataframe().to_markdown()
    assert len(inspect_task(games=3).dataset) == 3
    game = trl_environment(height=4, width=4, ships=(3,))()
    assert "Battleship" in game.reset(seed=0)
    assert "A1" in game.fire("A1")

    api_test(pettingzoo.make("aec", "Battleship/Duel-v0"))

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        command = "evaluate random --games 2000 --json"
        assert battleship(f"{command} --scheduler {cluster.scheduler_address}") == battleship(command)


if __name__ == "__main__":
    assert Path(battleship_env.__file__).is_relative_to(sys.prefix)
    if "--lowest" in sys.argv:
        bounds_are_installed()
    core()
    (extras if "--extras" in sys.argv else missing_extras)()
