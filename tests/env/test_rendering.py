import gymnasium as gym
import numpy as np

from battleship_env import Rules
from battleship_env.rendering import picture
from battleship_env.rendering.scene import Mark
from tests.helpers import HUNT, Scripted, action, make_env, play_out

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
"""


def test_text_shows_shots_readings_and_the_own_fleet():
    rules = Rules(game="duel", height=4, width=5, ships=(3, 2))
    replies = [("move_1_v", 0, 4), ("sonar", 2, 2), ("fire", 1, 1), ("fire", 0, 4), ("fire", 0, 4)]
    env = make_env(rules, render_mode="ansi", opponent=Scripted(rules, [action(rules, *each) for each in replies]))
    env.reset(options={"fleet": [(3, 2, "h"), (0, 0, "h")], "own_fleet": [(3, 2, "h"), (1, 1, "h")], "first": "agent"})
    for each in [("sonar", 0, 0), ("sonar", 3, 3), ("fire", 3, 3), ("fire", 3, 0)]:
        env.step(action(rules, *each))
    assert env.render() == EXPECTED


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


def test_marks_differ_without_colour():
    marks = [mark for mark in Mark if mark is not Mark.SHIP]  # a ship is drawn as a hull
    greys = [np.array(picture._glyph(mark).convert("LA"), int) for mark in marks]
    assert all((abs(one - other) > 64).sum() > 20 for index, one in enumerate(greys) for other in greys[:index])
