"""Whole games of `battleship serve`, played in headless Chromium by mouse, by touch and by keyboard."""

import itertools
import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

from battleship_agents import advise
from battleship_env import Replay
from battleship_env.geometry import ship_cells
from tests.helpers import ODD_NAMES
from tests.train.serving import SETTLED, SMALL, Server, stored

HUNT = SMALL["hunt"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
LANDSCAPE = {"width": 720, "height": 390}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("battleship_train.app.web.game.new_seed", itertools.count(1).__next__)
    server = Server(tmp_path)
    with server.running:
        server.start()
        yield server


class Person:
    def __init__(self, page, server, has_touch):
        self.page, self.server, self.has_touch = page, server, has_touch

    def settle(self):
        assert self.page.evaluate(SETTLED)

    def press(self, selector, wait=True):
        self.page.evaluate("lastClick = {}")  # as if a second had gone by, so that this is no double click
        (self.page.tap if self.has_touch else self.page.click)(selector)
        if wait:
            self.settle()

    def enter(self, text):
        self.page.fill("#typed", text)
        self.press("#add")

    @contextmanager
    def slow_server(self):
        """No request is answered until the end."""
        held = []
        self.page.route("**/api/*/*", lambda route: held.append(route) if held is not None else route.continue_())
        yield
        waiting, held = held, None
        for route in waiting:
            route.continue_()
        self.settle()

    @contextmanager
    def failing(self, pattern):
        self.page.route(pattern, lambda route: route.abort())
        yield
        self.settle()
        self.page.unroute(pattern)

    def type(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def start(self, game, opponent=None, **rules):
        self.page.goto(self.server.address)
        self.press(f"[value={game}]")
        if opponent:
            self.page.select_option("#opponent", opponent)
        if rules:
            self.press("summary")
        for name, value in rules.items():
            self.page.check(f"[name={name}]") if value is True else self.page.select_option(f"[name={name}]", value)
        self.press("#start")
        self.page.wait_for_selector(".screen")
        self.settle()

    def text(self, selector):
        return self.page.inner_text(selector)

    def marks(self, board="enemy"):
        labels = self.page.locator(f"#{board} .cell").evaluate_all("cells => cells.map(cell => cell.ariaLabel)")
        return dict(label.split(", ")[:2] for label in labels if ", " in label)

    def odds(self):
        return self.page.locator("#enemy .cell").evaluate_all("cells => cells.map(cell => Number(cell.dataset.odds))")

    def walk_to(self, name):
        """With the arrow keys."""
        here = HUNT.grid.parse(self.page.evaluate("document.activeElement.dataset.cell"))
        (row, column), (to_row, to_column) = divmod(here, HUNT.width), divmod(HUNT.grid.parse(name), HUNT.width)
        steps = {"Down": to_row - row, "Up": row - to_row, "Right": to_column - column, "Left": column - to_column}
        for key in (f"Arrow{way}" for way, count in steps.items() for _ in range(count)):
            self.page.keyboard.press(key)

    def sees_whole(self, *selectors):
        size, boxes = self.page.viewport_size, [self.page.locator(each).bounding_box() for each in selectors]
        fits = self.page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        return fits and all(0 <= box["y"] <= size["height"] - box["height"] for box in boxes)

    @property
    def game(self):
        return stored(self.server.folder, self.page.url.rpartition("=")[2])

    @property
    def notice(self):
        """The refusal that is on the screen."""
        assert self.sees_whole("#notice")
        return self.text("#notice p")

    @property
    def answers(self):
        """Those of a paper game, which are listed as they are stored."""
        listed = self.page.locator("#entered input").evaluate_all("fields => fields.map(field => field.value)")
        assert listed == self.game["answers"]
        return listed

    @property
    def is_over(self):
        return self.page.get_attribute(".screen", "data-phase") == "over"

    def ships(self, whose):
        """The names of each ship's cells, read from the server's file."""
        fleet = zip(HUNT.ships, self.game["start"][whose], strict=True)
        return [[HUNT.cell_name(row * HUNT.width + column) for row, column in ship_cells(*ship)] for ship in fleet]


def cell(name, board="enemy"):
    return f'#{board} [data-cell="{name}"]'


@pytest.fixture
def visit(browser, server):
    """Fails the test on a script error, a breach of the page's policy, or a request to anywhere else."""

    @contextmanager
    def visit(size):
        trouble = []
        with browser.new_context(viewport=size, has_touch=size is not DESKTOP) as context:
            context.set_default_timeout(60_000)
            context.on("weberror", lambda error: trouble.append(error.error.message))
            context.on("console", lambda line: "Failed to load" in line.text or trouble.append(line.text))
            context.on("request", lambda asked: asked.url.startswith(server.address) or trouble.append(asked.url))
            yield Person(context.new_page(), server, size is not DESKTOP)
        assert trouble == []

    return visit


def test_classic_by_mouse_from_placing_to_the_download(visit, tmp_path):
    with visit(DESKTOP) as person:
        page = person.page
        person.start("classic", "random")
        dealt = person.ships("own_fleet")
        person.press("#shuffle")
        ships = person.ships("own_fleet")
        assert ships != dealt
        page.drag_and_drop(cell(ships[1][0], "own"), cell(ships[0][0], "own"))
        person.settle()
        assert person.notice == "There it would overlap your ship of length 3."
        assert person.ships("own_fleet") == ships
        free = next(name for name in ("A1", "E1", "A4", "E4") if all(_is_far(name, each) for each in ships[0]))
        page.drag_and_drop(cell(ships[1][0], "own"), cell(free, "own"))
        person.settle()
        assert person.ships("own_fleet")[1][0] == free
        way = person.game["start"]["own_fleet"][1][2]
        person.press("#rotate")
        assert person.game["start"]["own_fleet"][1][2] != way

        person.press("#begin")
        person.press(cell("A1"))
        person.press("#odds")
        assert person.odds() == pytest.approx(advise([f"A1 {person.marks()['A1']}"], HUNT).odds.ravel())
        struck = re.search(r"enemy fired at (\w+)", person.text("#news"))[1]
        assert page.get_attribute("#own .played", "x").startswith(str("ABCDEF".index(struck[0])))
        person.press(cell("A1"))
        assert person.notice == "You have already tried A1."
        page.select_option("#adviser", "posterior")
        while not person.is_over:
            assert person.sees_whole("#enemy", "#own", "#news", ".legend", "#hint")
            assert not page.locator("#enemy .hull").count()
            person.press("#hint")
            person.press(cell(re.fullmatch(r"Exact odds would fire at (\w+)\.", person.text("#message"))[1]))

        assert person.text("#headline").startswith("You won after")
        assert page.locator("#enemy .hull").count() == 2
        with page.expect_download() as download:
            page.click("#download")
        assert re.fullmatch(r"battleship-classic-\w{6}\.json", download.value.suggested_filename)
        assert list(Replay.load(download.value.path()).actions) == person.game["actions"]
        assert page.locator("#review .you td").inner_text() == str(person.text("#headline").split()[3])
        person.press(".costly >> nth=0")
        assert person.text("#message").startswith("You chose")
        assert page.locator("#enemy .likeliest").count() == 1
        person.press("#first")
        assert set(person.marks().values()) >= {"ship"}
        assert not page.locator("#enemy .mark").count()


def _is_far(corner, name):
    """Whether a cell is outside the 2×2 block at this corner."""
    return not (0 <= ord(name[0]) - ord(corner[0]) <= 1 and 0 <= int(name[1]) - int(corner[1]) <= 1)


@pytest.mark.parametrize("size", [PHONE, pytest.param(LANDSCAPE, marks=pytest.mark.slow)], ids=["upright", "sideways"])
@pytest.mark.slow
def test_a_duel_by_touch_on_a_phone(visit, size):
    with visit(size) as person:
        person.start("duel", "random")
        assert person.sees_whole("#own", "#begin", "#rotate")
        way, end = person.game["start"]["own_fleet"][0][2], person.ships("own_fleet")[0][0]
        person.press(cell(end, "own"))
        person.press(cell(end, "own"))
        assert person.game["start"]["own_fleet"][0][2] != way
        person.press("#begin")

        person.press("#move")
        ship = next(
            ship for ship in person.ships("own_fleet") if {person.marks("own")[name] for name in ship} == {"ship"}
        )
        person.press(cell(ship[0], "own"))
        person.press("#confirm")
        assert person.notice == "That ship lies there already."
        for name in ("A1", "F5", "A5", "F1", "C3"):
            if "You moved" not in person.text("#news") and name not in person.marks("own"):
                person.press(cell(name, "own"))
                person.press("#confirm")
        assert person.page.locator("#own .moved").count() == 1
        person.page.tap("#move", force=True)
        assert person.notice == "You have used your one reposition."

        targets = [name for ship in person.ships("fleet") for name in ship]
        person.press("#sonar")
        person.press(cell(targets[-1]))
        assert person.marks()[targets[-1]] == "sonar contact"
        assert all(words in person.text(".legend") for words in ("a ping found a ship here", "a grey hull"))
        marks = person.page.locator("#enemy .mark").count()
        person.press("#odds")
        assert person.page.locator("#enemy .mark").count() == marks >= 4
        for name in targets:
            assert person.sees_whole("#enemy", "#own svg", "#news", "#sonar", "#hint")
            person.press(cell(name))
        assert person.text("#headline") == "You won after 6 turns"
        assert person.sees_whole("#enemy", "#next", "#to-review")
        person.press("#to-review")
        assert person.sees_whole("#review table")


@pytest.mark.slow
def test_a_duel_by_keyboard_alone(visit):
    with visit(DESKTOP) as person:
        person.page.goto(person.server.address)
        person.settle()
        person.type("Tab", "ArrowRight", "Tab", "Tab", "Tab", "Home", "Tab", "Enter")
        person.page.wait_for_selector(".screen")
        person.settle()
        assert person.text("#title") == "Duel against Random"
        before = person.game["start"]["own_fleet"]
        person.walk_to(person.ships("own_fleet")[1][0])
        person.type("Enter", "r", "Enter")
        assert person.game["start"]["own_fleet"][1][2] != before[1][2]
        person.type("Tab", "Enter", "m")
        ships = person.ships("own_fleet")
        person.walk_to(next(ship for ship in ships if {person.marks("own")[name] for name in ship} == {"ship"})[0])
        person.type("Enter")
        for key in ("ArrowUp", "ArrowLeft", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
            if "You moved" not in person.text("#news"):
                person.type(key, "Enter")
        assert "You moved" in person.text("#news")
        person.type("p", "Enter")
        assert "You pinged A1" in person.text("#news")
        for name in itertools.chain(*person.ships("fleet")):
            person.walk_to(name)
            person.type("Enter")
        assert person.text("#headline") == "You won after 6 turns"
        person.type("Home", "ArrowRight")
        assert person.text("#message").startswith("Move 1 of")


@pytest.mark.slow
def test_salvo_and_rangefinder_on_the_narrowest_phone(visit):
    with visit({"width": 320, "height": 640}) as person:
        person.start("salvo", "random")
        person.press("#begin")
        person.press(cell("F5"))
        assert person.marks() == {"F5": "picked"}
        person.type("Enter")
        assert person.marks() == {}
        targets = [*itertools.chain(*person.ships("fleet"))]
        for name in [*targets, next(name for name in ("A1", "F1", "A5", "F5", "C3") if name not in targets)]:
            if not person.is_over:
                assert person.sees_whole("#enemy", "#news")
                person.press(cell(name))
        assert person.text("#headline").startswith("You won")

        person.page.goto(person.server.address)
        person.press("[value=rangefinder]")
        person.press("summary")
        person.page.fill("[name=low]", "-2, 1")
        person.page.fill("[name=high]", "4, 5")
        person.press("#start")
        person.press(cell("(-2, 1)"))
        assert "distance" in person.text("#news")
        person.press(ship := cell("({}, {})".format(*person.game["start"]["ship"])))
        assert person.text("#headline") == "Found after 2 turns"
        hull, found = (person.page.locator(each).bounding_box() for each in ("#enemy .hull", ship))
        assert hull == pytest.approx(found, abs=found["width"] / 3)


@pytest.mark.slow
def test_two_tabs_a_double_click_a_reload_and_a_restart(visit, server):
    with visit(DESKTOP) as first:
        second = Person(first.page.context.new_page(), server, False)
        for person, name in ((first, "A1"), (second, "F5")):
            person.start("duel", "random")
            person.press("#begin")
            person.press("#sonar")
            person.page.dblclick(cell(name), delay=60)  # slowly enough for the ping's answer to come between
            person.settle()
            assert [line.split(":")[0] for line in person.text("#log").split("\n") if "You" in line] == [
                f"You pinged {name}"
            ]
        shown = first.marks()
        first.page.reload()
        first.settle()
        assert first.marks() == shown != second.marks()

        server.running.close()
        first.press(cell("D4"))
        assert "did not answer" in first.notice
        server.start()
        first.press(cell("D5"))
        assert first.marks().keys() - shown.keys() == {"D5"}
        first.press("#new-game")
        first.page.wait_for_selector("#saved li")  # a link changes the screen a moment after its click
        assert first.page.locator("#saved li").count() == 2


@pytest.mark.slow
def test_the_menu_explains_bad_rules_and_shows_a_name_as_text(visit, server, tmp_path):
    (table := tmp_path / f"{ODD_NAMES[1]}<img src=x>.csv").write_text(
        "\n".join(",".join(map(str, range(first, first + 6))) for first in range(1, 30, 6))
    )
    server.start([str(table)])
    with visit(PHONE) as person:
        with person.failing("**/api/agents"):
            person.page.goto(server.address)
            person.settle()
        person.press("#start")
        person.page.wait_for_selector(".rival")
        person.page.goto(server.address)
        person.press("summary")
        person.page.fill("[name=ships]", "9")
        person.press("#start")
        assert "9" in person.notice
        assert person.page.input_value("#board") == "Your own rules"
        person.page.fill("[name=ships]", "3 3")
        person.type("Tab")
        assert person.page.input_value("#board") == "5×6, ships 3 3"
        person.press("#start")
        person.page.wait_for_selector(".rival")
        assert person.page.text_content(".rival b") == table.name
        assert person.sees_whole("#own", "#new-game")


def test_a_whole_game_on_paper_with_mistakes(visit):
    with visit(PHONE) as person:
        page = person.page
        person.start("paper")
        best = advise([], HUNT).best
        assert person.text("#headline").startswith(f"Fire at {best}")
        page.dblclick("[data-answer=miss]", delay=60)
        person.enter("a1 hit, A2 miss")
        answers = [f"{best} miss", "A1 hit", "A2 miss"]
        person.enter("B1 miss")
        assert person.notice.startswith("Answer 4 (B1 miss) cannot be true")
        assert person.text("#undo") == "Undo B1 miss"
        page.dblclick("#undo", delay=60)
        person.settle()
        assert person.answers == answers
        person.press("[data-answer=hit]")
        assert person.answers == [*answers, "B1 hit"]
        person.enter("?")
        assert ("“?”" in person.notice, page.input_value("#typed")) == (True, "?")
        person.press("#undo")
        page.reload()
        person.settle()
        assert person.odds() == pytest.approx(advise([*answers, "B1 hit"], HUNT).odds.ravel())
        assert person.sees_whole("#enemy", "#answers", "#undo")

        person.type("u", "u", "r", "r", "3")
        assert person.marks()["C1"] == "sunk"
        page.fill("[aria-label='Answer 1']", "f5 miss")
        person.type("Enter")
        person.press("[aria-label='Remove A2 miss']")
        assert person.answers == ["F5 miss", "A1 hit", "B1 hit", "C1 sunk 3"]
        person.type("u", "u")
        assert person.answers == [*answers, "B1 hit", "C1 sunk 3"]
        for name, key in (("E5", "h"), ("F5", "2")):
            person.press(cell(name))
            person.type(key)
        assert person.text("#headline") == "Every ship is sunk"


@pytest.mark.slow
def test_a_paper_game_of_the_first_release_loses_nothing_to_slow_or_failed_requests(visit, server):
    with visit(DESKTOP) as person:
        page, old = person.page, [("answer", "A1 miss, A2 miss A3 miss"), ("answer", "b2 m")]
        with person.failing("**/api/papers"):
            page.goto(f"{server.address}#{urlencode([('paper', json.dumps(HUNT.to_dict())), *old])}")
        person.press("#retry")
        page.wait_for_selector("#entered li")
        assert person.answers == ["A1 miss", "A2 miss", "A3 miss", "B2 miss"]

        with person.failing("**/api/papers/*"):
            page.reload()
        assert not page.is_visible(".screen")
        person.type("m")
        person.press("#retry")
        with person.slow_server():
            for name in ("A1", "A3"):
                person.press(f"[aria-label='Remove {name} miss']", wait=False)
            person.press(cell("F1"), wait=False)
            for _ in range(3):
                page.keyboard.press("m")
            person.press(cell("F5"), wait=False)
        assert (person.answers, person.text("#question")) == (["A2 miss", "B2 miss", "F1 miss"], "F5 was a")

        with person.failing("**/api/papers/*"):
            person.type("m")
        person.press("#retry")
        with person.failing("**/api/papers/*"):
            person.enter("E5 miss")
        page.reload()
        person.settle()
        person.press("#add")
        assert person.answers[3:] == ["F5 miss", "E5 miss"]

        other = Person(page.context.new_page(), server, False)
        other.page.goto(server.address)
        other.press("#saved a")
        other.enter("D5 miss")
        person.press("#undo")
        assert ("another tab" in person.notice, person.answers[-1]) == (True, "D5 miss")


@pytest.mark.slow
def test_no_answer_is_lost_or_doubled_when_several_requests_fail(visit):
    with visit(PHONE) as person:
        person.start("paper")
        with person.failing("**/api/papers/*"):
            for each in (cell("A1"), "[data-answer=miss]", cell("F5"), "[data-answer=hit]"):
                person.press(each)
        person.page.route("**/api/papers/*", lambda route: (route.fetch(), route.abort()), times=1)  # but it is stored
        for _ in range(3):
            person.press("#retry")
        assert (person.answers, person.page.input_value("#typed")) == (["A1 miss", "F5 hit"], "")


@pytest.mark.slow
def test_a_browser_finds_its_games_under_either_name_of_this_machine_and_no_other_browsers(browser, server):
    localhost = f"http://localhost:{server.port}/"
    with browser.new_context() as mine, browser.new_context() as theirs:
        for context, counts in ((mine, (1, 2)), (theirs, (1,))):
            person = Person(context.new_page(), server, False)
            for count in counts:
                person.start("hunt")
                person.page.goto(localhost)
                person.page.wait_for_selector("#saved li")
                assert person.page.locator("#saved li").count() == count
        theirs.request.post(f"{localhost}api/games", data={"rules": HUNT.to_dict()})  # as the first release allowed
        person.page.goto(localhost)
        person.page.wait_for_selector("#saved li")
        assert person.page.url == localhost


@pytest.mark.slow
def test_a_paper_game_with_sonar_a_reposition_and_volleys(visit):
    with visit(PHONE) as person:
        person.start("paper", sonar=True, reposition=True, salvo="2")
        assert person.text("#title") == "On paper, 5×6, ships 3 2, sonar, reposition, volleys of 2"
        for each in (cell("B2"), "#ping", cell("A1"), cell("C3"), cell("B1"), cell("C3"), "#add", "#moved"):
            person.press(each)
        for each in (cell("A1"), "[data-answer=miss]", "#undo", "[data-answer=hit]", cell("F5"), "[data-answer=miss]"):
            person.press(each)
        assert (person.marks()["F5"], person.marks()["B1"]) == ("picked", "stale contact")
        assert person.sees_whole("#enemy", "#add", "#moved")
        person.press("#add")
        ping, moved, volley = person.answers
        assert (ping, moved, {*volley.split(", ")}) == ("ping B2 contact A1 B1", "enemy moved", {"A1 hit", "F5 miss"})
        expected = advise(person.answers, HUNT, game="duel", sonar=True, reposition=True, salvo=2)
        assert person.odds() == pytest.approx(expected.odds.ravel())
        person.page.context.grant_permissions(["clipboard-write"])
        person.page.evaluate("navigator.clipboard.writeText('F1 F2 miss\\nF3 F4 miss')")
        person.press("#typed")
        person.type("ControlOrMeta+v")
        assert person.answers[3:] == ["F1 miss, F2 miss", "F3 miss, F4 miss"]


@pytest.mark.slow
def test_the_likeliest_cell_has_the_deepest_shade_whatever_its_odds(visit, server):
    shades = """() => {
        const board = new Board(draw(document.body, "svg"), 1, 1);
        return Array.from({ length: 500 }, (_, step) => {
            board.show({ marks: ".", odds: [(step + 1) / 997] });
            return getComputedStyle(board.cells[0]).fill;
        });
    }"""
    with visit(DESKTOP) as person:
        person.page.goto(server.address)
        (shade,) = {*person.page.evaluate(shades)}
        assert shade != "rgb(0, 0, 0)"


@pytest.mark.slow
def test_a_dropped_review_is_asked_for_again_and_the_end_is_on_the_screen(visit):
    with visit(PHONE) as person:
        person.start("duel", "random")
        person.press("#begin")
        with person.failing("**/review"):
            person.press("#give-up")
            person.press("#give-up.armed")
        assert ("did not answer" in person.notice, person.text("#headline")) == (True, "You gave up")
        assert person.sees_whole("#headline", "#enemy")
        person.page.route("**/review", lambda route: None, times=1)  # which is never answered
        person.press("#retry", wait=False)
        person.press("#stop")
        person.press("#review button")
        assert person.page.locator("#review .you").count() == 1

        for _ in range(3):
            person.start("hunt")
        person.page.goto(person.server.address)
        person.settle()
        assert person.sees_whole("#saved", "#start")
        person.press("#show-all")
        assert person.page.locator("#saved time").count() == 4


@pytest.mark.slow
def test_ships_stay_where_they_are_put_and_keys_work_wherever_the_focus_is(visit):
    with visit(DESKTOP) as person:
        page = person.page
        person.start("duel", "random")
        dealt = person.game["start"]["own_fleet"]
        person.press("#rotate")
        (row, column, way), _ = person.game["start"]["own_fleet"]
        assert way != dealt[0][2]
        person.type("ArrowUp" if row else "ArrowDown")
        person.press("#begin")
        assert person.game["start"]["own_fleet"][0] == [row - 1 if row else 1, column, way]

        person.press("#odds")
        person.type("ArrowRight")
        assert page.evaluate("document.activeElement.dataset.cell") == "B1"
        page.click("#adviser")
        page.keyboard.press("Escape")
        person.type("h", "ArrowDown")
        assert "would" in person.text("#message")
        assert page.evaluate("document.activeElement.dataset.cell") == "B2"

        water = iter(sorted({*map(HUNT.cell_name, range(HUNT.cells))}.difference(*person.ships("fleet"))))
        while "hit" not in person.marks("own").values():
            person.press(cell(next(water)))
        person.type("m")
        person.press(cell(next(name for name, mark in person.marks("own").items() if mark == "hit"), "own"))
        assert ("has been hit" in person.notice, page.locator(".held").count()) == (True, 0)
        assert "Escape" in person.text("#keys")
