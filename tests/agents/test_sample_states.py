import warnings
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import example, given, settings
from scipy.stats import chisquare

from battleship_agents import SamplingWarning, posterior, sample_states
from battleship_env import OPPONENT, GameBatch, Rules, UserError, two_player
from examples import monte_carlo_search
from tests import model
from tests.agents.test_posterior import TEN_SHIPS, as_bits, empty, every_layout, histories
from tests.helpers import HUNT, ROWS_FLEET, Recorder, Scripted, action, make_env, odd_rules, random_action, seeds

UNLIKELY = 1e-4


def hulls(rules, state):
    places = zip(rules.ships, state.fleet, strict=True)
    return tuple(as_bits(rules, model.places(rules, length)[place]) for length, place in places)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(height=4, width=4, ships=(3, 2, 2)),
        Rules(height=3, width=4, ships=(2, 1, 2, 1, 2), reveal="nothing"),
        Rules(height=4, width=5, ships=(1, 2, 1, 1), touching=False, sonar=True),
        Rules(game="salvo", height=4, width=4, ships=(2, 3, 2)),
    ],
)
def test_every_fleet_that_fits_is_equally_likely_and_no_other_is_drawn(rules):
    tested = 0
    for observation, layouts in histories(rules, every_layout(rules), seed=1):
        if 1 < len(layouts) <= 400 and tested < 3:
            drawn = Counter(
                hulls(rules, state) for state in sample_states(rules, observation, 12 * len(layouts), tested)
            )
            assert set(drawn) <= set(map(tuple, layouts.tolist()))
            assert chisquare([drawn[tuple(each)] for each in layouts.tolist()]).pvalue > UNLIKELY
            tested += 1
    assert tested


def test_on_the_standard_board_the_states_have_the_exact_odds():
    env = make_env(rules := Rules())
    env.reset(seed=0)
    observation = [env.step(cell)[0] for cell in (44, 0, 22, 23, 12, 32, 2, 42, 77, 68, 64, 55)][-1]
    states = sample_states(rules, observation, 20_000, seed=0)
    covered = np.mean([state.hidden_board >= 0 for state in states], 0)
    assert covered == pytest.approx(posterior(rules, observation).odds, abs=0.015)
    assert sample_states(rules, observation, 3, seed=1) == sample_states(rules, observation, 3, seed=1)
    assert sample_states(rules, observation, 3, seed=1) != sample_states(rules, observation, 3, seed=2)


@settings(max_examples=50)
@given(odd_rules(games=("hunt", "duel", "duel", "classic")), seeds)
@example(Rules(game="duel", height=5, width=5, ships=(3, 2), max_pings=4), 0)
def test_a_state_shows_the_same_observation_and_mask_and_can_be_played_out(rules, seed):
    rng = np.random.default_rng(seed)
    env = make_env(rules, **({"opponent": Recorder(rules, seed)} if rules.is_duel else {}))
    (observation, info), other, ended = env.reset(seed=seed), make_env(rules), False
    while True:
        with warnings.catch_warnings(action="ignore", category=SamplingWarning):
            (state,) = sample_states(rules, observation, 1, seed)
        seen, told = other.set_state(state)
        assert (seen == observation).all()
        if ended or env.get_state().games.status["winner"][0] == OPPONENT:
            assert state.over
            return
        assert (told["action_mask"] == info["action_mask"]).all()
        if rng.random() < 0.1:
            while not other.get_state().over:
                *_, truncated, last = other.step(random_action(rng, rules, other.action_masks()))
            assert (truncated, last["illegal"]) == (False, False)
        observation, _, ended, _, info = env.step(random_action(rng, rules, info["action_mask"]))


@pytest.mark.parametrize("game", ["classic", "duel", "salvo"])
def test_with_the_true_fleet_the_enemy_sees_and_may_do_what_it_really_does(game):
    """Under `reveal="cells"`, and until the player moves a ship, the order of the enemy's shots shows nowhere."""
    rules, rng = Rules(game=game, height=6, width=6, ships=(3, 2, 2), reveal="cells"), np.random.default_rng(0)
    real, made = GameBatch(rules), GameBatch(rules)
    real.deal(np.arange(1))
    compared = [not name.startswith("volley_") for name in rules.planes]
    while (side := real.to_move()) >= 0:
        if side != OPPONENT and len(real.state().fleet) == len(rules.ships):
            made.deal_position(real.observations()[0].reshape(-1, rules.cells), real.places(OPPONENT))
            assert (made.observations(OPPONENT)[0, compared] == real.observations(OPPONENT)[0, compared]).all()
            assert (made.masks(OPPONENT) == real.masks(OPPONENT)).all()
            assert game != "classic" or made.score(0) == real.score(0)
        mask = real.masks(side)[0]
        mask[rules.actions.first_move : rules.actions.first_place] &= side == OPPONENT
        real.move(side, np.array([random_action(rng, rules, mask)]))


def test_estimates_are_announced_and_still_fit():
    rules = Rules(game="duel")
    env = make_env(rules, opponent=Scripted(rules, [action(rules, "move_4_h", 9, 8)]))
    env.reset(options={"fleet": ROWS_FLEET, "first": "opponent"})
    observation = env.step(0)[0]
    with pytest.warns(SamplingWarning, match="the enemy has repositioned, so the odds of these states are estimates"):
        assert all(state.hidden_board[0, 0] >= 0 for state in sample_states(rules, observation, 50, 0))
    rules = Rules(ships=TEN_SHIPS, touching=False)
    with pytest.warns(SamplingWarning, match="too many layouts to count exactly, so the odds of these states are"):
        states = sample_states(rules, empty(rules), 200, 0)
    assert len({tuple(state.fleet) for state in states}) > 190
    gym.make_vec(HUNT, 200, ships=TEN_SHIPS, touching=False).reset(options={"fleets": [each.fleet for each in states]})


def test_the_second_players_observation_makes_it_the_first():
    env = two_player.env(game="classic")
    env.reset(seed=0, options={"first": "player_1"})
    for _ in range(13):
        env.step(int(env.last()[0]["action_mask"].argmax()))
    seen = env.observe("player_1")["observation"]
    env.set_state(sample_states(env.unwrapped.rules, seen, 1)[0])
    assert env.agent_selection == "player_0"
    assert (env.last()[0]["observation"] == seen).all()


@pytest.mark.parametrize(
    ("rules", "plane", "count", "message"),
    [
        (Rules(), "miss", 1, "no fleet was found that fits"),
        (Rules(), None, 0, "count must be"),
        (Rules(game="duel"), "own_0", 1, "do not show the ships of these rules"),
        (Rules(game="hide"), None, 1, "in Hide the agent fires at none"),
    ],
)
def test_bad_input_is_refused(rules, plane, count, message):
    observation = empty(rules)
    observation[[name == plane for name in rules.planes]] = 1
    with pytest.raises(UserError, match=message):
        sample_states(rules, observation, count)


@pytest.mark.slow
def test_the_example_search_beats_parity(capsys):
    assert monte_carlo_search.main(games=30) > 0
    assert "search is better than parity" in capsys.readouterr().out
