"""The page and the requests that it makes."""

import mimetypes
import re
import secrets
import socket
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException

from battleship_env import AGENT, MissingExtraError, UserError
from battleship_env.checks import one_of, whole_number
from battleship_env.files.reading import KB, parse_json
from battleship_env.jit.interrupts import FreshCompiles
from battleship_env.rules import opponent_in
from battleship_env.session import Session
from battleship_train.app.web import review
from battleship_train.app.web.game import Game
from battleship_train.app.web.menu import board_title, served_rules
from battleship_train.app.web.paper import PaperGame
from battleship_train.app.web.players import Roster
from battleship_train.app.web.store import GameStore

MAX_REQUEST_BYTES = 32 * KB
_OWNER_COOKIE, _COOKIE_SECONDS = "battleship-owner", 365 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ADDRESS = re.compile(r"(\d+(\.\d+){3}|\[[\da-fA-F:.]+\])(:\d+)?")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_Json = dict[str, Any]
# Each with the phase of the game in which it may be given.
_COMMANDS: dict[str, tuple[str, Callable[[Game, _Json], None]]] = {
    "place": ("placing", lambda game, body: game.place(body.get("ship"), body.get("cell"), body.get("way"))),
    "rotate": ("placing", lambda game, body: game.place(body.get("ship"), body.get("cell"), body.get("way"), True)),
    "shuffle": ("placing", lambda game, _: game.shuffle()),
    "begin": ("placing", lambda game, _: game.begin()),
    "play": ("playing", lambda game, body: game.play(str(body.get("order")))),
    "unpick": ("playing", lambda game, body: game.unpick(body.get("cell"))),
    "give-up": ("playing", lambda game, _: game.give_up()),
}


def make_app(store: GameStore, roster: Roster, menu: _Json, host: str) -> Flask:
    app = Flask(__name__, static_folder="assets", static_url_path="/assets")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    for suffix, kind in _TYPES.items():  # Windows takes these from its registry, where they may be wrong
        mimetypes.add_type(kind, suffix)
    _guard(app, host)
    _explain_errors(app)

    @app.get("/")
    def page() -> Response:
        response = app.send_static_file("index.html")
        response.set_cookie(_OWNER_COOKIE, _owner(), _COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response

    @app.get("/assets/<any(board.css, board.js, marks.js):name>")
    def drawing(name: str) -> Response:
        return send_from_directory(str(files("battleship_env.rendering") / "assets"), name)

    @app.get("/api/status")
    def status() -> _Json:
        return {"compiling": FreshCompiles.depth > 0}

    @app.get("/api/menu")
    def choices() -> _Json:
        return menu | {"saved": store.latest(_owner()), "loopback": "[::1]" if ":" in host else "127.0.0.1"}

    @app.post("/api/agents")
    def agents() -> _Json:
        body = _body()
        rules = served_rules(body.get("rules"))
        return {"agents": roster.choices(rules), "board": board_title(rules, on_paper=body.get("game") == "paper")}

    @app.post("/api/papers")
    def create_paper() -> tuple[_Json, int]:
        paper = PaperGame.from_fields(_body() | {"revision": 0})  # an old bookmark brings answers
        paper.enter(paper.answers)
        return paper.view() | {"id": store.add(paper, _owner())}, 201

    @app.post("/api/papers/<game_id>")
    def change_paper(game_id: str) -> _Json:
        body = _body()
        with store.changing(game_id, PaperGame, body.get("revision")) as paper:
            paper.enter(body.get("answers"))
            return paper.view()

    @app.post("/api/games")
    def create() -> tuple[_Json, int]:
        body = _body()
        rules = served_rules(body.get("rules"))
        game = Game.new(rules, roster.require_suited(body.get("opponent"), rules) if opponent_in(rules, None) else None)
        return game.view() | {"id": store.add(game, _owner())}, 201

    @app.get("/api/<any(games, papers):kind>/<game_id>")
    def read(kind: str, game_id: str) -> _Json:
        with store.opened(game_id, Game) if kind == "games" else store.opened(game_id, PaperGame) as game:
            return game.view()

    @app.delete("/api/games/<game_id>")
    def delete(game_id: str) -> _Json:
        store.delete(game_id)
        return {}

    @app.post("/api/games/<game_id>")
    def change(game_id: str) -> _Json:
        body = _body()
        phase, command = _COMMANDS[one_of("command", body.get("command"), _COMMANDS)]
        with store.changing(game_id, Game, body.get("revision")) as game:
            game.require_phase(phase)
            command(game, body)
            if not game.is_placing:
                roster.reply(game)
            return game.view()

    @app.get("/api/games/<game_id>/odds")
    def odds(game_id: str) -> _Json:
        with store.opened(game_id, Game) as game:
            state, replay = game.state, game.replay
        if "move" in request.args:
            moves = whole_number("move", request.args.get("move", type=int), 0)
            state = Session(replace(replay, actions=replay.actions[:moves])).state
        return review.odds_in(state)

    @app.get("/api/games/<game_id>/hint")
    def hint(game_id: str) -> _Json:
        with store.opened(game_id, Game) as game:
            game.require_phase("playing")
            rules, replay, seed = game.rules, game.replay, game.adviser_seed
        action = roster.player(request.args.get("agent"), rules, seed).choose(replay, AGENT, seed)
        return rules.action_parts(action)._asdict()

    @app.get("/api/games/<game_id>/<any(frames, review, replay):part>")
    def afterwards(game_id: str, part: str) -> _Json | Response:
        with store.opened(game_id, Game) as game:
            game.require_phase("over")  # each of these shows the hidden fleet
        if part != "replay":
            return review.review(game, roster) if part == "review" else {"frames": review.frames(game.replay)}
        with tempfile.TemporaryDirectory() as folder:
            saved = replace(game.replay, seed=None).save(Path(folder, "game.json"))
            return Response(saved.read_bytes(), mimetype="application/json")

    return app


def _body() -> _Json:
    if not request.is_json:  # which a form on another site cannot send
        abort(415, "A request must be JSON")
    if not isinstance(body := parse_json(request.get_data()), dict):
        raise UserError("A request must be a JSON object")
    return body


def _owner() -> str:
    return request.cookies.get(_OWNER_COOKIE) or secrets.token_hex(16)


def _guard(app: Flask, host: str) -> None:
    machine = socket.gethostname().lower()
    names = {"localhost", host.lower(), machine, f"{machine}.local"}

    @app.before_request
    def refuse_other_origins() -> None:
        """Any site can point a name of its own at this address, so only our own names and bare addresses are served."""
        asked = request.headers.get("Host", "")  # `request.host` is empty for a name with an underscore
        if re.sub(r":\d+$", "", asked).lower() not in names and not _ADDRESS.fullmatch(asked):
            abort(403, "This server does not answer to that name: use its address, or give the name as --host")
        is_link = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or request.origin not in (None, f"{request.scheme}://{asked}"):
            abort(403, "This server answers only its own page")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _explain_errors(app: Flask) -> None:
    """As `{"error": ...}`. Any other error is a fault of ours: Flask logs its traceback and answers 500."""
    for kind in (UserError, MissingExtraError):
        app.register_error_handler(kind, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))

    @app.errorhandler(OSError)
    def explain_storage(error: OSError) -> tuple[_Json, int]:
        return {"error": f"The server cannot use its folder of games: {error.strerror}. Nothing was changed"}, 507
