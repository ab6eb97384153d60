"""A policy that is named by file or module can spoil only its own games, and is told nothing that gives them away."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from battleship_agents import as_agent, compare, compare_all_games, evaluate, make_agent, round_robin
from battleship_agents.parallel import isolation
from battleship_env import BattleshipEnv, Rules, UserError
from battleship_env.batch.games import GameBatch
from battleship_env.batch.seat import Seat
from battleship_train.training.opponents import Pool

SMALL = {"height": 4, "width": 4, "ships": (2,)}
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
        ("interrupts", "KeyboardInterrupt (wild.py, line 20)"),
        ("asks", "EOFError"),
        ("exits", "its process ended with status 3"),
        ("killed", "its process "),
        ("ExitsInABatch", "status 3"),
        ("ExitsWithMemory", "status 3"),
    ],
)
def test_whatever_a_policy_does_costs_only_its_game(policy, reason):
    result = evaluate(f"wild:{policy}", games=16, **SMALL)
    expected = evaluate(lambda seen, mask: -1 if seen[1, 0, 0] else mask.argmax(), games=16, **SMALL)
    assert result.turns.tolist() == expected.turns.tolist()
    assert 0 < len(result.faults) < 16
    assert all(reason in fault.reason for fault in result.faults)
    assert "wild" not in sys.modules


def test_a_policy_that_keeps_crashing_is_given_up(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_CRASHES", 2)
    first, second, *rest = evaluate("wild:exits", games=600, **SMALL).faults
    assert ("crashed 2 times" in first.reason, len(rest)) == (True, 598)
    assert second.reason == "not played, as the policy had kept crashing"


def test_under_illegal_raise_the_error_comes_with_its_traceback():
    with pytest.raises(KeyError, match=r'(?s)wild.py", line 17, in odd.*Raised by wild:raises in game \d+ \(seed'):
        evaluate("wild:raises", games=16, illegal="raise", **SMALL)
    for policy in ("wild:interrupts", "wild:exits"):
        with pytest.raises(UserError, match=f"{policy} in game"):
            evaluate(policy, games=16, illegal="raise", **SMALL)


def test_the_time_limit_cannot_be_caught_and_spares_the_compiler():
    comparison = compare(["wild:stuck", "wild:compiles"], games=16, move_timeout=1, **SMALL)
    assert "no answer in 1 s" in comparison["wild:stuck"].faults[0].reason
    assert comparison["wild:compiles"].faults == []
    assert processes_end()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_nothing_outlives_the_caller(ending):
    code = (
        "import signal, battleship_agents; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"battleship_agents.evaluate('wild:stuck', **{SMALL})"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as caller:
        while not Path("pids").exists() and caller.poll() is None:
            time.sleep(0.02)
        caller.send_signal(getattr(signal, ending))
        caller.communicate(timeout=60)  # which also waits for all that share its stderr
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
        "team/tools.py": agent + "made = Mine()",
    }
    broken = {
        "typo.py": ("def (", "(typo.py, line 1)"),
        "quits.py": ("import os; os._exit(0)", "its process ended with status 0"),
        "hangs.py": ("import time; time.sleep(60)", "no answer in 2 s"),
        "blank.py": ("", "has no policy"),
        "two.py": (function.format("a") + function.format("b"), "several policies (a, b)"),
    }
    Path("entries/team").mkdir(parents=True)
    for name, text in (sound | {name: text for name, (text, _) in broken.items()}).items():
        Path("entries", name).write_text(text)
    ranking = compare("entries", allow_code=True, games=4, move_timeout=2, **SMALL)
    expected = evaluate(in_order, games=4, **SMALL).turns.tolist()
    assert {result.agent: result.turns.tolist() for result in ranking.results} == dict.fromkeys(sound, expected)
    assert all(reason in ranking.skipped[name] for name, (_, reason) in broken.items())

    listed = ["entries/only.py:shoot", "entries/typo.py:policy", "entries/class.py"]
    assert list(round_robin(listed, allow_code=True, games=2, **SMALL).skipped) == listed[1:2]
    assert [list(each.skipped) for each in compare_all_games(listed[:2], games=1).values()] == [listed[1:2]] * 3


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
    built_in = make_agent("random", rules)
    for opponent in (Listener(), Pool([Listener(), built_in], 1, rules)):
        BattleshipEnv(**rules.to_dict(), opponent=opponent).reset(seed=trial.seeds[0])
    assert (len(heard), len(set(heard))) == (4, 2)  # one for each side, wherever it is seated
    assert not any(trial.seeds[0] in game_seeds_behind(seed) for seed in heard)
    assert trial.seeds[0] in game_seeds_behind(built_in._seeds[0])

    trial.deal(batch := GameBatch(rules), np.arange(1))
    Seat(alone := make_agent("random", rules), batch, 1).begin()
    assert alone._seeds[0] == built_in._seeds[0] == batch.player_seeds(1, np.arange(1))[0]


def test_an_agent_that_takes_rows_is_asked_only_when_it_is_to_move():
    Path("rows.py").write_text(
        "import numpy as np\nfrom battleship_env.agent import RowAgent\n"
        "class Counter(RowAgent):\n"
        "    def begin(self, rows, seeds):\n        self.moves = np.full(len(rows), -1)\n"
        "    def act_in_rows(self, rows, *_):\n        self.moves[rows] += 1\n        return self.moves[rows]"
    )
    result, expected = (evaluate(each, game="duel", games=6, **SMALL) for each in ("rows:Counter", in_order))
    assert (result.turns.tolist(), result.illegal_actions) == (expected.turns.tolist(), 0)
