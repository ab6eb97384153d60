"""`advise`, against the engine's own observations and as people type."""

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_agents import advise, make_agent, posterior
from battleship_agents.advice import AnswerError, advise_on, split_answers
from battleship_env import Rules, UserError
from battleship_env.batch.games import GameBatch
from battleship_env.moves.outcomes import make_move, narrate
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


@pytest.mark.parametrize("enemy", ["The enemy", "salvo-hard", "runs/duel-1"])
@pytest.mark.parametrize("game", ["duel", "salvo"])
def test_our_own_log_gives_the_observation_of_its_game(game, enemy):
    rules, rng, lines = SMALL.changed(game=game), np.random.default_rng(1), []
    batch = GameBatch(rules)
    batch.seed(0, 1)
    batch.deal(np.arange(1))
    while not batch.over()[0]:
        move = make_move(batch, random_action(rng, rules, batch.masks(batch.to_move())[0]))
        lines += [narrate(move, enemy if move.side else "You")] * (not move.is_pick)
        if len(lines) == 30:
            seen = advise_on(rules, batch.observations()[0])
            assert advise("\n".join(lines), rules).odds == pytest.approx(seen.odds)
            assert advise(split_answers("\n".join(lines), rules), rules).odds == pytest.approx(seen.odds)
    assert len(lines) >= 30 or game == "salvo"
    assert advise("\n".join(lines), rules).odds == pytest.approx(advise_on(rules, batch.observations()[0]).odds)


MINE, THEIRS = [each.split(" ", 1) for each in CLEAN], [["C3", "miss"], ["A1", "hit"], ["A2", "sunk 2"], ["G7", "hit"]]


def turns(form):
    return "".join(
        form.format(*mine, *theirs, n=n) + "\n" for n, (mine, theirs) in enumerate(zip(MINE, THEIRS, strict=True), 1)
    )


LOGS = [
    turns("Me: {0} {1}\nEnemy: {2} {3}"),
    turns("You fire at {0}: {1}. Computer fires at {2}: {3}."),
    turns("Bob fired at {2}: {3}, I fired at {0}: {1}"),
    turns("{2} {3} (opponent)\n{0} {1} (me)"),
    turns("{n},me,{0},{1},enemy,{2},{3}"),
    turns("Player: {0} - {1}\nCPU: {2} - {3}"),
    turns('"agent: fire {0} -> {1}",\n"opponent: fire {2} -> {3}",'),
    "cell,answer,player\n" + turns("{0},{1},me\n{2},{3},Bob Lee"),
    "player,cell,answer\n" + turns("Team #A,{0},{1}\nenemy,{2},{3}"),
    "turn;who;cell;answer\n" + turns("{n};enemy;{2};{3}\n{n};me;{0};{1}"),
    "#,Enemy shot,Result,My shot,Result\n" + turns("{n},{2},{3},{0},{1}"),
    "Me,,Bob,\ncell,answer,cell,answer\n" + turns("{0},{1},,\n,,{2},{3}"),
    "Bob Ray,Me\n" + turns("{2} {3},\n,{0} {1}"),
    "| Turn | Me | Them |\n|--|--|--|\n" + turns("| {n} | {0} {1} | {2} {3} |"),
    "Opponent    Me\n" + turns("{2} {3}    {0} {1}"),
    "Enemy's shots:\n" + turns("{2} {3}") + "\nMy shots:\n" + turns("{0} {1}"),
    "Bob\n" + turns("{2} {3}") + "\nMe\n" + turns("{0} {1}"),
    "# Me\ncell,answer\n" + turns("{0},{1}") + "## Enemy\ncell,answer\n" + turns("{2},{3}"),
    "A game against the computer\n" + turns("{0} {1}") + "Computer\n" + turns("{2} {3}"),
    "Battleship\n" + turns("{0} {1}"),
    "cell,answer,notes,remarks\n" + turns("{0},{1},try {n},checked"),
    "# a quick game\n" + turns("{0} {1} # from memory\n# {2} {3}") + "# to be continued",
    "me:\nB7 miss # hunting\nC3 hit # hunting\n# after lunch\nme:\nC4 sunk 2 # finishing\nE5 hit",
    "time,cell,answer,notes\n" + turns('12:0{n},{0},{1},"near {2}, a hit next?"'),
    "row,column,answer\n7,B,miss\n3,C,hit\n4,C,sunk\n5,E,hit",
]


