"""One game, move by move, and the notation in which it is played."""

import numpy as np
import pytest
from hypothesis import given, settings

from battleship_env import AGENT, OPPONENT, Replay, Rules, SalvoAI, UserError
from battleship_env.moves.legality import move_text, why_illegal
from battleship_env.session import Player, Session, deal
from battleship_env.text.reading import read_answer
from tests.helpers import ROWS_FLEET, any_rules, make_env, random_action, seeds

DUEL = Rules(game="duel")
START = {"fleet": ROWS_FLEET, "own_fleet": ROWS_FLEET, "first": "agent"}


@pytest.mark.parametrize("text", ["fire at B7", "shoot b 7", "7 B", "row 7, column B", "(B, 7)", "B\u20607."])
def test_a_shot_is_read_alike_by_the_rules_a_session_and_a_reply(text):
    (game := Session(Replay(DUEL, START, ()))).play(text)
    assert [DUEL.parse_action(text), *game.actions, read_answer(DUEL, text, game.observation)] == [61] * 3


@pytest.mark.parametrize(
    "text",
    ["not B7", "B7 or C7", "B7 ping", "fire at B7 down", "fire B7-B9", "move A9 to J1 up", "move A9-B9 down", "B7 2"],
)
def test_no_word_is_passed_over(text):
    with pytest.raises(UserError, match="is not an action"):
        Session(Replay(DUEL, START, ())).play(text)


@settings(max_examples=25)
@given(any_rules, seeds)
def test_any_legal_move_can_be_typed_and_any_other_is_refused_with_its_reason(rules, seed):
    rng, game = np.random.default_rng(seed), Session(Replay(rules, deal(rules, seed), ()))
    for _ in range(30):
        if game.to_move == OPPONENT:
            masks = game.state.games.masks[0, OPPONENT, : rules.opponent_rules.action_count]
            game.move(random_action(rng, rules.opponent_rules, masks))
        elif game.to_move == AGENT:
            before, mask = game.replay, game.mask
            refused = np.flatnonzero(~mask)
            if game.length_to_place == 1:  # such a ship is placed on its cell, whichever way is named
                refused = refused[refused < rules.action_count - rules.cells]
            if refused.size:
                masked = int(rng.choice(refused))
                with pytest.raises(UserError) as refusal:
                    game.play(rules.action_name(masked))
                assert game.replay == before
                assert str(refusal.value) == why_illegal(rules, masked, game.observation)
            action = random_action(rng, rules, mask)
            game.play(move_text(rules, action, game.observation))
            assert game.replay.actions == (*before.actions, action)
    assert Session(game.replay).lines == game.lines


@pytest.mark.parametrize("rules", [DUEL, Rules(game="salvo")], ids=["duel", "salvo"])
def test_a_seed_gives_the_envs_game_though_the_opponent_thinks_ahead(rules):
    env, game = make_env(rules, opponent="salvo-medium"), Session(Replay(rules, deal(rules, 5), (), seed=5))
    opponent, (observation, _) = Player(SalvoAI(rules, "salvo-medium"), rules), env.reset(seed=5)
    for cell in range(20):
        game.reply(opponent)
        assert (game.observation == observation).all()
        opponent.think_ahead(game.replay, OPPONENT, 5)
        game.play(rules.cell_name(cell))
        observation = env.step(cell)[0]


def test_no_move_follows_giving_up():
    (game := Session(Replay(DUEL, START, ()))).give_up()
    with pytest.raises(UserError, match="the game is over"):
        game.play("A1")
    assert (game.over, game.won) == (True, False)
