"""An agent's games as chat messages, for supervised training."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from battleship_agents.evaluation.api import agent_and_rules, pairing_for
from battleship_agents.evaluation.runner import RunOptions, measure, takes_run_options
from battleship_agents.evaluation.spec import make_evaluation_spec
from battleship_agents.loading.hiders import AnyHider
from battleship_agents.loading.resolver import AgentLike
from battleship_env import AGENT, FIRST_RESERVED_SEED, Replay, Rules, UserError
from battleship_env.files.writing import require_new_file, write_new, writing
from battleship_env.moves.legality import move_text
from battleship_env.session import Session
from battleship_env.text.dialogue import Dialogue


@takes_run_options
def record_text(
    agent: AgentLike,
    path: str | os.PathLike[str],
    rules: Rules | None = None,
    *,
    games: int = 1000,
    seed: int = 0,
    opponent: AgentLike | None = None,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    **options: Any,
) -> Path:
    """Write a policy's games to a new JSON Lines file, each as the `messages` of a chat like that of `inspect_task`.

    None of them is an evaluation game. The other arguments are those of `evaluate`.
    """
    path, run = require_new_file(Path(path)), RunOptions.of(options)
    agent, rules = agent_and_rules(agent, rules, run)
    spec = make_evaluation_spec(rules, games, seed, run.loading, opponent, fleets, own_fleets)
    spec = replace(spec, recorded=spec.games, first_seed=spec.seeds.start - FIRST_RESERVED_SEED)
    result = measure(pairing_for(agent, opponent, spec, games, run), run)
    if result.faults or result.illegal_actions:
        raise UserError(f"nothing was saved, as a model would learn the mistakes: {' '.join(result.fault_notes()[:2])}")

    def save(draft: Path) -> None:
        with writing(draft) as file:
            for game in result.recorded_games():
                file.write(f"{json.dumps({'messages': list(_messages(game.replay(rules)))})}\n".encode())

    return write_new(path, save)


def _messages(replay: Replay) -> Iterator[dict[str, str]]:
    game, dialogue = Session(replace(replay, actions=())), Dialogue(replay.rules)
    for action in replay.actions:
        if game.to_move == AGENT:
            dialogue.show(game.observation, game.mask)
            yield {"role": "user", "content": dialogue.message(board=False)}
            yield {"role": "assistant", "content": f"[{move_text(game.rules, action, game.observation)}]"}
            dialogue.read(action)
        game.move(action)
