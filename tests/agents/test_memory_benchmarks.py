"""Evaluation on the memory benchmarks: what a policy is shown, its score, and the scale that it is read against."""

import json

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_equal
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO

from battleship_agents import (
    Report,
    UnsuitedRulesError,
    compare,
    evaluate,
    export_games,
    read_games,
    reference_scores,
    sampling,
)
from battleship_env import BENCHMARKS, MemoryRules, Rules, UserError
from battleship_env.wrappers import MaskedDict
from battleship_train import make_sb3_env
from battleship_train.app.cli import main
from tests.helpers import HUNT, MEMORY, ROOT

BOARD = {"height": 3, "width": 4, "ships": (2, 2)}
EASY = BOARD | {"benchmark": "popgym-easy"}
TINY_LSTM = {"lstm_hidden_size": 32, "net_arch": []}


class Hashing:
    """Each shot depends on all that it has been shown in the game, so that any difference shows."""

    def __init__(self, rules):
        self.points, self.shape, self.sums = rules.task.takes_points, (rules.height, rules.width), np.zeros(500, int)

    def begin(self, rows, seeds):
        self.sums[rows] = 0

    def act(self, observations, masks):
        shown = np.column_stack([observations, masks])
        sums = self.sums[: len(masks)]
        sums[:] = (31 * sums + 7 + shown @ np.arange(1, shown.shape[1] + 1)) % 1009
        cells = sums % masks.shape[1]
        return np.column_stack(np.unravel_index(cells, self.shape)) if self.points else cells


def env_returns(env, trial, begin, act):
    for seed in trial.seeds:
        (observation, info), rewards = env.reset(seed=seed), []
        begin()
        while "turns" not in info:
            observation, reward, _, _, info = env.step(act(observation, info))
            rewards.append(reward)
        yield sum(rewards)


@pytest.mark.parametrize("previous_action", [False, True])
@pytest.mark.parametrize("name", ["popgym-easy", "pobax"])
def test_a_policy_is_shown_and_paid_just_what_the_env_shows_and_pays(name, previous_action):
    options = BOARD | {"benchmark": name, "previous_action": previous_action}
    result, env = evaluate(Hashing, games=30, **options), gym.make(MEMORY, **options)
    policy = Hashing(env.unwrapped.rules)

    def act(observation, info):
        return policy.act(np.array([observation]), info.get("action_mask", np.ones(12))[None])[0]

    assert not result.faults
    assert len(set(result.returns)) > 2
    assert result.returns == pytest.approx(list(env_returns(env, result.trial, lambda: policy.begin(0, 0), act)))


def test_a_function_sees_a_blank_observation_as_each_game_starts():
    def sweep(observation, mask):
        assert mask.all()
        row, column = observation[1:4].argmax(), observation[4:].argmax()
        return divmod(4 * row + column + 1, 4) if observation.any() else (0, 0)

    result = evaluate(
        sweep, fleets=[[(0, 0, "h"), (0, 2, "h")], [(0, 0, "h"), (2, 2, "h")]], previous_action=True, **EASY
    )
    assert (result.turns.tolist(), result.illegal_actions) == ([4, 12], 0)
    assert result.returns == pytest.approx([1, 0])


def test_a_shot_off_the_board_is_a_fault_that_scores_the_worst():
    class Straying(Hashing):
        def act(self, observations, masks):
            return super().act(observations, masks) + 4 * observations[:, None]

    with pytest.raises(ValueError, match=r"failed in every game.*a column from 0 to 3"):
        evaluate(Straying, games=20, **EASY)
    result = evaluate(lambda hit, mask: (0, 4 * hit), games=20, **EASY)
    assert "a column from 0 to 3" in result.faults[0].reason
    assert result.returns[[fault.game for fault in result.faults]] == pytest.approx(-12 / 8)


@pytest.mark.parametrize("name", ["popgym-easy", "pobax"])
def test_the_exact_scores_are_those_of_such_play(name):
    envs = gym.make_vec(MEMORY, 4000, benchmark=name, **BOARD)
    scores, returns, playing = reference_scores(envs.rules), np.zeros(4000), np.ones(4000, bool)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    while playing.any():
        _, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
        returns += rewards * playing
        playing &= ~terminated & ~truncated
    assert scores.memoryless == pytest.approx(returns.mean(), abs=3 * returns.std() / 4000**0.5)
    never_repeating = evaluate("random", envs.rules, games=4000).score
    assert scores.never_repeating == pytest.approx(never_repeating.value, abs=1.5 * never_repeating.margin)
    assert scores.perfect_memory is None


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_manual_shows_each_benchmarks_scores(name):
    scores = reference_scores(name)
    row = f"| `{name}` | {scores.memoryless:.3f} | {scores.never_repeating:.3f} | {scores.perfect_memory.value:.3f} ±"
    assert row.replace("| -", "| −") in (ROOT / "docs/results.md").read_text(encoding="utf-8")


def test_the_perfect_memory_score_is_that_of_its_agent():
    scores = reference_scores("popgym-easy")
    again = evaluate(scores.agent, benchmark="popgym-easy", games=60).score
    assert again.low < scores.perfect_memory.value < again.high


