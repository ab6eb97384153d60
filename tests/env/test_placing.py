"""Hide and Classic, in which players place their own ships."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_array_equal, assert_equal

from battleship_env import IllegalActionError, Replay, Rules, SalvoAI, UserError, make_hider, two_player
from battleship_env.wrappers import LastResult, RecordGames
from tests import model
from tests.env.test_vector import assert_equal_rollouts
from tests.helpers import CLASSIC, HIDE, ROOT, ROWS_FLEET, Scripted, action, make_env, play_out, random_action

SMALL = {"height": 3, "width": 4, "ships": (3, 2)}
OTHER_FLEET = [(row + 1, 5, "h") for row, _, _ in ROWS_FLEET]


def placings(rules, fleet):
    return [action(rules, f"place_{way}", row, column) for row, column, way in fleet]


class FirstCell:
    """Fires at the first cell that it may, and knows nothing of placing."""

    def __init__(self, cells):
        self.cells = cells

    def act(self, observations, masks):
        return masks[:, : self.cells].argmax(1)


class Hiding(FirstCell):
    def __init__(self, rules):
        self.cells, self.hide = rules.cells, make_hider("edges", rules).hide

    def act(self, observations, masks):
        assert masks[:, : self.cells].any(1).all()
        return super().act(observations, masks)


class HidingWithBegin(Hiding):
    def begin(self, rows, seeds):
        """It is now shown every row."""


@pytest.mark.parametrize(
    ("height", "width", "ships", "touching"),
    [
        (3, 4, (2, 3, 3, 4), True),
        (4, 4, (1, 2, 3, 3, 3, 4), True),
        (5, 5, (2, 3, 3, 4, 5, 5), True),
        (2, 9, (2, 1, 5, 4, 6), True),
        (5, 5, (1, 2, 2, 3, 3), False),
        (7, 4, (1, 2, 3, 7), False),
        (5, 6, (2, 1, 3, 4, 3), False),
    ],
)
def test_on_a_crowded_board_the_mask_is_exactly_the_places_that_leave_room(height, width, ships, touching):
    rules = Rules(game="hide", height=height, width=width, ships=ships, touching=touching, placement="sequential")
    env, rng, dead_ends = make_env(rules, opponent=FirstCell(rules.cells)), np.random.default_rng(0), 0
    for _ in range(6):
        oracle, _ = model.Model(rules, None), env.reset()
        for length in ships:
            assert_array_equal(mask := env.action_masks(), oracle.mask(0))
            denied = model.keep_out(rules, oracle.sides[0].ships)
            dead_ends += sum(not cells & denied for cells in model.places(rules, length).values()) - mask.sum()
            oracle.play(chosen := random_action(rng, rules, mask))
            env.step(chosen)
    assert dead_ends > 0


def test_a_packing_too_hard_to_settle_still_never_ends_dead_and_depends_on_no_other_game():
    ships = (2, 3, 4, *[26] * 11)
    rules = Rules(game="classic", height=26, width=26, ships=ships, touching=False, placement="sequential")
    env, rng, masks = two_player.env(**rules.to_dict()).unwrapped, np.random.default_rng(1), []
    env.reset(seed=0, options={"fleet": make_hider("sequential", rules).hide([0])[0]})
    for _ in ships:
        masks.append(env.observe("player_0")["action_mask"])
        env.step(np.flatnonzero(masks[-1])[-1] if len(masks) > 2 else rng.choice(np.flatnonzero(masks[-1])))
    make_hider([env.get_state().own_fleet], rules)  # which refuses an illegal fleet
    for mask, move in zip(masks[1:3], env.get_replay().moves(), strict=False):
        assert_array_equal(move.state.games.masks[0, 0], mask)


def test_hide_pays_the_seekers_turns_with_the_last_ship():
    env = gym.make(HIDE, seeker=FirstCell(100))
    env.reset(seed=0)
    steps = [env.step(each) for each in placings(env.unwrapped.rules, ROWS_FLEET)]
    assert [step[1:4] for step in steps] == [(0, False, False)] * 4 + [(82, True, False)]
    assert (steps[-1][4]["turns"], env.unwrapped.get_state().own_fleet) == (82, ROWS_FLEET)
    assert env.unwrapped.planes == (*(f"own_{ship}" for ship in range(5)), "enemy_shots", "to_place")
    assert env.unwrapped.action_planes == ("place_h", "place_v")


@pytest.mark.parametrize("env_id", [HIDE, CLASSIC])
def test_an_illegal_placing_raises_or_is_forfeited_until_the_game_is_cut_short(env_id):
    strict, env = gym.make(env_id, illegal="raise", **SMALL), gym.make(env_id, **SMALL)
    off_the_board = action(env.unwrapped.rules, "place_h", 0, 3)
    strict.reset(seed=0), env.reset(seed=0)
    before = strict.unwrapped.get_state()
    with pytest.raises(IllegalActionError, match="place_h D1"):
        strict.step(off_the_board)
    assert strict.unwrapped.get_state() == before
    steps = [env.step(off_the_board) for _ in range(48)]
    assert [(*step[1:4], step[4]["illegal"]) for step in steps] == [(0, False, n == 47, True) for n in range(48)]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["hide", "hide and begin", "act", "never places"])
def test_classic_against_an_object_is_alike_in_vector_and_single_envs(kind, mode):
    rules = Rules(game="classic", **SMALL)
    opponent = {
        "hide": Hiding(rules),
        "hide and begin": HidingWithBegin(rules),
        "act": SalvoAI(rules, "salvo-easy"),
        "never places": FirstCell(rules.cells),
    }[kind]
    native = gym.make_vec(CLASSIC, 3, autoreset_mode=mode, opponent=opponent, **SMALL)
    opponent = "salvo-easy" if kind == "act" else opponent
    singles = gym.make_vec(CLASSIC, 3, "sync", {"autoreset_mode": mode}, opponent=opponent, **SMALL)
    assert_equal_rollouts(native, singles, 0, 12 if kind == "never places" else 30)


def test_an_opponent_with_hide_places_that_fleet_and_is_asked_only_for_shots():
    rules = Rules(game="classic")
    opponent = Scripted(rules)
    opponent.hide = lambda seeds: [OTHER_FLEET] * len(seeds)
    env = make_env(rules, opponent=opponent)
    env.reset(seed=0)
    play_out(env, np.random.default_rng(0))
    assert env.get_state().fleet == OTHER_FLEET
    assert not any(mask[100:].any() for _, mask in opponent.seen)
    opponent.hide = lambda seeds: [ROWS_FLEET[:1] * 5] * len(seeds)
    before = env.get_state()
    with pytest.raises(UserError, match=r"the fleet that Scripted hid .* overlap"):
        env.reset(options={"first": "opponent"})
    assert env.get_state() == before


def test_a_game_that_the_opponent_used_up_before_the_first_step_is_reported_and_saved(tmp_path):
    env = RecordGames(gym.make(CLASSIC, opponent=FirstCell(12), **SMALL), tmp_path)
    env.reset(seed=0, options={"first": "opponent"})
    assert env.step(12)[1:4] == (0, False, True)
    assert [move.side for move in Replay.load(tmp_path / "game-1.json").moves()] == [1] * 48


def test_a_loss_in_the_opening_turn_is_the_same_after_set_state_in_a_new_env():
    rules = Rules(game="classic", height=2, width=2, ships=(1,))
    env, new = (make_env(rules, opponent=FirstCell(4), fleets="uniform") for _ in range(2))
    env.reset(seed=0, options={"first": "opponent"})
    new.set_state(env.get_state())
    assert [each.step(4)[1:3] for each in (env, new)] == [(-1, True)] * 2


@pytest.mark.parametrize("shot", [-1, 100, 200])
def test_a_seeker_has_hunts_actions_and_a_bad_one_undoes_the_step(shot):
    rules = Rules(game="hide")
    env, (*others, last) = make_env(rules, seeker=Scripted(rules, [5, shot])), placings(rules, ROWS_FLEET)
    env.reset(seed=0)
    before = [env.step(each) for each in others] and env.get_state()
    with pytest.raises(UserError, match=f"action {shot} is outside the action space, 0 to 99"):
        env.step(last)
    assert env.get_state() == before


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (HIDE, {"seeker": "salvo"}, "unknown seeker 'salvo'"),
        (HIDE, {"seeker": 3}, r"act\(observations, masks\)"),
        (HIDE, {"seeker": "salvo-easy", "opponent": "salvo-easy"}, "seeker is Hide's name"),
        (CLASSIC, {"seeker": "salvo-easy"}, "seeker is Hide's name"),
        (HIDE, {"reward": "hits"}, "reward in Hide"),
        (HIDE, {"fleets": "edges"}, "Hide has none"),
        (HIDE, {"own_fleets": "edges"}, "Hide has none"),
        (HIDE, {"salvo": 2}, "salvo is not a rule of Hide"),
        (CLASSIC, {"sonar": True}, "sonar is not a rule of Classic"),
    ],
)
def test_options_that_make_no_sense_are_refused(env_id, options, message):
    with pytest.raises(UserError, match=message):
        gym.make(env_id, **options)


@pytest.mark.parametrize("first", ["agent", "opponent"])
def test_neither_side_in_classic_learns_how_the_other_placed(first):
    rules, told = Rules(game="classic"), {}
    for fleets in ((ROWS_FLEET, ROWS_FLEET), (ROWS_FLEET, OTHER_FLEET), (OTHER_FLEET, ROWS_FLEET)):
        opponent = Scripted(rules, placings(rules, fleets[1]))
        env = make_env(rules, opponent=opponent, render_mode="ansi")
        env.start_recording()
        seen = [env.reset(seed=len(told), options={"first": first})]
        seen += [(env.step(each), env.render()) for each in (*placings(rules, fleets[0]), 9, 29)]
        told[len(told)] = seen, [caption for caption, _ in env.get_replay().frames()], opponent.seen[:6]
    assert_equal(told[0][:2], told[1][:2])
    assert_equal(told[0][2], told[2][2])


def test_a_seeker_is_shown_hunt_and_its_seed_does_not_depend_on_the_fleet():
    rules, told = Rules(game="hide"), []
    for fleet in (ROWS_FLEET, OTHER_FLEET):
        seeker = Scripted(rules, [9, 29])
        seeker.begin = lambda rows, seeds, seen=seeker.seen: seen.append(seeds)
        env = make_env(rules, seeker=seeker)
        env.reset(seed=0)
        for each in placings(rules, fleet):
            env.step(each)
        told.append(seeker.seen[:4])
    assert_equal(*told)
    hunt = make_env(Rules())
    assert_equal(told[0][1], (hunt.reset()[0], hunt.action_masks()))


def test_last_result_shows_a_placing_as_an_action_without_an_answer():
    env = LastResult(gym.make(CLASSIC))
    env.reset(seed=0)
    assert np.flatnonzero(env.step(100)[0]).tolist() == [100]


def test_text_tells_what_is_left_to_place_and_then_what_is_afloat():
    env = gym.make(HIDE, render_mode="ansi", seeker=FirstCell(12), **SMALL)
    env.reset(seed=0)
    env.step(0)
    assert env.render().startswith("Place a ship of length 2\n")
    assert " 1 S S S .\n 2 . . . .\n 3 . . . .\n   To place: 2\n" in env.render()
    env.step(5)
    assert env.render().startswith("Sunk after 7 turns\n")
    assert " 1 # # # o\n 2 o # # .\n 3 . . . .\n   Afloat: none\n" in env.render()


def test_where_the_opponent_placed_is_told_only_on_request():
    replay = Replay.load(ROOT / "tests/samples/replays-v1/classic.json")
    told = [[caption for caption, _ in replay.frames(reveal) if "placed" in caption][::2] for reveal in (False, True)]
    assert told[0] == ["The opponent placed a ship.", "The agent placed a ship of length 3 at A1, lying across."]
    assert "lying" in told[1][0]
