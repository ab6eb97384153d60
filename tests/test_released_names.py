"""Whatever a release offered is still there. `released/` lists each release's names, arguments and flags."""

import inspect
import pkgutil

import pytest
import typer

from battleship_env import BattleshipVectorEnv, Rules
from battleship_train.cli import app
from tests.helpers import ROOT

OFFERED = sorted({line for file in (ROOT / "tests/released").iterdir() for line in file.read_text().splitlines()})
COMMANDS = typer.main.get_command(app).commands


def is_there(line):
    if line.startswith("battleship "):
        _, command, flag = line.split()
        return any(flag in (*each.opts, *each.secondary_opts) for each in COMMANDS[command].params)
    name, _, argument = line.removesuffix(")").partition("(")
    try:
        found = pkgutil.resolve_name(name)
    except AttributeError:
        return False
    return not argument or argument in inspect.signature(found).parameters


def test_every_released_name_argument_and_flag_is_still_there():
    assert len(OFFERED) > 800
    assert [line for line in OFFERED if not is_there(line)] == []


@pytest.mark.parametrize("line", ["battleship play --fly", "battleship_env.Rules.fly", "battleship_env.Rules(fly)"])
def test_a_missing_one_would_be_noticed(line):
    assert not is_there(line)


def test_a_vector_envs_match_still_shows_its_games():
    env = BattleshipVectorEnv(2, game="duel")
    observations, _ = env.reset(seed=0)
    assert (env.match.observations() == observations).all()
    assert (env.match.rules, env.match.games.boards.shape) == (Rules(game="duel"), (2, 2, 100))
