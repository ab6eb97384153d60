"""An export chooses its network's moves, and any ONNX file with the right names plays, without torch."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from battleship_agents import UnsuitedRulesError, evaluate, export_onnx, make_agent
from battleship_agents.loading.resolver import own_rules
from battleship_agents.players.neural.card import NetworkShape
from battleship_agents.players.neural.network import BattleshipNetwork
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


@pytest.mark.slow
def test_an_export_of_an_agent_that_samples_plays_the_same_games(tmp_path):
    file = export_onnx("ppo/robust", tmp_path / "net.onnx")
    assert evaluate(file, games=30).turns.tolist() == evaluate("ppo/robust", games=30).turns.tolist()


@pytest.mark.parametrize("changes", [{}, {"touching": False, "max_pings": 1, "ships": (3, 1)}, {"salvo": 2}])
def test_the_logits_of_a_duel_network_that_samples_give_its_chances(changes):
    rules = Rules(game="duel", height=5, width=6, ships=(3, 2)).changed(**changes)
    torch.manual_seed(0)
    network = BattleshipNetwork(rules, NetworkShape(8))
    network.samples, network.dodge.when[-1].bias.data[:] = True, 0
    observations, masks = map(torch.from_numpy, own_positions(make_agent("salvo-hard", rules, 0), rules, 20))
    chances = network.logits(observations)[0].masked_fill(~masks, -torch.inf).softmax(1)
    torch.testing.assert_close(chances, network(observations, masks)[0].exp() * masks)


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


@pytest.mark.parametrize("side_file", ["net.onnx.data", "w" * 150])
@pytest.mark.parametrize("linked", ["nothing", "the file", "both"])
def test_weights_in_a_side_file_play_through_links_and_travel_with_the_agent(tmp_path, linked, side_file):
    (store := tmp_path / "store").mkdir()
    model, file = onnx.load(foreign_file(tmp_path / "single.onnx", scale=1.0)), store / "net.onnx"
    onnx.save(model, file, save_as_external_data=True, location=side_file, size_threshold=0)
    if linked == "both":  # as in Hugging Face's cache
        (tmp_path / side_file).symlink_to((store / side_file).rename(store / "blob"))
    if linked != "nothing":
        (file := tmp_path / "link.onnx").symlink_to(store / "net.onnx")
    sent = pickle.dumps(make_agent(file, Rules()))
    shutil.rmtree(store)
    played, single = (evaluate(each, games=3) for each in (pickle.loads(sent), tmp_path / "single.onnx"))
    assert played.turns.tolist() == single.turns.tolist()


def test_a_missing_side_file_is_named(tmp_path):
    model = onnx.load(foreign_file(tmp_path / "net.onnx"))
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(UserError, match=r"weights\.bin"):
        make_agent(tmp_path / "net.onnx", Rules())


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
    with pytest.raises(UserError, match=r"failed in every game.*NaN"):
        evaluate(foreign_file(tmp_path / "other.onnx", scale=np.nan), games=2)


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
    for agent, message in (("ppo", "two networks"), ("ppo/hunt-lattice", "made for other rules")):
        with pytest.raises(UserError, match=message):
            export_onnx(agent, tmp_path / "net.onnx", game="classic")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_stored_sample_plays_as_its_run_does_without_torch():
    script = (
        "import sys, battleship_agents as agents\n"
        f"print(agents.evaluate({str(SAMPLE)!r}, games=20).turns.tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == f"{evaluate(SAMPLE.with_name('agent-v3'), games=20, allow_code=True).turns.tolist()} False\n"


def test_the_stored_sample_of_version_2_still_samples():
    agent, seeds = make_agent(SAMPLE.with_name("network-v2.onnx")), np.arange(50, dtype=np.uint64)
    agent.begin(np.arange(50), seeds)
    opening = np.zeros((50, *agent.rules.observation_shape), np.uint8), np.ones((50, agent.rules.action_count), bool)
    assert len(set(actions := agent.act(*opening).tolist())) > 5
    assert agent.act(*opening).tolist() == actions
