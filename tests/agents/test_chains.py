"""Tables and chains as agents."""

import shutil

import numpy as np
import pytest

from battleship_agents import FiringTableWarning, UnsuitedRulesError, evaluate, make_agent, tables
from battleship_agents.players.heuristics.firing import LineRoutineAgent
from battleship_agents.tables.chain import SHIPPED_TABLES
from battleship_env import Rules
from tests.agents.test_agents import shots
from tests.helpers import ROOT

SAMPLE = ROOT / "tests/samples/chain-v1/chain.toml"
SMALL = {"height": 5, "width": 6, "ships": (3, 3, 2)}
OPENING = '[[stage]]\ntable = "halves.csv"\n'


@pytest.fixture
def chain(tmp_path):
    shutil.copytree(SAMPLE.parent, tmp_path, dirs_exist_ok=True)

    def chain(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_text(text, encoding)
        return tmp_path / "mine.toml"

    return chain


@pytest.mark.parametrize("file", ["j2fk2.toml", "spiral.csv", "spiral-switch.toml"])
def test_a_built_in_plays_as_its_file_does_and_no_ship_can_hide_from_it(file):
    by_file, by_name = (evaluate(each, games=50) for each in (SHIPPED_TABLES / file, file.split(".")[0]))
    assert (by_file.turns == by_name.turns).all()


def test_plans_can_still_be_built_from_stages():
    plan = tables.j2fk2(Rules())
    assert [sunk for _, sunk in plan] == [(), (2,), (2, 3), (2, 3, 4)]
    agent = LineRoutineAgent(Rules(), [tables.Stage(*stage) for stage in plan])
    assert (evaluate(agent, games=50).turns == evaluate("j2fk2", games=50).turns).all()


@pytest.mark.parametrize(("sunk", "next_shot"), [([], 2), ([18, 19, 20], 28), ([12, 13, 14], 28), ([4, 5], 3)])
def test_the_sample_chain_changes_table_as_either_3_ship_or_the_2_ship_sinks(sunk, next_shot):
    # `shots` names the opening's cells by their number on a board that is 10 wide.
    opening = [f"{'ABCDEFGHIJ'[cell % 10]}{cell // 10 + 1}" for cell in (0, *sunk)]
    played = shots(SAMPLE, [(3, 0, "h"), (2, 0, "h"), (0, 4, "h")], opening, count=1, **SMALL)
    assert played == [Rules(**SMALL).cell_name(next_shot)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_chain_needs_no_version_and_may_come_from_windows(chain, encoding):
    text = OPENING + "[[stage]]\r\nsunk = 2\r\ntable = '.\\thirds.csv'"
    plan = tables.read_plan(chain(text, encoding), Rules(**SMALL))
    assert [(stage.once_sunk, stage.table.max()) for stage in plan] == [((), 15), ((2,), 10)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2\nnew_key = 1", "format version 2, and this release reads 1"),
        ('format_version = "one"', "format_version must be a whole number"),
        ("[[stages]]", "did you mean 'stage'"),
        (OPENING + "sank = [2]", "stage 1: unknown key 'sank' .did you mean 'sunk'"),
        ("[stage]", "double brackets"),
        ("table = halves.csv", "not valid TOML"),
        ("[[stage]]", "stage 1: it needs a table"),
        (OPENING.replace("halves", "Halves!"), "no table at .* .did you mean 'halves.csv'"),
        (OPENING.replace("halves.csv", "mine.toml"), "is a chain"),
        (OPENING + 'sheet = "One"', "not a workbook"),
        (OPENING + "sunk = [2]", "first stage opens the game"),
        (OPENING * 2, "stage 2: it would always be used instead of stage 1"),
        (OPENING * 2 + "sunk = [2, 2]", "more than the fleet has"),
        (OPENING * 2 + "sunk = [2, 3, 3]", "never be used"),
        (OPENING * 2 + 'sunk = ["destroyer"]', "length in sunk must be a whole number"),
    ],
)
def test_a_mistake_in_a_chain_is_named(chain, text, message):
    with pytest.raises(ValueError, match=rf"mine\.toml: .*{message}"):
        make_agent(chain(text), Rules(**SMALL))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "cannot play ships"),
        (SMALL | {"width": 7}, "halves.csv: the table is 5×6"),
        ({"game": "rangefinder"}, "Range"),
    ],
)
def test_a_chain_refuses_other_rules(rules, message):
    with pytest.raises(UnsuitedRulesError, match=message):
        make_agent(SAMPLE, Rules(**rules))


def test_cells_that_share_a_range_are_fired_at_in_random_order(tmp_path):
    (tmp_path / "plan.csv").write_text("2-5,2-5,6\n1,2-5,2-5\n")
    rules = Rules(height=2, width=3, ships=(2,))
    agent = make_agent(tmp_path / "plan.csv", rules, seed=0)
    observations, masks = np.zeros((400, *rules.observation_shape), np.uint8), np.ones((400, 6), bool)
    assert set(agent.act(observations, masks)) == {3}
    masks[:, 3] = False
    assert np.bincount(agent.act(observations, masks)) == pytest.approx([100, 100, 0, 0, 100, 100], rel=0.25)


def test_a_table_that_runs_out_warns_and_goes_on():
    with pytest.warns(FiringTableWarning, match=r"thirds.csv can run out.* the 2-ship could hide from it at B1-C1$"):
        assert evaluate(SAMPLE.with_name("thirds.csv"), games=50, illegal="raise", **SMALL).won.all()


def test_a_stage_warns_only_of_ships_that_can_be_afloat(chain):
    with pytest.warns(FiringTableWarning, match="stage 2 can run out.* the 2-ship") as caught:
        make_agent(chain(OPENING + '[[stage]]\nsunk = [3]\ntable = "thirds.csv"'), Rules(**SMALL))
    assert len(caught) == 1
