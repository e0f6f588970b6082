"""Which differences in output count."""

import random

import pytest

from wheelkit.execution.noise import lasting_difference


def runs(*outputs):
    return [output.splitlines() for output in outputs]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (runs("a\nb"), runs("b\na")),
        (runs("took 0.31 s", "took 0.32 s"), runs("took 0.01 s", "took 0.01 s")),
        (runs("<P at 0x7f01>", "<P at 0x7f02>"), runs("<P at 0x5503>", "<P at 0x5504>")),
        (runs("ok 1", "ok 2\nslow disk"), runs("ok 3", "ok 4")),
        (runs("ok 1\nslow disk", "ok 2"), runs("ok 3", "ok 4")),
    ],
)
def test_what_also_differs_between_two_runs_does_not_count(before, after):
    assert lasting_difference(before, after) is None


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (runs("False", "False"), runs("True", "True"), ("False", "True")),
        (runs("cpu 0.3", "cpu 0.4"), runs("gpu 0.1", "gpu 0.2"), ("cpu 0.3", "gpu 0.1")),
        (runs("same\nno GPU", "same\nno GPU"), runs("same", "same"), ("no GPU", "")),
        (runs("[<P at 0x1a>]", "[<P at 0x2b>]"), runs("[]", "[]"), ("[<P at 0x1a>]", "[]")),
        (runs("0.1\nno GPU", "0.2\nno GPU"), runs("0.3", "0.4"), ("no GPU", "0.3")),
    ],
)
def test_what_lasts_is_found(before, after, expected):
    assert lasting_difference(before, after) == expected


def test_a_changed_word_is_found_among_any_times():
    dice = random.Random(19)
    for _ in range(200):
        words = dice.choices(["load", "in", ":", "s", None, "\n"], k=dice.randint(0, 30))
        words.insert(dice.randint(0, len(words)), "BACKEND")

        def five_runs(backend, words=words):
            texts = (" ".join(word or str(dice.random()) for word in words) for _ in range(5))
            return runs(*(text.replace("BACKEND", backend) for text in texts))

        assert lasting_difference(five_runs("cpu"), five_runs("cpu")) is None
        assert lasting_difference(five_runs("cpu"), five_runs("gpu")) is not None