@pytest.mark.parametrize("log", LOGS)
def test_only_the_players_shots_are_read_from_a_log(log, tmp_path):
    (path := tmp_path / "game.csv").write_text(log)
    assert (advise(path, SMALL).observation == advise(CLEAN, SMALL).observation).all()


@pytest.mark.parametrize(
    ("log", "player"),
    [
        (turns("Player 1: {2} {3}\nPlayer 2: {0} {1}"), "player 2"),
        (turns("P1: {0} {1}\nP2: {2} {3}"), "P1"),
        (turns("Me: {2} {3}\nYou: {0} {1}"), "you"),
        (turns("Zoë,{0},{1}\nBob,{2},{3}"), "ZOË"),
        ("# Ann Lee's shots\n" + turns("{0} {1}") + "# Shots by Bob Ray\n" + turns("{2} {3}"), "Ann Lee"),
        ("# Ann\n" + turns("{0} {1}") + "# Bob\n" + turns("{2} {3}"), "Ann"),
        ("Ann\n" + turns("{0} {1}") + "Bob\n" + turns("{2} {3}"), "Ann"),
        ("player,cell,answer\n" + turns("1,{2},{3}\n2,{0},{1}"), "2"),
    ],
)
def test_of_two_named_players_one_must_be_chosen(log, player):
    with pytest.raises(UserError, match="say which player you are"):
        advise(log, SMALL)
    assert (advise(log, SMALL, player=player).observation == advise(CLEAN, SMALL).observation).all()
    with pytest.raises(UserError, match="the player 'Eve' is not in the answers"):
        advise(log, SMALL, player="Eve")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("The enemy fired at C3: hit.", "all the enemy's shots"),
        ("Bob fired at C3: hit.", "say which player you are"),
        (turns("{n}. {0} {1}  {2} {3}"), "may be two players' shots"),
        (turns("{0} {1},\n,{2} {3}"), "may be two players' shots"),
        (turns("{n},{0},{1}\n{n},{2},{3}"), "1 numbers an earlier turn too"),
        ("Ann,Bob\n" + turns("{2} {3},{0} {1}"), "may be two players' shots"),
        ("cell,hit,miss\nB7,,x", "an x means a hit"),
        ("Shots received\nC3 hit", "may say whose shots"),
        ("cell,answer,notes\nB7,miss,me\nC3,hit,you", "may say whose shots"),
        ("Enemy: C3 hit\nC4 hit", "whose shot"),
        ("C3 hit (enemy), B7 miss", "whose shot"),
        ("C3 hit enemy", "whose shot"),
        ("C3 hit, my destroyer sunk at C4", "whose shot"),
        ("Me: C3 hit\nEnemy: sunk 2", "has no cell"),
        ("B7 miss\nMe:\nC3 hit", "above this heading"),
        ("B7 miss\n# Bob\nC3 hit", "the comment 'bob' may say whose"),
        ("Me:\nB7 miss\n# next moves\nC3 hit", "the comment 'next moves' may say whose"),
        ("Me:\nB7 miss\nContinued\nC3 hit", "cannot read 'continued'"),
        ("B7 miss\nI was hit at C3", "whose shot"),
        (turns("{0} {1}\n({2} {3})"), r"'\(' marks some shots"),
        ("1,B7,hit\n2,C3,hit\n1,B6,hit", "1 numbers an earlier turn too"),
        ("Me:\nB7 miss\n# Bob Ray, from A1 on\nC3 hit", "the comment 'bob ray, from a1 on' may say whose"),
        (turns("{0} {1} # Ann\n{2} {3} # Bob"), "answer 3 .* 'ann' marks some shots"),
        ("time,cell,answer,notes\n" + turns("1:0{n},{0},{1},\n2:0{n},{2},{3},Bob"), "'bob' marks some"),
        ("What the enemy did\nC3 hit", "may say whose shots"),
        (["# Ann", "B7 miss", "# Bob", "C3 hit"], "give the whole log as one text"),
        (["B7 miss\n# enemy", "C3 hit"], "may say whose shots"),
        ("Shots at me\nC3 hit", "may say whose shots"),
        ("B7 miss\n# now the enemy\nC3 hit", "may say whose the next shots"),
        ("B7 miss\nC3 hit # enemy", "may say whose shots"),
        ("cell,answer,notes\nC3,hit,enemy", "may say whose shots"),
        ("cell,answer,notes\nC3,hit,\nC4,hit,sunk it", "may be part of the answer"),
        ("board,cell,answer\nenemy,C3,hit", "who fired or the one fired at"),
        ("Me    Enemy\n      C3 hit", "one cell for each column"),
        ("Me,Enemy\nC4 hit, sunk 2,C3 miss", "one cell for each column"),
        ("Me Enemy\nB7 miss C3 hit", "may say whose shots"),
        ("Ann: A1 miss\nBob: A1 miss\nme: A2 miss", "a game has two players"),
        ("turn,cell,answer\n#DIV/0!,B7,miss\n2,C3,hit", "cannot read 'div'"),
        ("cell,answer,notes,player\nB7,miss,,me\nC3,hit,# good,Bob", "whose shot"),
        ("C3,hit,lucky", "cannot read 'lucky'"),
        ("?", r"cannot read '\?'"),
        ("C3 hit?", r"cannot read '\?'"),
        ("~~C3 hit~~", "cannot read '~'"),
    ],
)
def test_text_that_could_change_the_meaning_is_never_passed_over(log, message):
    with pytest.raises(UserError, match=message):
        advise(log, SMALL)


