"""The server of `battleship serve`, asked as its page asks it."""

import itertools
import json
import mimetypes
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from battleship_agents import advise
from battleship_agents.loading.registry import BUILT_IN
from battleship_env import OPPONENT, Replay, Rules
from battleship_env.jit.interrupts import FreshCompiles
from battleship_train.app.web import players
from battleship_train.app.web.app import MAX_REQUEST_BYTES
from battleship_train.app.web.game import Game
from battleship_train.app.web.menu import make_menu
from battleship_train.app.web.players import Roster
from battleship_train.app.web.store import GameStore
from benchmarks import serve as benchmark
from tests.helpers import ROOT
from tests.train.serving import SMALL, small_app, stored

HUNT, DUEL = SMALL["hunt"], SMALL["duel"]
TOP, BOTTOM = [[0, 0, "h"], [1, 0, "h"]], [[4, 3, "h"], [3, 4, "h"]]


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr("battleship_train.app.web.game.new_seed", itertools.count(2**61 + 12345, 7919).__next__)


@pytest.fixture
def client(tmp_path):
    return small_app(tmp_path).test_client()


class Tab:
    def __init__(self, client, game_id):
        self.client, self.id, self.path = client, game_id, f"/api/games/{game_id}"
        self.game = self.get().json

    @classmethod
    def new(cls, client, rules, opponent="salvo-hard", begin=True):
        tab = cls(client, client.post("/api/games", json={"rules": rules.to_dict(), "opponent": opponent}).json["id"])
        if begin and tab.game["phase"] == "placing":
            tab.do("begin")
        return tab

    @classmethod
    def dealt(cls, client, folder, rules, opponent=None, seed=1, actions=(), placing=False, **start):
        return cls(client, GameStore(folder, 100).add(Game(Replay(rules, start, actions, opponent, seed), placing), ""))

    def get(self, part="", **query):
        return self.client.get(self.path + part, query_string=query)

    def send(self, command, **details):
        return self.client.post(self.path, json={"command": command, "revision": self.game["revision"]} | details)

    def do(self, command, **details):
        answer = self.send(command, **details)
        assert answer.status_code == 200, answer.text
        self.game = answer.json

    def refusal(self, command, **details):
        answer = self.send(command, **details)
        assert answer.status_code == 400
        assert self.get().json == self.game
        return answer.json["error"]

    def follow_hint(self, rules, agent):
        hint = self.get("/hint", agent=agent).json
        order = f"{'ping ' * (hint['kind'] == 'sonar')}{rules.cell_name(hint['cell'])}"
        if hint["kind"] == "move":
            row, column, *_ = self.game["boards"]["own"]["ships"][hint["ship"]]
            order = f"move {rules.cell_name(row * rules.width + column)} {order} {hint['way']}"
        self.do("play", order=order)

    def finish(self, rules, agent="random"):
        while self.game["phase"] == "playing":
            self.follow_hint(rules, agent)

    def replay(self, folder):
        (path := folder / "downloaded.json").write_bytes(self.get("/replay").data)
        return Replay.load(path)


class Paper:
    def __init__(self, client, game_id):
        self.client, self.id, self.path = client, game_id, f"/api/papers/{game_id}"
        self.game = client.get(self.path).json

    @classmethod
    def new(cls, client, answers=(), rules=HUNT):
        return cls(client, client.post("/api/papers", json={"rules": rules.to_dict(), "answers": answers}).json["id"])

    def send(self, answers):
        return self.client.post(self.path, json={"revision": self.game["revision"], "answers": answers})


@pytest.mark.parametrize("rules", [*SMALL.values(), SMALL["classic"].changed(shoot_again=True)], ids=[*SMALL, "again"])
def test_a_whole_game_ends_with_its_fleet_its_frames_a_review_and_a_replay(client, tmp_path, rules):
    tab = Tab.new(client, rules)
    tab.finish(rules, "heron" if rules.is_rangefinder else "salvo-hard")
    moves = list(tab.replay(tmp_path).moves())
    end, boards = moves[-1].state, tab.game["boards"]
    assert end.over
    drawn = np.full_like(end.hidden_board, -1)
    for ship, (row, column, height, width) in enumerate(boards["enemy"]["ships"]):
        drawn[row : row + height, column : column + width] = ship
    assert (drawn == end.hidden_board).all()

    frames = tab.get("/frames").json["frames"]
    assert [line for frame in frames for line in frame["lines"]] == tab.game["lines"]
    assert frames[-1]["boards"] == boards
    assert len(frames[0]["boards"]["enemy"]["ships"]) == len(rules.ships)
    rows = {row["name"]: row for row in tab.get("/review").json["rows"]}
    assert rows.pop(None)["shots"] == end.planes()["hit"].sum() + end.planes()["miss"].sum()
    assert len(rows) >= 3
    assert all(row["finished"] for row in rows.values())
    assert tab.refusal("play", order="A1") == "The game is over"


