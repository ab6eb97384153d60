"""`battleship record`."""

import json
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import AGENTS, Flag, Json, with_flags, with_handling, with_rules, with_workers
from battleship_train.app.cli.output import playing, say

_ID = "The new data set's name, for minari.load_dataset."
_OPPONENT = "In a duel, or as Hide's seeker: a built-in agent, a run's folder or a firing table."


@with_rules
@with_flags(
    "hiding",
    "Fleets (by default, as --placement says)",
    Flag("fleets", str, "What hides the fleet that the agent fires at: a hider's name or a fleet file."),
    Flag("own_fleets", str, "The same for the agent's own fleet, in a duel."),
)
@with_workers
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
    as_json: Json = False,
    handling: dict[str, Any],
    where: dict[str, Any],
    hiding: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Write an agent's games to a new Minari data set, for offline RL."""
    with playing() as progress:
        import battleship_agents

        options: dict[str, Any] = (
            handling | where | hiding | rules | {"dataset_id": dataset_id, "reward": reward, "opponent": opponent}
        )
        storage = battleship_agents.record(agent, games=games, seed=seed, progress=progress, **options).storage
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
