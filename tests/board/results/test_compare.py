import numpy as np
import pytest

from support.graphs import normal
from trtbuild.board.results.compare import TOLERANCES, Comparison

DETECT = {"score": 0.25, "iou": 0.45, "max_detections": 4}
DOG, CAR = (16, 0.9, (0, 0, 100, 100)), (2, 0.8, (200, 0, 300, 100))


def outputs(*found):
    rows = [*found, *[(-1, 0, (0, 0, 0, 0))] * (4 - len(found))]
    classes, scores, boxes = (np.array([column]) for column in zip(*rows, strict=True))
    return {
        "num_detections": np.array([[len(found)]]),
        "boxes": boxes * 1.0,
        "scores": scores * 1.0,
        "classes": classes,
    }


def compare(expected, actual, detect=None, precision="fp16"):
    comparison = Comparison(TOLERANCES[precision], detect)
    comparison.add(expected, actual, "here")
    return comparison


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
    problem = compare({"y": normal(2, 50)}, {"y": change(normal(2, 50))}).problem
    assert words in problem if words else problem is None


def test_nan_on_both_sides_does_not_pass():
    assert "NaN" in compare(*[{"y": np.full(3, np.nan)}] * 2).problem


def test_a_classifier_within_the_tolerance_still_has_to_keep_its_best_class():
    expected, actual = np.float32([[0, 10, 9]]), np.float32([[0, 9, 10]])
    assert "top-1 agrees on only 0 of 1" in compare({"y": expected}, {"y": actual}, precision="int8").problem


@pytest.mark.parametrize(
    ("actual", "passes"),
    [
        ([CAR, DOG], True),
        ([DOG, CAR, (5, 0.26, (0, 0, 9, 9))], True),  # just above the score
        ([DOG, CAR, (16, 0.6, (0, 0, 44, 100))], True),  # just under the IoU
        ([DOG], False),
        ([], False),
        ([DOG, CAR, (16, 0.89, (1, 0, 100, 100))], False),  # no suppression
        ([DOG, (7, *CAR[1:])], False),
        ([DOG, (2, 0.6, CAR[2])], False),
        ([(16, 0.9, (20, 0, 120, 100)), (2, 0.8, (220, 0, 320, 100))], False),
    ],
)
def test_detections(actual, passes):
    assert (compare(outputs(DOG, CAR), outputs(*actual), DETECT).problem is None) == passes


def test_finding_nothing_on_both_sides_proves_nothing():
    assert compare(outputs(), outputs(), DETECT).is_vacuous
    assert not compare(outputs(DOG), outputs(DOG), DETECT).is_vacuous
