"""Every command takes the same players, and an agent is refused under rules that it does not understand."""

import dataclasses
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from sb3_contrib import MaskablePPO

from battleship_agents import AGENT_NAMES, UnsuitedRulesError, as_agent, compare, evaluate, make_agent
from battleship_env import BattleshipEnv, Rules, UserError
from battleship_env.agent import is_built_in
from battleship_env.rules import RULE_NAMES
from battleship_env.salvo_ai.player import SalvoAI
from battleship_train import load_recipe, sweep, train
from battleship_train.app.cli import main
from battleship_train.app.cli.flags import RULE_FLAGS
from tests.helpers import DUEL, any_rules

SMALL = "--game duel --height 4 --width 4 --ships 3"
SHORT = "--steps 32 --envs 2 --minibatch 32 --imitation-steps 0 --validation-games 2"
MINE = """
import pathlib

def first(observation, mask):
    pathlib.Path("asked").touch()
    return mask.argmax()

class Rows:
    def begin(self, rows, seeds):
        self.last_row = rows.max()

    def act(self, observations, masks):
        assert self.last_row < len(masks)
        pathlib.Path("asked").touch()
        return masks.argmax(1)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("a1\nhint\nquit\n"))
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path


def status_of(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


@pytest.mark.parametrize("policy", ["mine.py:first", "mine.py:Rows"])
@pytest.mark.parametrize(
    "command",
    [
        "play --opponent {}",
        "play --hint {}",
        f"train duel {SHORT} --opponent {{}}",
        f"train duel {SHORT} --envs 8 --pool {{}},parity",
        f"train duel {SHORT} --teacher {{}} --imitation-steps 32",
    ],
)
def test_play_and_train_take_a_users_own_policy(folder, command, policy):
    assert status_of(f"{command.format(policy)} {SMALL}") == 0
    assert (folder / "asked").exists()


@pytest.mark.parametrize("command", ["play", f"train duel {SHORT}"])
def test_they_open_a_zip_only_when_told_to(folder, command, capsys):
    MaskablePPO("MlpPolicy", gym.make(DUEL, height=4, width=4, ships=(3,))).save("model.zip")
    assert status_of(f"{command} --opponent model.zip {SMALL}") == 2
    assert "--allow-pickle" in capsys.readouterr().err
    assert status_of(f"{command} --opponent model.zip {SMALL} --allow-pickle") == 0


def test_a_sweep_sends_a_users_opponent_to_its_workers(folder):
    options = {"opponent": "mine.py:first", "steps": 32, "envs": 2, "minibatch": 32, "imitation_steps": 0}
    options |= {"validation_games": 0, "rules": {"height": 4, "width": 4, "ships": [3]}}
    with ThreadPoolExecutor(1) as pool:
        (run,) = sweep("duel", "runs", executor=pool, **options)
    here = train(load_recipe("duel", **options), "here")
    assert (run.folder / "weights.safetensors").read_bytes() == (here / "weights.safetensors").read_bytes()


class PlainHunt:
    understands = ("hunt", "height")

    def act(self, observations, masks):
        return masks.argmax(1)


def test_a_users_agent_is_refused_only_what_it_does_not_declare():
    assert evaluate(PlainHunt, games=1, height=6, illegal="raise").won.all()
    with pytest.raises(UnsuitedRulesError, match="PlainHunt does not understand the rule touching=False"):
        evaluate(PlainHunt(), touching=False)
    with pytest.raises(UnsuitedRulesError, match="the opponent cannot play Duel"):
        gym.make(DUEL, opponent=PlainHunt())


@pytest.mark.parametrize("name", [name for name in AGENT_NAMES if name not in ("heron", "lattice")])
def test_a_new_rule_is_refused_by_every_built_in_agent(name):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Foggy(Rules):
        def differences(self, other):
            return [*super().differences(other), "fog"]

        fog = True

    assert is_built_in(make_agent(name, Rules()))
    with pytest.raises(UnsuitedRulesError):
        make_agent(name, Foggy())


def test_a_subclass_is_not_trusted_wherever_it_claims_to_come_from():
    class Failing(SalvoAI):
        __module__ = SalvoAI.__module__

        def act(self, observations, masks):
            raise KeyError

    assert "failed in every game" in compare({"mine": Failing(Rules()), "other": "parity"}, games=2).skipped["mine"]


def test_every_rule_has_a_flag():
    assert tuple(flag.name for flag in RULE_FLAGS) == RULE_NAMES
    assert status_of("evaluate random --games 1 --illegal raise") == 0


def test_our_own_value_error_is_not_passed_off_as_the_users_mistake(monkeypatch):
    monkeypatch.setattr("battleship_agents.evaluation.api.make_evaluation_spec", lambda *_, **__: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        main(["evaluate", "random"])


@given(any_rules)
def test_parse_action_is_the_inverse_of_action_name(rules):
    for action in range(rules.action_count):
        assert (
            rules.parse_action(rules.action_name(action)) == action == rules.actions.encode(*rules.action_parts(action))
        )


def test_actions_are_read_as_people_type_them():
    rules = Rules(game="duel", width=20)
    assert {rules.parse_action(text) for text in ("b7", "B 7", "7b", " Fire  B7 ", "b-7", "f b7")} == {121}
    assert [rules.parse_action(text) for text in ("ping b7", "p 7", "MOVE_0_V a1")] == [321, 135, 600]
    for text, cause in {
        "z1": "off the board",
        "a1 a2": "2 cells",
        "move a1": "not an action",
        "": "name a cell",
    }.items():
        with pytest.raises(UserError, match=cause):
            rules.parse_action(text)
    with pytest.raises(UserError, match="not an action under these rules"):
        Rules().parse_action("ping b7")


def test_pickled_rules_name_no_other_class_of_ours():
    rules = BattleshipEnv(game="rangefinder").rules
    assert rules.action_name(np.int64(3))
    assert (pickle.dumps(rules).count(b"battleship_"), pickle.loads(pickle.dumps(rules))) == (1, rules)


def test_files_in_two_folders_each_import_their_own_neighbour(tmp_path):
    for cell in (3, 5):
        (folder := tmp_path / f"run{cell}").mkdir()
        (folder / "favourite.py").write_text(f"CELL = {cell}")
        (folder / "player.py").write_text("from favourite import CELL\npolicy = lambda observation, mask: CELL")
    agents = [as_agent(f"{tmp_path}/run{cell}/player.py:policy", Rules()) for cell in (3, 5)]
    assert [agent.act([None], [None])[0] for agent in agents] == [3, 5]