@pytest.mark.parametrize(
    ("typed", "length"),
    [
        ("C4 ship of length 2 sunk", " 2"),
        ("C4 hit, carrier sunk", " 5"),
        ("C4: You sank my Battleship!", " 4"),
        ("C4 sunk the enemy's submarine", " 3"),
        ("C4 sunk Patrol Boat (2)", " 2"),
        ("C4 sunk destroyer", ""),
        ("C4 sunk destroyer # and no cruiser yet", " 2"),
    ],
)
def test_a_ship_is_known_by_its_length_or_its_name(typed, length):
    assert split_answers(typed, Rules()) == [f"C4 sunk{length}"]


def test_text_is_split_into_answers_and_an_error_knows_which_is_at_fault():
    typed = "b7 water, a1-a2 x\nsonar e5 clear\nI moved\nenemy moved\nping e5 contact d4\na3 sank a3-a1"
    answers = split_answers(typed, Rules(game="duel"))
    assert answers == [
        "B7 miss",
        "A1 hit",
        "A2 hit",
        "ping E5 no contact",
        "enemy moved",
        "ping E5 contact D4",
        "A3 sunk A1-A3",
    ]
    assert split_answers("a1 o b2 b3 x sunk 2", Rules(game="salvo")) == ["A1 miss, B2 hit, B3 hit, sunk 2"]
    for wrong, reason in (
        ("B1 miss", "cannot be true: no fleet"),
        ("A1 miss", "cannot be true: A1"),
        ("?", "cannot read"),
    ):
        with pytest.raises(AnswerError) as caught:
            advise(["A1 hit", "A2 miss", wrong, "D4 hit"], SMALL)
        assert (caught.value.index, caught.value.reason.startswith(reason)) == (2, True)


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
        (["C4 hit destroyer"], {}, "named only when it sinks"),
        (["C4 sunk frigate"], {}, "give the ship's length"),
        (["C4 hit 3"], {}, "cannot place the number 3"),
        (["C4 miss C5"], {}, "C5 has no answer"),
        (["H1 miss"], {}, "H1 is off the board"),
        (["ping C3 no contact"], {}, "needs sonar"),
        (["ping C3 contact G7"], {"sonar": True}, "does not reach G7"),
        (["ping C3 no contact", "C3 hit", "moved"], {"game": "duel"}, r"answer 2 .* cannot be true"),
        (["moved", "moved"], {"game": "duel"}, "only once"),
        ([], {"placement": "sequential"}, "placement would change nothing"),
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
