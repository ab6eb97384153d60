"""`battleship play`."""

import re
import secrets
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from battleship_train.app.cli.flags import AGENTS, RULE_FLAGS, mistake, with_both_fleets, with_flags, with_loading
from battleship_train.app.cli.output import progress_bar

if TYPE_CHECKING:
    from battleship_agents.importing import LoadOptions
    from battleship_env import Replay, Rules

_SHORT_SEEDS = 1_000_000  # easy to type again
_FIRST = {"me": "agent", "you": "agent", "agent": "agent", "opponent": "opponent"}


@with_flags("rules", "Rules (by default a saved opponent's or hint agent's own, or else Duel's)", *RULE_FLAGS)
@with_both_fleets
@with_loading
def play(
    agent: Annotated[
        str | None,
        typer.Argument(
            metavar="[AGENT or FILE]", help="The opponent, or a saved game to go on with.", show_default=False
        ),
    ] = None,
    *,
    opponent: Annotated[
        str | None, typer.Option("--opponent", "--seeker", help=AGENTS, show_default="salvo-hard")
    ] = None,
    hint: Annotated[
        str | None, typer.Option(help="The agent that gives hints.", show_default="salvo-hard, or lattice")
    ] = None,
    place: Annotated[bool, typer.Option("--place", help="Place your own ships. Classic and Hide always ask.")] = False,
    first: Annotated[str | None, typer.Option(help="me or opponent.", show_default="a coin toss")] = None,
    seed: Annotated[int | None, typer.Option(help="Deals the same game again.", show_default="random")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Save the game, finished or not, to a new file or the one it came from.")
    ] = None,
    loading: dict[str, Any],
    hiding: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Play any agent in the terminal, or go on with a saved game."""
    from battleship_agents.importing import LoadOptions
    from battleship_agents.loading.hiders import resolver
    from battleship_agents.parallel.isolation import isolated_hider
    from battleship_env import Replay
    from battleship_env.checks import one_of, whole_number
    from battleship_env.files.writing import require_new_file
    from battleship_env.fleets.options import hiders_by_side
    from battleship_env.rules import opponent_in
    from battleship_env.session import deal
    from battleship_train.app.terminal.game import TerminalGame

    options = LoadOptions(**loading)
    load_hider = resolver(options, isolated_hider)
    file = Path(agent).expanduser() if agent and _is_saved_game(agent) else None
    if save:
        save = file if file and save.expanduser().resolve() == file.resolve() else require_new_file(save)
    chosen_seed = secrets.randbelow(_SHORT_SEEDS) if seed is None else whole_number("seed", seed, 0)
    if file:
        fixed = {"place": place or None, "first": first, "seed": seed} | hiding | rules
        if flag := next((name for name, value in fixed.items() if value is not None), None):
            raise mistake(f"--{flag.replace('_', '-')} sets up a new game, and {file} has its own rules and fleets")
        with progress_bar():
            replay = Replay.load(file)
            opponent = opponent_in(replay.rules, opponent or _saved_opponent(replay, file))
            replay = replace(replay, opponent=opponent, seed=chosen_seed if replay.seed is None else replay.seed)
            game = TerminalGame(replay, hint, options, file)
        game.run(save)
        return
    if agent and opponent:
        raise mistake("name one opponent, either by itself or with --opponent")
    opponent = agent or opponent
    opener = None if first is None else _FIRST[one_of("--first", first, _FIRST)]
    with progress_bar():
        chosen = _choose_rules(opponent, hint, rules, options)
        if (first or (place and not chosen.traits.places)) and "first" not in chosen.traits.start:
            raise mistake("--place and --first need a duel")
        if place and "own_fleets" in hiding:
            raise mistake("--own-fleets places your ships for you, so it goes without --place")
        hiders = hiders_by_side(chosen, hiding.get("fleets"), hiding.get("own_fleets"), load_hider)
        if "placement" in rules and len(hiders) == chosen.traits.sides:
            raise mistake("--placement would do nothing, as every fleet has a hider of its own: leave it out")
        start = deal(chosen, chosen_seed, opener, hiders)
        game = TerminalGame(Replay(chosen, start, (), opponent_in(chosen, opponent), chosen_seed), hint, options)
    game.run(save, place)


def _is_saved_game(argument: str) -> bool:
    """By its content, or by its name, so that a missing or damaged one is not taken for an agent."""
    from battleship_agents.players.neural.card import CARD_FILE
    from battleship_env.files.reading import holds_format
    from battleship_env.replay import FORMAT

    return holds_format(argument, FORMAT) or (argument.lower().endswith(".json") and Path(argument).name != CARD_FILE)


def _saved_opponent(replay: "Replay", file: Path) -> str | None:
    """A file may choose among our own agents. Any other could be code, so the user must name it."""
    from battleship_agents.loading.networks import SHIPPED_PREFIX
    from battleship_agents.loading.registry import AGENT_NAMES

    name = replay.opponent
    is_shipped = name is not None and name.startswith(SHIPPED_PREFIX) and re.fullmatch(r"\w+/[\w-]+", name)
    if name is None or name in AGENT_NAMES or is_shipped:
        return name
    raise mistake(f"{file} is a game against {name}: to go on with it, add --opponent {shlex.quote(name)}")


def _choose_rules(opponent: str | None, hint: str | None, changes: dict[str, Any], options: "LoadOptions") -> "Rules":
    from battleship_agents.evaluation.api import choose_rules, duel_rules
    from battleship_agents.loading.registry import AGENT_NAMES
    from battleship_agents.loading.resolver import policy_rules

    hint = None if hint in AGENT_NAMES else hint
    named = [name for name in (opponent, hint) if name]
    own = policy_rules(hint, options) if hint and not opponent else None  # which may be a game played alone
    chosen = (own or duel_rules(named, options)).changed(**changes)
    if chosen.traits.places:  # an agent that was made for Hunt plays these too, and brings its board
        return choose_rules(named, None, {"game": chosen.game} | changes, options)
    return chosen
