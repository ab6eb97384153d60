"""`ppo` plays the right weights, and they are as strong as the manual says, on the evaluation fleets."""

import pytest

from battleship_agents import compare, evaluate, exploit
from battleship_agents.loading.names import starting_folder
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_env import Rules
from tests.helpers import ROWS_FLEET


def test_ppo_fires_in_the_plain_duel_as_it_does_in_hunt_and_starts_training_from_there():
    plain = Rules(game="duel", sonar=False, reposition=False)
    (duel,) = evaluate("ppo", plain, opponent="random", fleets=[ROWS_FLEET]).recorded_games()
    (alone,) = evaluate("ppo", fleets=[ROWS_FLEET]).recorded_games()
    assert duel.shots(plain) == alone.shots(Rules())
    assert starting_folder("ppo", plain.changed(height=8)).name == "hunt-lattice"
    assert starting_folder("ppo", Rules(game="duel")).name == "duel-varied"


@pytest.mark.parametrize(
    ("rules", "weights"),
    [
        ({}, ["hunt-lattice"]),
        ({"height": 7, "width": 12}, ["hunt-lattice"]),
        ({"sonar": True, "height": 8}, ["hunt-sonar-lattice"]),
        ({"ships": (4, 3, 3, 2, 2, 2, 1, 1, 1, 1), "touching": False}, ["general"]),
        ({"game": "duel", "sonar": False, "reposition": False, "reveal": "nothing"}, ["general"]),
        ({"salvo": 3, "ships": (3, 2)}, ["volleys"]),
        ({"game": "duel", "width": 7}, ["duel-varied"]),
        ({"game": "salvo"}, ["salvo-taught"]),
        ({"game": "classic"}, ["hunt-lattice", "hide-mixed"]),
        ({"game": "classic", "ships": (3, 2)}, ["general"]),
        ({"game": "hide"}, ["hide-mixed"]),
    ],
)
def test_ppo_plays_the_weights_that_suit_the_rules_and_says_which(rules, weights):
    result, names = evaluate("ppo", games=2, **rules), [f"ppo/{name}" for name in weights]
    assert (result.to_dict()["weights"], result.illegal_actions) == (names, 0)
    assert f"ppo played the weights {' and '.join(names)}." in " ".join(str(result).split())


@pytest.mark.slow
def test_the_general_agent_beats_hard_at_the_russian_game():
    results = compare(["ppo/general", "salvo-hard"], ships=(4, 3, 3, 2, 2, 2, 1, 1, 1, 1), touching=False, games=300)
    assert results["salvo-hard"].behind(results["ppo/general"]).low > 0


def test_ppos_own_fleets_cost_hard_more_than_uniform_ones():
    assert evaluate("salvo-hard", fleets="ppo/hide-mixed", games=4000).score.low > 46.5


@pytest.mark.slow
def test_the_robust_network_takes_a_fleet_that_costs_ppo_dear_in_its_stride():
    fleets = exploit("ppo", games=300).fleets[:1]
    assert evaluate("ppo", fleets=fleets).mean_turns > 60
    assert evaluate("ppo/robust", fleets=fleets, games=200).score.high < 51


@pytest.mark.parametrize(("sonar", "games", "most_turns"), [(False, 1000, 45.0), (True, 300, 25.1)])
@pytest.mark.slow
def test_the_shipped_hunters_reach_their_figures(sonar, games, most_turns):
    """Ten points of win rate in a race to sink the fleet are worth about 3 shots, or 0.7 turns with sonar."""
    assert evaluate("ppo", sonar=sonar, games=games).score.high <= most_turns


@pytest.mark.parametrize(
    ("name", "game", "wins"), [("ppo", "duel", 0.752), ("ppo/duel", "duel", 0.872), ("ppo", "salvo", 0.527)]
)
@pytest.mark.slow
def test_the_shipped_duellists_reach_their_figures(name, game, wins):
    """Five points are over two standard errors here, so an agent that had lost ten would fail 99 times in 100."""
    assert evaluate(name, game=game, games=600).win_rate == pytest.approx(wins, abs=0.05)


def test_each_shipped_agent_is_under_a_megabyte():
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in SHIPPED_WEIGHTS.iterdir()]
    assert len(sizes) >= 3
    assert max(sizes) < 1_000_000