def test_results_are_ranked_by_return_and_shown_on_the_scale():
    comparison = compare([Hashing, "random", "salvo-hard"], benchmark="popgym-easy", games=40)
    assert [each.agent for each in comparison.results] == ["salvo-hard", "random", "Hashing"]
    assert comparison["Hashing"].behind(comparison["random"]).low > 0
    assert comparison.to_dict()["references"]["never_repeating"] == pytest.approx(4 / 52)
    assert "Hunt, benchmark=popgym-easy, 40 games" in str(comparison)
    assert "never repeating a shot 0.077" in str(comparison)
    assert "illegal" not in str(comparison)
    assert evaluate("random", benchmark="pobax", fleets="edges", games=2).trial.references.perfect_memory is None


@pytest.mark.parametrize("file", ["games.csv", "games.json"])
def test_an_export_keeps_the_returns(file, tmp_path):
    result = evaluate(Hashing, games=6, **EASY)
    for path in (export_games(result, tmp_path / file), ROOT / "tests/samples" / file.replace(".", "-v1-memory.")):
        assert read_games(path).trial == result.trial
        assert_equal(read_games(path).returns, result.returns)


def test_a_report_has_the_scale_and_a_command_that_repeats_it(tmp_path):
    page = Report(compare([Hashing, "random"], games=6, **EASY), diagnosed_games=1).save(tmp_path / "page.html")
    assert "Memoryless play scores" in page.read_text(encoding="utf-8")
    assert "--benchmark=popgym-easy" in page.read_text(encoding="utf-8")


def test_a_policy_named_by_its_file_plays_alike_from_the_command(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "def policy(shown, mask):\n    return int(shown[0]), int(shown[4:].argmax() + 1) % 4\n"
    )
    flags = "--benchmark popgym-easy --previous-action --height 3 --width 4 --ships 2,2 --games 20 --json"
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", f"{tmp_path}/mine.py:policy", *flags.split()])
    here = evaluate(
        lambda shown, _: (int(shown[0]), (shown[4:].argmax() + 1) % 4), games=20, previous_action=True, **EASY
    )
    assert json.loads(capsys.readouterr().out)["mean_return"] == here.score.value
    assert not here.faults


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"previous_action": True}, "previous_action goes with one"),
        ({"rules": Rules(), "benchmark": "pobax"}, "a benchmark has its own rules"),
        ({"benchmark": "pobax", "game": "duel"}, "not game"),
        ({"benchmark": "popgym"}, "popgym-easy"),
    ],
)
def test_rules_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        evaluate("random", **options)


@pytest.mark.parametrize("previous_action", [False, True])
@pytest.mark.slow
def test_a_recurrent_model_plays_as_it_does_in_its_env_live_or_from_its_zip(previous_action, tmp_path):
    env = make_sb3_env(MEMORY, 2, previous_action=previous_action, **EASY)
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=16, batch_size=32, n_epochs=1, policy_kwargs=TINY_LSTM, seed=0)
    for weights in model.learn(32).policy.parameters():
        weights.data.normal_(std=3.0 if weights.ndim == 2 else 1.0)  # so that its shots depend on what it remembers
    model.save(tmp_path / "model.zip")
    result, state = evaluate(model, games=8), [None]

    def act(observation, _):
        action, state[0] = model.predict(observation, state[0], deterministic=True)
        return action

    single = gym.make(MEMORY, previous_action=previous_action, **EASY)
    assert result.trial.rules == MemoryRules(**EASY)
    assert result.returns == pytest.approx(list(env_returns(single, result.trial, lambda: state.insert(0, None), act)))
    from_zip = evaluate(tmp_path / "model.zip", allow_pickle=True, games=8, **EASY)
    assert_equal(from_zip.recording.moves, result.recording.moves)
    assert len(set(result.recording.moves["action"])) > 2


def test_masks_and_wrappers_reach_a_model():
    pobax = gym.make(MEMORY, benchmark="pobax", **BOARD)
    assert evaluate(MaskablePPO("MultiInputPolicy", MaskedDict(pobax)), games=5).illegal_actions == 0
    flat = PPO("MlpPolicy", gym.wrappers.FlattenObservation(gym.make(MEMORY, **EASY)))
    assert not evaluate(flat, games=5).faults


def test_a_model_that_sees_the_board_cannot_play():
    with pytest.raises(UnsuitedRulesError, match=r"these rules have shape \(13,\) .* and Discrete\(12\)"):
        evaluate(PPO("MlpPolicy", gym.make(HUNT, reveal="nothing", **BOARD)), benchmark="pobax", **BOARD)


@pytest.mark.parametrize(("env_id", "options"), [(HUNT, BOARD), (MEMORY, EASY)])
def test_a_sampling_recurrent_model_draws_its_shots_and_repeats_its_result(env_id, options):
    model = RecurrentPPO("MlpLstmPolicy", gym.make(env_id, **options), policy_kwargs=TINY_LSTM, seed=0)
    drawn, again, likeliest = (evaluate(each, games=20) for each in (sampling(model), sampling(model), model))
    assert_equal(drawn.recording.moves, again.recording.moves)
    assert (drawn.agent, drawn.trial, drawn.faults) == ("RecurrentPPO", likeliest.trial, [])
    assert len({game.moves["action"][0] for game in drawn.recorded_games()}) > 5
    assert drawn.illegal_actions < likeliest.illegal_actions
    with pytest.raises(UserError, match="takes a Stable-Baselines3 model"):
        sampling("model.zip")
