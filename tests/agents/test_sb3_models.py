"""An SB3 model plays in `evaluate` as it does in the env that it was made for."""

import pickle
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from battleship_agents import UnsuitedRulesError, as_agent, compare, evaluate, evaluation_seed, sampling
from battleship_env import BattleshipEnv, Rules
from battleship_env.wrappers import LastResult, MaskedDict
from battleship_train import make_sb3_env
from tests.helpers import HUNT

HUNT_RULES = Rules(height=2, width=3, ships=(2,))
DUEL_RULES = HUNT_RULES.changed(game="duel")


def untrained(algorithm, env):
    """Large random weights make its moves depend on all that it sees and remembers."""
    kind = "MultiInput" if isinstance(env.observation_space, gym.spaces.Dict) else "Mlp"
    memory = {"lstm_hidden_size": 8, "n_lstm_layers": 2} if algorithm is RecurrentPPO else {}
    options = {"buffer_size": 1} if algorithm is DQN else {}
    policy = f"{kind}{'Lstm' * bool(memory)}Policy"
    model = algorithm(policy, env, policy_kwargs={"net_arch": [], **memory}, seed=0, device="cpu", **options)
    for name, weights in model.policy.named_parameters():
        weights.data.normal_(std=0 if "bias" in name else 2)
    return model


def play_in_env(model, env, game):
    options = {"first": ["agent", "opponent"][game % 2]} if env.unwrapped.rules.is_duel else None
    observation, info = env.reset(seed=evaluation_seed(game), options=options)
    state, illegal = None, 0
    while "turns" not in info:
        masks = {"action_masks": info["action_mask"]} if isinstance(model, MaskablePPO) else {}
        if normaliser := model.get_vec_normalize_env():
            observation = normaliser.normalize_obs(observation)
        action, state = model.predict(observation, state, deterministic=True, **masks)
        observation, *_, info = env.step(action)
        illegal += info["illegal"]
    return info["turns"], illegal


def assert_plays_as_in_env(result, model, env):
    assert not result.faults
    played = list(zip(result.turns.tolist(), result.log.illegal.tolist(), strict=True))
    assert played == [play_in_env(model, env, game) for game in range(len(played))]


@pytest.mark.parametrize(
    ("algorithm", "wrappers", "rules"),
    [
        (MaskablePPO, [], DUEL_RULES),
        (MaskablePPO, [LastResult], DUEL_RULES),
        (PPO, [MaskedDict], HUNT_RULES),
        (A2C, [FlattenObservation], HUNT_RULES),
        (DQN, [MaskedDict, FlattenObservation], HUNT_RULES),
        (RecurrentPPO, [LastResult], HUNT_RULES),
        (RecurrentPPO, [LastResult, MaskedDict], DUEL_RULES),
    ],
)
def test_live_and_from_a_zip(algorithm, wrappers, rules, tmp_path):
    env = BattleshipEnv(**rules.to_dict())
    for wrapper in wrappers:
        env = wrapper(env)
    model = untrained(algorithm, env)
    model.save(tmp_path / "model.zip")
    live = evaluate(model, games=6)
    assert (live.agent, live.trial.rules) == (algorithm.__name__, rules)
    assert_plays_as_in_env(live, model, env)
    sent = pickle.loads(pickle.dumps(as_agent(tmp_path / "model.zip", rules, allow_pickle=True)))
    assert evaluate(sent, games=6).figures() | {"agent": live.agent} == live.figures()


def test_a_recurrent_opponent_remembers_only_its_own_moves_and_forgets_between_games():
    model = untrained(RecurrentPPO, LastResult(BattleshipEnv(**DUEL_RULES.to_dict())))
    result = evaluate(lambda _, mask: mask.argmax(), DUEL_RULES, opponent=model, games=6)
    env = BattleshipEnv(**DUEL_RULES.to_dict(), opponent=as_agent(model, DUEL_RULES))
    for game in range(6):
        _, info = env.reset(seed=evaluation_seed(game), options={"first": ["agent", "opponent"][game % 2]})
        while "won" not in info:
            info = env.step(info["action_mask"].argmax())[4]
        assert (result.turns[game], result.won[game]) == (info["turns"], info["won"])


def test_observations_are_normalised_as_in_training():
    env = BattleshipEnv(**HUNT_RULES.to_dict(), observation_dtype="float32")
    model = untrained(MaskablePPO, VecNormalize(DummyVecEnv([lambda: env])))
    model.env.obs_rms.mean += np.random.default_rng(0).normal(size=HUNT_RULES.observation_shape)
    assert_plays_as_in_env(evaluate(model, games=6), model, env)


