import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RecordVideo
from imageio_ffmpeg import count_frames_and_secs
from PIL import Image

from battleship_env import AGENT, OPPONENT, WATER, Replay, Rules
from battleship_env.batch.games import GameBatch
from battleship_env.moves.outcomes import make_move
from battleship_env.rendering import as_text
from battleship_env.rendering.picture import CELL, draw_picture
from battleship_env.rendering.scene import BoardView, Mark, Scene, make_scene, observed_scene
from tests.helpers import DUEL, HUNT, RANGEFINDER, Scripted, action, make_env, play_out

EXPECTED = """\
Turn 5

   Enemy waters           Your fleet
   A B C D E              A B C D E
 1 ? ? . . .            1 . . . . o
 2 - - . . .            2 . X ! ~ .
 3 . . ~ ~ ~            3 . ~ ~ ~ .
 4 o . ! X !            4 . ~ ! ! S
   Afloat: 3, 2           Afloat: 3, 2
   Reposition: used       Reposition: unused

o miss  X hit  # sunk  S ship
~ read empty  ! sonar contact  - stale empty  ? stale contact
s ship on a stale reading
"""


def test_text_shows_shots_readings_and_the_own_fleet():
    rules = Rules(game="duel", height=4, width=5, ships=(3, 2))
    replies = [("move_1_v", 0, 4), ("sonar", 2, 2), ("fire", 1, 1), ("fire", 0, 4), ("fire", 0, 4)]
    env = make_env(rules, render_mode="ansi", opponent=Scripted(rules, [action(rules, *each) for each in replies]))
    env.reset(options={"fleet": [(3, 2, "h"), (0, 0, "h")], "own_fleet": [(3, 2, "h"), (1, 1, "h")], "first": "agent"})
    for each in [("sonar", 0, 0), ("sonar", 3, 3), ("fire", 3, 3), ("fire", 3, 0)]:
        env.step(action(rules, *each))
    assert env.render() == EXPECTED


def test_a_contact_is_a_stale_contact_after_the_ship_has_moved_and_the_ship_still_shows():
    rules = Rules(game="duel", height=3, width=4, ships=(2,))
    start = {"fleet": [[0, 0, "h"]], "own_fleet": [[0, 0, "h"]], "first": "opponent"}
    *_, last = Replay(rules, start, (action(rules, "sonar", 1, 1), action(rules, "move_0_h", 2, 2))).moves()
    assert re.findall(r"\d ((?:\S ?){4})$", as_text(last.state), re.MULTILINE) == ["? ? - .", "- - - .", "- - s S"]


class Waters:
    """What has truly happened to one side's waters, worked out from the moves and the engine's boards."""

    def __init__(self):
        self.shots, self.picks, self.read, self.stale = set(), set(), set(), {}

    def true_marks(self, board, cell, is_own, sees_ships, knows_past):
        is_ship = board[cell] != WATER
        if cell in self.shots and not is_ship:
            return {Mark.MISS}
        if cell in self.shots:
            is_sunk = {*np.flatnonzero(board == board[cell])} <= self.shots
            return {Mark.HIT} if not is_sunk else {Mark.SUNK} if sees_ships else {Mark.SUNK, Mark.HIT}
        if cell in self.picks and not is_own:
            return {Mark.PENDING}
        if cell in self.read:
            return {Mark.CONTACT if is_ship else Mark.READ_EMPTY}
        if cell in self.stale and (knows_past or not is_own):
            return {Mark.STALE_CONTACT if self.stale[cell] else Mark.STALE_EMPTY}
        if cell in self.stale:
            return {Mark.STALE_SHIP if is_ship else Mark.STALE_READING}
        return {Mark.SHIP if is_ship and sees_ships else Mark.UNKNOWN}


@pytest.mark.parametrize("changes", [{}, {"salvo": 2, "reveal": "cells"}, {"reveal": "nothing", "shoot_again": True}])
def test_every_mark_is_true_and_none_is_missing_in_random_games_from_both_seats(changes):
    rules, rng, seen = (
        Rules(game="duel", height=5, width=5, ships=(3, 2, 2), **changes),
        np.random.default_rng(0),
        set(),
    )
    batch = GameBatch(rules)
    for seed in range(6):
        batch.seed(0, seed)
        batch.deal(np.arange(1))
        waters = Waters(), Waters()
        while (side := batch.to_move()) in (AGENT, OPPONENT):
            legal = np.flatnonzero(batch.masks(side)[0])
            odds = np.array([{"fire": 20, "sonar": 10, "move": 1}[rules.action_parts(each).kind] for each in legal])
            before, chosen = batch.state().games.boards[0, side], int(rng.choice(legal, p=odds / odds.sum()))
            move, (kind, cell, *_) = make_move(batch, chosen), rules.action_parts(chosen)
            own, enemy = waters[side], waters[1 - side]
            if kind == "move":
                own.stale, own.read = {each: before[each] != WATER for each in own.read}, set()
            elif kind == "sonar":
                enemy.read |= {*rules.grid.block(cell)} - {-1}
            else:
                enemy.picks.add(cell)
                if not move.is_pick:
                    enemy.shots, enemy.picks = enemy.shots | enemy.picks, set()

            scenes = [(seat, observed_scene(rules, batch.observations(seat)[0], ""), False, False) for seat in (0, 1)]
            scenes += [(AGENT, make_scene(move.state, each), each or move.state.over, True) for each in (False, True)]
            for seat, scene, reveal, knows_past in scenes:
                for shown, owner in zip(scene.boards, (1 - seat, seat), strict=True):
                    board, is_own = move.state.games.boards[0, owner], owner == seat
                    assert (shown.ships.ravel() == (board if is_own or reveal else WATER)).all()
                    for cell, mark in enumerate(shown.marks.flat):
                        assert mark in waters[owner].true_marks(board, cell, is_own, is_own or reveal, knows_past)
                        seen.add(mark)
    assert seen >= {*Mark} - {Mark.PENDING}


