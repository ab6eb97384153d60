"""What a game is called, and how rules are changed, compared and stored."""

import copy
import json
import pickle

import pytest

from battleship_env import GAMES, MemoryRules, Rules
from battleship_env.rules import rules_from_dict

SALVO = Rules(game="salvo")
PLAIN_DUEL = {"game": "duel", "sonar": False, "reposition": False}


@pytest.mark.parametrize(
    ("options", "game"),
    [
        *(({"game": game}, game) for game in GAMES),
        ({"game": "salvo", "salvo": 3}, "salvo"),
        ({"game": "salvo", "sonar": True}, "salvo"),
        ({"game": "salvo", "salvo": 1}, "duel"),
        ({"game": "duel", "salvo": "ships"}, "salvo"),
        ({"game": "duel", "salvo": 3}, "duel"),
        (PLAIN_DUEL, "duel"),
        ({"game": "classic", "salvo": "ships"}, "classic"),
        ({"salvo": 3}, "hunt"),
    ],
)
def test_rules_name_their_game_and_come_back_from_json_and_pickle(options, game):
    rules = Rules(**options)
    assert (rules.game, rules.to_dict()["game"]) == (game, game)
    assert rules.base_game == game.replace("salvo", "duel")
    assert rules_from_dict(json.loads(json.dumps(rules.to_dict()))) == rules == pickle.loads(pickle.dumps(rules))
    assert rules.changed() == rules.changed(game=game) == rules


@pytest.mark.parametrize("salvo", ["ships", 3])
def test_salvo_that_was_stored_as_a_duel_is_salvo(salvo):
    rules = SALVO.changed(salvo=salvo)
    assert {rules_from_dict(rules.to_dict() | {"game": "duel"}), Rules(**PLAIN_DUEL, salvo=salvo)} == {rules}
    stored = copy.copy(rules)
    vars(stored)["game"] = "duel"
    assert b"duel" in pickle.dumps(stored)
    assert pickle.loads(pickle.dumps(stored)) == rules


def test_a_change_of_game_keeps_the_board_and_brings_that_games_defaults():
    small = SALVO.changed(height=7, touching=False)
    assert small.game == "salvo"
    for game in ("duel", "classic", "hunt"):
        assert small.changed(game=game) == Rules(game=game, height=7, touching=False)
        assert small.changed(game=game).changed(game="salvo") == small


def test_salvo_differs_from_the_duel_by_its_rules_and_from_other_games_by_name():
    assert SALVO.differences(Rules(**PLAIN_DUEL)) == ["salvo"]
    assert SALVO.differences(Rules(game="classic", salvo="ships")) == ["game"]
    assert SALVO.differences(Rules()) == ["game", "salvo"]
    assert SALVO.differences(Rules(game="rangefinder")) == ["game"]


def test_a_benchmarks_rules_come_back_as_such():
    rules = MemoryRules(benchmark="pobax", height=6)
    assert rules_from_dict(rules.to_dict()) == rules