@pytest.mark.parametrize("game", ["classic", "duel", "salvo"])
def test_every_opponent_on_offer_fires_and_has_plain_words(client, game):
    rules = SMALL[game]
    offered = client.post("/api/agents", json={"rules": rules.to_dict()}).json["agents"]
    assert {each["name"] for each in offered} == {*BUILT_IN} - {"heron", "lattice"}
    assert all(each["title"] != each["name"] for each in offered)
    for each in offered:
        if each["refusal"]:
            answer = client.post("/api/games", json={"rules": rules.to_dict(), "opponent": each["name"]})
            assert answer.json == {"error": each["refusal"]}
        else:
            (tab := Tab.new(client, rules, each["name"])).do("play", order="A1 B1" if rules.has_volleys else "A1")
            assert tab.game["boards"]["own"]["last"]


def test_the_review_puts_the_agents_on_the_same_fleet_and_finds_the_worst_shot(tmp_path):
    (table := tmp_path / "rows.csv").write_text("\n".join(",".join(map(str, range(n, n + 6))) for n in range(1, 30, 6)))
    tab = Tab.dealt(small_app(tmp_path, [str(table)]).test_client(), tmp_path, HUNT, fleet=TOP)
    for cell in ("A1", "F5", "B1", "C1", "A2", "B2"):
        tab.do("play", order=cell)
    review = tab.get("/review").json
    rows = {row["name"]: row["shots"] for row in review["rows"]}
    assert rows[None] == 6
    assert rows[str(table)] == 8  # A1 to C1, then D1 to F1, which are in the table's way, then A2 and B2
    before = advise(["A1 hit"], HUNT)
    worst = review["costliest"][0]
    assert (worst["move"], HUNT.cell_name(worst["cell"])) == (2, "F5")
    assert (worst["chance"], worst["best_chance"]) == pytest.approx((before.odds[4, 5], before.shots[0][1]))
    assert tab.get("/odds", move=1).json["odds"] == pytest.approx(before.odds.ravel())


def test_salvos_review_ranks_by_shots_though_the_person_had_smaller_volleys(client, tmp_path):
    start = {"fleet": TOP, "own_fleet": [[2, 0, "h"], [4, 3, "h"]], "first": "opponent"}
    tab = Tab.dealt(client, tmp_path, SMALL["salvo"], "random", actions=(27, 28), **start)  # which sinks a ship
    water = (cell for cell in range(27) if cell not in (12, 13, 14))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(players.SharedPlayer, "choose", lambda *_: next(water))
        for cell in (*range(22, 30), 0, 1, 2, 6, 7):
            tab.do("play", order=HUNT.cell_name(cell))
    rows = tab.get("/review").json["rows"]
    assert (rows[0]["title"], rows[0]["shots"], rows[0]["turns"]) == ("You", 13, 13)
    assert [row["shots"] for row in rows] == sorted(row["shots"] for row in rows)
    assert rows[1]["turns"] < 13


def test_the_odds_are_exact_and_a_hint_is_the_agents_own_move(client, tmp_path):
    tab = Tab.dealt(client, tmp_path, HUNT, actions=(1, 20, 8), fleet=TOP)
    advice = advise(["B1 hit", "C4 miss", "C2 miss"], HUNT)
    assert tab.get("/odds").json == {"odds": pytest.approx(advice.odds.ravel()), "kind": "exact"}
    (name, chance), (_, next_best) = advice.shots[:2]
    assert chance > next_best
    assert HUNT.cell_name(tab.get("/hint", agent="posterior").json["cell"]) == name


