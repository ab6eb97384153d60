import numpy as np
import pytest

from battleship_env import Rules
from tests.helpers import ROWS_FLEET, Scripted, action, make_env, play_out

SMALL_DUEL = Rules(game="duel", height=4, width=4, ships=(2,))


@pytest.mark.parametrize(
    ("reward", "expected"), [(None, [-1, -1, -1, -1]), ("hits", [1, 0, 0, 0]), ("misses", [0, -1, -1, -1])]
)
def test_hunt_pays_for_a_hit_a_miss_a_ping_and_a_forfeit(reward, expected):
    env = make_env(Rules(sonar=True), reward=reward)
    env.reset(options={"fleet": ROWS_FLEET})
    assert [env.step(each)[1] for each in (0, 99, 155, 0)] == expected


def duel_return(reward, own_shots, enemy_shots):
    env = make_env(SMALL_DUEL, reward=reward, opponent=Scripted(SMALL_DUEL, enemy_shots))
    env.reset(options={"fleet": [(0, 0, "h")], "own_fleet": [(0, 0, "h")], "first": "agent"})
    steps = [env.step(shot) for shot in own_shots]
    assert steps[-1][2]
    return sum(step[1] for step in steps)


@pytest.mark.parametrize("reward", ["win", "turns", "hits", "misses"])
def test_losing_sooner_never_pays_and_every_win_beats_every_loss(reward):
    misses = list(range(2, 14))
    quick_loss, slow_loss = duel_return(reward, misses[:2], [0, 1]), duel_return(reward, misses, [*misses[:10], 0, 1])
    near_loss = duel_return(reward, [0, 2], [0, 1])
    quick_win, slow_win = duel_return(reward, [0, 1], [2]), duel_return(reward, [*misses, 0, 1], [*misses, 14])
    assert quick_loss <= slow_loss + 1e-9
    assert max(quick_loss, slow_loss, near_loss) < 0 < slow_win <= quick_win
    if reward == "win":
        assert (quick_loss, quick_win) == (-1, 1)


def test_a_reposition_is_free_and_keeps_the_turn():
    opponent = Scripted(SMALL_DUEL)
    env = make_env(SMALL_DUEL, reward="turns", opponent=opponent)
    env.reset(options={"own_fleet": [(0, 0, "h")], "first": "agent"})
    assert env.step(action(SMALL_DUEL, "move_0_v", 1, 1))[1] == 0
    assert not opponent.seen
    assert env.get_state().own_fleet == [(1, 1, "v")]


@pytest.mark.parametrize("game", ["hunt", "duel"])
def test_illegal_play_is_truncated_after_four_turns_a_cell(game):
    rules = Rules(game=game, height=3, width=3, ships=(2,))
    env = make_env(rules, opponent=Scripted(rules, [0] * 99) if rules.is_duel else None)
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(36)]
    assert [step[3] for step in steps] == [False] * 35 + [True]
    assert (steps[-1][2], steps[-1][4]["turns"]) == (False, 36)
    assert steps[-1][4]["action_mask"].all()
    env.reset()
    assert not play_out(env, np.random.default_rng(0))[-1][3]
