"""What the tests of `battleship serve` share."""

import json

from battleship_env import Rules
from battleship_train.app.web.app import make_app
from battleship_train.app.web.menu import make_menu
from battleship_train.app.web.players import Roster
from battleship_train.app.web.store import GameStore

BOARD = {"height": 5, "width": 6, "ships": (3, 2)}
SMALL = {game: Rules(game=game, **BOARD) for game in ("classic", "duel", "salvo", "hunt")}
SMALL["rangefinder"] = Rules(game="rangefinder", low=(-2, 1), high=(4, 5))


def small_app(folder, named=(), most_games=100):
    roster = Roster(named)
    return make_app(GameStore(folder, most_games), roster, make_menu(roster, BOARD), "127.0.0.1")


def stored(folder, game_id):
    return json.loads((folder / f"{game_id}.json").read_text())
