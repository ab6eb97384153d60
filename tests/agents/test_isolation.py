"""A policy that is named by file or module can spoil only its own games, and is told nothing that gives them away."""

import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from battleship_agents import as_agent, as_hider, compare, compare_all_games, evaluate, make_agent, round_robin
from battleship_agents.parallel import isolation
from battleship_env import BattleshipEnv, GameBatch, Rules, Seat, UserError
from battleship_train.training.opponents import Pool

SLOW = pytest.mark.slow
SMALL = {"height": 4, "width": 4, "ships": (2,)}
LISTED = [[(0, 0, "h")], [(1, 1, "v")]]
POLICIES = """
import os, pathlib, random, signal, subprocess, sys, time
import numpy as np
from battleship_env import Rules

def failing(fail):
    def policy(observation, mask):
        if observation[1, 0, 0]:
            fail()
        return mask.argmax()
    return policy

class Odd(KeyError):
    pass

def odd():
    raise Odd("a ship at A1")

def interrupt():
    raise KeyboardInterrupt

def retry():
    helper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
    pathlib.Path("draft").write_text(f"{os.getpid()} {helper.pid}")
    os.replace("draft", "pids")
    while True:
        try:
            sum(range(10**12))  # which never lets go of the GIL
        except:
            pass

raises, interrupts, asks, stuck = failing(odd), failing(interrupt), failing(input), failing(retry)
exits, killed = failing(lambda: os._exit(3)), failing(lambda: os.kill(os.getpid(), signal.SIGTERM))

class ExitsInABatch:
    def act(self, observations, masks):
        return [exits(*game) for game in zip(observations, masks)]

class ExitsWithMemory(ExitsInABatch):
    def begin(self, rows, seeds):
        pass

shots = []

def remembers(observation, mask):
    if not observation[:2].any():
        shots.clear()
    shots.append(len(shots))
    return shots[-1]

class Gambler:
    rules = Rules(height=3, width=5, ships=(2,))
    rng = np.random.default_rng(0)

    def begin(self, rows, seeds):
        self.seeds = seeds
        with open("pids", "a") as file:
            print(os.getpid(), file=file)

    def act(self, observations, masks):
        noise = self.rng.random(masks.shape) + np.random.random(masks.shape) * random.random()
        return (masks * (noise + (self.seeds[:, None] >> np.arange(15, dtype="u8")) % 2)).argmax(1)

def compiles(observation, mask):
    if not shots:
        from numba.core import event
        with event.trigger_event("numba:compiler_lock"):
            shots.append(time.sleep(1.5))
    return mask.argmax()

def always_exits(observation, mask):
    os._exit(3)

def has_a_bad_spell(observation, mask):
    if not observation[:2].any():
        with open("games", "a") as file:
            file.write(".")
        if 2 <= os.path.getsize("games") <= 4:
            os._exit(3)
    return mask.argmax()

def deserts(observation, mask):
    if not (pid := os.fork()):
        time.sleep(60)
    pathlib.Path("pids").write_text(str(pid))
    os._exit(3)

def hides(seeds):
    print("hiding")
    os.chdir("..")
    return [[(random.randrange(4), int(seed) % 3, "h")] for seed in seeds]

class Sleeper:
    def hide(self, seeds):
        time.sleep(60)

listed = [[(0, 0, "h")], [(1, 1, "v")]]
"""


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    Path("wild.py").write_text(POLICIES)
    yield
    sys.modules.pop("wild", None)


def in_order(observation, mask):
    return mask.argmax()


