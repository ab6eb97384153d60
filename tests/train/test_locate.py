import json

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("example", json.loads((ROOT / "seeds/rangefinder.json").read_text())["worked_examples"])
@pytest.mark.parametrize(
    "form",
    [
        "{0},{1} {4} {2},{3} {5}",
        "{0},{1} {2},{3} {4} {5}",
        "'({2}, {3})' {5:.4f} '({0}, {1})' {4:.4f}",
    ],
)
def test_the_worked_examples(run, example, form):
    readings = form.format(*example["corners"][0], *example["corners"][1], *example["distances"])
    for typed in (readings, readings.replace("-", "−")):
        status, output, _ = run(f"locate {typed}")
        assert (status, output.splitlines()[-1]) == (0, f"The ship is at {tuple(example['ship'])}.")
    assert json.loads(run(f"locate {readings} --json")[1])["points"] == [example["ship"]]


def test_the_working_is_shown(run):
    output = run("locate 0,0 8.5440 10,0 3.6056")[1]
    assert [line.rpartition(" = ")[2] for line in output.splitlines()[2:7]] == [
        *("10.0000", "11.0748", "15.0002", "3.0000", "8.0000")
    ]


@pytest.mark.parametrize(
    ("readings", "answer"),
    [
        ("0,0 3 10,0 7", "(3, 0)"),
        ("0,0 0 10,0 10", "(0, 0)"),
        ("0,10 10.6301 10,10 7.2801", "(8, 3)"),
        ("0,0 8.5 10,0 3.6", "(8, 3)"),
        ("0,0 7.6158 10,10 7.6158", "(3, 7) or (7, 3)"),
        ("0,0 5 1,0 5.6569", "(-3, -4) or (-3, 4)"),
        ("0,0 5 1,0 5.6569 --low -5,-5 --high 5,0", "(-3, -4)"),
    ],
)
def test_edges_other_corners_rough_distances_and_mirror_images(run, readings, answer):
    assert run(f"locate {readings}")[1].endswith(f"The ship is at {answer}.\n")


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ("0,0 8.1 10,0 3.3333", "fit no integer point: the circles meet at (7.7250, 2.4362)"),
        ("0,0 6 10,0 7", "fit no integer point"),
        ("0,0 1 10,0 1", "fit no integer point: the circles do not meet"),
        ("0,0 1 10,0 20", "fit no integer point: one circle lies inside the other"),
        ("0,0 13 10,0 5.3852 --high 10,10", "fit no integer point from (0, 0) to (10, 10), only (12, -5) or (12, 5)"),
        ("0,0 -1 10,0 9", "a distance must be from 0"),
        ("0,0 99999999999 10,0 9", "a distance must be from 0"),
        ("0,0 nan 10,0 9", "'nan' is not a number"),
        ("0,0 5 0,0 5", "the two corners must differ"),
        ("0.5,0 5 3,0 5", "not a point of whole numbers"),
        ("0 0 10 0 3 7", "give two corners and the distance from each"),
        ("0,0 5 10,0", "give two corners and the distance from each"),
    ],
)
def test_a_mistake_gets_one_line(run, readings, message):
    status, output, errors = run(f"locate {readings}")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