def test_rangefinders_odds_are_shared_by_the_points_at_that_distance(client, tmp_path):
    rules = SMALL["rangefinder"]
    (tab := Tab.dealt(client, tmp_path, rules, ship=[0, 2])).do("play", order="-2,1")
    odds = {rules.cell_name(cell): chance for cell, chance in enumerate(tab.get("/odds").json["odds"]) if chance}
    assert odds == {"(0, 2)": 0.5, "(-1, 3)": 0.5}


def test_ships_are_placed_rotated_and_shuffled_and_a_bad_place_is_explained(client, tmp_path):
    rules = SMALL["classic"]
    tab = Tab.dealt(client, tmp_path, rules, "random", placing=True, own_fleet=TOP, first="agent")
    assert tab.refusal("play", order="A1") == "The game has not begun"
    assert "overlap your ship of length 3" in tab.refusal("place", ship=1, cell=1, way="v")
    assert "run off the board" in tab.refusal("place", ship=0, cell=5, way="h")
    tab.do("place", ship=1, cell=23, way="v")
    tab.do("rotate", ship=0, cell=17, way="v")  # onto the other, so it slides
    assert tab.game["boards"]["own"]["ships"] == [[2, 4, 3, 1], [3, 5, 2, 1]]
    tab.do("shuffle")
    assert (ships := tab.game["boards"]["own"]["ships"]) != [[2, 4, 3, 1], [3, 5, 2, 1]]
    tab.do("begin")
    assert tab.game["boards"]["own"]["ships"] == ships
    assert tab.refusal("shuffle") == "The game is under way"


def test_a_pick_of_a_volley_can_be_taken_back_but_not_a_shot(client, tmp_path):
    tab = Tab.dealt(client, tmp_path, SMALL["salvo"], "random", fleet=TOP, own_fleet=TOP, first="agent")
    tab.do("play", order="A1")
    assert tab.game["boards"]["enemy"]["marks"].rstrip(".") == "+"
    tab.do("unpick", cell=0)
    tab.do("play", order="B1 D1")
    assert tab.game["boards"]["enemy"]["marks"].rstrip(".") == ".X.o"
    assert tab.refusal("unpick", cell=3) == "that cell is not picked"


@pytest.mark.parametrize("game", ["hunt", "duel"])
def test_games_that_differ_only_in_what_is_hidden_get_the_same_answers(client, tmp_path, game):
    def answers(seed, fleet, ship, cell):
        start, actions = {"fleet": fleet}, (14,)
        if game == "duel":  # the enemy moves a different ship in each, and fires
            start |= {"opponent": "random", "own_fleet": TOP, "first": "agent"}
            actions += (DUEL.actions.encode("move", cell, ship, "h"), 0)
        tab = Tab.dealt(client, tmp_path, SMALL[game], seed=seed, actions=actions, **start)
        parts = ("", "/odds", "/odds?move=0", "/odds?move=2", "/frames", "/review", "/replay")
        told = [client.get(tab.path + part) for part in parts] + [tab.send("play", order="C3")]
        assert [answer.status_code for answer in told] == [200] * 4 + [400] * 4
        return [answer.text for answer in told], stored(tmp_path, tab.id)["summary"]

    assert answers(1, TOP, 0, 3) == answers(2, BOTTOM, 1, 24)


def test_an_opponents_placings_and_seed_stay_on_the_server(client, tmp_path):
    tab = Tab.new(client, SMALL["classic"], "random")
    assert len(stored(tmp_path, tab.id)["actions"]) >= 2
    assert (tab.game["boards"]["enemy"]["ships"], set(tab.game["boards"]["enemy"]["marks"])) == ([], {"."})
    assert all("fired at" in line["text"] for line in tab.game["lines"])
    assert str(stored(tmp_path, tab.id)["seed"]) not in tab.get().text + client.get("/api/menu").text
    tab.do("give-up")
    assert len(tab.game["boards"]["enemy"]["ships"]) == 2
    assert tab.replay(tmp_path).opponent == "random"


def test_a_game_goes_alike_through_restarts_and_beside_another(tmp_path):
    def actions(folder, is_disturbed):
        client = small_app(folder).test_client()
        tab, other = (
            Tab.dealt(client, folder, DUEL, "salvo-medium", seed, fleet=BOTTOM, own_fleet=TOP, first="agent")
            for seed in (1, 2)
        )
        for cell in ("A1", "C1", "E1", "B2"):
            if is_disturbed:
                other.do("play", order=cell)
                tab = Tab(small_app(folder).test_client() if cell == "E1" else client, tab.id)
            tab.do("play", order=cell)
        return stored(folder, tab.id)["actions"]

    assert actions(tmp_path / "one", False) == actions(tmp_path / "two", True)


