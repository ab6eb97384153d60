"""Listening, and compiling ahead of the first game."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import waitress
from flask import Flask
from waitress.wasyncore import close_all

from battleship_env import Rules, UserError
from battleship_train.app.web.app import MAX_REQUEST_BYTES
from battleship_train.app.web.game import Game
from battleship_train.app.web.players import Roster
from battleship_train.app.web.review import odds_in

_THREADS = 16  # a compile or a review holds one for seconds
_CONNECTIONS = 400  # a browser keeps up to six open


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the second is for a name that cannot be encoded
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"cannot listen on {host}, port {port}: {reason}. Try another --host or --port") from None


def address_of(listener: socket.socket) -> str:
    """One that a browser on this machine can open."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[threading.Thread]:
    """In the background, so that the main thread is free to compile, and to take Ctrl-C."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, object] = {}
    server = waitress.create_server(
        app,
        channels,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_CONNECTIONS,
        max_request_body_size=MAX_REQUEST_BYTES,
        max_request_header_size=MAX_REQUEST_BYTES,
    )
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    try:
        yield thread
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: close_all(channels))
        thread.join(1)


def warm_up(roster: Roster) -> None:
    """A turn of each kind of game, and its odds, so that the usual first moves find their code ready."""
    for kind in ("classic", "duel"):
        game = Game.new(Rules(game=kind), "salvo-hard")
        roster.reply(game)
        game.play("A1")
        roster.reply(game)
    odds_in(game.state)