def scaled(env):
    env = VecNormalize(env, training=False)
    env.obs_rms.mean += np.random.default_rng(0).normal(size=env.observation_space.shape)
    return env


@pytest.mark.parametrize(
    ("wrapper", "stack", "from_a_zip"),
    [
        (gym.Wrapper, lambda env: VecFrameStack(env, 3), True),
        (gym.Wrapper, lambda env: VecFrameStack(env, 2, "first"), False),
        (gym.Wrapper, lambda env: scaled(VecFrameStack(env, 3)), False),
        (LastResult, lambda env: VecFrameStack(scaled(env), 3), False),
    ],
)
def test_frames_are_stacked_as_in_training(wrapper, stack, from_a_zip, tmp_path):
    rules = Rules(height=3, width=4, ships=(2,))
    env = stack(DummyVecEnv([lambda: wrapper(BattleshipEnv(**rules.to_dict(), observation_dtype="float32"))]))
    model, turns = untrained(MaskablePPO, env), []
    for game in range(8):
        env.seed(evaluation_seed(game))
        observations, info = env.reset(), {}
        while "turns" not in info:
            actions, _ = model.predict(observations, deterministic=True, action_masks=get_action_masks(env))
            observations, _, _, (info,) = env.step(actions)
        turns.append(info["turns"])
    assert evaluate(model, games=8).turns.tolist() == turns
    if from_a_zip:
        model.save(tmp_path / "model.zip")
        assert evaluate(tmp_path / "model.zip", rules, games=8, allow_pickle=True).turns.tolist() == turns


class Inverted(gym.ObservationWrapper):
    def observation(self, observation):
        return 1 - observation


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


@pytest.mark.parametrize("wrapper", [Inverted, lambda env: FrameStackObservation(env, 2)])
def test_a_model_is_not_scored_without_its_wrapper(wrapper, tmp_path):
    model = untrained(MaskablePPO, env := wrapper(gym.make(HUNT, **HUNT_RULES.to_dict())))
    model.save(path := tmp_path / "model.zip")
    for each in (model, sampling(model), path, MaskablePPO.load(path)):
        with pytest.raises(UnsuitedRulesError, match=f"trained under {type(env).__name__}.*--wrapper"):
            evaluate(each, games=1, allow_pickle=True)


@pytest.mark.slow
def test_a_wrapper_in_a_subprocess_is_known_after_that_has_closed():
    model = untrained(MaskablePPO, SubprocVecEnv([lambda: Inverted(BattleshipEnv(**HUNT_RULES.to_dict()))]))
    model.env.close()
    with pytest.raises(UnsuitedRulesError, match="trained under Inverted"):
        evaluate(model, games=1)


def test_a_model_is_scored_under_the_wrapper_that_is_given(tmp_path):
    model = untrained(MaskablePPO, env := Inverted(plain := gym.make(HUNT, **HUNT_RULES.to_dict())))
    model.save(path := tmp_path / "model.zip")
    for each in (model, path):
        assert_plays_as_in_env(evaluate(each, games=4, wrapper=Inverted, allow_pickle=True), model, env)
    assert_plays_as_in_env(evaluate(model, games=4, wrapper=gym.Wrapper), model, plain)


def test_a_zip_states_the_env_that_its_model_had_last(tmp_path):
    first, last = Rules(height=4, width=4, ships=(3, 2)), Rules(height=4, width=4, ships=(3, 2), touching=False)
    model = untrained(MaskablePPO, Inverted(BattleshipEnv(**first.to_dict())))
    model.save(path := tmp_path / "model.zip")
    model.set_env(BattleshipEnv(**last.to_dict()))
    for each in (MaskablePPO.load(path, BattleshipEnv(**last.to_dict())), model):
        each.save(path)
        assert evaluate(path, games=1, allow_pickle=True).spec.rules == last


def test_the_wrapper_of_make_sb3_env_is_stated_too(tmp_path):
    untrained(MaskablePPO, make_sb3_env(HUNT, wrapper=Inverted, **HUNT_RULES.to_dict())).save(tmp_path / "model.zip")
    with pytest.raises(UnsuitedRulesError, match="trained under Inverted"):
        evaluate(tmp_path / "model.zip", games=1, allow_pickle=True)


def test_a_policy_alone_plays_without_its_models_wrapper():
    model = untrained(MaskablePPO, Inverted(plain := gym.make(HUNT, **HUNT_RULES.to_dict())))
    assert_plays_as_in_env(evaluate(model.policy, HUNT_RULES, games=3), model, plain)


def test_a_model_for_another_env_is_saved_as_sb3_would():
    assert "battleship_env" not in vars(PPO("MlpPolicy", "CartPole-v1"))


