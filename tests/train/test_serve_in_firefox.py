"""`battleship serve` in the system's Firefox, which Playwright cannot drive. Its own Marionette protocol can."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import time

import pytest

from battleship_agents import advise
from tests.train.serving import SETTLED, SMALL, Server, stored

pytestmark = pytest.mark.slow
HUNT = SMALL["hunt"]
LOADED = ".screen:not([data-phase=loading]) #headline"
RIGHT, ENTER = "\ue014", "\ue007"
PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,  # so it can reach only the server, which is at a bare address
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "nimbus.rollouts.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.ask("NewSession", timeouts={"script": 150_000, "implicit": 60_000})

    def receive(self):
        size = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: self.stream.read(1), b"")))
        return json.loads(self.stream.read(int(size)))

    def ask(self, command, **details):
        message = json.dumps([0, 1, f"WebDriver:{command}", details]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert not error, error
        return result and result.get("value")

    def evaluate(self, script):
        return self.ask("ExecuteScript", script=f"return {script}", args=[])

    def act(self, kind, *actions):
        self.ask("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])
        assert self.evaluate(f"({SETTLED})()")

    def press(self, selector, drag_to=None):
        def move(selector):
            element = self.ask("FindElement", using="css selector", value=selector)
            return {"type": "pointerMove", "origin": element, "x": 0, "y": 0}

        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", move(selector), down, move(drag_to or selector), up)

    def type(self, keys):
        self.act("key", *({"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")))

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def start(self, server, game):
        self.ask("Navigate", url=server.address)
        self.press(f"[value={game}]")
        self.press("#start")
        self.press(LOADED)
        return lambda: stored(server.folder, self.ask("GetCurrentURL").rpartition("=")[2])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no firefox on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
    with subprocess.Popen([program, "--headless", "--marionette", "--no-remote", "--profile", profile]) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("battleship_train.app.web.game.new_seed", itertools.count(1).__next__)
    with (server := Server(tmp_path)).running:
        server.start()
        yield server


def test_a_duel_from_placing_to_the_review(firefox, server):
    game = firefox.start(server, "duel")
    dealt = game()["start"]["own_fleet"]
    firefox.press("#rotate")
    row, column, way = game()["start"]["own_fleet"][0]
    assert way != dealt[0][2]
    to_row = row - 1 if row else 1
    firefox.press(*(f"#own [data-cell={HUNT.cell_name(each * HUNT.width + column)}]" for each in (row, to_row)))
    assert game()["start"]["own_fleet"][0] == [to_row, column, way]
    firefox.press("#begin")
    firefox.type(f"op{RIGHT}{ENTER}h")
    assert "You pinged B1" in firefox.text("#log")
    assert "would" in firefox.text("#message")
    assert firefox.evaluate("document.querySelectorAll('#enemy .mark').length") == 6
    fills = firefox.evaluate(
        "[...document.querySelectorAll('#enemy .cell')].map((cell) => getComputedStyle(cell).fill)"
    )
    assert (len({*fills}) > 1, "rgb(0, 0, 0)" in fills) == (True, False)
    firefox.press("#give-up")
    firefox.press("#give-up.armed")
    assert (firefox.text("#headline"), "To sink the same fleet" in firefox.text("#review")) == ("You gave up", True)


def test_a_game_on_paper(firefox, server):
    game = firefox.start(server, "paper")
    firefox.press("#typed")
    firefox.type(f"a1 hit, a2 miss, b1 miss{ENTER}")
    assert firefox.text("#notice p").startswith("Answer 3 (B1 miss) cannot be true")
    firefox.press("#undo")
    firefox.type("h")
    firefox.ask("Refresh")
    firefox.press(LOADED)
    assert game()["answers"] == ["A1 hit", "A2 miss", "B1 hit"]
    odds = firefox.evaluate("[...document.querySelectorAll('#enemy .cell')].map((cell) => Number(cell.dataset.odds))")
    assert odds == pytest.approx(advise(game()["answers"], HUNT).odds.ravel())
