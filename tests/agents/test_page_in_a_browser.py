"""The report, driven in headless Chromium."""

import itertools
import re

import numpy as np
import pytest

from battleship_agents import Report, compare, evaluate, evaluation_seed, posterior, round_robin
from battleship_env import Rules
from battleship_env.rendering.scene import Mark
from tests.helpers import ODD_NAMES, make_env

HUNT = Rules(height=5, width=6, ships=(3, 2))
DUEL = HUNT.changed(game="duel")
GAMES = 8


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(has_touch=True)
    tab.set_default_timeout(20_000)
    return tab


@pytest.fixture
def visit(tab):
    """Opens a report, and fails the test on any console message, script error, dialog or request."""
    trouble, opened = [], []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error.message),
        "dialog": lambda dialog: (trouble.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url in opened or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(path, width=1200, height=800):
        opened.append(path.as_uri())
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(path.as_uri())
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture(scope="module")
def hunt():
    kinds = ["random", "parity", "salvo-hard", "posterior"]
    return compare(dict(zip(ODD_NAMES, kinds, strict=True)), HUNT, games=GAMES)


@pytest.fixture(scope="module")
def hunt_page(hunt, tmp_path_factory):
    return Report(hunt, diagnosed_games=3).save(tmp_path_factory.mktemp("report") / "hunt.html")


@pytest.fixture(scope="module")
def duel():
    """On the standard board, which takes the most room."""
    return compare(["salvo-easy", "salvo-hard"], game="duel", games=1)


@pytest.fixture(scope="module")
def duel_page(duel, tmp_path_factory):
    return Report(duel).save(tmp_path_factory.mktemp("report") / "duel.html")


def covered(page, selector):
    """The cells under these shapes."""
    boxes = page.locator(selector).evaluate_all(
        "all => all.map(each => each.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
    )
    return {
        10 * (round(y) + down) + round(x) + across
        for x, y, width, height in boxes
        for down, across in np.ndindex(round(height), round(width))
    }


def shown_odds(page):
    return page.evaluate("[...document.querySelectorAll('.odds [data-odds]')].map(cell => Number(cell.dataset.odds))")


def story(page):
    return page.evaluate("document.querySelector('.story').textContent")


def move(page):
    return int(page.locator("output").inner_text().split()[1])


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")


def test_the_viewer_steps_through_a_game_beside_the_posterior(visit, hunt, hunt_page):
    page, place = visit(hunt_page), hunt.results.index(hunt[ODD_NAMES[1]])
    page.locator("select").first.select_option(index=place)
    page.locator("select").last.select_option(index=1)
    page.locator(".viewer").focus()
    env = make_env(HUNT)
    observation, _ = env.reset(seed=evaluation_seed(1))
    for cell in hunt.results[place].recorded_games()[1].shots(HUNT):
        odds = posterior(HUNT, observation).odds.ravel()
        assert shown_odds(page) == pytest.approx(odds, abs=2e-5)
        assert HUNT.cell_name(cell) in (coming := story(page).partition("Next")[2])
        assert f"{odds[env.action_masks()].max():.1%}" in coming
        observation, _, terminated, *_ = env.step(cell)
        page.keyboard.press("ArrowRight")
    assert terminated
    assert page.locator(".coming").inner_text() == f"Fleet sunk after {hunt.results[place].turns[1]} turns."
    page.keyboard.press("Home")
    numbers = page.locator(".odds g text").all_text_contents()
    assert numbers == [f"{100 * chance:.0f}" for chance in posterior(HUNT, np.zeros_like(observation)).odds.ravel()]


def test_on_a_phone_nothing_overflows_and_touch_works(visit, hunt_page):
    page = visit(hunt_page, 375)
    assert overflow(page) == 0
    page.get_by_label("Next move").tap()
    page.get_by_label("Next move").tap()
    page.get_by_label("Previous move").tap()
    assert move(page) == 1
    cell = page.locator(".odds [data-cell=C3]")
    cell.tap()
    assert page.locator(".odds small").inner_text() == f"C3: {float(cell.get_attribute('data-odds')):.1%}"
    box = cell.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"])
    page.mouse.down()
    page.mouse.move(box["x"], box["y"])
    page.mouse.up()
    assert move(page) == 2
    assert page.locator(".game .hull").count() == len(HUNT.ships)
    page.get_by_label("Show the hidden ships").tap()
    assert page.locator(".game .hull").count() == 0
    page.get_by_text("First 3 shots").tap()
    assert [page.locator(f"small.{kind}").first.is_visible() for kind in ("first-shots", "openings")] == [False, True]
    page.locator("[data-watch]").last.tap()
    assert "most wasteful" in page.locator("select").last.locator(":checked").inner_text()
    assert "so it gives up" in page.locator(".coming").inner_text()
    costliest = move(page)
    page.keyboard.press("ArrowRight")
    assert move(page) == costliest + 1
    assert re.fullmatch(r"\d+\.\d\d ± \S+ hits a game", page.locator(".diagnosis td.main").last.inner_text().strip())
    assert all(verdict.is_visible() for verdict in page.locator(".leaderboard td.words").all())


def test_names_stay_text(visit, hunt, hunt_page):
    page, names = visit(hunt_page), [result.agent for result in hunt.results]
    assert page.locator(".leaderboard tbody bdi").all_text_contents() == names
    options = page.locator("select").first.locator("option").all_text_contents()
    assert options == [f"{place}. {name}" for place, name in enumerate(names, 1)]
    assert (page.locator("img, [onfocus]").count(), page.locator("script").count()) == (0, 2)
    assert overflow(page) == 0


def test_the_page_draws_and_explains_every_mark(visit, hunt_page):
    page = visit(hunt_page)
    drawn = {
        mark.symbol: mark.meaning for mark in Mark if mark not in (Mark.UNKNOWN, Mark.STALE_READING, Mark.STALE_SHIP)
    }
    assert page.evaluate("Object.fromEntries(Object.entries(MARKS).map(([key, mark]) => [key, mark.name]))") == drawn
    page.evaluate("symbols => drawLegend(document.querySelector('.legend'), symbols, {explained: true})", ".!")
    assert page.locator(".legend li").first.inner_text() == "sonar contact: a ping found a ship here"


def test_dark_mode_swaps_ink_and_paper(visit, hunt_page):
    page, lightness = visit(hunt_page), {}
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate("['color', 'backgroundColor'].map(name => getComputedStyle(document.body)[name])")
        lightness[scheme] = [int(colour.split(",")[1]) > 127 for colour in colours]
    assert lightness == {"dark": [True, False], "light": [False, True]}


def test_a_duels_odds_are_estimates_once_the_enemy_has_moved_a_ship(visit, tmp_path):
    robin = round_robin({"medium": "salvo-medium", ODD_NAMES[0]: "salvo-hard"}, DUEL, games=GAMES)
    page = visit(Report(robin).save(tmp_path / "duel.html"), 375)
    assert overflow(page) == 0
    assert (
        page.locator(".matrix td")
        .nth(1)
        .inner_text()
        .lstrip("≈")
        .startswith(f"{100 * robin.win_rate(*robin.agents).value:.1f}")
    )
    assert page.locator(".matrix thead bdi").evaluate_all("all => all.map(each => each.title)") == robin.agents
    assert page.locator(".own .hull").count() == len(DUEL.ships)
    page.set_viewport_size({"width": 1200, "height": 800})
    assert len({board.bounding_box()["y"] for board in page.locator(".board").all()}) == 1
    page.locator(".viewer").focus()
    while "opponent moved a ship" not in (told := story(page)):
        assert len(shown_odds(page)) == DUEL.cells
        assert "after" not in told
        page.keyboard.press("ArrowRight")
    assert len(shown_odds(page)) == DUEL.cells
    assert "Estimated" in page.locator(".odds figcaption").inner_text()


@pytest.mark.parametrize(("width", "height"), [(320, 640), (390, 720), (1280, 800)])
def test_after_a_link_a_duel_is_all_on_screen_and_its_buttons_stay_put(visit, duel_page, width, height):
    page = visit(duel_page, width, height)
    page.get_by_role("link", name="Watch a game").click()
    shown = page.locator(".own .board, .game .board, .buttons button, .happened")
    where = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    *fixed, _ = shown.evaluate_all(where)
    for key in ("ArrowRight", "End", " "):
        page.keyboard.press(key)
        assert key == " " or move(page) > 0
        *boxes, caption = shown.evaluate_all(where)
        assert boxes == fixed
        assert all(box["top"] >= 0 and box["bottom"] <= height and box["right"] <= width for box in (*boxes, caption))
    assert page.locator("[data-command=play]").inner_text() == "Pause"
    assert overflow(page) == 0


def test_a_duel_marks_each_sides_last_move_and_the_ships_that_moved(visit, duel, duel_page):
    page, rules, kinds = visit(duel_page), duel.trial.rules, set()
    assert "against itself" in page.locator("select").last.inner_text()
    assert all(
        word in page.locator(".watch").inner_text() for word in ("A ping takes", "reposition:", "stale contact:")
    )
    replay = duel["salvo-hard"].recorded_games()[0].replay(rules)
    before = replay.opening()
    page.locator(".viewer").focus()
    for played in itertools.islice(replay.moves(), 12):
        page.keyboard.press("ArrowRight")
        kind, cell, ship, _ = rules.action_parts(played.action)
        own, enemy = (".own", ".game")[:: -1 if played.side else 1]
        if kind == "move":
            for shape, state in ((".vacated", before), (".moved", played.state)):
                assert covered(page, f"{own} {shape}") == {*np.flatnonzero(state.games.boards[0, played.side] == ship)}
        else:
            assert covered(page, f"{enemy} .played") == ({cell} if kind == "fire" else {*rules.grid.block(cell)} - {-1})
        before = played.state
        kinds.add((played.side, kind))
    assert len(kinds) == 6
    page.get_by_label("Show the hidden ships").uncheck()
    assert page.locator(".game :is(.moved, .vacated)").count() == 0


def test_a_sunk_ship_is_drawn_as_sunk_even_where_the_agent_cannot_tell(visit, duel_page):
    page = visit(duel_page)
    page.locator("select").first.select_option(index=1)
    page.get_by_role("slider").fill("51")
    assert "sinking a ship of length 3" in story(page)
    assert page.locator(".game small").inner_text().startswith("Afloat:\xa03, 2.")
    assert page.locator(".game [data-mark=sunk]").count() == 5 + 4 + 3


def test_a_game_in_which_a_policy_never_fires_is_shown(visit, tmp_path):
    calls = itertools.count()

    def broken(observation, mask):
        if not next(calls):
            raise RuntimeError(ODD_NAMES[0])
        return mask.argmax()

    page = visit(Report(evaluate(broken, HUNT, games=2)).save(tmp_path / "broken.html"), 375)
    assert overflow(page) == 0
    assert ODD_NAMES[0] in page.locator(".coming").inner_text()
    assert "1 unfinished" in page.locator(".ridges").inner_text()


def test_each_attacked_link_leads_to_its_own_agent_and_a_copied_fleet_is_plain(visit, tmp_path):
    comparison = compare(["parity", "random"], height=3, width=3, ships=(2, 2), games=2, exploit=100)
    page = visit(Report(comparison).save(tmp_path / "attacks.html"), 390, 720)
    page.locator("[data-label=Attacked] a").last.click()
    assert page.locator(":target .who bdi").inner_text() == comparison.agents[-1]
    assert comparison.attacks[comparison.agents[-1]].fleet_lines[0] in page.locator(":target .maps").inner_text()
    assert "ship" in page.locator(".viewer .legend li:has(.hull)").inner_text()


def test_the_matrixs_headings_slide_under_the_names(visit, hunt_page):
    page = visit(hunt_page, 260)
    page.locator(".scroller").evaluate("each => (each.scrollIntoView(), each.scrollLeft = 60)")
    corner = page.locator(".matrix thead th").first.bounding_box()
    at = "([x, y]) => document.elementFromPoint(x, y).textContent"
    points = [[corner["x"] + corner["width"] - back, corner["y"] + corner["height"] - 20] for back in range(2, 60, 6)]
    assert {page.evaluate(at, point) for point in points} == {"Against"}
