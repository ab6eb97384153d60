"""Inspect, TRL and chats for supervised training. No test calls a service."""

import inspect
import itertools
import json

import numpy as np
import pytest

from battleship_agents import diagnose, evaluate, inspect_task, record_text, trl_environment
from battleship_env import Rules, UserError
from battleship_env.wrappers import TextGame
from examples import grpo
from tests.helpers import make_env

BOARD = {"height": 4, "width": 4, "ships": (3,)}
RULES = Rules(**BOARD)
CELLS = [RULES.cell_name(cell) for cell in range(RULES.cells)]


def first(observation, mask):
    return mask.argmax()


@pytest.fixture
def run_inspect(tmp_path, monkeypatch):
    """Runs a task on Inspect's mock model, which replies by a function of its number of earlier replies."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def run(task, reply, **options):
        def answer(messages, *_):
            output = ModelOutput.from_content("mock", reply(len(messages) // 2))
            output.usage = ModelUsage()  # or else the mock downloads a tokenizer to count with
            return output

        model = get_model("mockllm/model", custom_outputs=answer)
        (log,) = inspect_ai.eval(task, model=model, log_dir=str(tmp_path), display="none", **options)
        assert log.status == "success", log.error
        return log, {score.name: score.metrics["mean"].value for score in log.results.scores}

    return run


@pytest.mark.slow
def test_inspect_plays_the_evaluation_games_beside_baselines(run_inspect):
    log, means = run_inspect(inspect_task(games=3, seed=2, **BOARD), lambda said: ["Hmm.", *CELLS][said])
    for prefix, agent in ("", first), ("random_", "random"), ("search_", "search"):
        expected = diagnose(agent, RULES, games=3, seed=2)
        assert means[f"{prefix}turns"] == pytest.approx(expected.turns.value)
        assert means[f"{prefix}given_up"] == pytest.approx(expected.overall.given_up.value)
    assert (means["bad_replies"], means["finished"]) == (1, 1)
    said = [message.text for message in log.samples[0].messages if message.role == "user"]
    assert "".join(said).count("You are playing Battleship") == 1
    assert said[2] in ("Your last shot at A1: miss.", "Your last shot at A1: hit.")


@pytest.mark.slow
def test_in_inspect_a_model_that_stops_scores_the_worst(run_inspect):
    _, silent = run_inspect(inspect_task(games=2, retries=1, **BOARD), lambda said: "No.")
    _, cut_short = run_inspect(inspect_task(games=2, **BOARD), CELLS.__getitem__, message_limit=4)
    assert silent["bad_replies"] == 2
    for means in silent, cut_short:
        assert (means["turns"], means["finished"]) == (RULES.turn_limit, 0)
        assert means["given_up"] > means["random_given_up"]


@pytest.mark.slow
def test_inspect_plays_the_evaluations_duels(run_inspect):
    duel = {"game": "duel", "sonar": False, "reposition": False, **BOARD}
    log, _ = run_inspect(inspect_task(games=4, **duel), CELLS.__getitem__)
    played = [[sample.store["figures"][name] for sample in log.samples] for name in ("turns", "won")]
    expected = evaluate(first, games=4, **duel)
    assert played == [expected.turns.tolist(), expected.won.tolist()]


@pytest.mark.parametrize(
    ("rules", "calls"),
    [
        ({"game": "hunt"}, {"fire": ["B2"]}),
        ({"game": "duel"}, {"ping": ["B2"], "fire": ["B2"], "reposition": None}),
        ({"game": "classic"}, {"place": ["A1", "down"], "fire": None}),
        ({"game": "hide"}, {"place": ["A1", "across"]}),
        ({"game": "rangefinder"}, {"guess": [1, 2]}),
    ],
)
def test_trl_gets_each_games_moves_as_tools(rules, calls):
    kind = trl_environment(**rules)
    public = {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}
    assert public == {"reset", "get_reward", *calls}
    assert "brackets" not in (game := kind()).reset(prompt=[])
    for name in filter(calls.get, calls):
        assert "Your reply was" not in getattr(game, name)(*calls[name])


@pytest.mark.parametrize("odds_reward", [0, 1])
@pytest.mark.parametrize(
    ("game", "reward"), [*itertools.product(["hunt", "duel"], ["turns", "hits", "misses"]), ("duel", "win")]
)
def test_in_trl_neither_a_bad_call_nor_stopping_pays_better_than_a_miss(game, reward, odds_reward):
    env = trl_environment(game=game, reward=reward, odds_reward=odds_reward, **BOARD)()

    def paid(*cells):
        env.reset(seed=1)
        return [env.fire(cell) for cell in cells], env.get_reward()

    miss = next(cell for cell in CELLS if f"at {cell}: miss" in paid(cell)[0][0])
    assert max(paid("Z9")[1], paid(f"{miss} or A1")[1]) <= paid()[1] <= paid(miss)[1] + 1e-9
    assert paid(miss, miss)[1] <= paid(miss)[1]


def test_trls_rewards_are_the_misses_and_the_odds_and_a_group_shares_its_fleet():
    plain, graded = (trl_environment(odds_reward=weight, **BOARD)() for weight in (0, 0.5))
    for env in plain, graded:
        env.reset()
        env.fire("A1")
    assert graded.get_reward() - plain.get_reward() == pytest.approx(0.5 * 2 / 4)  # 2 places cover A1, and 4 B2
    answers = [[env.fire(cell) for cell in CELLS[1:]] for env in (plain, graded)]
    assert answers[0] == answers[1]
    assert plain.get_reward() == 3 - 2 - sum("The game is over" not in answer for answer in answers[0])
    plain.reset()
    plain.fire("A1")
    assert [plain.fire(cell) for cell in CELLS[1:]] != answers[0]


def test_mistakes_are_named():
    for options, message in [
        ({"heigth": 4}, "did you mean 'height'"),
        ({"reward": "win"}, "needs a duel"),
        ({"odds_reward": 2}, "from 0 to 1"),
        ({"game": "hide", "odds_reward": 1}, "fires none"),
    ]:
        with pytest.raises(UserError, match=message):
            trl_environment(**options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:You are using `environment_factory`")
def test_grpo_trains_a_tiny_model(tmp_path):
    """A random model never writes a tool call, so here each whole call is one token."""
    import torch
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM
    from trl.chat_template_utils import qwen3_chat_template

    calls = [f'<tool_call>\n{{"name": "fire", "arguments": {{"cell": "{cell}"}}}}\n</tool_call>' for cell in CELLS]
    words = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    words.decoder = decoders.Fuse()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<|im_end|>", pad_token="<|im_end|>")
    tokenizer.add_tokens(["<|im_start|>", "assistant\n", *calls])
    tokenizer.chat_template = qwen3_chat_template
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_key_value_heads": 1}
    model = Qwen3ForCausalLM(Qwen3Config(vocab_size=len(tokenizer), num_hidden_layers=1, head_dim=16, **sizes))
    before = model.lm_head.weight.detach().clone()
    trainer = grpo.train(
        model, tokenizer, max_steps=3, output_dir=tmp_path, max_completion_length=48, use_cpu=True, bf16=False
    )
    steps = [step for step in trainer.state.log_history if "reward" in step]
    assert len(steps) == 3
    assert max(step["tools/call_frequency"] for step in steps) > 0
    assert max(step["reward_std"] for step in steps) > 0
    assert not torch.equal(before, model.lm_head.weight)


@pytest.mark.parametrize("game", ["hunt", "duel", "classic", "salvo"])
def test_recorded_chats_are_legal_games_that_state_the_rules_once(game, tmp_path):
    rules = Rules(game=game, **BOARD | {"ships": (3, 2)})
    path = record_text("salvo-hard", tmp_path / "chats.jsonl", rules, games=2)
    chats = [json.loads(line)["messages"] for line in path.read_text().splitlines()]
    assert len(chats) == 2
    for chat in chats:
        assert [message["role"] for message in chat] == ["user", "assistant"] * (len(chat) // 2)
        assert sum("You are playing" in message["content"] for message in chat) == 1
    env = TextGame(make_env(rules))
    env.reset(seed=0, options={"first": "agent"} if rules.is_duel else None)
    steps = [env.step(message["content"]) for message in chats[0][1::2]]
    assert ({step[4]["reply"] for step in steps}, steps[-1][2]) == ({"played"}, True)
    with pytest.raises(UserError, match="already exists"):
        record_text("random", path, rules)


def test_a_policys_mistakes_are_not_recorded(tmp_path):
    with pytest.raises(UserError, match="illegal action"):
        record_text(lambda observation, mask: np.int64(0), tmp_path / "chats.jsonl", RULES, games=1)
    assert list(tmp_path.iterdir()) == []
