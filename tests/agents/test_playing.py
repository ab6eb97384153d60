from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from battleship_agents import (
    compare_all_games,
    diagnose,
    evaluate,
    evaluation_seed,
    exploit,
    make_agent,
    round_robin,
)
from battleship_agents.playing import play_games
from battleship_env import GameBatch, Rules, UserError

SMALL = Rules(height=4, width=5, ships=(3, 2))


def test_the_loop_plays_an_evaluations_games_through_any_move():
    batch, moves = GameBatch(SMALL, 20), np.zeros(20, np.int64)

    def counting(side, actions):
        moves[batch.rows_to_move(side)] += 1
        batch.move(side, actions)

    seeds = np.array([evaluation_seed(game) for game in range(20)], np.uint64)
    scores = play_games(make_agent("parity", SMALL), batch, seeds, move=counting)
    assert scores["turns"].tolist() == moves.tolist() == evaluate("parity", SMALL, games=20).turns.tolist()


def test_a_round_robin_gives_each_agent_its_games_from_its_own_side():
    robin = round_robin(["parity", "hunt-target"], SMALL.changed(game="duel"), games=10)
    (first,), (second,) = robin.games_of("parity"), robin.games_of("hunt-target")
    assert (second.agent, second.trial.opponent) == ("hunt-target", "parity")
    assert second.won.tolist() == first.lost.tolist() == (~first.won).tolist()
    assert second.for_opponent().turns.tolist() == first.turns.tolist()


def test_functions_share_the_options_of_a_run_and_refuse_those_that_would_do_nothing():
    with ThreadPoolExecutor(1) as executor:
        shared = diagnose("parity", SMALL, games=2, executor=executor)
    assert shared.to_dict() == diagnose("parity", SMALL, games=2).to_dict()
    with pytest.raises(UserError, match="cannot be shared among workers"):
        exploit("parity", SMALL, workers=2)
    with pytest.raises(UserError, match="none is playing"):
        exploit("parity", SMALL, retries=1)
    with pytest.raises(UserError, match="takes no height"):
        compare_all_games(["parity"], height=8)
