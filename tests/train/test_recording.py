"""`battleship record`, read back by Minari itself."""

import json
import shutil
import tracemalloc

import minari
import numpy as np
import pytest

from battleship_agents import evaluate, offline, record
from battleship_agents.loading.names import ALIASES
from battleship_env import FIRST_RESERVED_SEED, Rules, UserError
from examples import clone_search
from tests.helpers import ROOT
from tests.train.small import SMALL

RULES = Rules(**SMALL)
BOARD = "--height 5 --width 5 --ships 3,2"
FLEETS = [[(0, 0, "h"), (4, 0, "h")], [(0, 4, "v"), (3, 0, "v")]]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "store"))
    monkeypatch.setattr(offline, "REFERENCE_GAMES", 20)
    return tmp_path / "store"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_its_env_repeats_it(dataset):
    env = dataset.recover_environment()
    assert env.unwrapped.rules == Rules.from_dict(dataset.storage.metadata["rules"])
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(len(dataset))), strict=True):
        assert about["seed"] < FIRST_RESERVED_SEED
        observation, info = env.reset(seed=about["seed"])
        observations, *outcomes, infos = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_equal(episode.observations, [observation, *observations])
        np.testing.assert_equal([episode.rewards, episode.terminations, episode.truncations], np.array(outcomes))
        np.testing.assert_equal(episode.infos["action_mask"], [each["action_mask"] for each in (info, *infos)])
        assert episode.infos["turns"][-1] == infos[-1]["turns"]
        assert episode.observations.dtype == env.observation_space.dtype


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("parity", SMALL | {"fleets": FLEETS, "reward": "misses"}),
        ("salvo-hard", SMALL | {"game": "duel", "fleets": "edges"}),
        ("random", SMALL | {"game": "salvo", "opponent": "parity"}),
        ("random", {"game": "duel", "height": 2, "width": 2, "ships": [2], "shoot_again": True}),
        ("random", SMALL | {"game": "classic", "opponent": "salvo-easy"}),
        ("random", SMALL | {"game": "classic", "own_fleets": FLEETS}),
        ("edges", SMALL | {"game": "hide", "seeker": "parity"}),
        ("heron", {"game": "rangefinder"}),
        (lambda observation, mask: "A1", SMALL),
        (lambda observation, mask: "A1", {"game": "hunt", "height": 2, "width": 2, "ships": [2], "salvo": 2}),
        (lambda prompt: "A1", SMALL),
    ],
)
def test_the_recovered_env_repeats_every_episode(agent, options):
    dataset = record(agent, games=6, dataset_id="mine-v0", **options)
    assert dataset.total_episodes == 6
    assert max(map(len, dataset)) < dataset.recover_environment().spec.max_episode_steps
    assert_its_env_repeats_it(minari.load_dataset("mine-v0"))


def test_the_command_writes_a_set_with_reference_scores(run, store):
    status, out, _ = run(f"record parity --games 60 {BOARD}")
    assert status == 0
    assert 'minari.load_dataset("battleship/hunt/parity-v0")' in out
    assert list(minari.list_local_datasets()) == ["battleship/hunt/parity-v0"]
    assert "battleship/hunt" in minari.namespace.list_local_namespaces()
    dataset = minari.load_dataset("battleship/hunt/parity-v0")
    assert (len(dataset), dataset.total_steps) == (60, sum(map(len, dataset)))
    returns = [-evaluate(agent, RULES, games=20).mean_turns for agent in ("random", "salvo-hard")]
    assert minari.get_normalized_score(dataset, np.array(returns)) == pytest.approx([0, 1])

    about = json.loads(run(f"record parity --games 2 --reward hits --seed 1 --id my/other-v3 --json {BOARD}")[1])
    assert about["path"] == str(store / "my/other-v3")
    assert "ref_max_score" not in about  # every finished game has the same number of hits
    assert minari.load_dataset("my/other-v3")[0].actions.tolist() != dataset[0].actions.tolist()


def test_a_set_holds_the_fleets_of_a_file(tmp_path):
    (file := tmp_path / "fleets.txt").write_text("A1-C1, A5-B5\n")
    dataset = record("random", RULES, games=2, fleets=file)
    file.unlink()
    assert_its_env_repeats_it(dataset)
    assert np.flatnonzero(dataset[1].observations[-1, RULES.planes.index("hit")]).tolist() == [0, 1, 2, 20, 21]


def test_a_set_knows_its_opponents_file_by_its_content(tmp_path):
    (file := tmp_path / "table.csv").write_text("1,2,3\n4,5,6\n7,8,9\n")
    dataset = record("random", game="duel", height=3, width=3, ships=[2], games=2, opponent=file)
    assert_its_env_repeats_it(dataset)
    file.write_text("9,8,7\n6,5,4\n3,2,1\n")
    with pytest.raises(UserError, match=r"table\.csv, which has changed"):
        dataset.recover_environment()
    dataset.recover_environment(opponent="parity").reset(seed=0)


