"""Figures are the same here, on local processes and on a Dask cluster."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from battleship_agents import WorkerError, as_agent, compare, evaluate, round_robin
from battleship_agents.evaluation import dispatch
from battleship_agents.evaluation.chunk import CHUNK
from battleship_env import Rules
from battleship_train import sweep
from tests.helpers import ROOT

SMALL = {"height": 5, "width": 5, "ships": (4, 3)}
TINY = {"height": 2, "width": 2, "ships": (2,)}
GAMES = 2 * CHUNK + 7
POLICIES = """
import os, pathlib, psutil, random, threading
from random import uniform
import numpy as np
from lab_helper import pick

rng, lock = np.random.default_rng(0), threading.Lock()

class Gambler:
    def act(self, observations, masks):
        return pick(masks, rng.random(masks.shape) + np.random.random(masks.shape) * random.random() * uniform(1, 3))

class Doomed(Gambler):
    fuse = pathlib.Path("fuse").absolute()

    def act(self, observations, masks):
        if len(masks) == 7 and 0 < observations.sum() < 20 and self.fuse.exists():  # partway through a chunk
            worker = psutil.Process().parent()
            assert int(self.fuse.read_text()) in [each.pid for each in worker.parents()]  # the test started it
            self.fuse.rename(self.fuse.with_name(f"killed-{worker.pid}"))
            worker.kill()
        return super().act(observations, masks)

class Forgetful:
    def begin(self, rows, seeds):
        self.seeds = seeds

    def act(self, observations, masks):
        assert (self.seeds % 401).all()
        return pick(masks, 1)

class Unpicklable:
    def act(self, observations, masks):
        with lock:
            return pick(masks, 1)