def processes_end():
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids = list(map(int, Path("pids").read_text().split()))
    return any(time.sleep(0.02) or not any(map(is_running, pids)) for _ in range(1500))


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ("raises", "wild.Odd: 'a ship at A1' (wild.py, line 17)"),
        pytest.param("interrupts", "KeyboardInterrupt (wild.py, line 20)", marks=SLOW),
        ("asks", "EOFError"),
        pytest.param("exits", "its process ended with status 3", marks=SLOW),
        pytest.param("killed", "status 15" if sys.platform == "win32" else "killed by signal 15", marks=SLOW),
        pytest.param("ExitsInABatch", "status 3", marks=SLOW),
        pytest.param("ExitsWithMemory", "status 3", marks=SLOW),
    ],
)
def test_whatever_a_policy_does_costs_only_its_game(policy, reason):
    result = evaluate(f"wild:{policy}", games=16, **SMALL)
    expected = evaluate(lambda seen, mask: -1 if seen[1, 0, 0] else mask.argmax(), games=16, **SMALL)
    assert result.turns.tolist() == expected.turns.tolist()
    assert 0 < len(result.faults) < 16
    assert all(reason in fault.reason for fault in result.faults)
    assert "wild" not in sys.modules


@pytest.mark.parametrize(
    ("policy", "limit"),
    [pytest.param("exits", "MOST_CRASHES", marks=SLOW), ("always_exits", "MOST_CRASHES_WITHOUT_A_MOVE")],
)
@pytest.mark.slow
def test_a_policy_that_keeps_crashing_is_given_up(monkeypatch, policy, limit):
    monkeypatch.setattr(isolation, limit, 2)
    with pytest.raises(UserError, match=r"was given up, and has no score.*crashed 2 times"):
        evaluate(f"wild:{policy}", games=600, **SMALL)


