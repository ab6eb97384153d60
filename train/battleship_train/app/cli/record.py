"""`battleship record`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import (
    AGENTS,
    Flag,
    Json,
    mistake,
    with_flags,
    with_handling,
    with_rules,
    with_text,
    with_workers,
)
from battleship_train.app.cli.output import playing, say

_ID = "The new data set's name, for minari.load_dataset."
_TEXT = "Instead of a data set, write the games as chat messages to this new .jsonl file."
_OPPONENT = "In a duel, or as Hide's seeker: a built-in agent, a run's folder or a firing table."


@with_rules
@with_flags(
    "hiding",
    "Fleets (by default, as --placement says)",
    Flag("fleets", str, "What hides the fleet that the agent fires at: a hider's name or a fleet file."),
    Flag("own_fleets", str, "The same for the agent's own fleet, in a duel."),
)
@with_workers
@with_text
@with_handling
def record(
    agent: Annotated[str, typer.Argument(help=AGENTS, show_default=False)],
    *,
    games: Annotated[int, typer.Option(help="Episodes to record.")] = 1000,
    dataset_id: Annotated[
        str | None, typer.Option("--dataset-id", "--id", help=_ID, show_default="battleship/GAME/AGENT-v0")
    ] = None,
    seed: Annotated[int, typer.Option(help="Which set of games. None of them is an evaluation game.")] = 0,
    reward: Annotated[
        str | None, typer.Option(help="turns, hits, misses or, in a duel, win.", show_default="the env's")
    ] = None,
    opponent: Annotated[
        str | None, typer.Option("--opponent", "--seeker", help=_OPPONENT, show_default="salvo-hard")
    ] = None,
    chats: Annotated[Path | None, typer.Option("--text", help=_TEXT)] = None,
    as_json: Json = False,
    text: dict[str, Any],
    handling: dict[str, Any],
    where: dict[str, Any],
    hiding: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Write an agent's games to a new Minari data set, for offline RL."""
    with playing() as progress:
        import battleship_agents

        options = handling | text | where | hiding | rules
        options |= {"games": games, "seed": seed, "opponent": opponent, "progress": progress}
        if chats and (dataset_id or reward):
            raise mistake("chats have no id and no rewards, so --text goes without --dataset-id and --reward")
        if chats:
            chats = battleship_agents.record_text(agent, chats, **options)
        else:
            storage = battleship_agents.record(agent, dataset_id=dataset_id, reward=reward, **options).storage
    if chats:
        say(json.dumps({"path": str(chats), "games": games}) if as_json else f"Saved {chats}: {games:,} chats")
        return
    about = storage.read_raw_metadata(storage.data_path) | {"path": str(storage.data_path.parent)}
    if as_json:
        print(json.dumps({key: about[key] for key in about if not key.endswith(("_space", "_spec"))}))
        return
    size = f"{about['total_episodes']:,} episodes, {about['total_steps']:,} steps, {about['dataset_size']:,} MB"
    ends = [
        f"{about[f'ref_{end}_agent']} {about[f'ref_{end}_score']:.2f}"
        for end in ("min", "max")
        if f"ref_{end}_score" in about
    ]
    say(
        f"Saved {about['path']}: {size}",
        f"Reference returns: {' and '.join(ends) or 'none, as they would not tell good play from random play'}",
        f'Open it with minari.load_dataset("{about["dataset_id"]}")',
    )