def fatal(observation, mask):
    if observation[1, 0, 0] and observation[1, 1, 0]:
        os._exit(1)
    return (mask * rng.random(len(mask))).argmax()
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A folder of the user's that a cluster knows nothing of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    (tmp_path / "lab_policies.py").write_text(POLICIES)
    (tmp_path / "lab_helper.py").write_text("def pick(masks, scores):\n    return (masks * scores).argmax(1)")
    (tmp_path / "table.csv").write_text("\n".join(",".join(str(25 - 5 * r - c) for c in range(5)) for r in range(5)))
    yield ["salvo-hard", "table.csv", "lab_policies:Gambler", "lab_policies:Forgetful"]
    for name in ("lab_policies", "lab_helper"):
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def cluster():
    """Even with no dashboard, a scheduler serves its health on a port, which must not be a fixed one."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, silence_logs=50, **options) as cluster:
        yield cluster


def games_of(comparison):
    return [(each.agent, each.turns.tolist(), each.won.tolist(), each.faults) for each in comparison.results]


def busy_children():
    processes = (each.info for each in psutil.process_iter(["pid", "ppid", "cmdline"]))  # a zombie has no cmdline
    return {each["pid"] for each in processes if each["ppid"] == os.getpid() and "serve()" in str(each["cmdline"])}


@pytest.mark.slow
def test_local_workers_play_the_same_games_though_one_is_killed_and_are_gone_afterwards(lab, tmp_path):
    agents = ["lab_policies:Doomed", *lab, "lab_policies:Unpicklable"]
    here = compare(agents, games=GAMES, **SMALL)
    (tmp_path / "fuse").write_text(str(os.getpid()))
    there = compare(agents, games=GAMES, workers=2, **SMALL)
    assert games_of(there) == games_of(here)
    assert 0 < len(here["lab_policies:Forgetful"].faults) < 20
    assert (len(list(tmp_path.glob("killed-*"))), busy_children()) == (1, set())


def test_two_local_workers_share_the_chunks_and_are_gone_afterwards():
    seen = set()
    there = evaluate("random", games=GAMES, workers=2, progress=lambda *_: seen.update(busy_children()), **TINY)
    assert there.turns.tolist() == evaluate("random", games=GAMES, **TINY).turns.tolist()
    assert (len(seen), busy_children()) == (2, set())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", pytest.param("SIGKILL", marks=pytest.mark.slow)])
def test_a_command_that_is_ended_while_its_workers_start_leaves_no_worker_and_no_traceback(ending):
    code = (
        "import signal, battleship_agents; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: battleship_agents.evaluate('random', games=10**6, workers=2)\nexcept KeyboardInterrupt: pass"
    )
    with psutil.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, start_new_session=True) as caller:
        try:
            while len(children := caller.children()) < 4 and caller.poll() is None:  # each has a watchdog
                time.sleep(0.02)
            os.killpg(caller.pid, getattr(signal, ending))  # as a terminal does
            assert caller.communicate(timeout=30)[1] == b""  # which also waits for all that share its stderr
        finally:
            with suppress(psutil.NoSuchProcess):
                caller.kill()
    assert len(children) == 4


@pytest.mark.slow
def test_work_that_kills_every_local_worker_is_reported(monkeypatch):
    monkeypatch.setattr("battleship_agents.parallel.workers.ATTEMPTS", 2)
    with pytest.raises(WorkerError, match="a worker process died"):
        evaluate(lambda *_: os._exit(1), games=2, workers=2)
    assert not busy_children()


@pytest.mark.slow
def test_a_policy_that_crashes_now_and_then_loses_the_same_games_on_a_worker(lab):
    here = compare("lab_policies:fatal", games=30, **SMALL)
    with ThreadPoolExecutor(1) as pool:
        assert games_of(compare("lab_policies:fatal", games=30, executor=pool, **SMALL)) == games_of(here)
    assert 0 < len(here.results[0].faults) < 15


@pytest.mark.slow
def test_a_dask_worker_killed_midway_loses_no_game_and_counts_none_twice(cluster, lab, tmp_path):
    agents, done = ["lab_policies:Doomed", *lab], []
    here = compare(agents, games=GAMES, **SMALL)
    (tmp_path / "fuse").write_text(str(os.getpid()))
    options = {"scheduler": cluster.scheduler_address, "progress": lambda *figures: done.append(figures[:2])}
    assert games_of(compare(agents, games=GAMES, **options, **SMALL)) == games_of(here)
    assert done == [(agent, games) for agent in agents for games in (CHUNK, 2 * CHUNK, GAMES)]
    killed = [int(path.name.removeprefix("killed-")) for path in tmp_path.glob("killed-*")]
    assert len(killed) == 1
    assert killed != [os.getpid()]


@pytest.mark.slow
def test_a_sweep_on_dask_takes_its_teacher_along_and_brings_its_run_home(cluster, lab):
    recipe = {"rules": SMALL, "teacher": "table.csv", "imitation_steps": 32, "steps": 0, "envs": 2, "minibatch": 32}
    recipe |= {"validation_games": 2, "threads": 1}
    (there,) = sweep("demo", "there", scheduler=cluster.scheduler_address, **recipe)
    (here,) = sweep("demo", "here", **recipe)
    assert there.error is None
    assert (there.folder / "weights.safetensors").read_bytes() == (here.folder / "weights.safetensors").read_bytes()


def test_an_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr("battleship_agents.parallel.cluster.CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(WorkerError, match="no Dask scheduler answers at"):
            evaluate("random", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_run_folder_travels_and_a_round_robin_is_the_same(tmp_path):
    folder = shutil.copytree(ROOT / "agents/battleship_agents/weights/duel", tmp_path / "run")
    here = round_robin([folder, "parity", "salvo-easy"], games=4)

    class WithoutTheFolder(ThreadPoolExecutor):
        def submit(self, *arguments):
            shutil.rmtree(folder, ignore_errors=True)
            return super().submit(*arguments)

    with WithoutTheFolder(2) as pool:
        assert round_robin([folder, "parity", "salvo-easy"], games=4, executor=pool).to_dict() == here.to_dict()


def test_two_seats_that_draw_from_one_generator_still_do_on_a_worker(lab):
    first, second = (as_agent("lab_policies:Gambler", Rules(game="duel", **SMALL)) for _ in range(2))
    options = {"game": "duel", "opponent": second, "games": 20, **SMALL}
    here = compare(first, **options)
    with ThreadPoolExecutor(1) as pool:
        assert games_of(compare(first, executor=pool, **options)) == games_of(here)


@pytest.mark.slow
def test_few_chunks_are_in_flight():
    sent, ahead = [], []

    class Counting(ThreadPoolExecutor):
        def submit(self, *arguments):
            sent.append(arguments)
            return super().submit(*arguments)

    def progress(_, done, __):
        ahead.append(len(sent) - done // CHUNK)

    with Counting(1) as pool:
        evaluate("random", games=9 * CHUNK, executor=pool, progress=progress, **TINY)
    assert (len(sent), max(ahead)) == (9, dispatch.IN_FLIGHT - 1)


def test_other_software_on_a_worker_and_an_agent_that_cannot_travel_are_refused(monkeypatch):
    lock = threading.Lock()
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(WorkerError, match="give it as module:attribute"):
            evaluate(lambda *_: lock, executor=pool)
        stamps = iter(["battleship-env 9"])  # the caller asks first, and then the worker
        monkeypatch.setattr("battleship_agents.parallel.pool.software_stamp", lambda: next(stamps, "ours"))
        with pytest.raises(WorkerError, match="this is battleship-env 9: install the same"):
            evaluate("random", executor=pool)


def test_the_callers_generators_are_left_as_they_were():
    import torch

    own = np.random.default_rng(0)

    def policy(observation, mask):
        return (mask * (torch.rand(4).numpy() + own.random(4) * random.random())).argmax()

    def states():
        return random.getstate(), own.bit_generator.state, torch.get_rng_state().tolist()

    before, first = states(), evaluate(policy, games=30, **TINY)
    assert states() == before
    torch.rand(1), random.random()
    assert evaluate(policy, games=30, **TINY).turns.tolist() == first.turns.tolist()


def test_a_mock_of_a_gpu_is_seeded_for_a_policy_and_put_back(monkeypatch):
    import torch

    states, seen = ["the caller's"], []
    gpu = SimpleNamespace(is_available=lambda: True, device_count=lambda: 1, get_rng_state=states.__getitem__)
    gpu.set_rng_state = lambda state, device: states.__setitem__(device, state)
    monkeypatch.setattr(torch, "get_device_module", lambda: gpu)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: gpu.set_rng_state(seed, 0))
    for seed in (0, 0, 1):
        evaluate(lambda _, mask: seen.append(states[0]) or mask.argmax(), games=1, seed=seed, **TINY)
    assert (len(set(seen)), states) == (2, ["the caller's"])
