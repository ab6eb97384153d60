"""Files and code are known by their content."""

import shutil
from functools import partial

from battleship_agents import make_agent
from battleship_agents.loading.digests import digest_of
from battleship_env import Rules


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
    assert digest_of("parity") == digest_of("edges") == digest_of(make_agent("parity", Rules())) == ""