def test_wrappers_that_change_nothing_that_it_sees_or_does_are_passed_over():
    env = ActionMasker(Doubled(gym.make(HUNT, **HUNT_RULES.to_dict())), lambda env: env.unwrapped.action_masks())
    model = untrained(MaskablePPO, env)
    assert_plays_as_in_env(evaluate(model, games=3), model, env)


@pytest.mark.parametrize("wrapper", [gym.Wrapper, MaskedDict])
def test_a_zip_states_its_rules(tmp_path, wrapper):
    rules = Rules(height=4, width=4, ships=(3, 2), touching=False)
    model = untrained(MaskablePPO, env := wrapper(gym.make(HUNT, **rules.to_dict())))
    model.save(tmp_path / "model.zip")
    result = evaluate(tmp_path / "model.zip", games=4, allow_pickle=True)
    assert result.spec.rules == as_agent(tmp_path / "model.zip", allow_pickle=True).rules == rules
    assert_plays_as_in_env(result, model, env)
    with pytest.raises(UnsuitedRulesError, match=r"takes observations of shape .*\(4, 4, 4\).*\(4, 8, 4\)"):
        evaluate(tmp_path / "model.zip", height=8, allow_pickle=True)


def older_zip(path):
    """As release 0.1.0 would have saved it."""
    untrained(MaskablePPO, BattleshipEnv(touching=False)).save(path, exclude=["battleship_env"])
    return path


def test_an_older_zip_is_asked_for_its_rules(tmp_path):
    path = older_zip(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="does not state the rules"):
        evaluate(path, games=1, allow_pickle=True)
    assert evaluate(path, games=1, touching=False, allow_pickle=True).spec.rules == Rules(touching=False)


@pytest.mark.slow
def test_an_older_zip_is_asked_for_its_rules_in_a_policys_own_process_too(tmp_path):
    path = older_zip(tmp_path / "model.zip")
    (tmp_path / "mine.py").write_text(f"import sb3_contrib\nmodel = sb3_contrib.MaskablePPO.load({str(path)!r})\n")
    with pytest.raises(ValueError, match="does not state the rules"):
        evaluate(f"{tmp_path / 'mine.py'}:model", games=1)


def test_a_zip_is_not_scored_without_its_normaliser_or_its_scaling(tmp_path):
    def floats():
        return BattleshipEnv(**HUNT_RULES.to_dict(), observation_dtype="float32")

    def saved(env):
        model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1).learn(4)
        model.save(tmp_path / "model.zip", exclude=["battleship_env"])  # which a zip from release 0.1.0 lacks
        return tmp_path / "model.zip"

    assert not evaluate(
        saved(VecNormalize(DummyVecEnv([floats]), norm_obs=False)), HUNT_RULES, games=1, allow_pickle=True
    ).faults
    path = saved(normaliser := VecNormalize(DummyVecEnv([floats])))
    for model in (path, MaskablePPO.load(path)):
        with pytest.raises(ValueError, match="trained under VecNormalize"):
            evaluate(model, HUNT_RULES, games=1, allow_pickle=True)
    assert not evaluate(MaskablePPO.load(path, normaliser), games=1).faults
    with pytest.raises(UnsuitedRulesError, match="from -inf to inf"):
        evaluate(saved(gym.wrappers.NormalizeObservation(floats())), HUNT_RULES, games=1, allow_pickle=True)


def test_options_that_would_do_nothing_are_refused():
    model = untrained(DQN, BattleshipEnv(**HUNT_RULES.to_dict()))
    with pytest.raises(ValueError, match="sampling would do nothing"):
        sampling(model)
    with pytest.raises(ValueError, match="seed would do nothing"):
        as_agent(model, seed=1)


def test_a_zipped_table_is_told_to_unzip(tmp_path):
    with zipfile.ZipFile(tmp_path / "team.zip", "w") as archive:
        archive.writestr("table.csv", "1,2,3")
    for allowed in (False, True):
        with pytest.raises(ValueError, match="unzip it first"):
            evaluate(tmp_path / "team.zip", allow_pickle=allowed)


def test_a_zip_is_not_opened_without_the_flag(tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZipFile", lambda *_, **__: pytest.fail("it was opened"))
    (path := tmp_path / "model.zip").write_bytes(b"PK")
    for options in ({"agent": path}, {"agent": str(path), "workers": 2}, {"agent": "parity", "opponent": path}):
        with pytest.raises(ValueError, match="allow_pickle=True"):
            evaluate(game="duel", **options)
    assert "--allow-pickle" in compare([tmp_path, "parity"], games=2).skipped["model.zip"]
