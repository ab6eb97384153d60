import json
import shutil

import pytest
import torch

from battleship_agents import UnsuitedRulesError, evaluate, make_agent
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_env import Rules
from tests.helpers import ROOT, make_env


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_WEIGHTS / "hunt-lattice", tmp_path / "agent")


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_version_opens_and_computes_what_it_did(version):
    sample = ROOT / f"tests/samples/agent-v{version}"
    expected = json.loads((sample / "expected.json").read_text())
    rules = Rules(**json.loads((sample / "agent.json").read_text())["rules"])
    env, network = make_env(rules), make_agent(sample, rules).network
    observation, _ = env.reset(seed=expected["seed"])
    for step in expected["steps"]:
        with torch.no_grad():
            log_chances, value = network(
                torch.from_numpy(observation[None]), torch.from_numpy(env.action_masks()[None])
            )
        assert [log_chances[0, step["action"]].item(), value.item()] == pytest.approx(step["outputs"], abs=1e-4)
        observation, *_ = env.step(step["action"])


def test_an_agent_is_named_by_its_folder_or_either_file_and_brings_its_rules(folder):
    results = [evaluate(path, games=5) for path in (folder, str(folder / "agent.json"), folder / "weights.safetensors")]
    assert {tuple(result.turns) for result in results} == {tuple(evaluate("ppo", games=5).turns)}
    assert evaluate(SHIPPED_WEIGHTS / "duel", games=2).trial.rules == Rules(game="duel")


def test_a_shipped_agent_plays_by_its_own_name_unless_a_folder_has_it(folder, tmp_path, monkeypatch):
    assert evaluate("ppo/duel", games=2).trial.rules == Rules(game="duel")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder, "ppo/duel")
    assert evaluate("ppo/duel", games=2).trial.rules == Rules()


def test_loading_leaves_torchs_generator_alone(folder):
    before = torch.get_rng_state()
    make_agent(folder, Rules())
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"height": 8}, r"height=10 \(not 8\)"),
        ({"game": "duel"}, "game='hunt'"),
        ({"ships": (5, 4, 3, 2, 2)}, "ships="),
    ],
)
def test_weights_for_other_rules_are_refused(folder, rules, message):
    with pytest.raises(UnsuitedRulesError, match=message):
        make_agent(folder, Rules(**rules))


def flip_a_bit(content):
    return content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:-100], "is damaged"),
        ("weights.safetensors", lambda content: b"", "is damaged"),
        ("weights.safetensors", flip_a_bit, "checksum is wrong"),
        ("weights.safetensors", lambda content: content.replace(b'"F32"', b'"I32"'), "checksum is wrong"),
        ("weights.safetensors", lambda _: (SHIPPED_WEIGHTS / "duel/weights.safetensors").read_bytes(), "other rules"),
        ("weights.safetensors", None, "has no weights.safetensors"),
        ("agent.json", lambda content: content[:50], "not valid JSON"),
        ("agent.json", lambda content: b"\xff\xfe\x00", "not valid JSON"),
        ("agent.json", lambda content: b"[]", "not an agent's card"),
        ("agent.json", lambda content: content.replace(b'"format_version": 2', b'"format_version": 9'), "version 9"),
        ("agent.json", lambda content: content.replace(b'"network"', b'"net"'), "lacks 'network'"),
        ("agent.json", lambda content: content.replace(b'"channels": 32', b'"channels": 16'), "does not fit"),
        ("agent.json", lambda content: content.replace(b'"channels": 32', b'"channels": 1e12'), "channels must be"),
        ("agent.json", lambda content: content.replace(b'"lattice"', b'"lines"'), "does not fit"),
        ("agent.json", lambda content: content.replace(b'"margin"', b'"gap"'), "is damaged"),
        ("agent.json", None, "has no agent.json"),
    ],
)
def test_a_damaged_agent_is_refused_with_the_cause(folder, file, damage, message):
    path = folder / file
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(ValueError, match=message):
        make_agent(folder, Rules())


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "model.zip").write_bytes(b"PK")
    with pytest.raises(ValueError, match="not a saved agent"):
        make_agent(tmp_path / "model.zip", Rules())
