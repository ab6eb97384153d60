"""`battleship compare`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import AGENTS, Games, Json, Opponent, mistake
from battleship_train.app.cli.output import playing, say
from battleship_train.app.cli.reporting import Outputs, with_shared_flags

_ENTRANTS = f"{AGENTS} Any other folder stands for the entries in it."
_COMPETITION = "Play by the competition's rules, beside its published figures."
_ROUND_ROBIN = "Duels between every pair, for a win matrix and ratings."
_EXPLOIT = "In Hunt, add each agent's mean on the fleets that an attack finds for it."
_SEED = "Which set of evaluation fleets."
_BUDGET = "The budget of each attack. It implies --exploit."


@with_shared_flags
def compare(
    context: typer.Context,
    agents: Annotated[list[str] | None, typer.Argument(help=_ENTRANTS, show_default="all built-in agents")] = None,
    *,
    games: Games = None,
    seed: Annotated[int | None, typer.Option(help=_SEED, show_default="0, or a secret one for Python entries")] = None,
    opponent: Opponent = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Add the built-in agents to those named.")] = False,
    competition: Annotated[bool, typer.Option("--competition", help=_COMPETITION)] = False,
    all_games: Annotated[bool, typer.Option("--all-games", help="One table for Hunt, with sonar, and Duel.")] = False,
    round_robin: Annotated[bool, typer.Option("--round-robin", help=_ROUND_ROBIN)] = False,
    exploit: Annotated[bool, typer.Option("--exploit", help=_EXPLOIT)] = False,
    exploit_games: Annotated[int | None, typer.Option(help=_BUDGET, show_default="20,000")] = None,
    as_json: Json = False,
    files: dict[str, Any],
    options: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Rank agents on the same fleets."""
    with playing() as progress:
        import battleship_agents

        attack = exploit if exploit_games is None else exploit_games
        given = {"--opponent": opponent, "--competition": competition, "--exploit": attack is not False}
        given["--wrapper"] = "wrapper" in options
        if round_robin:
            mode = "in --round-robin the agents play plain duels, and --fleets hides both sides' fleets"
            given |= {"--all-games": all_games, "--own-fleets": "own_fleets" in options}
        else:
            mode, given["the rule flags"] = "--all-games plays the plain games by their default rules", bool(rules)
        if (round_robin or all_games) and (clashing := [flag for flag, value in given.items() if value]):
            raise mistake(f"{mode}: leave out {' and '.join(clashing)}")
        outputs = Outputs(context.obj, as_json, **files)
        options |= {"games": games, "seed": seed, "baselines": baselines}
        play: Callable[..., Any] = partial(
            battleship_agents.compare, opponent=opponent, competition=competition, exploit=attack
        )
        if all_games or round_robin:
            play = battleship_agents.compare_all_games if all_games else battleship_agents.round_robin
        results = play(agents or (), progress=progress, **options, **rules)
    options["seed"] = (results["hunt"] if all_games else results).spec.seed
    if seed is None and options["seed"]:
        say(f"The fleets were drawn in secret. To play them again, pass --seed {options['seed']}.", file=sys.stderr)
    outputs.deliver(results, agents or (), **options)
