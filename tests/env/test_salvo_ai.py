import numpy as np
import pytest

from battleship_env import Rules, SalvoAI
from tests import model
from tests.helpers import ROWS_FLEET, Scripted, action, make_env

DUEL = Rules(game="duel")


def choice(rules, level, env, observation, seed=0):
    chosen = SalvoAI(rules, level, seed).act(observation[None], env.action_masks()[None])[0]
    return rules.action_planes[chosen // rules.cells], divmod(int(chosen) % rules.cells, rules.width)


def after_enemy_plays(rules, *moves):
    env = make_env(rules, opponent=Scripted(rules, [action(rules, *move) for move in moves]))
    observation, _ = env.reset(seed=0, options={"own_fleet": ROWS_FLEET, "fleet": ROWS_FLEET, "first": "opponent"})
    for cell in range(len(moves) - 1):
        observation, *_ = env.step(99 - cell)
    return env, observation


@pytest.mark.parametrize(("level", "dodges"), [("salvo-easy", False), ("salvo-medium", True), ("salvo-hard", True)])
@pytest.mark.parametrize(("rules", "threat"), [(DUEL, ("sonar", 2, 4)), (DUEL.changed(sonar=False), ("fire", 2, 4))])
def test_a_level_dodges_with_the_threatened_ship(level, dodges, rules, threat):
    assert choice(rules, level, *after_enemy_plays(rules, threat))[0].startswith("move_1") == dodges


@pytest.mark.parametrize("moves", [[("sonar", 5, 7)], [("fire", 2, 4)], [("fire", 2, 3), ("sonar", 2, 4)]])
def test_no_dodge_for_an_empty_ping_a_near_miss_with_sonar_or_a_damaged_ship(moves):
    assert choice(DUEL, "salvo-hard", *after_enemy_plays(DUEL, *moves))[0] in ("fire", "sonar")


def test_only_hard_pings():
    rules = Rules(sonar=True)
    env = make_env(rules)
    observation, _ = env.reset(seed=0)
    assert [choice(rules, f"salvo-{level}", env, observation)[0] for level in ("easy", "medium", "hard")] == [
        "fire",
        "fire",
        "sonar",
    ]


def test_easy_hunts_in_proportion_to_the_placement_counts():
    rules, count = Rules(height=3, width=4, ships=(3,)), 20_000
    observations, masks = np.zeros((count, *rules.observation_shape), np.uint8), np.ones((count, 12), bool)
    observations[:, 0, 0, 1], masks[:, 1] = 1, False
    covering = np.zeros((3, 4))
    for cells in model.places(rules, 3).values():
        for cell in cells if (0, 1) not in cells else ():
            covering[cell] += 1
    shots = np.bincount(SalvoAI(rules, "salvo-easy", 0).act(observations, masks), minlength=12)
    assert shots / count == pytest.approx(covering.ravel() / covering.sum(), abs=0.01)


def test_medium_and_hard_follow_a_line_where_easy_tries_any_neighbour():
    rules = Rules()
    env = make_env(rules)
    env.reset(options={"fleet": [(5, 2, "h"), *[(row, 0, "h") for row in (0, 1, 8, 9)]]})
    env.step(54)
    observation, *_ = env.step(55)
    shots = {
        level: {choice(rules, f"salvo-{level}", env, observation, seed)[1] for seed in range(60)}
        for level in ("easy", "medium", "hard")
    }
    assert shots["medium"] | shots["hard"] <= {(5, 3), (5, 6)}
    assert shots["easy"] == {(5, 3), (5, 6), (4, 4), (4, 5), (6, 4), (6, 5)}


def test_hard_finds_a_ship_that_hid_in_water_read_as_empty():
    rules = Rules(game="duel", height=3, width=6, ships=(2,), max_pings=2)
    replies = [action(rules, *move) for move in [("sonar", 0, 0), ("move_0_h", 1, 0), ("sonar", 2, 0)]]
    env = make_env(rules, opponent=Scripted(rules, replies))
    env.reset(options={"fleet": [(0, 4, "h")], "own_fleet": [(0, 0, "h")], "first": "agent"})
    env.step(action(rules, "sonar", 1, 1))
    observation, *_ = env.step(action(rules, "sonar", 1, 4))
    assert choice(rules, "salvo-hard", env, observation)[1][1] <= 3
