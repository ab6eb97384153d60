"""`advise`, against the engine's own observations and as people type."""

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import advise, make_agent, posterior
from battleship_agents.advice import advise_on
from battleship_env import Rules, UserError
from battleship_env.batch.games import GameBatch
from battleship_env.moves.outcomes import make_move
from battleship_env.rendering.scene import Mark
from tests.helpers import odd_rules, random_action, seeds

SMALL = Rules(height=7, width=7, ships=(4, 3, 3, 2))
CLEAN = ["B7 miss", "C3 hit", "C4 sunk 2", "E5 hit"]


def on_paper(move):
    """What the agent would note down of a move by either side."""
    rules, answer, (kind, cell, *_) = move.rules, move.answer, move.rules.action_parts(move.action)
    if move.side:
        return ["enemy moved"] * (kind == "move")
    if kind == "sonar":
        return [f"ping {rules.cell_name(cell)} {answer.findings(rules)[0]}"]
    words = [f"{rules.cell_name(cell)} miss" for cell in answer.misses]
    words += [f"{rules.cell_name(cell)} hit" for cell in answer.hits]
    for ship in answer.sunk:
        ends = map(rules.cell_name, np.flatnonzero(move.state.hidden_board == ship)[[0, -1]])
        words.append(f"sunk {'-'.join(ends) if rules.reveal == 'cells' else rules.ships[ship]}")
    return [", ".join(words)]


@settings(max_examples=40)
@given(odd_rules(), seeds)
def test_the_answers_of_any_game_give_the_odds_of_its_observation(rules, seed):
    rng, batch, answers = np.random.default_rng(seed), GameBatch(rules), []
    batch.seed(0, seed)
    batch.deal(np.arange(1))
    while not batch.over()[0]:
        move = make_move(batch, random_action(rng, rules, batch.masks(batch.to_move())[0]))
        answers += on_paper(move)
        if move.state.over or rng.random() < 0.15:
            advice, seen = advise(answers, rules), advise_on(rules, batch.observations()[0])
            assert advice.odds == pytest.approx(seen.odds, abs=1e-12)
            assert (advice.layouts, advice.exact) == (seen.layouts, "enemy moved" not in answers)
            assert (advice.best is None) == (batch.games.status["winner"][0] == 0) or rules.reveal == "nothing"


def test_the_best_shots_are_the_likeliest_cells_not_fired_at():
    advice = advise(CLEAN, SMALL)
    assert advice.odds == pytest.approx(posterior(SMALL, advice.observation).odds)
    assert (advice.odds[6, 1], advice.odds[2, 2], advice.odds[4, 4]) == (0, 1, 1)
    assert advice.best in ("D5", "F5", "E4", "E6")
    assert [chance for _, chance in advice.shots] == sorted(advice.odds[(advice.odds > 0) & (advice.odds < 1)])[::-1]
    assert advise("A1 hit, B1 sunk 2", height=2, width=2, ships=(2,)).best is None


@pytest.mark.parametrize(
    "typed",
    [
        "b7 miss, c3 hit, c4 sunk 2, e5 hit",
        "B 7: MISS\n\nC-3 = Hit!\r\n4c hit and sunk a 2\nE5 hit # at last",
        "1. B7 water\n2) C3 x\nTurn 3: C4 sank (2)\n4 E5 h",
        "miss B7, hit C3, sunk C4 2, a hit at E5",
        "miss B7; hit C3; sunk 2 C4; hit E5",
        "B7 miss B7 miss C3 hit C4 hit C4 sunk 2 E5 hit",
        "B7 miss\nC3 hit\nC4 sunk\nE5 hit",
        "B7 miss\nC3 hit\nC4 sunk C3–C4\nE5 hit",
        "B7 miss\nC3 C4 sunk 2\nE5 hit",
        "fire B7 -> miss\nfire C3 -> hit\nfire C4 -> hit, sunk ship 3 (length 2)\nfire E5 -> hit",
    ],
)
def test_answers_are_read_however_they_are_typed(typed):
    assert (advise(typed, SMALL).observation == advise(CLEAN, SMALL).observation).all()


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("My game with Zoë\n\nB7 miss\nC3 hit\nC4 sunk 2\nE5 hit", "cp1252"),
        (
            "sep=;\r\nShot;Cell;Hit or miss;Length\r\n1;B7;miss;\r\n;;;\r\n2;C3;hit;\r\n3;C4;sunk;2.0\r\n4;E5;hit;",
            "utf-8-sig",
        ),
        ('"column"\t"row"\t"answer"\n"B"\t"7"\t"miss"\nC\t3\thit\nC\t4\tsunk 2\nE\t5\thit\n', "utf-16"),
        ("| cell | answer |\n|---|---|\n| B7 | miss |\n| C3 | hit |\n| C4 | sunk 2 |\n| E5 | hit |\n", "utf-8"),
    ],
)
def test_a_file_is_read_however_it_is_saved(content, encoding, tmp_path):
    (path := tmp_path / "game.csv").write_bytes(content.encode(encoding))
    assert (advise(path, SMALL).observation == advise(CLEAN, SMALL).observation).all()


