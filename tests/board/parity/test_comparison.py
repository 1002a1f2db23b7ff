"""Outputs with no head. `test_tasks.py` has those with one."""

import numpy as np
import pytest

from support.graphs import normal
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

PRECISIONS = ["fp32", "tf32", "fp16", "int8"]


def compare(expected, actual, precision="fp16", **settings):
    comparison = Comparison(tolerance_for(precision, **settings))
    comparison.add({"y": expected}, {"y": actual}, "here")
    assert (comparison.loss > comparison.allowed) == bool(comparison.problem)
    return comparison


def changed(values, index, change):
    values = values.copy()
    values[index] = change(values[index])
    return values


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda y: y + 0.01, None),
        (lambda y: y * 0, "differs by"),
        (lambda y: y[::-1], "differs by"),
        (lambda y: y[:1], "has shape"),
        (lambda y: np.where(y == y.max(), np.nan, y), "NaN"),
    ],
)
def test_tensors(change, words):
    problem = compare(normal(2, 50), change(normal(2, 50))).problem
    assert words in problem if words else problem is None


def test_nan_on_both_sides_does_not_pass():
    assert "NaN" in compare(*[np.full(3, np.nan)] * 2).problem


def boxes_and_scores():
    """As YOLOv8 gives them: pixels up to 640 beside scores, of which a handful are not near zero."""
    random = np.random.default_rng(0)
    scores = random.random((80, 8400)) * 1e-4
    scores[16, :8], scores[2, 100:110] = 0.9, 0.6
    return np.vstack([random.random((4, 8400)) * 640, scores]).astype(np.float32)[None]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("axis", [1, 2])
def test_scores_beside_pixels_are_judged_on_their_own_scale(precision, axis):
    y = boxes_and_scores()
    halved = changed(y, np.s_[:, 4:], lambda scores: scores / 2)
    problem = compare(*(np.moveaxis(side, 1, axis) for side in (y, halved)), precision).problem
    assert f"6, 20 of axis {axis}" in problem or (precision == "fp32" and "channels 4, 5" in problem)


def test_a_score_beside_pixels_in_one_short_row():
    y = np.float32([[310, 220, 95, 180, 0.9]])
    assert "channel 4 of axis 1" in compare(y, y * np.float32([1, 1, 1, 1, 0.5])).problem


def test_rounding_passes_however_unlike_the_channels_are():
    y = boxes_and_scores()
    assert compare(y, y.astype(np.float16).astype(np.float32)).problem is None


def test_one_value_does_not_decide_unless_the_recipe_limits_the_largest_error():
    y = normal(1, 100, 4)
    off = changed(y, (0, 7, 2), lambda value: value + 0.2 * np.ptp(y))
    assert compare(y, off).problem is None
    assert "0.2 of its range" in compare(y, off, error=0.1).problem
    assert "0.2 of its range" in compare(y, off, "fp32").problem
    assert compare(y, y * 1.3, error=0.25).problem is None and compare(y, y * 1.3).problem


def test_one_spoilt_sample_is_not_drowned_by_300_good_ones():
    comparison = Comparison(tolerance_for("fp16"))
    for seed in range(300):
        y = normal(1, 4, 64, seed=seed)
        comparison.add({"y": y}, {"y": y * (0.5 if seed == 200 else 1)}, f"sample {seed}")
    assert "sample 200" in comparison.problem


def test_a_classifier_within_the_tolerance_still_has_to_keep_its_best_class():
    assert "agrees on only 0 of 1" in compare(np.float32([[0, 10, 9]]), np.float32([[0, 9, 10]]), "int8").problem
    assert compare(np.float32([[0.5, 0.501]]), np.float32([[0.501, 0.5]])).problem is None


def lanes():
    mask = np.zeros((1, 90, 160), np.int32)
    mask[:, :, 80] = 1
    return mask


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_thin_class_that_is_lost_fails_by_name(precision):
    lost = changed(lanes(), np.s_[:, 2:], lambda values: 0)
    assert "class 1 of 'y' has IoU 0.022" in compare(lanes(), lost, precision).problem


def test_so_it_does_in_scores_that_change_little():
    scores = np.stack([np.full((90, 160), 5), np.linspace(-5, 0, 90 * 160).reshape(90, 160)])[None].astype(np.float32)
    scores[0, 1, :, 80] = 5.5
    assert "class 1 of 'y' has IoU 0.000" in compare(scores, np.minimum(scores, 5) - [[[0]], [[0.1]]], "int8").problem


def test_whole_numbers():
    assert compare(lanes(), changed(lanes(), (0, 0, 80), lambda _: 0)).problem is None
    assert compare(lanes(), lanes() * 0, error=0.01).problem is None  # the share that differs, as a recipe may ask
    assert compare(lanes() * 0, lanes() * 0).is_vacuous
    tie = compare(np.int64([3, 1, 4]), np.int64([3, 1, 5]))
    assert tie.is_vacuous and tie.problem is None
    assert compare(np.int64([3, 1, 4]), np.int64([3, 2, 5])).problem
    assert compare(np.int64([3, 1, 4]), np.int64([3, 1, 5]), "fp32").problem
