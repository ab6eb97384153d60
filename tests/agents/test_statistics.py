"""Each kind of interval covers the truth about 95% of the time, and verdicts say what they should."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import special, stats

from battleship_agents import compare, evaluate, round_robin
from battleship_agents.comparison.ratings import POINTS, bradley_terry
from battleship_agents.statistics import (
    Verdict,
    gap_between_means,
    gap_between_rates,
    interquartile_mean_of,
    mean_of,
    percent_text,
    rate_of,
)


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.parametrize("games", [4, 100])
def test_means_and_paired_differences_of_real_games_are_covered(games):
    results, rng = compare(["parity", "spiral"], games=1000), np.random.default_rng(0)
    for population in (results["spiral"].turns, results["parity"].turns - results["spiral"].turns):
        assert 0.92 < coverage(map(mean_of, rng.choice(population, (600, games))), population.mean()) < 0.975


@pytest.mark.parametrize(("rate", "games"), [(0.5, 30), (0.02, 100)])
def test_win_rates_are_covered(rate, games):
    """Exactly: each number of wins counts by its chance."""
    wins = np.arange(31)
    covers = [coverage([rate_of(np.arange(games) < each)], rate) for each in wins]
    assert 0.93 < stats.binom.pmf(wins, games, rate) @ covers < 0.975


@pytest.mark.parametrize(("ahead", "behind", "games"), [(0.3, 0.2, 15), (0.2, 0.1, 300), (0.02, 0.0, 40)])
def test_gaps_between_win_rates_are_covered_even_where_the_two_seldom_differ(ahead, behind, games):
    trials = np.random.default_rng(1).choice([1, -1, 0], (600, games), p=[ahead, behind, 1 - ahead - behind])
    assert 0.93 < coverage(map(gap_between_rates, trials), ahead - behind) <= (0.975 if behind else 1)


@pytest.mark.parametrize("shared_luck", [0, 0.9])
def test_ratings_are_covered_although_all_pairs_share_fleets(shared_luck):
    strengths, pairs = np.array([0.9, 0.1, -0.2, -0.8]), list(itertools.combinations(range(4), 2))
    chances = special.expit([strengths[first] - strengths[second] for first, second in pairs])[:, None]
    rng, fits = np.random.default_rng(2), []
    for _ in range(250):
        luck = np.where(rng.random((6, 80)) < shared_luck, rng.random(80), rng.random((6, 80)))
        fits.append(bradley_terry(4, pairs, np.where(luck < chances, 1, -1)))
    assert 0.92 < coverage([fit.of(0) for fit in fits], POINTS * 0.9) < 0.985
    assert 0.92 < coverage([fit.gap(1, 2) for fit in fits], POINTS * 0.3) < 0.985


def test_ratings_stay_finite_and_uncertain_when_one_agent_wins_everything():
    fit = bradley_terry(2, [(0, 1)], np.ones((1, 50), np.int8))
    assert fit.gap(0, 1).value == pytest.approx(POINTS * math.log(50.5 / 0.5))
    assert 0 < fit.gap(0, 1).low < fit.gap(0, 1).value - 100
    assert not Verdict("a", "b", bradley_terry(2, [(0, 1)], np.ones((1, 2), np.int8)).gap(0, 1), 2).told_apart


def test_a_few_games_that_agree_prove_nothing():
    assert mean_of(np.full(5, 3)).interval() is None
    assert mean_of(np.full(6, 3)).interval() == [3, 3]
    assert "too few" in str(Verdict("a", "b", mean_of(np.full(2, 3)), 2))
    assert "scored the same" in str(compare(["spiral", "spiral"], games=20))


def test_the_games_needed_tell_two_agents_apart_four_times_in_five():
    rng = np.random.default_rng(3)
    pilot = 1 + 8 * stats.zscore(rng.normal(size=100), ddof=1)
    verdict = Verdict("a", "b", mean_of(pilot), 100)
    assert f"a and b cannot be told apart: about {verdict.games_needed} games" in str(verdict)
    assert 0.75 < 1 - coverage(map(mean_of, rng.normal(1, 8, (400, verdict.games_needed))), 0) < 0.88


def test_a_comparison_says_which_gaps_are_real():
    comparison = compare(["random", "j2fk2", "spiral"], games=40)
    assert [verdict["told_apart"] for verdict in comparison.to_dict()["verdicts"]] == [False, True, True]
    assert "cannot be told apart: about" in str(comparison)
    assert str(comparison["random"].versus(comparison["spiral"])) == "spiral is better than random."


def test_a_round_robin_holds_the_duels_that_evaluate_would():
    robin = round_robin(["parity", "random", "salvo-hard", "salvo-easy"], games=60, seed=4)
    assert (robin.agents[0], robin.agents[-1], robin.games, robin.spec.seed) == ("salvo-hard", "random", 60, 4)
    duel = evaluate("parity", game="duel", opponent="salvo-easy", games=60, seed=4)
    assert robin.win_rate("parity", "salvo-easy") == duel.score
    assert robin.win_rate("salvo-easy", "parity").value == pytest.approx(1 - duel.win_rate)
    assert sum(rating.value for rating in robin.ratings.values()) == pytest.approx(0, abs=1e-6)
    assert json.loads(json.dumps(robin.to_dict(), allow_nan=False))["win_matrix"][0][::3] == [None, 1]
    assert "100.0%" in str(robin)


def test_a_duel_that_nobody_wins_is_a_draw():
    robin = round_robin({"a": lambda *_: 0, "b": lambda *_: 0}, height=3, width=3, ships=(2,), games=6)
    assert robin.win_rate("a", "b").value == robin.win_rate("b", "a").value == 0
    assert robin.ratings["a"].value == pytest.approx(0)


@pytest.mark.parametrize(
    ("wins", "games", "text"),
    [
        (0, 200, "0.0% (0.0 to 1.9)"),
        (199, 200, "99.5% (97.2 to 99.9)"),
        (0, 20_000, "0.0% (0.000 to 0.019)"),
        (100, 200, "50.0% ± 6.9"),
        (6000, 20_000, "30.0% ± 0.6"),
    ],
)
def test_a_lopsided_interval_is_given_by_its_ends(wins, games, text):
    assert percent_text(rate_of(np.arange(games) < wins)) == text


@pytest.mark.parametrize(("wins", "told_apart"), [(10, True), (9, True), (8, False), (5, False)])
def test_a_round_robin_of_two_agrees_with_the_sign_test(wins, told_apart):
    fit = bradley_terry(2, [(0, 1)], np.where(np.arange(10) < wins, 1, -1)[None])
    assert (fit.of(0).low > 0, fit.of(1).high < 0) == (told_apart, told_apart)
    assert Verdict("a", "b", fit.gap(0, 1), 10).told_apart == (stats.binomtest(wins, 10).pvalue < 0.05) == told_apart


def test_no_sweep_of_a_round_robin_is_called_a_tie():
    robin = round_robin(["salvo-hard", "salvo-easy", "salvo-medium", "random"], games=10)
    sweeps = [pair for pair in itertools.permutations(robin.agents, 2) if robin.win_rate(*pair).value == 1]
    assert len(sweeps) >= 3
    assert all(robin.versus(*pair).told_apart for pair in sweeps)


@pytest.mark.parametrize(("agents", "games"), [(2, 10), (4, 10), (4, 40)])
def test_equal_agents_are_seldom_told_apart_in_a_round_robin(agents, games):
    pairs, rng = list(itertools.combinations(range(agents), 2)), np.random.default_rng(4)
    fits = (bradley_terry(agents, pairs, rng.choice([1, -1], (len(pairs), games))) for _ in range(150))
    assert coverage([fit.gap(0, 1) for fit in fits], 0) > 0.93


def test_equal_scores_against_a_third_agent_do_not_hide_who_wins_a_duel():
    level = Verdict("a", "b", gap_between_rates(np.zeros(40)), 40, opponent="c")
    assert "against c: each won as often, and only a round robin can say" in str(level)
    met = level._replace(duels=rate_of(np.arange(40) < 7))
    assert str(met) == "a and b score about as well against c, but b wins 82.5% of their own duels."


def test_a_shares_interval_stays_within_its_limits():
    assert percent_text(mean_of(np.array([0.46, 0.594])).within(0, 1)) == "52.7% (0.0 to 100.0)"
    assert mean_of(np.array([0.5])).within(0, 1).interval() is None


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_means_interquartile_means_and_gaps_over_seeds_are_covered(seeds):
    rng = np.random.default_rng(5)
    first, second = rng.normal(45, 1, (300, seeds)), rng.normal(44, 3, (300, seeds + 2))
    assert 0.91 < coverage(map(mean_of, first), 45) < 0.98
    assert 0.91 < coverage(map(interquartile_mean_of, first), 45) < 0.98
    assert 0.91 < coverage(map(gap_between_means, first, second), 1) < 0.98
    welch = stats.ttest_ind(first[0], second[0], equal_var=False).confidence_interval()
    assert gap_between_means(first[0], second[0])[1:] == pytest.approx(tuple(welch))