@pytest.mark.parametrize("first", ["B7 mis", "77 miss", "B miss", "B7", "BB7 miss", "Z7 miss"])
def test_a_mistyped_first_line_is_not_taken_for_a_title(first, tmp_path):
    (path := tmp_path / "game.txt").write_text(f"{first}\nC3 hit\n")
    with pytest.raises(UserError, match=r"game\.txt: line 1 "):
        advise(path, SMALL)


def test_text_is_never_taken_for_a_path(tmp_path):
    (path := tmp_path / "game.txt").write_text("B7 miss")
    with pytest.raises(UserError, match="cannot read"):
        advise(str(path), SMALL)


@pytest.mark.parametrize(
    ("answers", "changes", "message"),
    [
        (["A1 hit", "A2 miss", "B1 miss", "D4 hit", "D4 miss"], {}, r"answer 3 \('B1 miss'\) cannot be true: no fleet"),
        (["G7 miss a1 hit a2 miss b1 miss d4 hit"], {}, r"answer 4 \('B1 miss'\) cannot be true"),
        (["A1 hit", "A2 hit", "G7 miss"], {"ships": (2,)}, r"answer 2 .* cannot be true"),  # it would have sunk
        (["A1 hit", "B2 hit"], {"touching": False}, r"answer 2 .* none touching"),
        (["A1 hit", "A1 miss"], {}, r"answer 2 .* A1 was a hit before"),
        (["C4 sunk 2"], {}, "no line of hits through C4 makes a ship of length 2"),
        (["C4 sunk 5"], {}, "no ship of length 5 is in the fleet"),
        (["A1 A2 sunk 2", "C1 C2 sunk 2"], {}, r"answer 4 .* no ship of length 2 is left afloat"),
        (["A1 A2 hit", "G7 miss", "A2 sunk 2"], {}, "only a new hit can sink a ship"),
        (["A1 A2 hit", "A3 sunk"], {}, "needs the ship's length after sunk: it could be 2 or 3"),
        (["A1 A2 sunk 2"], {"reveal": "nothing"}, "a sinking is told as a hit"),
        (["C4 sunk destroyer"], {}, "give the ship's length"),
        (["C4 hit 3"], {}, "cannot place the number 3"),
        (["C4 miss C5"], {}, "C5 has no answer"),
        (["H1 miss"], {}, "H1 is off the board"),
        (["ping C3 no contact"], {}, "needs sonar"),
        (["ping C3 contact G7"], {"sonar": True}, "does not reach G7"),
        (["ping C3 no contact", "C3 hit", "moved"], {"game": "duel"}, r"answer 2 .* cannot be true"),
        (["moved", "moved"], {"game": "duel"}, "only once"),
        ([7], {}, "an answer is text"),
        ([], {"game": "rangefinder"}, "battleship locate"),
    ],
)
def test_the_first_answer_that_cannot_be_true_is_named(answers, changes, message):
    with pytest.raises(UserError, match=message):
        advise(answers, SMALL, **changes)


@pytest.mark.parametrize("name", ["posterior", "search", "search-fast"])
def test_the_counting_agents_refuse_a_position_that_no_fleet_fits(name):
    observation = advise("A1 hit, A2 miss", SMALL).observation.copy()
    observation[SMALL.planes.index("miss"), 0, 1] = 1
    with pytest.raises(UserError, match=f"{name} was shown a position that no fleet fits"):
        make_agent(name, SMALL).act(observation[None], ~observation[:2].any(0).reshape(1, -1))


def test_hits_are_drawn_as_sunk_once_the_wrecks_can_lie_nowhere_else():
    def sunk(answers):
        return {SMALL.cell_name(cell) for cell in np.flatnonzero(advise(answers, SMALL).board.marks == Mark.SUNK)}

    assert sunk("A1 C1 hit, B1 sunk 2") == {"B1"}
    assert sunk("A1 C1 hit, B1 sunk 2, A2 hit, A3 sunk 3") == {"A1", "B1", "C1", "A2", "A3"}
