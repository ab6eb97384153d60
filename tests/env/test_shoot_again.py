"""A hit keeps the turn. The model, the vector env, PettingZoo and replays also meet the rule through `odd_rules`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from battleship_agents import UnsuitedRulesError, compare, evaluate
from battleship_env import Replay, Rules, SalvoAI, two_player
from tests.helpers import DUEL, Scripted, action, make_env

RULES = Rules(game="duel", height=4, width=4, ships=(3,), shoot_again=True)
START = {"fleet": [(0, 0, "h")], "own_fleet": [(0, 0, "h")], "first": "agent"}
TINY = {"height": 2, "width": 2, "ships": (1,), "shoot_again": True, "sonar": False, "reposition": False}


@pytest.mark.parametrize(
    ("reward", "expected"),
    [("hits", [1 / 3, 0, 1 / 3, 0, 0]), ("turns", [0, 0, 0, -1 / 64, -1 / 64]), ("misses", [0, 0, 0, 0, -1 / 64])],
)
def test_a_run_of_hits_and_its_closing_miss_are_one_turn(reward, expected):
    opponent = Scripted(RULES)
    env = make_env(RULES, opponent=opponent, reward=reward)
    env.reset(options=START)
    paid, replies = [], []
    for each in (0, action(RULES, "move_0_h", 1, 0), 1, 15, 14):
        paid.append(env.step(each)[1])
        replies.append(len(opponent.seen))
    assert (paid, replies) == (pytest.approx(expected), [0, 0, 0, 1, 2])
    assert env.step(2)[4]["turns"] == 3


def test_a_loss_in_the_opening_turn_is_reported_by_the_first_step_and_replays_without_it(tmp_path):
    env = make_env(RULES, opponent=Scripted(RULES, [0, 1, 2]))
    env.start_recording()
    env.reset(options=START | {"first": "opponent"})
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["won"], info["turns"]) == (-1, True, False, 0)
    env.get_replay().save(tmp_path / "game.json")
    assert Replay.load(tmp_path / "game.json") == Replay(RULES, env.get_replay().start, (0, 1, 2))


def test_in_pettingzoo_an_opening_turn_wins_at_once():
    env = two_player.env(**RULES.to_dict())
    env.reset(options=START | {"first": "player_1"})
    for shot in range(3):
        assert env.agent_selection == "player_1"
        env.step(shot)
    assert (env.terminations["player_0"], env.rewards) == (True, {"player_0": -1, "player_1": 1})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("opponent", ["salvo-hard", SalvoAI(Rules(game="duel", **TINY))])
def test_the_vector_env_reports_every_such_loss(mode, opponent):
    ours = gym.make_vec(DUEL, 6, autoreset_mode=mode, opponent=opponent, **TINY)
    theirs = gym.make_vec(DUEL, 6, "sync", vector_kwargs={"autoreset_mode": mode}, **TINY)
    (_, info), _, unplayed = ours.reset(seed=0), theirs.reset(seed=0), 0
    for _ in range(40):
        actions = info["action_mask"].argmax(1)
        (*step, info), (*expected, _) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(step, expected)
        unplayed += (step[2] & (info.get("final_info", info).get("turns", 1) == 0)).sum()
    assert unplayed > 5


def test_salvo_ai_and_the_baselines_play_it_and_a_network_that_never_met_it_refuses():
    result = evaluate("salvo-hard", opponent="parity", games=1000, rules=RULES)
    assert (result.illegal_actions, result.turns.min(), (~(result.won | result.lost)).sum()) == (0, 0, 0)
    assert result.win_rate > 0.5
    assert [game.replay(RULES).frames()[-1][1].over for game in result.recorded_games()[:20]] == [True] * 20
    assert list(compare(game="duel", shoot_again=True, games=2).skipped) == ["ppo"]
    with pytest.raises(UnsuitedRulesError, match="shoot_again"):
        evaluate("ppo/duel", shoot_again=True)


@pytest.mark.parametrize("rules", [{}, {"game": "salvo"}, {"game": "duel", "salvo": 2}, {"game": "rangefinder"}])
def test_it_needs_a_duel_with_one_shot_a_turn(rules):
    with pytest.raises(ValueError, match="shoot_again"):
        Rules(shoot_again=True, **rules)
