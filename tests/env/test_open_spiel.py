"""OpenSpiel's Battleship, written by others, referees ours."""

import os

import numpy as np
import pytest

from battleship_env import two_player

# In CI a skip would hide a broken install.
pyspiel = __import__("pyspiel") if os.environ.get("CI") else pytest.importorskip("pyspiel")


def place_alike(env, runner, cells, rng):
    """OpenSpiel's players take turns to place a ship. Ours place whole fleets, so player_1's ships wait."""
    waiting = []
    while min(legal := runner.legal_actions()) >= cells:
        waiting.append((runner.current_player(), legal, chosen := int(rng.choice(legal))))
        runner.apply_action(chosen)
    for side, legal, chosen in sorted(waiting, key=lambda each: each[0]):
        assert env.agent_selection == f"player_{side}"
        assert np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist() == sorted(legal)
        env.step(chosen)


@pytest.mark.parametrize(
    ("name", "height", "width", "ships"),
    [
        *(
            (name, *board)
            for name in ("duel", "classic")
            for board in [(10, 10, (5, 4, 3, 3, 2)), (6, 9, (4, 2, 2, 1))]
        ),
        ("classic", 3, 4, (2, 3, 3, 3)),  # some first places are dead ends
    ],
)
def test_open_spiel_agrees_on_every_placing_hit_miss_sinking_and_winner(name, height, width, ships):
    cells, rng, verdicts = height * width, np.random.default_rng(0), set()
    game = pyspiel.load_game(
        f"battleship(board_width={width},board_height={height},ship_sizes=[{';'.join(map(str, ships))}],"
        f"ship_values=[{';'.join('1' * len(ships))}],num_shots={cells},allow_repeated_shots=False,loss_multiplier=1.0)"
    )
    env = two_player.env(game=name, height=height, width=width, ships=ships, sonar=False, reposition=False)
    for seed in range(20 if name == "duel" else 6):
        env.reset(seed=seed, options={"first": "player_0"})
        runner, dealt = game.new_initial_state(), env.unwrapped.get_state()
        for places in zip(dealt.own_fleet, dealt.fleet, strict=True):
            for row, column, way in places:
                runner.apply_action_with_legality_check(cells * (1 if way == "h" else 2) + row * width + column)
        place_alike(env, runner, cells, rng)
        while not runner.is_terminal():
            side, player = runner.current_player(), env.agent_selection
            before = env.observe(player)
            assert (player, env.terminations[player]) == (f"player_{side}", False)
            assert np.flatnonzero(before["action_mask"]).tolist() == runner.legal_actions()
            shot = int(rng.choice(runner.legal_actions()))
            runner.apply_action(shot)
            env.step(shot)
            news = env.observe(player)["observation"] > before["observation"]
            changed = {name.split("_")[0] for name, plane in zip(env.planes, news, strict=True) if plane.any()}
            verdict = runner.information_state_string(side)[-1]
            assert changed == {"W": {"miss"}, "H": {"hit"}, "S": {"hit", "sunk"}}[verdict]
            verdicts.add(verdict)
        assert all(env.terminations.values())
        assert list(env.rewards.values()) == np.sign(runner.returns()).tolist()
    assert verdicts == {"W", "H", "S"}
