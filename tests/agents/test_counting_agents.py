"""`posterior` and `search` as agents."""

import copy
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import SamplingWarning, compare, evaluate, make_agent, posterior
from battleship_agents.players.odds import cache as recall
from battleship_env import Rules
from battleship_env.batch.threads import share_out
from tests import model
from tests.helpers import ROOT, ROWS_FLEET, Scripted, action, make_env, odd_rules, random_action, seeds

KNOWN = json.loads((ROOT / "seeds/exact-counts.json").read_text())
SMALL = Rules(height=7, width=7, ships=(4, 3, 2))


def positions(rules, seed, count=30):
    """Observations and masks from a game of random moves."""
    env, rng = make_env(rules), np.random.default_rng(seed)
    seen = [(env.reset(seed=seed)[0], env.action_masks())]
    while len(seen) < count:
        observation, _, ended, *_ = env.step(random_action(rng, rules, env.action_masks()))
        if ended:
            break
        seen.append((observation, env.action_masks()))
    return tuple(map(np.array, zip(*seen, strict=True)))


def turns_on_every_fleet(name, rules):
    env, agent, turns = make_env(rules), make_agent(name, rules, seed=0), []
    for fleet in model.layouts(rules):
        observation, info = env.reset(options={"fleet": list(fleet)})
        while "turns" not in info:
            observation, *_, info = env.step(agent.act(observation[None], env.action_masks()[None])[0])
        turns.append(info["turns"])
    return np.mean(turns)


@settings(max_examples=25)
@given(odd_rules(games=("hunt",), salvos=(1, 1, 3)), seeds)
def test_posterior_fires_at_the_likeliest_cell_that_it_may(rules, seed):
    observations, masks = positions(rules, seed)
    chosen = make_agent("posterior", rules, seed=0).act(observations, masks)
    for observation, mask, shot in zip(observations, masks, chosen, strict=True):
        odds = posterior(rules, observation).odds.ravel()
        assert odds[shot] == odds[mask[: rules.cells]].max()


def test_posterior_breaks_ties_at_random():
    batch = np.zeros((40, 7, 10, 10), np.uint8), np.ones((40, 100), bool)
    assert set(make_agent("posterior", Rules(), seed=0).act(*batch).tolist()) == {44, 45, 54, 55}


def test_search_plays_the_small_game_perfectly_and_posterior_does_not():
    rules, best = Rules(height=4, width=4, ships=(3, 2)), KNOWN["best_shots_4x4_ships_3_2"]
    assert turns_on_every_fleet("search", rules) == pytest.approx(best, abs=1e-6)
    assert turns_on_every_fleet("posterior", rules) > best + 0.05


@pytest.mark.slow
def test_both_settings_of_search_beat_posterior_over_every_fleet():
    """Means over all the layouts have no noise, so a small board shows the gain."""
    rules = Rules(height=5, width=5, ships=(4, 2))
    greedy = turns_on_every_fleet("posterior", rules)
    assert turns_on_every_fleet("search", rules) < turns_on_every_fleet("search-fast", rules) < greedy


def test_search_finishes_a_ship_at_the_end_where_a_miss_helps_the_hunt():
    """Either end may hold the 3-ship. The hunt for the 2-ship has kept to A1's colour, and so does `search`."""
    rules = Rules(ships=(3, 2))
    for left, wanted in ((3, 42), (4, 46)):
        observation = np.zeros(rules.observation_shape, np.uint8)
        observation[0, [0, 1, 7, 8, 9]] = (np.indices((10, 10)).sum(0) % 2 == 0)[[0, 1, 7, 8, 9]]
        observation[1, 4, left : left + 2] = 1
        mask = (observation[:2].sum(0) == 0).ravel()
        assert make_agent("search", rules).act(observation[None], mask[None]).tolist() == [wanted]


@pytest.mark.parametrize("name", ["posterior", "search"])
def test_moves_do_not_depend_on_what_is_remembered(name, monkeypatch):
    remembering = evaluate(name, SMALL, games=30)
    monkeypatch.setattr(recall, "_OPENING_BYTES", 2000)
    monkeypatch.setattr(recall, "_LATER_POSITIONS", 1)
    agent = make_agent(name, SMALL)
    evaluate(agent, SMALL, games=5, seed=1)
    assert evaluate(agent, SMALL, games=30).turns.tolist() == remembering.turns.tolist()


def test_only_the_positions_used_last_are_remembered(monkeypatch):
    monkeypatch.setattr(recall, "_OPENING_BYTES", 2000)  # room for two
    worked_out = []
    remember = recall.PositionCache(SMALL, ("miss", "hit"), lambda views: worked_out.extend(views) or views[:, 0])
    views = positions(SMALL, 0, count=3)[0].reshape(3, 1, -1, SMALL.cells)
    counts = [(remember(views[index]), len(worked_out))[1] for index in (0, 1, 0, 2, 0, 1)]
    assert counts == [1, 2, 2, 3, 3, 4]


