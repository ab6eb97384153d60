"""The games and boards that the page offers."""

from contextlib import suppress
from typing import Any

from battleship_env import Rules, UserError
from battleship_env.checks import one_of
from battleship_train.app.web.players import Roster

_GAMES = ("classic", "duel", "salvo", "hunt", "rangefinder")
_BOARDS: tuple[dict[str, Any], ...] = (
    {},
    {"height": 6, "width": 6, "ships": (3, 2, 2)},
    {"height": 8, "width": 8, "ships": (4, 3, 3, 2)},
    {"height": 12, "width": 12},
    {"touching": False},
    {"low": (-10, -10), "high": (10, 10)},
)


def served_rules(fields: object) -> Rules:
    """From the page or the flags. An agent's illegal move forfeits its turn, so that a game can always go on."""
    if not isinstance(fields, dict):
        raise UserError(f"rules must be an object, not {fields!r}")
    one_of("game", fields.get("game"), _GAMES)
    return Rules.from_dict(fields | {"illegal": "forfeit"})


def make_menu(roster: Roster, flags: dict[str, Any]) -> dict[str, Any]:
    """The first choice follows the flags and the first named agent. Each named agent brings the board that it knows."""
    homes = [_home_rules(roster, name, flags) for name in roster.named] or [served_rules({"game": "classic"} | flags)]
    return {"game": homes[0].game, "boards": {game: _boards(game, homes) for game in _GAMES}}


def _home_rules(roster: Roster, name: str, flags: dict[str, Any]) -> Rules:
    """Rules that the agent can play: if possible as an opponent, and not only as an adviser."""
    own, refusals = roster.own_rules(name) or Rules(), []
    for game in (own.game if own.traits.sides == 2 else "classic", "classic", "duel", own.game):
        try:
            rules = served_rules(own.changed(game=game).changed(**flags).to_dict())
            roster.require_suited(name, rules)
            return rules
        except UserError as error:
            refusals.append(error)
    raise refusals[0]


def _boards(game: str, homes: list[Rules]) -> list[dict[str, Any]]:
    boards, names = [], Rules(game=game).names
    for home in homes:
        with suppress(UserError):  # a board may be too small for another game
            boards.append(home if home.game == game else home.changed(game=game, max_pings=None))
    boards += [Rules(game=game, **board) for board in _BOARDS if board.keys() <= set(names)]
    return [{"title": board_title(rules), "rules": rules.to_dict()} for rules in dict.fromkeys(boards)]


def board_title(rules: Rules, on_paper: bool = False) -> str:
    """Such as `8×8, ships 4 3 2, none touching`. It leaves out what the game's name says, and a paper game has none."""
    if "ships" in rules.names:
        parts = [f"{rules.height}×{rules.width}", f"ships {' '.join(map(str, rules.ships))}"]
    else:
        parts = [f"{rules.low} to {rules.high}"]
    volley = "a shot for each ship" if rules.salvo == "ships" else f"volleys of {rules.salvo}"
    words = {"touching": "none touching", "shoot_again": "a hit shoots again", "salvo": volley}
    for name in rules.differences(Rules(game="hunt" if on_paper else rules.game)):
        if name not in ("game", "height", "width", "ships", "low", "high"):
            value = getattr(rules, name)
            told = f"{'no ' * (not value)}{name}" if isinstance(value, bool) else f"{name.replace('_', ' ')} {value}"
            parts.append(words.get(name, told))
    return ", ".join(parts)