def test_a_limit_on_the_size_of_a_file_is_one_error_and_leaves_nothing(store):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**30, before[1]))
    try:
        with pytest.raises(UserError, match="File too large"):
            record("random", RULES, games=40_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert files_in(store) == {}


def test_an_existing_set_is_never_overwritten(run, store):
    run(f"record random --games 2 {BOARD}")
    before = files_in(store)
    status, _, error = run(f"record random --games 3 {BOARD}")
    assert status == 2
    assert "already exists" in error
    assert "--dataset-id battleship/hunt/random-v1" in error
    assert files_in(store) == before


def test_a_name_that_is_taken_meanwhile_loses_neither_set():
    with pytest.raises(UserError, match="saved as mine-v1"):
        record(
            "random",
            RULES,
            games=3,
            dataset_id="mine-v0",
            progress=lambda *_: record("parity", RULES, games=2, dataset_id="mine-v0"),
        )
    assert {name: each["total_episodes"] for name, each in minari.list_local_datasets().items()} == {
        "mine-v0": 2,
        "mine-v1": 3,
    }


def test_an_interrupted_run_leaves_nothing(store):
    def interrupt(name, done, games):
        assert 0 < done < games
        assert files_in(store)
        assert minari.list_local_datasets() == {}  # as after a kill
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record("random", RULES, games=1000, progress=interrupt)
    with pytest.raises(UserError, match=r"nothing was saved.*game 0 .*ZeroDivisionError"):
        record(lambda observation, mask: 1 // 0, RULES, games=2)
    assert files_in(store) == {}


def test_a_set_that_would_not_fit_on_the_disk_is_refused_early(store, monkeypatch):
    usage = shutil.disk_usage(ROOT)._replace(free=2**30)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    with pytest.raises(UserError, match=r"100,000 games need about 3,\d+\.\d MB, .* has 1,024 free"):
        record("random", RULES, games=100_000)
    assert files_in(store) == {}


@pytest.mark.slow
def test_memory_does_not_grow_with_the_games(monkeypatch):
    monkeypatch.setattr(offline, "_WRITTEN_AT_ONCE", 10)
    monkeypatch.setattr("battleship_agents.evaluation.chunk.CHUNK", 20)
    held = {}

    def measure(name, done, games):
        if done == 20:
            tracemalloc.start()
        held[done] = tracemalloc.get_traced_memory()[0]

    try:
        dataset = record("random", games=80, progress=measure)
    finally:
        tracemalloc.stop()
    assert len({tuple(episode.actions) for episode in dataset}) == 80
    assert held[80] - held[40] < 5 * dataset[0].observations.nbytes


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--games 0", "games must be"),
        ("--id mine", "not a Minari id"),
        ("--id ../mine-v0", "not a Minari id"),
        ("--id a/one-v0", "needs at least two"),
        ("--id data/hunt-v0", "could not list"),
        ("--id mine/Data/hunt-v0", "could not list"),
        ("--reward win", "needs a duel"),
        ("--opponent parity", "needs a duel"),
        ("--game duel --opponent mine:policy", "as a name or a file"),
        ("--game duel --opponent nobody", "unknown agent"),
        ("--fleets mine.py:hide", "as a name or a file"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(run, store, flags, message):
    status, _, error = run(f"record random {flags}")
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
    assert not store.exists() or not any(store.iterdir())


@pytest.mark.parametrize("version", [1, 2])
def test_the_samples_still_open_and_their_envs_repeat_them(store, version):
    shutil.copytree(ROOT / f"tests/samples/dataset-v{version}", store / "sample-v0")
    assert_its_env_repeats_it(minari.load_dataset("sample-v0"))


@pytest.mark.slow
def test_the_example_learns_from_a_set_alone():
    clone = clone_search.clone(record("salvo-hard", RULES, games=100), steps=60)
    assert evaluate(clone, games=200).score.high < 0.75 * evaluate("random", RULES, games=200).score.low


def test_a_data_set_of_version_1_meets_the_network_that_ppo_stood_for_then():
    envs = (
        offline.make_env(game="salvo", opponent="ppo"),
        offline.make_env(game="salvo", opponent="ppo", aliases=ALIASES),
    )
    assert [env.batch.seat._agent.weights_chosen for env in envs] == [("ppo/salvo-general",), ("ppo/salvo-taught",)]


def test_a_network_is_recorded_once_in_each_game_though_its_chunks_are_longer(monkeypatch):
    monkeypatch.setattr("battleship_agents.evaluation.chunk.CHUNK", 2)
    dataset = record("ppo", games=11)
    seeds = [about["seed"] for about in dataset.storage.get_episode_metadata(range(len(dataset)))]
    assert np.diff(seeds).tolist() == [1] * 10