@SLOW
def test_a_policy_that_has_moved_is_not_given_up_for_crashes_in_a_row(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_CRASHES_WITHOUT_A_MOVE", 2)
    result = evaluate("wild:has_a_bad_spell", games=5, **SMALL)
    assert [fault.game for fault in result.faults] == [1, 2, 3]


def test_under_illegal_raise_the_error_comes_with_its_traceback():
    with pytest.raises(KeyError, match=r'(?s)wild.py", line 17, in odd.*Raised by wild:raises in game \d+ \(seed'):
        evaluate("wild:raises", games=16, illegal="raise", **SMALL)
    with pytest.raises(UserError, match="wild:interrupts in game"):
        evaluate("wild:interrupts", games=16, illegal="raise", **SMALL)


@pytest.mark.slow
def test_the_time_limit_cannot_be_caught_and_spares_the_compiler():
    comparison = compare(["wild:stuck", "wild:compiles"], games=16, move_timeout=1, **SMALL)
    assert "no answer in 1 s" in comparison.skipped["wild:stuck"]
    assert comparison["wild:compiles"].faults == []
    assert processes_end()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("ending", [pytest.param("SIGINT", marks=SLOW), "SIGKILL"])
@pytest.mark.slow
def test_nothing_outlives_the_caller(ending):
    code = (
        "import signal, battleship_agents; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"battleship_agents.evaluate('wild:stuck', **{SMALL})"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as caller:
        while not Path("pids").exists() and caller.poll() is None:
            time.sleep(0.02)
        caller.send_signal(getattr(signal, ending))
        try:
            caller.communicate(timeout=30)  # which also waits for all that share its stderr
        finally:
            caller.kill()
    assert processes_end()


@pytest.mark.parametrize("game", ["hunt", "duel"])
def test_a_function_is_given_whole_games_in_turn(game):
    rules = Rules(game=game, **SMALL)
    expected = evaluate(in_order, rules, games=5).turns.tolist()
    for policy in ("wild:remembers", as_agent("wild:remembers", rules)):
        assert evaluate(policy, rules, games=5).turns.tolist() == expected


def test_a_policy_has_the_same_rules_and_draws_in_its_own_process():
    there = evaluate("wild:Gambler", games=510)
    here = evaluate(as_agent("wild:Gambler", there.trial.rules), games=510)
    assert (there.trial.rules.width, there.faults, there.turns.tolist()) == (5, [], here.turns.tolist())


def test_one_process_serves_a_whole_evaluation_and_ends_with_it():
    evaluate("wild:Gambler", games=510)
    first_chunk, second_chunk = Path("pids").read_text().split()
    assert first_chunk == second_chunk
    assert processes_end()


@SLOW
def test_a_class_is_ranked_and_its_broken_entries_are_left_out(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_RUNNING", 2)
    monkeypatch.setattr(isolation, "LOAD_SECONDS", 0)
    function = "def {}(observation, mask):\n    return mask.argmax()\n"
    agent = "class Mine:\n    def act(self, observations, masks):\n        return masks.argmax(1)\n"
    sound = {
        "named.py": function.format("helper") + function.format("policy"),
        "only.py": function.format("shoot"),
        "class.py": "from battleship_env import Agent\n" + agent + function.format("helper"),
        "team/main.py": "from tools import made as agent",
    }
    modules = {"team/tools.py": agent + "made = Mine()"}
    broken = {
        "typo.py": ("def (", "(typo.py, line 1)"),
        "quits.py": ("import os; os._exit(0)", "its process ended with status 0"),
        "hangs.py": ("import time; time.sleep(60)", "no answer in 2 s"),
        "blank.py": ("", "has no policy"),
        "two.py": (function.format("a") + function.format("b"), "several policies (a, b)"),
    }
    Path("entries/team").mkdir(parents=True)
    for name, text in (sound | modules | {name: text for name, (text, _) in broken.items()}).items():
        Path("entries", name).write_text(text)
    ranking = compare("entries", allow_code=True, games=4, seed=0, move_timeout=2, **SMALL)
    expected = evaluate(in_order, games=4, **SMALL).turns.tolist()
    assert {result.agent: result.turns.tolist() for result in ranking.results} == dict.fromkeys(sound, expected)
    assert all(reason in ranking.skipped[name] for name, (_, reason) in broken.items())

    listed = ["entries/only.py:shoot", "entries/typo.py:policy", "entries/class.py"]
    assert list(round_robin(listed, allow_code=True, games=2, **SMALL).skipped) == listed[1:2]
    assert [list(each.skipped) for each in compare_all_games(listed[:2], games=1).values()] == [listed[1:2]] * 3


def test_python_entries_meet_secret_fleets_and_their_modules_are_not_ranked():
    Path("entries").mkdir()
    Path("entries/utils.py").write_text("def first(observation, mask):\n    return mask.argmax()\n")
    Path("entries/ann.py").write_text("from utils import first as policy\n")
    ranking = compare("entries", allow_code=True, games=20, **SMALL)
    assert (ranking.agents, ranking.skipped) == (["ann.py"], {})
    assert f"seed {ranking.trial.seed}" in str(ranking)
    turns = [evaluate(in_order, games=20, seed=seed, **SMALL).turns.tolist() for seed in (ranking.trial.seed, 0)]
    assert turns[0] == ranking["ann.py"].turns.tolist() != turns[1]
    assert compare(["entries", "parity"], games=1, **SMALL).trial.seed == 0


def test_a_named_hider_hides_the_same_fleets_and_keeps_its_output_and_folder_to_itself(capfd, tmp_path):
    there = evaluate("parity", fleets="wild:hides", games=9, **SMALL)
    assert (tuple(capfd.readouterr()), Path.cwd(), "wild" in sys.modules) == (("", "hiding\n"), tmp_path, False)
    here = evaluate("parity", fleets=as_hider("wild:hides", Rules(**SMALL)), games=9, **SMALL)
    assert there.turns.tolist() == here.turns.tolist()


@pytest.mark.parametrize("is_named", [True, False])
def test_a_hider_has_a_time_limit(is_named):
    hider = "wild:Sleeper" if is_named else as_hider("wild:Sleeper", Rules(**SMALL))
    with pytest.raises(UserError, match=r"Sleeper failed: no answer in 0\.2 s"):
        evaluate("parity", fleets=hider, move_timeout=0.2, **SMALL)


@SLOW
def test_a_named_list_of_fleets_is_played_in_order():
    there, here = (evaluate("parity", fleets=each, games=6, **SMALL) for each in ("wild:listed", LISTED))
    assert there.turns.tolist() == here.turns.tolist()
    assert evaluate("wild:listed", game="hide", seeker=in_order, games=4, **SMALL).turns.tolist() == [2, 10, 2, 10]


@pytest.mark.skipif(sys.platform == "win32", reason="fork")
def test_a_crash_is_noticed_though_a_child_of_the_policy_holds_its_pipes():
    with pytest.raises(UserError, match="status 3"):
        evaluate("wild:deserts", games=1, move_timeout=20, **SMALL)
    assert processes_end()


def test_on_a_mock_of_windows_a_policy_has_its_own_group_and_is_killed_with_its_children(monkeypatch):
    popen, started = subprocess.Popen, []

    def start(command, creationflags=0, **options):
        started.append((command[-1], creationflags))
        if "taskkill" in command[-1]:  # the watchdog, which must not run it here
            command = [sys.executable, "-S", "-c", "import os; os.read(0, 1)"]
        return popen(command, **options)

    mock = SimpleNamespace(**vars(subprocess) | {"Popen": start, "CREATE_NEW_PROCESS_GROUP": 512})
    monkeypatch.setattr("battleship_agents.parallel.process.subprocess", mock)
    monkeypatch.setattr("battleship_agents.parallel.process.sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    assert evaluate("wild:Gambler", games=2).faults == []
    (_, flags), (watchdog, watchdog_flags) = started
    assert (flags, watchdog_flags) == (512, 0)
    assert "taskkill /F /T /PID" in watchdog
    assert processes_end()


def unscrambled(bits):
    for shift, multiplier in ((31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9), (30, 1)):
        bits = (bits ^ bits >> shift ^ bits >> 2 * shift) * pow(multiplier, -1, 2**64) % 2**64
    return bits


def game_seeds_behind(seed):
    """What running the engine's mixing backwards gives, for each stream and each value of the two dropped bits."""
    gamma = 0x9E3779B97F4A7C15
    trunks = [(unscrambled(int(seed) << 2 | low) - label * gamma) % 2**64 for low in range(4) for label in range(8)]
    return {(unscrambled(trunk) - gamma) % 2**64 for trunk in trunks}


def test_only_built_in_agents_get_seeds_that_lead_back_to_the_games():
    class Listener:
        def begin(self, rows, seeds):
            heard.append(seeds[0])

        def act(self, observations, masks):
            return masks.argmax(1)

    heard, rules = [], Rules(game="duel", **SMALL)
    trial = evaluate(Listener(), rules, opponent=Listener(), games=1).trial
    built_in, given = make_agent("random", rules), []
    built_in.begin = lambda rows, seeds: given.extend(seeds)
    for opponent in (Listener(), Pool([Listener(), built_in], 1, rules)):
        BattleshipEnv(**rules.to_dict(), opponent=opponent).reset(seed=trial.seeds[0])
    assert (len(heard), len(set(heard))) == (4, 2)  # one for each side, wherever it is seated
    assert not any(trial.seeds[0] in game_seeds_behind(seed) for seed in heard)

    trial.deal(batch := GameBatch(rules), np.arange(1))
    Seat(built_in, batch, 1).begin()
    assert given == [batch.player_seeds(1, np.arange(1))[0]] * 2  # in the pool, and alone
    assert trial.seeds[0] in game_seeds_behind(given[0])


def test_an_agent_that_takes_rows_is_asked_only_when_it_is_to_move():
    Path("rows.py").write_text(
        "import numpy as np\nfrom battleship_env.agent import RowAgent\n"
        "class Counter(RowAgent):\n"
        "    def begin(self, rows, seeds):\n        self.moves = np.full(len(rows), -1)\n"
        "    def act_in_rows(self, rows, *_):\n        self.moves[rows] += 1\n        return self.moves[rows]"
    )
    result, expected = (evaluate(each, game="duel", games=6, **SMALL) for each in ("rows:Counter", in_order))
    assert (result.turns.tolist(), result.illegal_actions) == (expected.turns.tolist(), 0)
