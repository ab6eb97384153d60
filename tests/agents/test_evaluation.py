import json
import pydoc
import shutil

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from battleship_agents import UnsuitedRulesError, compare, compare_all_games, evaluate, evaluation_seed, round_robin
from battleship_agents.loading.networks import SHIPPED_WEIGHTS
from battleship_agents.statistics import mean_of, rate_of
from battleship_env import FIRST_RESERVED_SEED, Rules, SalvoAI, UserError
from tests.helpers import DUEL, HUNT, ROOT


class InOrder:
    def act(self, observations, masks):
        return masks.argmax(1)


def test_evaluation_games_are_the_envs_games_of_reserved_seeds():
    result, env = evaluate(InOrder(), games=503, seed=2), gym.make(HUNT)
    for game in (0, 1, 499, 502):
        assert evaluation_seed(game, seed=2) >= FIRST_RESERVED_SEED
        env.reset(seed=evaluation_seed(game, seed=2))
        assert result.turns[game] == np.flatnonzero(env.unwrapped.get_state().hidden_board >= 0)[-1] + 1


def test_seats_alternate_in_a_duel():
    result = evaluate(InOrder(), game="duel", games=503)
    env = gym.make(DUEL)
    for game in (0, 1, 2, 3, 501, 502):
        _, info = env.reset(seed=evaluation_seed(game), options={"first": ["agent", "opponent"][game % 2]})
        while "won" not in info:
            info = env.step(info["action_mask"].argmax())[4]
        assert (result.turns[game], result.won[game]) == (info["turns"], info["won"])


def test_a_game_plays_alike_whatever_else_is_played():
    few, many = evaluate("salvo-easy", games=7), evaluate(SalvoAI(Rules(), "salvo-easy", seed=9), games=600)
    assert few.turns.tolist() == many.turns[:7].tolist() != evaluate("salvo-easy", games=7, seed=1).turns.tolist()


def test_an_agent_with_memory_keeps_each_game_in_its_row():
    class Counting:
        def begin(self, rows, seeds):
            assert not set(seeds.tolist()) & {evaluation_seed(game) for game in range(600)}
            self.next_cell = np.zeros(len(rows), int)

        def act(self, observations, masks):
            self.next_cell += 1
            return self.next_cell - 1

    assert evaluate(Counting(), games=600).turns.tolist() == evaluate(InOrder(), games=600).turns.tolist()


def test_illegal_play_is_counted_and_scored_at_the_turn_limit():
    class Stuck:
        def act(self, observations, masks):
            return np.zeros(len(masks), int)

    result = evaluate(Stuck(), games=3)
    assert (result.mean_turns, result.illegal_actions, result.won.any()) == (400, 3 * 399, False)
    assert "Stuck played 1,197 illegal actions" in str(result)


def test_intervals_agree_with_scipy():
    samples = np.random.default_rng(0).integers(20, 70, 5000)
    assert mean_of(samples)[1:] == pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))
    for wins in (0, 13, 40):
        wilson = stats.binomtest(wins, 40).proportion_ci(method="wilson")
        assert rate_of(np.arange(40) < wins)[1:] == pytest.approx(tuple(wilson), abs=1e-12)


@pytest.mark.parametrize("game", ["hunt", "duel", "salvo"])
def test_a_level_by_name_plays_the_games_of_that_agent_object(game):
    """After the first 500 games, which are recorded, a name plays inside the engine."""
    rules = Rules(game=game, height=6, width=6, ships=(3, 2, 2))
    named, seated = (evaluate(agent, rules, games=560) for agent in ("salvo-hard", SalvoAI(rules)))
    assert (named.turns.tolist(), named.won.tolist()) == (seated.turns.tolist(), seated.won.tolist())


