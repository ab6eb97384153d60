from pathlib import Path

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from battleship_env import BattleshipEnv, Rules

ROOT = Path(__file__).parent.parent
HUNT, DUEL = "Battleship/Hunt-v0", "Battleship/Duel-v0"
SALVO, RANGEFINDER = "Battleship/Salvo-v0", "Battleship/Rangefinder-v0"
HIDE, CLASSIC = "Battleship/Hide-v0", "Battleship/Classic-v0"
MEMORY = "Battleship/Memory-v0"
ROWS_FLEET = [(0, 0, "h"), (2, 0, "h"), (4, 0, "h"), (6, 0, "h"), (8, 0, "h")]
# Names that a page, a figure or a spreadsheet could mistake for something else.
ODD_NAMES = [
    "</script><img src=x onerror=alert(1)><!--",
    "\" onfocus='alert(2)' &amp; {{ 7 * 7 }} $x^2$",
    "_戦略 Стратегия",
    "runs/" + "long" * 60,
]

seeds = st.integers(0, 2**32)


@st.composite
def odd_rules(draw, games=("hunt", "duel"), salvos=(1, 1, 1, 2, 5, "ships")):
    """Small, often lopsided boards with every rule varied."""
    game, height, width = draw(st.sampled_from(games)), draw(st.integers(2, 7)), draw(st.integers(2, 7))
    ships = draw(st.lists(st.integers(1, min(max(height, width), 4)), min_size=1, max_size=4))
    touching = draw(st.booleans())
    assume(sum(ships) <= height * width * (0.6 if touching else 0.3))
    salvo = 1 if game == "hide" else draw(st.sampled_from(salvos))
    try:
        return Rules(
            game=game,
            height=height,
            width=width,
            ships=ships,
            touching=touching,
            placement=draw(st.sampled_from(["uniform", "sequential", "edges"])),
            reveal=draw(st.sampled_from(["name", "cells", "nothing"])),
            sonar=game in ("hunt", "duel") and draw(st.booleans()),
            max_pings=draw(st.sampled_from([None, None, 0, 2, 60])),
            reposition=game == "duel" and draw(st.booleans()),
            salvo=salvo,
            shoot_again=game in ("duel", "classic") and salvo == 1 and draw(st.booleans()),
        )
    except ValueError:
        assume(False)


@st.composite
def oceans(draw):
    low = draw(st.integers(-5, 5)), draw(st.integers(-5, 5))
    high = tuple(start + draw(st.integers(1, 7)) for start in low)
    return Rules(game="rangefinder", low=low, high=high, decimals=draw(st.sampled_from([0, 1, 4, 15])))


placing_rules = odd_rules(games=("hide", "classic", "classic"))
any_rules = st.one_of(odd_rules(), odd_rules(), odd_rules(), placing_rules, oceans())


def make_env(rules, **options):
    return BattleshipEnv(**rules.to_dict(), **options)


def random_action(rng, rules, mask, illegal_chance=0.0):
    """The kind first, or a duel would spend its reposition on the first move."""
    if rng.random() < illegal_chance:
        return int(rng.integers(len(mask)))
    kinds = [name.split("_")[0] for name in rules.action_planes]
    by_kind = {"fire": 1, "place": 1, "sonar": 0.4, "move": 0.2 / len(rules.ships)}
    weights = np.repeat([by_kind[kind] for kind in kinds], rules.cells) * mask
    return int(rng.choice(len(mask), p=weights / weights.sum()))


def play_out(env, rng, illegal_chance=0.0):
    """Every step's return values until the game ends."""
    steps = []
    while not steps or not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(random_action(rng, env.unwrapped.rules, env.unwrapped.action_masks(), illegal_chance)))
    return steps


def action(rules, plane, row, column):
    return rules.action_planes.index(plane) * rules.cells + row * rules.width + column


def marked(rules, observation, plane):
    return {(int(row), int(column)) for row, column in np.argwhere(observation[rules.planes.index(plane)])}


class Scripted:
    """An opponent for one game that plays a list of actions, then the last cell that it may fire at or take."""

    def __init__(self, rules, actions=()):
        self.cells, self.actions, self.seen = rules.cells, list(actions), []

    def act(self, observations, masks):
        self.seen.append((observations[0], masks[0]))
        shots = masks[0, : self.cells]
        return np.array(
            [self.actions.pop(0) if self.actions else np.flatnonzero(shots if shots.any() else masks[0])[-1]]
        )


class Recorder:
    """An opponent for one game that plays at random, and keeps what it saw and did."""

    def __init__(self, rules, seed, illegal_chance=0.0):
        self.rules, self.rng, self.illegal_chance, self.log = rules, np.random.default_rng(seed), illegal_chance, []

    def act(self, observations, masks):
        chosen = random_action(self.rng, self.rules, masks[0], self.illegal_chance)
        self.log.append((observations[0], masks[0], chosen))
        return np.array([chosen])