def test_a_position_is_counted_once_however_it_is_turned():
    worked_out = []
    remember = recall.PositionCache(
        SMALL, ("miss", "hit"), lambda views: worked_out.extend(views) or views[:, 0] + 2.0 * views[:, 1]
    )
    observation = positions(SMALL, 0, count=6)[0][-1]
    forms = np.array(
        [np.rot90(each, turns, (1, 2)) for each in (observation, observation[:, ::-1]) for turns in range(4)]
    )
    views = forms.reshape(8, -1, SMALL.cells)
    assert remember(views).tolist() == (views[:, 0] + 2 * views[:, 1]).tolist()
    assert len(worked_out) == 1


@pytest.mark.parametrize("name", ["posterior", "search"])
def test_threads_change_no_move(name, monkeypatch):
    games, used = [], []

    def watched(work, count, size, threads, **options):
        used.append(threads)
        return share_out(work, count, size, threads, **options)

    monkeypatch.setattr("battleship_agents.players.odds.agent.share_out", watched)
    for threads in (1, 3):
        monkeypatch.setattr("battleship_agents.players.odds.agent.threads_for", lambda _, threads=threads: threads)
        games.append(evaluate(make_agent(name, SMALL), SMALL, games=100).turns.tolist())
        assert used[-1] == threads
    assert games[0] == games[1]


def test_a_copy_is_small_and_plays_alike():
    agent, batch = make_agent("search", SMALL, seed=0), positions(SMALL, 0)
    agent.act(*batch)
    copies = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    assert len(pickle.dumps(agent)) < 200_000
    assert [each.act(*batch).tolist() for each in copies] == [agent.act(*batch).tolist()] * 2


@pytest.mark.parametrize(
    ("rules", "games"),
    [
        # The gap is only a shot or two here, so it takes many games to show.
        pytest.param(Rules(ships=(4, 3, 3, 2, 2, 2, 1, 1, 1, 1), touching=False), 200, marks=pytest.mark.slow),
        (Rules(height=18, width=18), 6),
    ],
)
def test_where_counting_is_too_slow_they_say_that_they_sample_and_still_play_well(rules, games):
    with pytest.warns(SamplingWarning, match="too many layouts to count exactly, so (posterior|search) samples them"):
        ranking = compare(["posterior", "search", "hunt-target"], rules, games=games, illegal="raise")
    assert ranking.results[-1].agent == "hunt-target"


@pytest.mark.parametrize("name", ["posterior", "search"])
def test_after_a_reposition_they_trust_shots_but_not_stale_readings(name):
    rules = Rules(game="duel", height=6, width=6, ships=(3, 2))
    env = make_env(rules, opponent=Scripted(rules, [35, action(rules, "move_1_h", 4, 3)]))
    env.reset(options={"fleet": ROWS_FLEET[:2], "own_fleet": ROWS_FLEET[:2], "first": "agent"})
    env.step(action(rules, "sonar", 4, 4))
    observation, *_ = env.step(0)
    assert observation[rules.planes.index("stale_empty"), 4, 3]
    mask = np.zeros(rules.action_count, bool)
    mask[[27, 5 * 6 + 5]] = True  # both were read as empty, and the corner is the less likely
    agent = make_agent(name, rules, seed=0)
    assert agent.act(np.repeat(observation[None], 20, 0), np.repeat(mask[None], 20, 0)).tolist() == [27] * 20
    assert agent.act(observation[None], env.action_masks()[None])[0] in (1, 2, 6, 12)


def test_search_spreads_a_hunting_volley():
    rules = SMALL.changed(salvo=5)
    env, agent, picks = make_env(rules), make_agent("search", rules, seed=0), []
    observation, _ = env.reset(seed=0)
    for _ in range(5):
        picks.append(agent.act(observation[None], env.action_masks()[None])[0])
        observation, *_ = env.step(picks[-1])
    cells = np.column_stack(np.divmod(picks, 7))
    assert not (abs(cells[:, None] - cells).sum(2) == 1).any()


@pytest.mark.parametrize("changes", [{"salvo": 2}, {"reveal": "nothing"}, {"width": 15}, {"ships": (1,) * 6}])
def test_where_they_are_slow_they_join_a_comparison_only_by_name(changes):
    skipped = compare(rules=SMALL, games=1, **changes).skipped
    assert [skipped[name].partition(",")[0] for name in ("posterior", "search")] == [
        "posterior is slow under these rules",
        "search is slow under these rules",
    ]


def test_a_comparison_has_them_where_they_are_quick_or_named():
    assert {"posterior", "search"} <= {result.agent for result in compare(rules=SMALL, games=1).results}
    assert compare(["search"], SMALL, games=1, salvo=2, baselines=True)["search"].won.all()
