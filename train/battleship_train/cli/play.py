"""`battleship play`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.cli.flags import AGENTS, RULE_FLAGS, mistake, with_both_fleets, with_flags, with_loading
from battleship_train.cli.output import progress_bar

_FIRST = {"me": "agent", "you": "agent", "agent": "agent", "opponent": "opponent"}


@with_flags("rules", "Rules (by default a saved opponent's own, or else Duel's)", *RULE_FLAGS)
@with_both_fleets
@with_loading
def play(
    agent: Annotated[str | None, typer.Argument(help="Short for --opponent AGENT.", show_default=False)] = None,
    *,
    opponent: Annotated[
        str | None, typer.Option("--opponent", "--seeker", help=AGENTS, show_default="salvo-hard")
    ] = None,
    hint: Annotated[
        str | None, typer.Option(help="The agent that gives hints.", show_default="salvo-hard, or lattice")
    ] = None,
    place: Annotated[bool, typer.Option("--place", help="Place your own ships, as in Classic and Hide.")] = False,
    first: Annotated[str | None, typer.Option(help="me or opponent.", show_default="a coin toss")] = None,
    seed: Annotated[int | None, typer.Option(help="Deals the same game again.", show_default="random")] = None,
    save: Annotated[Path | None, typer.Option(help="Save the game to this new file, finished or not.")] = None,
    loading: dict[str, Any],
    hiding: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Play against any agent in the terminal."""
    from battleship_agents.adapters.hiders import resolver
    from battleship_agents.evaluation.api import choose_rules, duel_rules
    from battleship_env.checks import one_of
    from battleship_env.files import require_new_file
    from battleship_env.fleets.options import hiders_by_side
    from battleship_train.play.game import TerminalGame

    if agent and opponent:
        raise mistake("name one opponent, either by itself or with --opponent")
    opponent = agent or opponent
    opener = None if first is None else _FIRST[one_of("--first", first, _FIRST)]
    save = None if save is None else require_new_file(save)
    with progress_bar():
        allow_pickle, allow_code = loading.get("allow_pickle", False), loading.get("allow_code", False)
        named = [opponent] if opponent else []
        chosen = duel_rules(named, allow_pickle).changed(**rules)
        if chosen.traits.places:  # an agent that was made for Hunt plays these too, and brings its board
            chosen = choose_rules(named, None, {"game": chosen.game} | rules, allow_pickle)
        if (first or (place and not chosen.traits.places)) and "first" not in chosen.traits.start:
            raise mistake("--place and --first need a duel")
        if place and "own_fleets" in hiding:
            raise mistake("--own-fleets places your ships for you, so it goes without --place")
        hiders = hiders_by_side(
            chosen, hiding.get("fleets"), hiding.get("own_fleets"), resolver(allow_pickle, allow_code)
        )
        game = TerminalGame(chosen, opponent, hint, seed, allow_pickle, hiders, allow_code)
    game.run(place, opener, save)
