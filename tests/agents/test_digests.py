"""Files and code are known by their content."""

import shutil
from functools import partial

import numpy as np
import pytest

from battleship_agents import evaluate, make_agent
from battleship_agents.loading.digests import digest_of
from battleship_env import Rules, UserError


def asker(model):
    calls, prompts = 0, []

    def ask(prompt, temperature=0):
        nonlocal calls
        calls += 1
        prompts.append(prompt)
        return model

    return ask


class Model:
    def __init__(self, name):
        self.name, self.calls = name, 0

    def __call__(self, prompt):
        self.calls += 1


def test_live_code_counts_with_its_settings_but_not_with_what_its_calls_change():
    def made():
        lambdas = lambda prompt: "A1", lambda prompt: "A2"
        partials = (partial(asker("a"), temperature=each) for each in (0, 1, {"top": 1}, {"top": 2}))
        return [asker("a"), asker("b"), Model("a"), Model("b"), Model("a").__call__, *lambdas, *partials]

    functions = made()
    digests = list(map(digest_of, functions))
    for function in functions:
        function("Your move?")
    assert list(map(digest_of, functions)) == list(map(digest_of, made())) == digests
    assert len(set(digests)) == len(digests)


def test_named_code_counts_with_its_modules_wherever_it_lies(tmp_path):
    (tmp_path / "a").mkdir()
    for name, text in {"main": "import helper, json\nraise SystemExit", "helper": "X = 1", "other": ""}.items():
        (tmp_path / "a" / f"{name}.py").write_text(text)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    first, second = (f"{tmp_path / folder / 'main.py'}:policy" for folder in "ab")
    (tmp_path / "b/other.py").write_text("X = 2")
    assert digest_of(first) == digest_of(second)
    (tmp_path / "b/helper.py").write_text("X = 2")
    assert digest_of(first) != digest_of(second)
    assert digest_of("parity") == digest_of("edges") == ""


def test_live_opponents_of_one_class_are_paired_only_if_they_hold_the_same():
    import torch

    rules = Rules(game="duel", height=5, width=5, ships=(3,), sonar=False, reposition=False)

    def by_network(seed):
        network = torch.nn.Linear(25, 25)
        torch.nn.init.normal_(network.weight, generator=torch.Generator().manual_seed(seed))
        torch.nn.init.zeros_(network.bias)
        return lambda observation, mask: (network(torch.ones(25)).exp().detach().numpy() * mask).argmax()

    def by_array(seed):
        likings = np.random.default_rng(seed).random(25)
        return lambda observation, mask: (likings * mask).argmax()

    def by_flag(is_backwards):
        return lambda observation, mask: np.flatnonzero(mask)[-is_backwards]

    def against(opponent):
        return evaluate("random", rules, opponent=opponent, games=2)

    built_in = partial(make_agent, rules=rules)
    for make, one, other in [
        (by_network, 0, 1),
        (by_array, 0, 1),
        (by_flag, False, True),
        (built_in, "parity", "hunt-target"),
        (built_in, "robust", "posterior"),
        (built_in, "salvo-easy", "salvo-hard"),
    ]:
        first = against(used := make(one))
        assert first.behind(against(used)).value == first.behind(against(make(one))).value == 0
        with pytest.raises(UserError, match="needs the same"):
            first.behind(against(make(other)))


def test_a_loaded_network_is_known_by_its_weights():
    first, second = (make_agent("ppo/rangefinder") for _ in range(2))
    assert digest_of(first) == digest_of(second)
    next(second.network.parameters()).data.add_(1)
    assert digest_of(first) != digest_of(second)
