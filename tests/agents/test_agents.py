from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import UnsuitedRulesError, evaluate, make_agent
from battleship_agents.loading.registry import BUILT_IN, names_for
from battleship_env import Rules, UserError
from tests.helpers import ROWS_FLEET, make_env, odd_rules, random_action, seeds

ANY_BOARD = (
    "random",
    "hunt-target",
    "parity",
    "salvo-easy",
    "salvo-medium",
    "salvo-hard",
    "robust",
    "posterior",
    "search",
)


def shots(name, fleet, opening=(), count=100, **rules):
    """The agent's shots as cell names, after an opening that is played for it."""
    env = make_env(Rules(**rules))
    agent, played = make_agent(name, env.rules, seed=0), []
    observation, _ = env.reset(options={"fleet": fleet})
    for cell in opening:
        observation, *_ = env.step((int(cell[1:]) - 1) * 10 + ord(cell[0]) - ord("A"))
    while len(played) < count and not env.get_state().over:
        chosen = agent.act(observation[None], env.action_masks()[None])[0]
        observation, *_ = env.step(chosen)
        played.append(env.rules.action_name(chosen).removeprefix("fire "))
    return played


@pytest.mark.parametrize("name", names_for(Rules()))
def test_every_agent_plays_both_games_and_either_side_of_a_duel(name):
    assert evaluate(name, games=6, illegal="raise").won.all()
    duel = evaluate(name, game="duel", games=6, opponent=name, illegal="raise")
    assert 17 <= duel.turns.min() + 1 <= duel.turns.max() <= 100


@settings(max_examples=40)
@given(odd_rules(), seeds)
def test_agents_finish_any_rules_legally(rules, seed):
    for name in ANY_BOARD:
        result = evaluate(
            name, rules, games=4, seed=seed % 100, opponent=name if rules.is_duel else None, illegal="raise"
        )
        assert result.turns.max() < 3 * rules.cells


@pytest.mark.parametrize("name", names_for(Rules()))
def test_agents_keep_to_a_narrower_mask(name):
    rules, rng = Rules(game="duel"), np.random.default_rng(0)
    env, agent = make_env(rules), make_agent(name, rules, seed=0)
    observation, _ = env.reset(seed=0)
    while not env.get_state().over:
        legal = env.action_masks()
        masks = legal & (rng.random((5, 1200)) < np.array([0.5, 0.05, 0, 0.3, 0])[:, None])
        masks[3, :100] = False
        masks[np.arange(5), [*rng.choice(np.flatnonzero(legal), 4), np.flatnonzero(legal)[-1]]] = True
        assert masks[np.arange(5), agent.act(np.repeat(observation[None], 5, 0), masks)].all()
        observation, *_ = env.step(random_action(rng, rules, legal))


@pytest.mark.parametrize("name", names_for(Rules()))
def test_agents_stay_within_the_mask_or_refuse_on_observations_that_no_game_gives(name):
    rules, rng = Rules(game="duel"), np.random.default_rng(0)
    observations = (rng.random((60, *rules.observation_shape)) < rng.random((60, 22, 1, 1)) ** 3).astype(np.uint8)
    masks = rng.random((60, 1200)) < 0.5
    with pytest.raises(UserError, match="no fleet fits") if BUILT_IN[name].counts_layouts else nullcontext():
        assert masks[np.arange(60), make_agent(name, rules, seed=0).act(observations, masks)].all()


@pytest.mark.parametrize("name", ["random", "salvo-hard", "ppo"])
def test_a_wrong_batch_is_refused(name):
    agent, observations, masks = make_agent(name, Rules()), np.zeros((2, 7, 10, 10), np.uint8), np.ones((2, 100), bool)
    with pytest.raises(ValueError, match=r"pass observation\[None\]"):
        agent.act(observations[0], masks[0])
    with pytest.raises(ValueError, match=r"masks must have shape \(2, 100\)"):
        agent.act(observations, masks[:, :50])
    with pytest.raises(ValueError, match="row 1 allows no action"):
        agent.act(observations, masks * [[True], [False]])
    assert agent.act(observations[:0], masks[:0]).shape == (0,)