def test_thinking_ahead_asks_about_the_positions_to_come_and_changes_no_move(monkeypatch):
    rules, roster, asked = SMALL["salvo"], Roster(), []
    start = {"fleet": TOP, "own_fleet": BOTTOM, "first": "agent"}
    plain, rehearsed = (Game(Replay(rules, start, (), "search", 1)) for _ in range(2))
    player = roster.player("search", rules)

    def act_in_rows(rows, observations, masks, act=player.agent.act_in_rows):
        asked.append(masks.tolist())
        return act(rows, observations, masks)

    monkeypatch.setattr(player.agent, "act_in_rows", act_in_rows)
    player.think_ahead(rehearsed.replay, OPPONENT, 1)
    for game, players_of in ((plain, Roster()), (rehearsed, roster)):
        game.play("F5 F4")
        game.reply(players_of.player("search", rules))
    assert (len(asked), asked[:2]) == (4, asked[2:])
    assert rehearsed.replay == plain.replay


def test_requests_made_at_once_fire_once(client):
    tab = Tab.new(client, HUNT)
    move = {"command": "play", "revision": 0}
    with ThreadPoolExecutor(4) as pool:
        asks = [
            pool.submit(client.application.test_client().post, tab.path, json=move | {"order": f"A{n}"}) for n in "1234"
        ]
    assert sorted(ask.result().status_code for ask in asks) == [200, 409, 409, 409]
    assert len(tab.get().json["lines"]) == 1