def test_compare_ranks_and_pairs():
    comparison = compare(["random", "parity", "spiral", "spiral"], games=300)
    assert [result.agent for result in comparison.results] == ["spiral", "spiral (2)", "parity", "random"]
    _, twin, parity, _ = comparison.to_dict()["results"]
    assert twin["behind_best_interval"] == [0, 0]
    assert parity["behind_best_interval"] == pytest.approx(
        tuple(stats.ttest_rel(comparison["parity"].turns, comparison["spiral"].turns).confidence_interval())
    )
    assert (parity["median_turns"], parity["worst_turns"]) == (
        np.median(comparison["parity"].turns),
        max(comparison["parity"].turns),
    )
    with pytest.raises(ValueError, match="same rules, games, seed"):
        comparison["parity"].behind(evaluate("spiral", games=300, seed=1))


def test_duels_rank_by_win_rate():
    best, worst = compare(["random", "salvo-hard"], game="duel", opponent="parity", games=50).results
    assert best.agent == "salvo-hard"
    assert worst.behind(best).value == pytest.approx(best.win_rate - worst.win_rate)


def test_built_in_agents_that_cannot_play_are_left_out_but_named_ones_are_an_error():
    comparison = compare({"mine": InOrder()}, height=8, games=5, baselines=True)
    assert set(comparison.skipped) == {"j2fk2", "spiral", "spiral-switch"}
    assert "Left out: j2fk2 cannot play" in str(comparison)
    assert comparison["mine"].spec.rules == Rules(height=8)
    with pytest.raises(UnsuitedRulesError):
        compare(["parity", "j2fk2"], height=8, games=5)


@pytest.mark.parametrize("agents", [(), ["salvo-hard"]])
def test_the_competition_shows_all_nine_published_figures(agents):
    comparison = compare(agents, competition=True, games=5)
    assert comparison.spec.rules == Rules(placement="sequential")
    table = str(comparison)
    for figure in ("49.47", "50.30", "51.29", "51.909", "52.367", "52.44", "59.82", "Published", "Doja's Kittens"):
        assert figure in table
    assert table.count("52.82") == 2


def test_all_games_lets_an_agent_sit_out():
    by_game = compare_all_games({"hunter": SalvoAI(Rules()), "parity": "parity"}, games=4)
    assert {game: len(each.results) for game, each in by_game.items()} == {"hunt": 2, "hunt-sonar": 1, "duel": 1}


def test_results_keep_every_field_of_format_version_1():
    def assert_holds(now, stored):
        if isinstance(stored, dict):
            for key in stored.keys() - {"version"}:
                if key in ("mean_turns_interval", "behind_best_interval"):  # stored by the normal approximation
                    assert now[key] == pytest.approx(stored[key], abs=0.1)
                else:
                    assert_holds(now[key], stored[key])
        elif isinstance(stored, list):
            for pair in zip(now, stored, strict=True):
                assert_holds(*pair)
        else:
            assert now == pytest.approx(stored)

    stored = json.loads((ROOT / "tests/samples/results-v1.json").read_text())
    assert_holds(compare(["salvo-hard", "spiral"], game="duel", games=20).to_dict(), stored)


def test_one_game_has_no_interval():
    assert json.loads(json.dumps(evaluate("random", games=1).to_dict(), allow_nan=False))["mean_turns_interval"] is None


@pytest.mark.parametrize("function", [evaluate, compare, compare_all_games, round_robin])
def test_the_shared_options_are_in_the_help_and_a_mistyped_one_is_named(function):
    assert "move_timeout=120.0" in pydoc.plain(pydoc.render_doc(function))
    for typo, meant in [("worker", "workers"), ("gmes", "games"), ("hieght", "height")]:
        with pytest.raises(UserError, match=f"unknown option '{typo}' .did you mean '{meant}'"):
            function("parity", **{typo: 2})


def test_a_folder_of_runs_is_played_by_their_rules_unless_other_entries_can_play(tmp_path):
    for seed in (0, 1):
        shutil.copytree(SHIPPED_WEIGHTS / "hunt-sonar-lattice", tmp_path / f"seed-{seed}")
    (tmp_path / "notes.txt").write_text("Two seeds.")
    sweep = compare(tmp_path, games=1)
    assert (sweep.trial.rules.sonar, sorted(sweep.agents)) == (True, ["seed-0", "seed-1"])
    (tmp_path / "table.csv").write_text("5,5,5,5,5,5,5,5,5,5\n" * 10)
    assert not compare(tmp_path, games=1).trial.rules.sonar
