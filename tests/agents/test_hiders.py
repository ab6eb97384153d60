"""Evaluating on hiders' fleets, and in Hide and Classic."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from battleship_agents import OpponentFaultError, compare, compare_all_games, diagnose, evaluate, round_robin
from battleship_agents.evaluation.chunk import CHUNK
from battleship_env import Rules, UserError, make_hider
from battleship_env.fleets.files import fleets_text
from tests.helpers import make_env

HUNT = Rules(height=4, width=4, ships=(3, 2))
DUEL, HIDE, CLASSIC = (HUNT.changed(game=game) for game in ("duel", "hide", "classic"))
FLEETS = [[(0, 0, "h"), (1, 0, "h")], [(0, 3, "v"), (0, 0, "v")], [(3, 1, "h"), (0, 0, "h")]]
SWEPT = [6, 12, 16]  # the turns that `sweep` needs on them
HIDERS = f"""
FLEETS = {FLEETS}

class Third:
    def hide(self, seeds):
        return (FLEETS[2] for _ in seeds)

class Player(Third):
    def act(self, observations, masks):
        return masks.argmax(1)

def hide(seeds):
    return [FLEETS[2]] * len(seeds)

def listed(rules):
    return FLEETS[2:]
"""


def sweep(observation, mask):
    return mask.argmax()


def stubborn(observation, mask):
    return 0


class BySeed:
    def __init__(self, fleets=FLEETS):
        self.fleets = fleets

    def hide(self, seeds):
        return [self.fleets[seed % len(self.fleets)] for seed in seeds.tolist()]


class Fragile:
    """Fails in about one game in four."""

    def hide(self, seeds):
        if not (seeds % 4).all():
            raise KeyError("unlucky")
        return [FLEETS[2]] * len(seeds)

    def act(self, observations, masks):
        return masks.argmax(1)


class FragileWithMemory(Fragile):
    def begin(self, rows, seeds):
        pass


def final_state(result, game):
    return result.recorded_games()[game].replay(result.trial.rules).frames()[-1][1]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleets.txt").write_text(fleets_text(HUNT, FLEETS))
    (tmp_path / "own_hiders.py").write_text(HIDERS)
    return tmp_path


@pytest.mark.parametrize("given", [lambda: FLEETS, lambda: iter(FLEETS), lambda: "fleets.txt"])
def test_a_list_is_played_in_order_and_goes_round(given, folder):
    assert evaluate(sweep, HUNT, fleets=given()).turns.tolist() == SWEPT
    assert evaluate(sweep, HUNT, fleets=given(), games=7).turns.tolist() == (SWEPT * 3)[:7]


def test_each_side_of_a_duel_gets_its_own_list():
    result = evaluate("parity", DUEL, fleets=FLEETS, own_fleets=FLEETS[:2])
    dealt = [game.replay(DUEL).opening() for game in result.recorded_games()]
    assert [(each.fleet, each.own_fleet) for each in dealt] == list(zip(FLEETS, FLEETS[:2] * 2, strict=False))


def test_all_games_and_a_diagnosis_are_on_the_same_fleets():
    fleets = make_hider("edges", Rules()).hide([1, 2])
    for comparison in compare_all_games(["parity"], fleets=fleets).values():
        games = comparison.results[0].recorded_games()
        assert [game.replay(comparison.trial.rules).opening().fleet for game in games] == fleets
    diagnosis = diagnose(sweep, HUNT, fleets=FLEETS)
    assert [len(review.shots) for review in diagnosis.reviews] == SWEPT
    assert diagnosis.worst_games(1)[0].replay().opening().fleet == FLEETS[2]
    assert "though the hider “3 listed" in str(diagnosis)
    assert "equally likely" not in str(diagnose(sweep, HUNT, fleets="uniform", placement="edges", games=1))


def test_in_a_round_robin_a_side_cannot_read_the_enemy_fleet_from_its_own():
    (duel,) = round_robin(["parity", "random"], DUEL, fleets=iter(FLEETS)).duels
    dealt = [game.replay(DUEL).opening() for game in duel.recorded_games()]
    assert [(each.fleet, each.own_fleet) for each in dealt] == list(zip(FLEETS, FLEETS[1:] + FLEETS[:1], strict=True))


@pytest.mark.parametrize("fleets", [FLEETS, BySeed(), "people"])
def test_a_game_can_be_dealt_again_in_an_env(fleets):
    result = evaluate(sweep, DUEL, fleets=fleets, games=4, opponent="salvo-easy")
    for game, recorded in enumerate(result.recorded_games()):
        env = make_env(DUEL, opponent="salvo-easy")
        observation, info = env.reset(seed=recorded.seed, options=result.trial.reset_options(game))
        while "turns" not in info:
            observation, *_, info = env.step(sweep(observation, info["action_mask"]))
        assert env.get_state().games.boards.tolist() == final_state(result, game).games.boards.tolist()
        assert (info["turns"], info["won"]) == (result.turns[game], result.won[game])


def test_a_note_gives_the_fleet_where_the_seed_would_not():
    assert ", fleet A1-C1 A2-B2)" in " ".join(str(evaluate(stubborn, HUNT, fleets=FLEETS)).split())


@pytest.mark.parametrize(
    ("agent", "rules", "options"),
    [
        ("parity", HUNT, {"fleets": FLEETS}),
        ("parity", DUEL, {"fleets": "people", "own_fleets": BySeed()}),
        (BySeed(), HIDE, {}),
        (Fragile(), CLASSIC, {"fleets": FLEETS}),
    ],
)
def test_workers_change_no_figure(agent, rules, options):
    here = evaluate(agent, rules, games=CHUNK + 7, **options)
    with ThreadPoolExecutor(1) as executor:
        there = evaluate(agent, rules, games=CHUNK + 7, executor=executor, **options)
    assert (there.to_dict(), there.turns.tolist()) == (here.to_dict(), here.turns.tolist())


def test_a_list_keeps_its_order_across_chunks():
    class Sweep:
        def act(self, observations, masks):
            return masks.argmax(1)

    with ThreadPoolExecutor(1) as executor:
        result = evaluate(Sweep(), HUNT, fleets=FLEETS, games=3 * 200, executor=executor)
    assert result.turns.tolist() == SWEPT * 200


@pytest.mark.parametrize("attribute", ["Third", "Player", "hide", "listed"])
def test_a_hider_in_a_file(attribute, folder):
    result = evaluate(sweep, HUNT, fleets=f"own_hiders.py:{attribute}", games=2)
    assert (result.turns.tolist(), result.to_dict()["fleets"]) == ([16, 16], f"own_hiders.py:{attribute}")


def test_a_policy_for_hide_is_a_hider():
    assert evaluate(sweep, HUNT, fleets=sweep, games=2).turns.tolist() == [6, 6]


def test_a_hider_that_draws_from_a_global_generator_repeats():
    def hide(seeds):
        return random.choices(FLEETS, k=len(seeds))

    first, second = (evaluate(sweep, HUNT, fleets=hide, games=30).turns.tolist() for _ in range(2))
    assert (first, set(first)) == (second, set(SWEPT))


def failing_generator():
    yield FLEETS[0]
    raise KeyError("no more")


@pytest.mark.parametrize(
    ("hider", "message"),
    [
        (lambda: BySeed([FLEETS[0], [(0, 0, "h"), (0, 0, "v")]]), r"BySeed hid for seed \d+: ship 0 .* overlap"),
        (lambda: BySeed([[(0, 2, "h"), (1, 0, "h")]]), "ship 0, of length 3, runs off the board"),
        (lambda: lambda seeds: FLEETS, "one fleet for each of 20 seeds"),
        (lambda: Fragile, r"the hider Fragile failed: KeyError.*\(test_hiders.py, line \d+\)"),
        (lambda: lambda seeds: exit(3), "failed: SystemExit: 3"),
        (failing_generator, "failed: KeyError: 'no more'"),
        (lambda: stubborn, "stubborn misplaced a ship"),
        (lambda: [FLEETS[0], FLEETS[1][:1]], "fleet 1 must list one"),
        (list, "needs at least one"),
    ],
)
def test_a_bad_hider_is_refused_in_one_line_before_any_game(hider, message):
    with pytest.raises(UserError, match=message) as refusal:
        evaluate(lambda *_: pytest.fail("a game began"), HUNT, fleets=hider(), games=20, illegal="raise")
    assert "\n" not in str(refusal.value)


def test_only_results_on_the_same_fleets_are_paired():
    def on(fleets):
        return evaluate("parity", HUNT, fleets=fleets, games=6)

    assert on(BySeed()).behind(on(BySeed())).value == on("people").behind(on(make_hider("people", HUNT))).value == 0
    for one, other in [(BySeed(), BySeed(FLEETS[::-1])), (FLEETS, FLEETS[::-1]), ("people", None)]:
        with pytest.raises(UserError, match="needs the same"):
            on(one).behind(on(other))


@pytest.mark.slow
def test_files_and_code_are_known_by_their_content(folder):
    def on(fleets, name="worst.txt"):
        Path(name).write_text(fleets_text(HUNT, fleets))
        return evaluate("parity", HUNT, fleets=name, games=6)

    def against(move):
        Path("moves.py").write_text(f"def move(mask):\n    return mask.nonzero()[0][{move}]\n")
        return evaluate("parity", DUEL, opponent="rival.py:policy", games=2)

    Path("rival.py").write_text("from moves import move\ndef policy(observation, mask):\n    return move(mask)\n")
    assert on(FLEETS).behind(on(FLEETS, "copy.txt")).value == 0
    for one, other in [(on(FLEETS), on(FLEETS[::-1])), (against(0), against(-1))]:
        with pytest.raises(UserError, match="needs the same"):
            one.behind(other)


def test_in_hide_a_file_is_played_in_order(folder):
    Path("three.txt").write_text(fleets_text(HUNT, FLEETS))
    assert evaluate("three.txt", HIDE, seeker=sweep, games=5).turns.tolist() == [*SWEPT, *SWEPT[:2]]


def test_in_hide_the_longer_game_ranks_higher():
    short, long = BySeed(FLEETS[:1]), BySeed(FLEETS[2:])
    long.rules = HUNT  # which a hider may well keep
    comparison = compare({"short": short, "long": long, "list": FLEETS[1:2]}, HIDE, seeker=sweep, games=6)
    assert [(each.agent, each.mean_turns) for each in comparison.results] == [("long", 16), ("list", 12), ("short", 6)]
    assert comparison["short"].behind(comparison["long"]).value == 10
    assert "Shortest" in str(comparison)


def test_what_only_hides_plays_hide_and_nothing_else():
    assert evaluate(BySeed(), height=4, width=4, ships=(3, 2), games=1).trial.rules == HIDE
    for hider, message in [(BySeed(), "has hide but no act"), ("people", "is a hider")]:
        with pytest.raises(UserError, match=message):
            evaluate(hider, CLASSIC)


@pytest.mark.parametrize("kind", [Fragile, FragileWithMemory])
@pytest.mark.parametrize("rules", [HIDE, CLASSIC])
def test_a_fault_in_hide_costs_only_its_own_game_and_scores_worst(kind, rules):
    result = evaluate(kind(), rules, games=24)
    failed = [fault.game for fault in result.faults]
    assert 0 < len(failed) < 12
    assert all("KeyError" in fault.reason for fault in result.faults)
    assert set(result.turns[failed]) == {0 if rules is HIDE else rules.turn_limit}
    assert not result.won[failed].any()
    assert all(final_state(result, game).own_fleet == FLEETS[2] for game in {*range(24)} - {*failed})


def test_illegal_placings_gain_nothing():
    tries = []

    def clumsy(observation, mask):
        tries.append(None)
        return mask.argmin() if len(tries) % 3 else mask.argmax()

    result = evaluate(clumsy, HIDE, games=3)
    assert (result.illegal_actions, result.turns.tolist()) == (12, evaluate(sweep, HIDE, games=3).turns.tolist())
    with pytest.raises(UserError, match="still not placed"):
        evaluate(stubborn, HIDE, games=2)


@pytest.mark.parametrize("agents", [["random", stubborn], [stubborn, "random"]])
def test_a_side_that_never_places_its_fleet_fails_rather_than_draws(agents):
    assert "still not placed" in round_robin([*agents, "parity"], CLASSIC, games=2).skipped["stubborn"]


def test_a_seeker_that_misbehaves_is_not_to_the_credit_of_the_hider():
    result = evaluate("edges", HIDE, seeker=stubborn, games=2)
    assert "The score of edges is too kind: its seeker, stubborn," in str(result)
    assert result.to_dict()["opponent_conduct"]["games_with_illegal_actions"] == 2
    with pytest.raises(OpponentFaultError, match="its seeker"):
        evaluate("edges", HIDE, seeker=lambda observation, mask: -1, games=2)


def test_an_agent_in_its_own_process_places_its_own_fleet(folder):
    result = evaluate("own_hiders.py:Player", CLASSIC, games=2)
    assert [final_state(result, game).own_fleet for game in range(2)] == [FLEETS[2]] * 2
    assert not result.illegal_actions


def test_a_folder_of_entries_for_hide(folder):
    (folder / "own_hiders.py").write_text(HIDERS.partition("class Player")[0])
    (folder / "fleets.txt").write_text("A1-C1, A2-B2")
    (folder / "slanted.csv").write_text("A1-C3, A4-B4")
    comparison = compare([folder], HIDE, seeker=sweep, games=2, allow_code=True)
    assert [(each.agent, each.mean_turns) for each in comparison.results] == [("own_hiders.py", 16), ("fleets.txt", 6)]
    assert "A1-C3 lies diagonally" in comparison.skipped["slanted.csv"]