def test_without_begin_the_agents_own_seed_decides():
    batch = np.zeros((50, 7, 10, 10), np.uint8), np.ones((50, 100), bool)
    first, twin, other = (make_agent("random", Rules(), seed) for seed in (0, 0, 1))
    opening = first.act(*batch).tolist()
    assert opening == twin.act(*batch).tolist() != other.act(*batch).tolist()
    assert opening != first.act(*batch).tolist()


def test_tables_are_fired_lowest_number_first():
    fleet = [(0, 0, "h"), (9, 0, "h"), (0, 9, "v"), (7, 9, "v"), (4, 0, "v")]
    assert shots("spiral", fleet, count=5) == ["F5", "E6", "F7", "G6", "H5"]
    assert shots("j2fk2", fleet, count=5) == ["F6", "E5", "G7", "D4", "H8"]


DIAGONAL = ["A1", "B2", "C3", "D4", "E5", "F6", "G7", "H8", "I9", "J10"]
OFF_DIAGONAL = [(0, 5, "h"), (9, 0, "h"), (8, 0, "h"), (7, 0, "h"), (1, 8, "h")]
TWO, THREES, FOUR = ["I2", "J2"], ["A8", "B8", "C8", "A9", "B9", "C9"], ["A10", "B10", "C10", "D10"]


@pytest.mark.parametrize(
    ("sunk", "next_shot"),
    [
        ([], "D6"),
        (THREES + FOUR, "D6"),
        (TWO, "C6"),
        (TWO + THREES[:3], "C6"),
        (TWO + THREES, "B6"),
        (TWO + THREES + FOUR, "A6"),
    ],
)
def test_j2fk2_changes_table_as_the_small_ships_sink(sunk, next_shot):
    assert shots("j2fk2", OFF_DIAGONAL, DIAGONAL + sunk, count=1) == [next_shot]


def test_the_line_routine_tries_neighbours_then_extends_both_ends():
    assert shots("hunt-target", ROWS_FLEET, ["B3"], count=5) == ["B2", "C3", "D3", "E3", "A3"]


def test_the_line_routine_goes_back_to_a_hit_that_a_sinking_leaves_open():
    side_by_side = [(9, 0, "h"), (7, 0, "h"), (5, 0, "h"), (0, 2, "v"), (0, 0, "h")]
    assert shots("spiral", side_by_side, ["C1", "A1", "B1"], count=3) == ["D1", "C2", "C3"]


def test_parity_hunts_on_one_colour_and_still_finds_a_ship_of_length_one():
    played = shots("parity", [(0, 0, "h")], ships=(1,))
    assert {(ord(cell[0]) + int(cell[1:])) % 2 for cell in played[:50]} == {(ord("B") + 1) % 2}
    assert played[-1] == "A1"


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        ("j2fk2", {"height": 8}, "j2fk2 cannot play a 8×10 board"),
        ("j2fk2", {"ships": (4, 3)}, "j2fk2 cannot play ships"),
        ("spiral", {"width": 12}, "firing table is 10×10"),
        ("heron", {}, "heron cannot play Hunt"),
        ("salvo-hard", {"game": "rangefinder"}, "choose from random, heron, lattice, ppo"),
        ("ppo", {"sonar": True, "ships": (3, 2)}, "no shipped weights for these rules"),
    ],
)
def test_an_agent_refuses_rules_that_it_cannot_play(name, rules, message):
    with pytest.raises(UnsuitedRulesError, match=message):
        make_agent(name, Rules(**rules))


def test_an_unknown_agent_gets_a_suggestion():
    with pytest.raises(ValueError, match="did you mean 'salvo-hard'"):
        make_agent("salvo_hard", Rules())
