import math
import random
from itertools import islice

import pytest

from benchmarks.promise import MODELS, draws
from pagemill.quality.bound import _sizes, promise
from pagemill.quality.learning import LabelledValue, learn


def spread(rights):
    """The surest first."""
    return [(1 - place / 10**6, right) for place, right in enumerate(rights)]


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_each_size_is_the_least_that_passes_the_exact_test(rate):
    def tail(errors, size):
        return sum(math.comb(size, one) * rate**one * (1 - rate) ** (size - one) for one in range(errors + 1))

    for errors, size in enumerate(islice(_sizes(rate, 0.05), 12)):
        assert tail(errors, size) <= 0.05 < tail(errors, size - 1)


def test_too_few_labels_promise_nothing_and_say_how_many_more():
    assert [promise(spread([True] * count), 0.98).labels_needed for count in (0, 20, 148, 149)] == [149, 129, 1, 0]
    assert promise(spread([True] * 148), 0.98).threshold is None
    assert promise(spread([True] * 149), 0.98).threshold == 1 - 148 / 10**6
    assert promise(spread([False] * 500), 0.98).labels_needed > 0


def test_the_labels_that_are_said_to_be_needed_suffice_if_they_are_alike():
    few = [True] * 70 + [False, True] * 15
    times = math.ceil((100 + promise(spread(few), 0.98).labels_needed) / 100)
    assert times == 3
    assert promise(spread([right for right in few for _ in range(times)]), 0.98).threshold


def test_equal_scores_are_accepted_together_or_not_at_all():
    assert promise([(0.9, True)] * 280 + [(0.6, True)] * 270 + [(0.6, False)] * 50, 0.98).threshold == 0.9
    assert promise([(0.9, True)] * 550 + [(0.9, False)] * 50, 0.98).threshold is None


def test_many_labels_find_a_sure_quarter():
    labels = spread([True] * 500 + [True, False] * 750)
    assert promise(labels, 0.98).threshold >= labels[520][0]


@pytest.mark.parametrize("model", MODELS)
def test_the_promise_is_seldom_broken(model):
    found = draws(MODELS[model], count=100)
    assert found["broken"] <= 0.07
    assert found["at_least_60_percent"] >= (0.85 if model == "calibrated" else 0)


def test_labels_calibrate_an_overconfident_model_and_keep_its_order():
    chance = random.Random(0)
    truth = {0.9999: 0.9, 0.999: 0.6, 0.99: 0.2}
    values = [LabelledValue("model", "a", score, chance.random() < truth[score]) for score in [*truth] * 200]
    backwards = [LabelledValue("model", "b", score, score < 0.5) for score in (0.1, 0.9) * 50]
    calibration = learn([*values, *backwards, LabelledValue("model", "c", 0.9, False)], None)
    assert list(map(calibration.rule("model", "a").confidence, truth)) == pytest.approx([*truth.values()], abs=0.07)
    assert calibration.rule("model", "b").confidence(0.9) > calibration.rule("model", "b").confidence(0.1)
    assert calibration.rule("model", "c").confidence(0.9) == calibration.rule("templates", "a").confidence(0.9) == 0.9
