import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from battleship_env import IllegalActionError, Rules
from battleship_env.engine.sample_fleet import count_fits
from battleship_env.engine.state import FLEET
from battleship_env.rules import _least_share_that_fits, make_spec
from tests.helpers import DUEL, HUNT, RANGEFINDER, ROWS_FLEET, SALVO, Scripted, make_env, play_out


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (HUNT, {"height": 27}, "height must be a whole number from 2 to 26, not 27"),
        (HUNT, {"width": 1}, "width must be a whole number from 2 to 26"),
        (HUNT, {"width": 10.0}, "width must be a whole number"),
        (HUNT, {"height": True}, "height must be a whole number"),
        (HUNT, {"ships": ()}, "1 to 16 lengths, not 0"),
        (HUNT, {"ships": (1,) * 17}, "1 to 16 lengths, not 17"),
        (HUNT, {"ships": (3, 0)}, "each length in ships"),
        (HUNT, {"ships": "543"}, "ships must be a list"),
        (HUNT, {"ships": (11,)}, "length 11 cannot fit"),
        (HUNT, {"ships": (10**30,)}, "cannot fit"),
        (HUNT, {"height": 3, "width": 5}, "cover 17 cells"),
        (HUNT, {"height": 5, "width": 5, "touching": False}, "cannot fit on a 5×5 board without touching"),
        (HUNT, {"height": 2, "width": 6, "ships": (2, 2, 1, 1), "touching": False}, "cannot fit"),
        (HUNT, {"height": 26, "width": 26, "ships": (26,) * 14, "touching": False}, "cannot fit"),
        (HUNT, {"height": 16, "width": 16, "ships": (16,) * 16}, "too crowded"),
        (HUNT, {"height": 3, "width": 5, "ships": (4, 4, 4, 2, 1, 1)}, "cannot fit"),
        (HUNT, {"height": 2, "width": 26, "ships": (14,) * 3, "placement": "sequential"}, "cannot fit"),
        (HUNT, {"touching": "no"}, "touching must be True or False"),
        (HUNT, {"placement": "edge"}, "did you mean 'edges'"),
        (HUNT, {"reveal": "all"}, "unknown reveal"),
        (HUNT, {"max_pings": -1}, "max_pings must be a whole number of 0 or more"),
        (HUNT, {"sonnar": True}, "unknown option 'sonnar' .did you mean 'sonar'"),
        (HUNT, {"reposition": True}, "reposition needs a duel"),
        (HUNT, {"opponent": "salvo-hard"}, "opponent needs a duel"),
        (HUNT, {"reward": "win"}, "needs a duel"),
        (HUNT, {"reward": "hit"}, "did you mean 'hits'"),
        (HUNT, {"illegal": "ignore"}, "unknown illegal"),
        (HUNT, {"salvo": "ships"}, "needs a duel"),
        (HUNT, {"salvo": 0}, "salvo must be a whole number of 1 or more"),
        (HUNT, {"salvo": "many"}, "salvo must be a number of shots"),
        (HUNT, {"low": (0, 0)}, "low is a rule of Rangefinder only"),
        (SALVO, {"reveal": "nothing"}, "a smaller volley would tell of a sinking"),
        (SALVO, {"salvo": 17}, "opening turn"),
        (SALVO, {"ships": (1, 1)}, "opening turn"),
        (RANGEFINDER, {"high": (0, 5)}, "must lie 1 to 100 above low"),
        (RANGEFINDER, {"high": (5, 1000)}, "must lie 1 to 100 above low"),
        (RANGEFINDER, {"low": 0}, "low must be a point"),
        (RANGEFINDER, {"low": (0.5, 0)}, "low's x must be a whole number"),
        (RANGEFINDER, {"decimals": -1}, "decimals must be a whole number"),
        (RANGEFINDER, {"sonar": True}, "sonar is not a rule of Rangefinder"),
        (RANGEFINDER, {"opponent": "salvo-hard"}, "Rangefinder is played alone"),
        (DUEL, {"ships": (1,)}, "opening turn"),
        (DUEL, {"opponent": "salvo-harder"}, "did you mean 'salvo-hard'"),
        (DUEL, {"opponent": 3}, "act.observations, masks"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_unplayable_options_are_refused_with_the_cause(make, env_id, options, message):
    with pytest.raises(ValueError, match=message):
        make(env_id, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"height": 4, "width": 4, "ships": (4, 4, 4, 4)},
        {"ships": (4, 3, 3, 2, 2, 2, 1, 1, 1, 1), "touching": False},
        {"height": 16, "width": 16, "ships": (16,) * 16, "placement": "sequential"},
    ],
)
def test_crowded_but_possible_fleets_play(options):
    env = gym.make(HUNT, **options)
    env.reset(seed=0)
    assert play_out(env, np.random.default_rng(0))[-1][0][1].sum() == sum(options["ships"])


