"""The games and boards that the page offers."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from battleship_env import Rules, UserError
from battleship_env.checks import one_of
from battleship_train.app.web.players import Roster

GAMES = {
    "classic": "The game as played at home. Place your ships, then take turns to fire.",
    "duel": "Classic with sonar: ping a 3×3 block instead of firing. Once a game, move an undamaged ship.",
    "salvo": "Each turn, fire one shot for each of your ships afloat. They land together.",
    "hunt": "Sink a hidden fleet in the fewest shots. Nobody fires back.",
    "rangefinder": "Find one hidden ship. Each guess tells you how far away it is.",
}
_BOARDS: tuple[dict[str, Any], ...] = (
    {},
    {"height": 6, "width": 6, "ships": (3, 2, 2)},
    {"height": 8, "width": 8, "ships": (4, 3, 3, 2)},
    {"height": 12, "width": 12},
    {"touching": False},
    {"low": (-10, -10), "high": (10, 10)},
)
_FLEET_RULES = ("height", "width", "ships", "touching", "placement", "reveal")


def served_rules(fields: object) -> Rules:
    """From the page or the flags. An agent's illegal move forfeits its turn, so that a game can always go on."""
    if not isinstance(fields, dict):
        raise UserError(f"rules must be an object, not {fields!r}")
    one_of("game", fields.get("game"), GAMES)
    return Rules.from_dict(fields | {"illegal": "forfeit"})


def make_menu(roster: Roster, flags: dict[str, Any]) -> dict[str, Any]:
    """The first choice follows the flags and the first named agent. Each named agent brings the board that it knows."""
    homes = [_home_rules(roster, name, flags) for name in roster.named] or [served_rules({"game": "classic"} | flags)]
    return {
        "game": homes[0].game,
        "games": [
            {"game": game, "title": game.title(), "about": about, "boards": _boards(game, homes)}
            | {"has_opponent": Rules(game=game).traits.sides == 2}
            for game, about in GAMES.items()
        ],
    }


def _home_rules(roster: Roster, name: str, flags: dict[str, Any]) -> Rules:
    """Rules that the agent can play: if possible as an opponent, and not only as an adviser."""
    own = roster.own_rules(name)
    candidates = [own] if own and own.traits.sides == 2 else []
    candidates += [*_as_game("classic", own or Rules()), *_as_game("duel", own or Rules()), own or Rules()]
    refusals = []
    for candidate in candidates:
        try:
            roster.require_suited(name, rules := served_rules(candidate.changed(**flags).to_dict()))
            return rules
        except UserError as error:
            refusals.append(error)
    raise refusals[0]


def _as_game(game: str, rules: Rules) -> Iterator[Rules]:
    """The same board and fleet in another game, unless that cannot be played."""
    with suppress(UserError):
        if rules.game == game:
            yield rules
        elif "ships" in rules.names:
            yield Rules(game=game, **{name: getattr(rules, name) for name in _FLEET_RULES})


def _boards(game: str, homes: list[Rules]) -> list[dict[str, Any]]:
    names = Rules(game=game).names
    unusual = [home for home in homes if home != Rules(game=home.game)]
    boards = [rules for home in unusual for rules in _as_game(game, home) if rules.names == names]
    boards += [Rules(game=game, **board) for board in _BOARDS if board.keys() <= set(names)]
    return [{"title": board_title(rules), "rules": rules.to_dict()} for rules in dict.fromkeys(boards)]


def board_title(rules: Rules) -> str:
    """Such as `8×8, ships 4, 3, 2, none touching`."""
    if "ships" in rules.names:
        parts = [f"{rules.height}×{rules.width}", f"ships {' '.join(map(str, rules.ships))}"]
    else:
        parts = [f"{rules.low} to {rules.high}"]
    volley = "a shot for each ship" if rules.salvo == "ships" else f"volleys of {rules.salvo}"
    words = {"touching": "none touching", "shoot_again": "a hit shoots again", "salvo": volley}
    for name in rules.differences(Rules(game=rules.game)):
        if name not in ("height", "width", "ships", "low", "high"):
            value = getattr(rules, name)
            told = f"{'no ' * (not value)}{name}" if isinstance(value, bool) else f"{name.replace('_', ' ')} {value}"
            parts.append(words.get(name, told))
    return ", ".join(parts)
