import json

import pytest

from tests.recording import RECORD, play_series


@pytest.mark.parametrize("record", json.loads(RECORD.read_text()), ids=lambda each: f"{each['seed']}-{each['agent']}")
def test_a_seeded_game_never_changes(record):
    """If this fails, the change needs a new -vN env id, not a new record."""
    assert play_series(record["env"], record["options"], record["agent"], record["seed"]) == record["games"]
