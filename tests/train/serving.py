"""What the tests of `battleship serve` share."""

import json
from contextlib import ExitStack

from battleship_env import Rules
from battleship_train.app.web.app import make_app
from battleship_train.app.web.menu import make_menu
from battleship_train.app.web.players import Roster
from battleship_train.app.web.server import address_of, listen, serving
from battleship_train.app.web.store import GameStore

BOARD = {"height": 5, "width": 6, "ships": (3, 2)}
SMALL = {game: Rules(game=game, **BOARD) for game in ("classic", "duel", "salvo", "hunt")}
SMALL["rangefinder"] = Rules(game="rangefinder", low=(-2, 1), high=(4, 5))
# The page's policy forbids the eval that wait_for_function needs.
SETTLED = """async () => {
    for (const began = Date.now(); Date.now() - began < 120000; await new Promise((go) => setTimeout(go, 4))) {
        if (document.querySelector("body:not(.waiting) main > [aria-busy=false]")) return true;
    }
}"""


def small_app(folder, named=(), most_games=100, flags=BOARD, host="127.0.0.1"):
    roster = Roster(named)
    return make_app(GameStore(folder, most_games), roster, make_menu(roster, flags), host)


class Server:
    def __init__(self, folder):
        self.folder, self.port, self.running = folder, 0, ExitStack()

    def start(self, named=()):
        self.running.close()
        listener = self.running.enter_context(listen("127.0.0.1", self.port))
        self.address, self.port = address_of(listener), listener.getsockname()[1]
        self.running.enter_context(serving(small_app(self.folder, named), listener))


def stored(folder, game_id):
    return json.loads((folder / f"{game_id}.json").read_text())