def test_the_enemy_fleet_shows_once_the_game_is_over():
    rules = Rules(game="duel", height=2, width=3, ships=(2,))
    env = make_env(rules, render_mode="ansi", opponent=Scripted(rules, [0, 1]))
    env.reset(options={"fleet": [(1, 1, "h")], "own_fleet": [(0, 0, "h")], "first": "opponent"})
    assert " 2 . . . " in env.render()
    env.step(0)
    assert env.render().startswith("Lost after 1 turn\n")
    assert " 2 . S S " in env.render()


def test_pictures_keep_one_even_size_and_change_with_the_game():
    env = gym.make(HUNT, render_mode="rgb_array", height=3, width=7, ships=(2, 2), sonar=True, max_pings=2)
    env.reset(seed=0)
    first = env.render()
    play_out(env, np.random.default_rng(0))
    last = env.render()
    assert (first.dtype, first.shape) == (np.uint8, last.shape)
    assert [size % 2 for size in first.shape] == [0, 0, 1]
    assert (first != last).any()


def test_a_shot_is_drawn_on_its_own_cell():
    env, corners = gym.make(HUNT, render_mode="rgb_array", height=3, width=4, ships=(2,)), []
    for cell in (4, 6, 10):
        env.reset(options={"fleet": [(0, 0, "h")]})
        env.step(3)
        env.step(cell)
        with_shot = env.render()
        env.reset(options={"fleet": [(0, 0, "h")]})
        env.step(3)
        env.step(3)  # a wasted turn, so that the headline is the same
        corners.append(np.argwhere((with_shot != env.render()).any(2)).min(0))
    assert np.diff(corners, axis=0).tolist() == [[0, 2 * CELL], [CELL, 0]]


def test_marks_differ_without_colour():
    def grey(mark):
        board = BoardView("", np.array([[mark]]), np.array([[WATER]]), [])
        return np.array(Image.fromarray(draw_picture(Scene("", [board], []))).convert("L"), int)

    undrawn = Mark.SHIP, Mark.STALE_SHIP, Mark.STALE_READING  # a ship is drawn as a hull, and the others are for text
    greys = [grey(mark) for mark in Mark if mark not in undrawn]
    assert all((abs(one - other) > 64).sum() >= 10 for index, one in enumerate(greys) for other in greys[:index])


def test_text_shows_the_picks_of_a_volley():
    env = make_env(Rules(height=2, width=4, ships=(2,), salvo=3), render_mode="ansi")
    env.reset(seed=0)
    env.step(1)
    assert env.render().startswith("Turn 1: 2 more to pick\n")
    assert " 1 . + . .\n" in env.render()


def test_the_chart_has_y_upwards_and_shows_circles_then_the_ship():
    env = gym.make(RANGEFINDER, high=(3, 2), render_mode="ansi")
    env.reset(options={"ship": (2, 1)})
    env.step(0)
    assert "2 * * . .\n1 . . * .\n0 o . * .\n  0 1 2 3\n\nFrom (0, 0): 2.2361\n" in env.render()
    env.step(6)
    assert "1 . . S .\n" in env.render()


def test_human_mode_prints_each_step_by_itself(capsys):
    env = gym.make(HUNT, render_mode="human")
    env.reset(seed=0)
    env.step(0)
    assert re.findall(r"Turn \d", capsys.readouterr().out) == ["Turn 1", "Turn 2"]
    assert env.render() is None


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")  # moviepy's
@pytest.mark.parametrize(("env_id", "rules"), [(DUEL, {"height": 3, "ships": (2,)}), (RANGEFINDER, {"high": (3, 2)})])
def test_record_video_writes_a_frame_for_each_step(env_id, rules, tmp_path):
    env = RecordVideo(gym.make(env_id, render_mode="rgb_array", **rules), str(tmp_path / "videos"))
    env.reset(seed=0)
    steps = play_out(env, np.random.default_rng(0))
    env.close()
    assert count_frames_and_secs(tmp_path / "videos/rl-video-episode-0.mp4")[0] == len(steps) + 1
