"""`exploit` in Classic, against players whose weak half is known."""

import json

import numpy as np
import pytest

from battleship_agents import exploit, make_agent
from battleship_env import Rules
from tests.helpers import ROOT

RULES = Rules(game="classic", height=6, width=6, ships=(4, 3, 2))


class Stubborn:
    """It seeks as `robust` does, but always hides alike."""

    def __init__(self):
        self.seeker = make_agent("robust", RULES)
        self.begin, self.act = self.seeker.begin, self.seeker.act

    def hide(self, seeds):
        return [[(1, 1, "h"), (3, 5, "v"), (4, 0, "h")]] * len(seeds)


def rates(reply):
    return {name: each["reply_win_rate"] for name, each in reply.to_dict()["halves"].items()}


@pytest.mark.slow
def test_a_player_with_habits_in_seeking_loses_to_the_replys_fleets():
    reply = exploit("salvo-hard", RULES, games=1000)
    halves = rates(reply)
    assert reply.reply_win_rate.low > 0.8
    assert halves["its_seeking"] > 0.8 > 0.6 > halves["its_hiding"]
    assert halves["its_hiding"] == pytest.approx(halves["neither"], abs=0.05)


def test_a_player_with_habits_in_hiding_loses_to_the_replys_shots():
    reply = exploit(Stubborn(), RULES, games=200)
    halves = rates(reply)
    assert reply.reply_win_rate.low > 0.98
    assert halves["its_hiding"] > 0.98 > 0.85 > halves["its_seeking"]
    assert np.median(reply.result.turns) <= sum(RULES.ships)
    assert "200 games" in " ".join(str(reply).split())
    sample = json.loads((ROOT / "tests/samples/reply-v1.json").read_text())
    assert sample.keys() <= reply.to_dict().keys()
    assert sample["halves"].keys() <= halves.keys()