def test_a_move_that_cannot_be_saved_is_not_made(client, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    tab = Tab.new(client, HUNT)
    monkeypatch.setattr("battleship_train.app.web.store.write_whole", full)
    assert "No space left" in tab.send("play", order="A1").json["error"]
    assert tab.get().json == tab.game


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_game_of_each_version_goes_on(client, tmp_path, version):
    shutil.copy(ROOT / f"tests/samples/served-game-v{version}.json", tmp_path / f"{'a' * 32}.json")
    tab = Tab(client, "a" * 32)
    assert (tab.game["title"], tab.game["headline"]) == ("Duel against Hard", "Turn 3")
    assert [line["text"] for line in tab.game["lines"] if line["own"]] == [
        "You fired at A1: hit.",
        "You moved a ship of length 2 to F1, lying down.",
        "You pinged B2: contact at A1 B1 C1 A2 B2.",
    ]
    tab.finish(DUEL)


def test_a_stored_paper_game_of_version_1_opens(client, tmp_path):
    shutil.copy(ROOT / "tests/samples/paper-game-v1.json", tmp_path / f"{'a' * 32}.json")
    game = Paper(client, "a" * 32).game
    assert (game["answers"], game["counted"]) == (["B2 miss", "ping E2 contact E2 F2", "enemy moved", "C3 hit"], 4)


@pytest.mark.parametrize(
    ("version", "damage"),
    [
        *((1, {"actions": actions}) for actions in ([10**6], [0], [0, 0, 0, 1])),
        *((1, {"start": start}) for start in (3, {"own_fleet": [[4, 3, "h"], [3, 0, "h"]], "first": "agent"})),
        *((1, damage) for damage in ({"format_version": 2}, {"format_version": 3}, {"seed": None}, {"placing": True})),
        *((2, damage) for damage in ({"seed": 5}, {"actions": [1, 51]}, {"format_version": 1})),
    ],
)
def test_a_damaged_file_is_named_left_alone_and_never_played_on(client, tmp_path, version, damage):
    shutil.copy(ROOT / f"tests/samples/served-game-v{version}.json", path := tmp_path / f"{'a' * 32}.json")
    tab = Tab(client, path.stem)
    path.write_text(text := json.dumps(stored(tmp_path, tab.id) | damage))
    assert all(tab.id in answer.json["error"] for answer in (tab.get(), tab.send("play", order="F5")))
    assert client.get("/api/menu").status_code == 200
    assert path.read_text() == text


def test_of_two_servers_on_one_folder_only_one_accepts_a_move(client, tmp_path, monkeypatch):
    first = Tab.new(client, HUNT)
    second = Tab(small_app(tmp_path).test_client(), first.id)

    def meanwhile(*_):
        monkeypatch.undo()
        second.do("play", order="B2")

    monkeypatch.setattr(Roster, "reply", meanwhile)
    assert first.send("play", order="A1").status_code == 409
    assert first.get().json == second.game


def test_a_deleted_folder_is_made_again_and_one_that_cannot_be_is_explained(tmp_path):
    client = small_app(folder := tmp_path / "games").test_client()
    tab = Tab.new(client, HUNT)
    shutil.rmtree(folder)
    assert "it may have been deleted" in tab.send("play", order="A1").json["error"]
    Tab.new(client, HUNT).do("play", order="A1")
    shutil.rmtree(folder)
    folder.touch()
    error = client.post("/api/games", json={"rules": HUNT.to_dict()}).json["error"]
    assert ("folder of games" in error, "Errno" in error) == (True, False)


def test_only_a_finished_or_abandoned_game_makes_room(tmp_path):
    client = small_app(tmp_path, most_games=2).test_client()
    first, second = Tab.new(client, HUNT), Tab.new(client, HUNT)
    assert "at most 2 games" in client.post("/api/games", json={"rules": HUNT.to_dict()}).json["error"]
    second.do("give-up")
    third = Tab.new(client, HUNT)
    assert [tab.get().status_code for tab in (first, second, third)] == [200, 404, 200]
    os.utime(tmp_path / f"{first.id}.json", (0, 0))
    Tab.new(client, HUNT)
    assert [tab.get().status_code for tab in (first, third)] == [404, 200]


def test_each_visitor_lists_only_their_own_games_on_the_servers_machine_too(client):
    def listed(visitor):
        return sorted(game["id"] for game in visitor.get("/api/menu").json["saved"])

    other, without_cookies = client.application.test_client(), client.application.test_client(use_cookies=False)
    for each in (client, other):
        each.get("/").close()
    mine, theirs = [Tab.new(client, HUNT) for _ in range(9)], Tab.new(other, HUNT)
    Tab.new(without_cookies, HUNT)
    for tab in mine:
        tab.do("give-up")
    assert (listed(client), listed(other), listed(without_cookies)) == (sorted(tab.id for tab in mine), [theirs.id], [])
    other.delete(theirs.path)
    assert listed(other) == []


def test_a_host_with_an_underscore_is_answered(tmp_path):
    client = small_app(tmp_path, host="Lab_3").test_client()
    headers = {"Host": "lab_3:8000", "Origin": "http://lab_3:8000"}
    assert client.post("/api/games", json={"rules": HUNT.to_dict()}, headers=headers).status_code == 201
    assert client.get("/api/menu", headers={"Host": "lab_4"}).status_code == 403


def test_scripts_are_served_as_scripts_whatever_a_mock_of_the_windows_registry_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    client = small_app(tmp_path).test_client()
    for name in ("board.js", "game.js"):
        with client.get(f"/assets/{name}") as answer:
            assert answer.mimetype == "text/javascript"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 201),
        ({"Host": "[::1]:8000"}, 201),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_the_servers_own_page_is_answered(client, tmp_path, headers, status):
    body = json.dumps({"rules": HUNT.to_dict()})
    assert (
        client.post("/api/games", data=body, headers={"Content-Type": "application/json"} | headers).status_code
        == status
    )
    assert len(list(tmp_path.glob("*.json"))) == (status == 201)


