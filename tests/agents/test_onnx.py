"""An export chooses its network's moves, and any ONNX file with the right names plays, without torch."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from battleship_agents import UnsuitedRulesError, evaluate, export_onnx, make_agent
from battleship_agents.loading.resolver import own_rules
from battleship_env import Rules, UserError
from battleship_env.batch.games import GameBatch
from tests.helpers import ROOT

SAMPLE = ROOT / "tests/samples/network-v1.onnx"


def own_positions(agent, rules, games):
    """From the agent's games against itself, so that they hold its pings and repositions."""
    batch, rows, seen = GameBatch(rules, games), np.arange(games), []
    batch.seed(rows, rows)
    batch.deal(rows)
    while not batch.over().all():
        seen.append((batch.observations(0, batch.rows_to_move(0)), batch.masks(0, batch.rows_to_move(0))))
        for side in range(rules.traits.sides):
            batch.move(side, agent.act(batch.observations(side), batch.masks(side)))
    return map(np.concatenate, zip(*seen, strict=True))


@pytest.mark.parametrize("name", ["ppo/hunt-lattice", "ppo/duel-self-play", "ppo/rangefinder"])
@pytest.mark.slow
def test_an_export_chooses_the_same_moves_in_any_batch(tmp_path, name):
    file, rules = export_onnx(name, tmp_path / "net.onnx"), own_rules(name)
    assert own_rules(file) == rules
    assert str(ROOT).encode() not in file.read_bytes()
    network, exported = make_agent(name, rules), make_agent(file, rules)
    observations, masks = own_positions(network, rules, 12)
    wanted, chances = network.act(observations, masks), network.network.log_chances(observations, masks)
    for count in (len(masks), 1):
        rows, chosen = np.arange(count), exported.act(observations[:count], masks[:count])
        assert chances[rows, chosen] == pytest.approx(chances[rows, wanted[:count]], abs=1e-3)
    assert not rules.reposition or (wanted >= rules.actions.first_move).any()


def foreign_file(path, batch="n", source="observation", target="logits", actions=100, scale=-1.0):
    """As another framework might write: it states no rules, has no value, and prefers the first cells."""
    graph = helper.make_graph(
        [helper.make_node("Flatten", [source], ["flat"]), helper.make_node("Gemm", ["flat", "w", "b"], [target])],
        "reading order",
        [helper.make_tensor_value_info(source, TensorProto.FLOAT, [batch, 7, 10, 10])],
        [helper.make_tensor_value_info(target, TensorProto.FLOAT, [batch, actions])],
        [
            onnx.numpy_helper.from_array(np.zeros((700, actions), np.float32), "w"),
            onnx.numpy_helper.from_array(scale * np.arange(actions, dtype=np.float32), "b"),
        ],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_a_file_from_elsewhere_plays_under_our_mask(tmp_path, batch):
    result = evaluate(foreign_file(tmp_path / "Other.ONNX", batch), games=6)
    assert result.turns.tolist() == evaluate(lambda observation, mask: mask.argmax(), games=6).turns.tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": "x"}, "one input, named 'observation'"),
        ({"target": "y"}, "an output named 'logits'"),
        ({"actions": 99}, r"'logits' of shape \(n, 99\), and these rules need \(n, 100\)"),
    ],
)
def test_a_file_that_breaks_the_contract_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        evaluate(foreign_file(tmp_path / "other.onnx", **changes), games=2)


def test_logits_that_are_not_numbers_are_the_policys_fault(tmp_path):
    faults = evaluate(foreign_file(tmp_path / "other.onnx", scale=np.nan), games=2).faults
    assert ["NaN" in fault.reason for fault in faults] == [True, True]


def test_damaged_and_missing_files_and_other_rules_are_refused(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(SAMPLE.read_bytes()[:1000])
    for name, message in (("cut.onnx", "is damaged"), ("none.onnx", "there is no ONNX file")):
        with pytest.raises(UserError, match=message):
            make_agent(tmp_path / name, Rules())
    with pytest.raises(UnsuitedRulesError, match=r"height=5 \(not 10\)"):
        make_agent(SAMPLE, Rules())


def test_an_export_needs_a_network_and_a_new_name(tmp_path):
    (tmp_path / "mine.onnx").write_text("mine")
    for agent, name, message in (
        ("ppo", "mine.onnx", "exists"),
        ("ppo", "net.pt", "must end in .onnx"),
        ("salvo-hard", "net.onnx", "no torch network"),
    ):
        with pytest.raises(UserError, match=message):
            export_onnx(agent, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_stored_sample_plays_as_its_run_does_without_torch():
    script = (
        "import sys, battleship_agents as agents\n"
        f"print(agents.evaluate({str(SAMPLE)!r}, games=20).turns.tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == f"{evaluate(SAMPLE.with_name('agent-v3'), games=20, allow_code=True).turns.tolist()} False\n"
