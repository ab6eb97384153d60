"""`battleship serve`."""

import ipaddress
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from battleship_train.app.cli.flags import AGENTS, RULE_FLAGS, mistake, with_flags, with_handling
from battleship_train.app.cli.output import say


@with_flags("rules", "Rules that the page offers first (by default a named agent's own, or Classic's)", *RULE_FLAGS)
@with_handling
def serve(
    agents: Annotated[
        list[str] | None, typer.Argument(help=f"Agents to offer beside the built-in ones: {AGENTS}", show_default=False)
    ] = None,
    *,
    opponent: Annotated[list[str] | None, typer.Option(help="The same as naming an agent.", show_default=False)] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets in your whole network.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 for any free one.", min=0, max=65535)] = 8000,
    folder: Annotated[
        Path | None, typer.Option(help="Where games are kept.", show_default="battleship-env/games in your data folder")
    ] = None,
    max_games: Annotated[
        int, typer.Option(help="How many are kept. The oldest finished ones make room.", min=1)
    ] = 1000,
    handling: dict[str, Any],
    rules: dict[str, Any],
) -> None:
    """Play in the browser, or get advice there for a game on paper."""
    from battleship_env.checks import require_extra

    require_extra("serve", "battleship serve")
    from platformdirs import user_data_path

    from battleship_env.jit.interrupts import FreshCompiles
    from battleship_train.app.web.app import make_app
    from battleship_train.app.web.menu import make_menu
    from battleship_train.app.web.players import Roster
    from battleship_train.app.web.server import address_of, listen, serving, warm_up
    from battleship_train.app.web.store import GameStore

    if rules.get("illegal") == "raise":
        raise mistake("--illegal raise would leave a game stuck: here an agent's illegal move forfeits its turn")
    with listen(host, port) as listener, FreshCompiles().installed():
        roster = Roster([*(opponent or ()), *(agents or ())], **handling)
        menu = make_menu(roster, rules)
        store = GameStore(folder or user_data_path("battleship-env", appauthor=False) / "games", max_games)
        with serving(make_app(store, roster, menu, host), listener) as thread:
            say(f"Battleship is at {address_of(listener)}")
            say(f"Games are kept in {store.folder}. Ctrl-C stops the server.")
            if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
                say("Anyone who can reach this machine can play too, at its own address and the same port.")
            sys.stdout.flush()
            warm_up(roster)
            while thread.is_alive():  # a join with no limit would not hear Ctrl-C on Windows
                thread.join(1)