def test_a_link_from_another_site_opens_the_page_and_nothing_else(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    with client.get("/", headers=link) as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        assert page.status_code == 200
    assert client.get("/api/menu", headers=link).status_code == 403


def test_no_path_or_module_is_taken_from_the_page(client, tmp_path):
    (code := tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef play(seen, mask): return 0")
    (answers := tmp_path / "answers.txt").write_text("B2 hit")
    tab = Tab.new(client, DUEL)
    for name in (f"{code}:play", "json:loads", str(answers), "ppo/duel"):
        created = client.post("/api/games", json={"rules": DUEL.to_dict(), "opponent": name})
        assert (created.status_code, tab.get("/hint", agent=name).status_code) == (400, 400)
    assert Paper.new(client).send([str(answers)]).status_code == 400
    assert client.get("/assets/../app.py").status_code == client.get("/api/games/mine.py").status_code == 404
    assert not (tmp_path / "ran").exists()


def test_odd_requests_are_refused_with_a_reason(client):
    placing, playing = Tab.new(client, DUEL, begin=False), Tab.new(client, SMALL["salvo"])
    rules = DUEL.to_dict()
    requests = [
        ("/api/games", {"rules": rules, "opponent": "random"}),
        ("/api/papers", {"rules": HUNT.to_dict(), "answers": ["A1 miss"]}),
        (Paper.new(client).path, {"revision": 0, "answers": ["A1 miss"]}),
        (placing.path, {"command": "place", "revision": 0, "ship": 0, "cell": 0, "way": "h"}),
        (playing.path, {"command": "play", "revision": 1, "order": "A1"}),
        (playing.path, {"command": "unpick", "revision": 1, "cell": 0}),
    ]
    for odd in (None, -1, 1e99, "\0x", [[]], {"a": []}):
        bodies = [(path, body | {key: odd}) for path, body in requests for key in body] + [("/api/games", odd)]
        bodies += [
            ("/api/agents", {"rules": rules | {key: odd}}) for key in rules.keys() - {"illegal"} if odd is not None
        ]
        for path, body in bodies:
            answer = client.post(path, data=json.dumps(body), content_type="application/json")
            assert answer.status_code in (400, 409), body
            assert answer.json["error"]
    for text in ("", "{", "[" * 20_000):
        assert client.post("/api/games", data=text, content_type="application/json").status_code == 400
    assert client.post("/api/games", json={"rules": " " * MAX_REQUEST_BYTES}).status_code == 413
    assert playing.get("/odds", move="x").status_code == 400


def test_a_paper_game_keeps_an_entry_for_each_shot_and_gets_the_advice_of_advise(client):
    client.get("/").close()
    paper, answers = Paper.new(client), ["B2 miss", "C3 hit", "C4 sunk 2"]
    game = paper.send(["b2 miss, C3 hit", "c4 sank 2", "B2 miss"]).json
    assert (game["answers"], game["counted"], game["refusal"], game["sinkable"]) == (answers, 3, None, [3])
    assert game["advice"] == advise(answers, HUNT).to_dict()
    assert paper.send([]).status_code == 409  # from a tab that has not seen them
    paper = Paper(client, paper.id)
    assert all(paper.send([*answers, text]).status_code == 400 for text in ("?", "Z9 hit", "A1"))
    assert Paper(client, paper.id).game == game
    (listed,) = client.get("/api/menu").json["saved"]
    assert (listed["id"], listed["headline"]) == (paper.id, "3 answers")


def test_a_paper_game_keeps_what_cannot_be_true_or_read_and_advises_up_to_it(client):
    answers = ["A1 hit", "A2 miss", "B1 miss", "?", "F5 miss"]
    paper = Paper.new(client, answers)
    assert (paper.game["answers"], paper.game["counted"]) == (answers, 2)
    assert paper.game["refusal"].startswith("cannot be true")
    assert paper.game["advice"] == advise(answers[:2], HUNT).to_dict()
    assert paper.send(["A1 miss", *answers[1:]]).json["counted"] == 3


def test_a_function_that_keeps_notes_has_its_own_in_each_game(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import random\n"
        "untried = []\n"
        "def play(observation, mask):\n"
        "    if mask[:30].all():\n"
        "        untried[:] = random.sample(range(8), 8)\n"
        "    return untried.pop()\n"
    )
    client = small_app(tmp_path, [name := f"{tmp_path / 'mine.py'}:play"]).test_client()
    tabs = [Tab.dealt(client, tmp_path, DUEL, name, n, fleet=TOP, own_fleet=BOTTOM, first="agent") for n in (1, 2)]
    for cell, tab in itertools.product(range(22, 30), tabs):
        assert tab.get("/hint", agent=name).status_code == 200
        tab.do("play", order=DUEL.cell_name(cell))
    assert [sorted(stored(tmp_path, tab.id)["actions"][1::2]) for tab in tabs] == [[*range(8)]] * 2


def test_a_game_goes_on_however_its_opponents_path_is_typed(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/samples/agent-v2", tmp_path / "runs/mine")
    monkeypatch.chdir(tmp_path)
    client = small_app(tmp_path, ["runs/mine"], flags={}).test_client()
    menu = client.get("/api/menu").json
    rules = Rules.from_dict(menu["boards"][menu["game"]][0]["rules"])
    name = client.post("/api/agents", json={"rules": rules.to_dict()}).json["agents"][0]["name"]
    tab = Tab.new(client, rules, name)
    assert tab.game["title"].endswith(" against mine")
    as_typed = GameStore(tmp_path, 9).add(Game.new(rules, "runs/mine"), "")  # as version 1 stored it
    (older := Tab(small_app(tmp_path, ["./runs/mine/"], flags={}).test_client(), as_typed)).do("begin")
    older.do("play", order="A1")
    monkeypatch.chdir("runs")
    Tab(small_app(tmp_path, ["mine/"], flags={}).test_client(), tab.id).do("play", order="A1")


def test_a_named_agent_plays_its_own_game_and_its_failure_loses_nothing(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\n"
        "class Counter:\n"
        "    understands = ('duel', 'height', 'width', 'ships', 'sonar', 'reposition')\n"
        "    def begin(self, rows, seeds):\n"
        "        self.moves = 0\n"
        "    def act(self, observations, masks):\n"
        "        assert not Path(__file__).with_name('broken').exists(), 'a secret'\n"
        "        self.moves += 1\n"
        "        return [30 - self.moves]\n"
    )
    client = small_app(tmp_path, [name := f"{tmp_path / 'mine.py'}:Counter"]).test_client()
    assert client.get("/api/menu").json["game"] == "duel"
    tabs = [Tab.dealt(client, tmp_path, DUEL, name, n, fleet=TOP, own_fleet=TOP, first="agent") for n in (1, 2)]
    for cell, tab in itertools.product(("F1", "F2"), tabs):
        tab.do("play", order=cell)
    (tmp_path / "broken").touch()
    failed = tab.send("play", order="F3")
    assert (failed.status_code, "a secret" in failed.text, "a secret" in capsys.readouterr().err) == (502, False, True)
    assert name in Tab(small_app(tmp_path).test_client(), tab.id).refusal("play", order="F3")  # a server without it
    (tmp_path / "broken").unlink()
    tab.do("play", order="F3")
    assert [stored(tmp_path, tab.id)["actions"][1::2] for tab in tabs] == [[29, 28], [29, 28, 27]]


def test_an_opponent_that_only_plays_illegally_cannot_hold_up_a_game(client, monkeypatch):
    monkeypatch.setattr(players.SharedPlayer, "choose", lambda *_: 0)
    assert "cannot place its ships" in Tab.new(client, SMALL["classic"], "random", begin=False).refusal("begin")
    tab = Tab.new(client, DUEL, "random")
    for cell in range(HUNT.cells):
        if tab.game["phase"] == "playing":
            tab.do("play", order=HUNT.cell_name(cell))
    assert tab.game["won"]


def test_a_saved_agent_brings_its_board_to_the_menu():
    folder = str(ROOT / "tests/samples/agent-v2")
    menu, own = make_menu(roster := Roster([folder]), {}), roster.own_rules(folder)
    rules = Rules.from_dict(menu["boards"][menu["game"]][0]["rules"])
    assert (rules.traits.sides, rules.height, rules.width, rules.ships) == (2, own.height, own.width, own.ships)
    assert roster.choices(rules)[0].items() >= {"name": folder, "named": True, "refusal": None}.items()


def test_a_compile_is_shown_to_the_page(client):
    notice, seen = FreshCompiles(), []
    for event in (notice.on_start, notice.on_end) * 2:
        event(None)
        seen.append(client.get("/api/status").json["compiling"])
    assert seen == [True, False] * 2


def test_mistakes_at_the_command_line_get_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        mistakes = {f"--port {taken.getsockname()[1]}": "another --host or --port", "--port 0 nobody": "unknown agent"}
        mistakes |= {"--port 0 --game hide": "choose from classic", "--illegal raise": "leave a game stuck"}
        mistakes["--port 0 random --move-timeout 5 --allow-code --allow-pickle --height 1"] = "height"  # and no other
        for flags, message in mistakes.items():
            status, _, error = run(f"serve --folder games {flags}")
            assert (status, error.count("\n")) == (2, 1)
            assert message in error


@pytest.mark.slow
def test_the_command_prints_a_loopback_address_at_which_the_benchmark_plays():
    with benchmark.server() as (address, ask):
        assert address.startswith("http://127.0.0.1:")
        assert len(benchmark.time_game(ask, SMALL["classic"], "salvo-hard", 0)) >= 4