@pytest.mark.parametrize("touching", [True, False])
@pytest.mark.parametrize(("height", "width", "ships"), [(10, 10, (5, 4, 2)), (5, 26, (6, 3)), (7, 7, (1, 1, 2, 1))])
def test_the_bound_that_spares_a_trial_of_crowding_is_below_the_truth(height, width, ships, touching):
    rules = Rules(height=height, width=width, ships=ships, touching=touching)
    fits = count_fits(make_spec(rules), np.zeros(1, FLEET)[0], rules.fleet_source, 100_000, -1)
    assert 0 < _least_share_that_fits(rules) < fits / 100_000


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        (
            {},
            {"fleet": [(0, 0, "h"), (0, 4, "v"), *ROWS_FLEET[2:]]},
            r"ship 0 \(A1-E1\) and ship 1 \(E1-E4\) overlap",
        ),
        ({"touching": False}, {"fleet": [(0, 0, "h"), (1, 5, "h"), *ROWS_FLEET[2:]]}, "touch"),
        ({}, {"fleet": [(0, 6, "h"), *ROWS_FLEET[1:]]}, "runs off the board from G1"),
        ({}, {"fleet": [(-1, 0, "h"), *ROWS_FLEET[1:]]}, "row must be a whole number from 0 to 9"),
        ({}, {"fleet": [(0, 0, "x"), *ROWS_FLEET[1:]]}, 'must lie "h" or "v"'),
        ({}, {"fleet": [(0, 0), *ROWS_FLEET[1:]]}, "ship 0 must be"),
        ({}, {"fleet": ROWS_FLEET[1:]}, "each of the 5 ships"),
        ({}, {"flete": ROWS_FLEET}, "did you mean 'fleet'"),
        ({}, {"own_fleet": ROWS_FLEET}, "needs a duel"),
        ({}, ROWS_FLEET, "must be a dict"),
        ({"game": "duel"}, {"first": "me"}, "unknown first 'me'"),
        ({"game": "duel"}, {"own_fleet": [ROWS_FLEET[0]] * 5}, "own_fleet: .* overlap"),
    ],
)
def test_bad_reset_options_leave_the_game_as_it_was(rules, options, message):
    env = make_env(Rules(**rules))
    env.reset(seed=0)
    before = env.get_state()
    with pytest.raises(ValueError, match=message):
        env.reset(seed=1, options=options)
    assert env.get_state() == before


@pytest.mark.parametrize("game", ["hunt", "duel"])
@pytest.mark.parametrize("action", [-1, 1200, 2**70, 1.5, "A1", None, [1, 2]])
def test_an_action_outside_the_space_leaves_the_game_as_it_was(game, action):
    env = make_env(Rules(game=game))
    env.reset(seed=0)
    before = env.get_state()
    with pytest.raises(ValueError, match="outside the action space"):
        env.step(action)
    assert env.get_state() == before


def test_illegal_raise_names_the_action_and_leaves_the_game_as_it_was():
    env = make_env(Rules(illegal="raise"))
    env.reset(seed=0)
    env.step(61)
    before = env.get_state()
    with pytest.raises(IllegalActionError, match="fire B7"):
        env.step(61)
    assert env.get_state() == before


@pytest.mark.parametrize(
    ("reply", "message"), [(5000, "opponent action 5000"), (0.5, "opponent's actions must be whole")]
)
def test_a_failing_opponent_undoes_the_round(reply, message):
    rules = Rules(game="duel")
    env = make_env(rules, opponent=Scripted(rules, [reply]))
    env.reset(seed=0, options={"first": "agent"})
    before = env.get_state()
    with pytest.raises(ValueError, match=message):
        env.step(0)
    assert env.get_state() == before
    assert not env.step(0)[4]["illegal"]


def test_stepping_needs_a_game_in_play():
    env = make_env(Rules())
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    play_out(env, np.random.default_rng(0))
    with pytest.raises(ResetNeeded):
        env.step(0)
