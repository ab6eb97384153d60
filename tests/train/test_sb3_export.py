"""A saved agent as a zip that stock MaskablePPO opens, and a Classic network that only seeks or hides."""

import subprocess
import sys

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from battleship_agents import UnsuitedRulesError, as_hider, evaluate, export_onnx, make_agent
from battleship_env import BattleshipEnv, Rules, UserError
from battleship_train import export_sb3, train
from tests.helpers import ROOT
from tests.train.small import small

BLIND = """
import gymnasium

class Blind(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return 0 * observation
"""


def test_stock_sb3_plays_the_same_moves_and_trains_further(run, tmp_path):
    assert run(f"export ppo/duel-self-play {tmp_path / 'model.zip'}")[0] == 0
    agent = make_agent("ppo/duel-self-play")
    env = BattleshipEnv(**agent.rules.to_dict())
    model = MaskablePPO.load(tmp_path / "model.zip", env, n_steps=8, batch_size=8, n_epochs=1)
    observation, info = env.reset(seed=0)
    while "won" not in info:
        action, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
        assert action == agent.act(observation[None], info["action_mask"][None])[0]
        observation, *_, info = env.step(action)
    before = [each.clone() for each in model.policy.parameters()]
    model.learn(8)
    assert any((old != new).any() for old, new in zip(before, model.policy.parameters(), strict=True))


def test_the_zip_of_an_agent_that_samples_plays_its_games(tmp_path):
    exported = evaluate(export_sb3("ppo/robust", tmp_path / "model.zip"), games=10, allow_pickle=True)
    assert exported.turns.tolist() == evaluate("ppo/robust", games=10).turns.tolist()


def test_a_stock_model_is_written_as_a_zip_that_plays_its_games(tmp_path):
    model = MaskablePPO("MlpPolicy", BattleshipEnv(height=4, width=4, ships=(3,)), seed=0)
    exported = evaluate(export_sb3(model, tmp_path / "model.zip"), games=10, allow_pickle=True)
    assert exported.turns.tolist() == evaluate(model, games=10).turns.tolist()


@pytest.mark.parametrize(
    ("export", "name"), [(export_sb3, "model.zip"), pytest.param(export_onnx, "net.onnx", marks=pytest.mark.slow)]
)
def test_the_export_of_a_wrapped_run_is_scored_only_under_a_wrapper(tmp_path, export, name):
    (tmp_path / "blind.py").write_text(BLIND)
    wrapper = f"{tmp_path / 'blind.py'}:Blind"
    folder = train(small(wrapper=wrapper, sample=True, steps=0, validation_games=0), tmp_path / "run")
    file = export(folder, tmp_path / name)
    with pytest.raises(UserError, match=r"trained under .*blind\.py:Blind"):
        evaluate(file, games=8, allow_pickle=True)
    exported = evaluate(file, games=8, allow_pickle=True, wrapper=wrapper)
    assert exported.turns.tolist() == evaluate(folder, games=8, allow_code=True).turns.tolist()


@pytest.mark.slow
def test_the_zip_holds_the_code_of_a_users_network(tmp_path):
    export_sb3(folder := ROOT / "tests/samples/agent-v3", tmp_path / "model.zip", allow_code=True)
    script = (
        "import battleship_agents, sb3_contrib\n"
        "print(battleship_agents.evaluate(sb3_contrib.MaskablePPO.load('model.zip'), games=9).turns.tolist())"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout == f"{evaluate(folder, games=9, allow_code=True).turns.tolist()}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ppo model.pt", ".onnx or .zip"),
        ("parity model.zip", "no torch network"),
        ("ppo model.zip --game duel --no-reposition", "made for other rules"),
    ],
)
def test_mistakes_write_nothing(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, _, error = run(f"export {arguments}")
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


def test_an_agent_that_states_no_rules_needs_them():
    with pytest.raises(UserError, match="parity states no rules"):
        make_agent("parity")


def test_a_classic_network_seeks_alone_and_hides_alone(tmp_path):
    whole = make_agent(folder := train(small("classic", steps=128), tmp_path / "run"))
    rules, seeds = whole.rules, np.array([7], np.uint64)
    seeker, hider = (make_agent(folder, rules.changed(game=game)) for game in ("hunt", "hide"))
    env = BattleshipEnv(**rules.to_dict())
    observation, info = env.reset(seed=0)
    for agent in (whole, seeker, hider):
        agent.begin([0], seeds)
    while "won" not in info:
        mask, places = info["action_mask"][None], observation[rules.planes.index("to_place")].any()
        half, first = (hider, rules.cells) if places else (seeker, 0)
        planes = observation[None, [rules.planes.index(name) for name in half.rules.planes]]
        action = whole.act(observation[None], mask)[0]
        assert first + half.act(planes, mask[:, first : first + half.rules.action_count])[0] == action
        observation, *_, info = env.step(action)
    assert len(as_hider(folder, rules.changed(game="hunt")).hide(seeds)) == 1
    with pytest.raises(UnsuitedRulesError, match="height"):
        make_agent(folder, Rules())
