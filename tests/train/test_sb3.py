import copy
import subprocess
import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from battleship_agents import compare
from battleship_env import ENV_IDS
from battleship_env.wrappers import MaskedDict
from battleship_train import BattleshipPolicy, make_sb3_env
from examples.noisy_sonar import NoisySonar
from tests.helpers import DUEL, HUNT, RANGEFINDER, ROWS_FLEET, random_action

TINY = {"height": 3, "width": 4, "ships": (2,)}


@pytest.mark.filterwarnings("ignore:.*(image|resolution).*:UserWarning")  # it takes the planes for a picture
@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_sb3s_checker_passes_and_a_stock_maskable_ppo_trains(env_id):
    check_env(gym.make(env_id))
    model = MaskablePPO("MlpPolicy", gym.make(env_id, illegal="raise"), n_steps=128, n_epochs=1, seed=0)
    before = model.policy.action_net.weight.clone()
    model.learn(256)
    assert model.ep_info_buffer
    assert not torch.equal(before, model.policy.action_net.weight)


@pytest.mark.parametrize("game", ["hunt", "salvo", "rangefinder"])
@pytest.mark.slow
def test_a_stock_maskable_ppo_learns_to_beat_random_play(game):
    board = {"high": (3, 2)} if game == "rangefinder" else {"height": 4, "width": 4, "ships": (3,)}

    env = make_sb3_env(ENV_IDS[game], 64, seed=0, reward="hits", **board)
    model = MaskablePPO("MlpPolicy", env, 5e-3, n_steps=8, batch_size=256, n_epochs=4, gamma=0.5, seed=0).learn(12_000)
    results = compare(
        {"trained": model, "random": "random"}, env.rules, games=300, opponent="random" if env.rules.is_duel else None
    )
    assert results["random"].behind(results["trained"]).low > 0.2 * results["random"].score.value


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 7, "observation_dtype": "float32"}])
@pytest.mark.parametrize(("env_id", "illegal_chance"), [(HUNT, 0.1), (DUEL, 0.1), (HUNT, None)])
def test_the_adapter_equals_sb3s_own_vec_env(env_id, illegal_chance, options):
    options = TINY | options
    ours, theirs = make_sb3_env(env_id, 3, seed=4, **options), make_vec_env(env_id, 3, seed=4, env_kwargs=options)
    rng, games = np.random.default_rng(0), 0
    assert_equal(ours.reset(), theirs.reset())
    for _ in range(100):
        masks = ours.env_method("action_masks")
        assert_equal(masks, np.stack(theirs.env_method("action_masks")))
        actions = np.array(
            [random_action(rng, ours.rules, mask, illegal_chance) if illegal_chance else 0 for mask in masks]
        )
        steps = ours.step(actions), theirs.step(actions)
        for info in (*steps[0][3], *steps[1][3]):
            games += info.get("episode", {}).pop("t", None) is not None
        assert_equal(*steps)
    assert games >= 12


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (HUNT, [{}, {"fleet": ROWS_FLEET}]),
        (HUNT, {"fleet": ROWS_FLEET}),
        (RANGEFINDER, [{"ship": np.array([1, 2])}, {"ship": np.array([3, 4])}]),
    ],
)
def test_the_adapter_takes_options_row_by_row_and_deals_once(env_id, options):
    ours, theirs = make_sb3_env(env_id, 2, seed=0), make_vec_env(env_id, 2, seed=0)
    for given in (options, options, None):
        for env in (ours, theirs):
            env.set_options(given)
            env.reset()
        assert list(ours.env_method("get_state")) == theirs.env_method("get_state")


def make_singles(env_id, count, wrapper=None, **options):
    return make_vec_env(env_id, count, wrapper_class=wrapper, env_kwargs=options)


def make_subprocesses(env_id, count, **options):
    return make_vec_env(f"battleship_env:{env_id}", count, env_kwargs=options, vec_env_cls=SubprocVecEnv)


def shown_and_stored(env):
    """The observations that a model acted on, and those that it learnt from."""
    model, shown = (
        MaskablePPO(
            "MultiInputPolicy" if "Dict" in repr(env.observation_space) else "MlpPolicy", env, n_steps=32, n_epochs=1
        ),
        [],
    )
    act = model.policy.forward

    def forward(observations, **options):
        shown.append(copy.deepcopy(observations))
        return act(observations, **options)

    model.policy.forward, model.train = forward, lambda: None
    stored = model.learn(64).rollout_buffer.observations
    if isinstance(stored, dict):
        return {key: np.stack([each[key] for each in shown]) for key in stored}, stored
    return np.stack(shown), stored


