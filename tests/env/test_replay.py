import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_equal
from PIL import Image

from battleship_env import GAMES, Replay, Rules
from battleship_env.wrappers import RecordGames
from tests.helpers import DUEL, ROOT, any_rules, make_env, play_out, seeds

SAMPLES = ROOT / "tests/samples/replays-v1"


@settings(max_examples=50)
@given(any_rules, seeds)
def test_a_saved_game_replays_exactly_and_recording_changes_nothing(tmp_path_factory, rules, seed):
    env, unrecorded, path = make_env(rules), make_env(rules), tmp_path_factory.mktemp("replay") / "game.json"
    env.start_recording()
    games = [(each.reset(seed=seed), play_out(each, np.random.default_rng(seed), 0.1)) for each in (env, unrecorded)]
    assert_equal(*games)
    env.get_replay().save(path)
    replay = Replay.load(path)
    assert replay == env.get_replay()
    *_, last = replay.moves()
    for part in ("views", "masks", "boards"):
        sides = np.s_[:, : 1 if part == "boards" and not rules.traits.fires else 2]  # a seeker's board plays no part
        assert_equal(getattr(last.state.games, part)[sides], getattr(env.get_state().games, part)[sides])
    assert last.state.over
    assert len(list(replay.frames())) == len(replay.actions) + 1


@pytest.mark.parametrize("name", GAMES)
def test_version_1_opens_whole(name, tmp_path):
    Replay.load(SAMPLES / f"{name}.json").save(tmp_path / "again.json")
    again, stored = (json.loads(path.read_text()) for path in (tmp_path / "again.json", SAMPLES / f"{name}.json"))
    assert Rules(**again.pop("rules")) == Rules(**stored.pop("rules"))
    assert again == stored


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_resaved_by_an_editor_opens(encoding, tmp_path):
    (tmp_path / "game.json").write_text((SAMPLES / "duel.json").read_text(), encoding, newline="\r\n")
    assert Replay.load(tmp_path / "game.json") == Replay.load(SAMPLES / "duel.json")


def test_saving_replaces_only_an_earlier_part_of_the_same_game(tmp_path):
    whole, path = Replay.load(SAMPLES / "hunt.json"), tmp_path / "game.json"
    begun = replace(whole, actions=whole.actions[:1])
    assert begun.save(path) == whole.save(path) == path
    (notes := tmp_path / "notes.txt").write_text("mine")
    other = Replay.load(SAMPLES / "duel.json")
    for save, taken in ((begun.save, path), (other.save, path), (whole.save, notes), (whole.save_gif, notes)):
        with pytest.raises(ValueError, match="already exists"):
            save(taken)
    assert (Replay.load(path), notes.read_text()) == (whole, "mine")


def test_hide_has_nothing_to_reveal():
    with pytest.raises(ValueError, match="no fleet to reveal"):
        Replay.load(SAMPLES / "hide.json").frames(reveal=True)


def set_move(number, text):
    return lambda fields: fields["moves"].__setitem__(number - 1, text)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (set_move(2, "agent: fire A1 -> miss"), "move 2 .* its answer is hit"),
        (set_move(2, "agent: fire K1 -> miss"), "move 2 .* not a move in this game"),
        (set_move(2, None), "move 2 .* not a move in this game"),
        (set_move(2, "opponent: fire A1 -> hit"), "move 2 .* it was the agent's turn"),
        (set_move(3, "agent: fire A1 -> hit"), "move 3 .* not a legal move then"),
        (lambda fields: fields["moves"].append("agent: fire C3 -> miss"), "move 6 .* already over"),
        (lambda fields: fields["moves"].pop(), "move 5 is missing"),
        (lambda fields: fields["start"].update(fleet=[[2, 0, "h"]]), "move 1 .* its answer is"),
        (lambda fields: fields["start"].clear(), "does not say where every ship lay"),
        (lambda fields: fields["rules"].update(height=99), "height must be"),
        (lambda fields: fields["rules"].update(height=None), "'height' has no value"),
        (lambda fields: fields.update(format_version="1"), "damaged: its format version is '1'"),
        (lambda fields: fields.pop("moves"), "'moves' is missing"),
        (lambda fields: fields.update(format_version=2), "format version 2, .* try a newer one"),
        (lambda fields: fields.update(format="other"), "not a replay"),
    ],
)
def test_damage_is_named(damage, message, tmp_path):
    fields = json.loads((SAMPLES / "hunt.json").read_text())
    damage(fields)
    (tmp_path / "game.json").write_text(json.dumps(fields))
    with pytest.raises(ValueError, match=f"game.json .*{message}"):
        Replay.load(tmp_path / "game.json")


def test_record_games_saves_each_game_and_overwrites_none(tmp_path):
    (tmp_path / "game-1.json").write_text("mine")
    env, turns = RecordGames(gym.make(DUEL, opponent="salvo-medium"), tmp_path), []
    for seed in range(2):
        env.reset(seed=seed)
        turns.append(len(play_out(env, np.random.default_rng(seed))))
    assert (tmp_path / "game-1.json").read_text() == "mine"
    replays = [Replay.load(tmp_path / f"game-{number}.json") for number in (2, 3)]
    assert [sum(move.side == 0 for move in replay.moves()) for replay in replays] == turns


def test_a_game_not_recorded_from_its_start_has_no_replay():
    env = make_env(Rules())
    env.start_recording()
    env.reset(seed=0)
    env.set_state(env.get_state())
    with pytest.raises(ValueError, match="not recorded from its start"):
        env.get_replay()


def test_where_the_opponent_moved_is_told_only_on_request():
    replay = Replay.load(SAMPLES / "duel.json")
    moves = [[caption for caption, _ in replay.frames(reveal) if "opponent moved" in caption] for reveal in (0, 1)]
    assert moves[0] == ["The opponent moved a ship, so the sonar readings are stale."]
    assert "lying" in moves[1][0]


@pytest.mark.parametrize("name", ["hunt", "rangefinder", "hide"])
def test_a_gif_has_a_frame_for_the_deal_and_each_move(name, tmp_path):
    replay = Replay.load(SAMPLES / f"{name}.json")
    replay.save_gif(tmp_path / "game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == len(replay.actions) + 1