@pytest.mark.parametrize(
    "make",
    [
        make_sb3_env,
        make_singles,
        partial(make_singles, wrapper=MaskedDict),
        pytest.param(make_subprocesses, marks=pytest.mark.slow),
    ],
)
def test_under_vec_normalize_a_model_learns_from_what_it_was_shown(make):
    env = VecNormalize(make(HUNT, 2, **TINY))
    shown, stored = shown_and_stored(env)
    env.close()
    assert_equal(stored, shown)
    assert (stored["observation"] if isinstance(stored, dict) else stored).min() < 0


def test_vec_normalize_keeps_the_space_where_it_is_not_ours_or_not_normalised():
    assert VecNormalize(make_sb3_env(HUNT), norm_obs=False).observation_space == gym.make(HUNT).observation_space
    theirs = make_vec_env("CartPole-v1", wrapper_class=gym.wrappers.DtypeObservation, wrapper_kwargs={"dtype": np.int8})
    assert VecNormalize(theirs).observation_space.dtype == np.int8


@pytest.mark.slow
def test_vec_normalize_is_mended_whichever_package_is_imported_first():
    imports = "from stable_baselines3.common.vec_env import *", "import gymnasium, battleship_env"
    check = f"assert VecNormalize(DummyVecEnv([lambda: gymnasium.make('{HUNT}')])).observation_space.dtype == 'float32'"
    for ordered in (imports, imports[::-1]):
        subprocess.run([sys.executable, "-c", "\n".join([*ordered, check])], check=True)


def test_a_model_learns_from_what_it_was_shown_even_if_told_not_to_copy():
    assert_equal(*shown_and_stored(make_sb3_env(HUNT, 2, copy=False, **TINY)))


def test_the_adapter_with_a_wrapper_equals_sb3s_own_vec_env():
    def wrapper(env):
        return MaskedDict(gym.wrappers.TimeLimit(NoisySonar(env), 5))

    options = TINY | {"sonar": True}
    ours = make_sb3_env(HUNT, 3, seed=4, wrapper=wrapper, **options)
    theirs = make_vec_env(lambda: wrapper(gym.make(HUNT, **options)), 3, seed=4)
    rng, games = np.random.default_rng(0), 0
    assert_equal(ours.reset(), theirs.reset())
    for _ in range(30):
        assert_equal(masks := ours.env_method("action_masks"), np.stack(theirs.env_method("action_masks")))
        actions = (masks * rng.random(masks.shape)).argmax(1)
        steps = ours.step(actions), theirs.step(actions)
        for info in (*steps[0][3], *steps[1][3]):
            games += info.get("episode", {}).pop("t", None) is not None
        assert_equal(*steps)
    assert games >= 36
    assert ours.env_method("get_state") == theirs.env_method("get_state")


def test_our_policy_needs_the_planes_as_they_are():
    def learn(norm_obs):
        env = VecNormalize(make_sb3_env(HUNT, 4, observation_dtype="float32", **TINY), norm_obs=norm_obs)
        MaskablePPO(BattleshipPolicy, env, n_steps=16, n_epochs=1, policy_kwargs={"rules": env.rules}).learn(64)

    learn(norm_obs=False)
    with pytest.raises(ValueError, match="norm_obs=False"):
        learn(norm_obs=True)


def test_our_policy_works_in_a_users_own_maskable_ppo(tmp_path):
    env = make_sb3_env(DUEL, 4, illegal="raise", **TINY)
    model = MaskablePPO(
        BattleshipPolicy, env, n_steps=16, n_epochs=1, policy_kwargs={"rules": env.rules}, seed=0
    ).learn(64)
    assert set(evaluate_policy(model, env, 8, return_episode_rewards=True)[0]) <= {-1, 1}  # each is won or lost
    model.save(tmp_path / "model")
    observations, masks = env.reset(), env.action_masks()
    loaded = MaskablePPO.load(tmp_path / "model")
    assert_equal(*(each.predict(observations, action_masks=masks, deterministic=True)[0] for each in (model, loaded)))

    chances = model.policy.get_distribution(torch.from_numpy(observations), masks).distribution.probs.detach().numpy()
    assert chances[~masks].sum() == 0
    assert chances[:, 24:].sum(1).max() < 0.1  # a new policy keeps its reposition
    with torch.no_grad():
        drawn = model.policy(torch.from_numpy(observations[[0] * 5000]), action_masks=masks[[0] * 5000])[0]
    assert np.bincount(drawn, minlength=48) / 5000 == pytest.approx(chances[0], abs=0.012)
