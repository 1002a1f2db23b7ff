"""Final results, with 3 samples and with 300."""

import numpy as np
import pytest

from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

DETECT = {"detect": {"score": 0.25, "iou": 0.45, "max_detections": 6}, "labels": ["dog", "car", "bus"]}
DOG, CAR = (0, 0.9, (0, 0, 100, 100)), (1, 0.8, (200, 0, 300, 100))
REDUCED = pytest.mark.parametrize("precision", ["fp16", "int8"])
COUNTS = pytest.mark.parametrize("count", [3, 300])


def outputs(*found, **more):
    rows = [*found, *[(-1, 0, (0, 0, 0, 0))] * (6 - len(found))]
    classes, scores, boxes = (np.array([column]) for column in zip(*rows, strict=True))
    counted = {"num_detections": np.array([[len(found)]]), "classes": classes}
    return {**counted, "boxes": boxes * 1.0, "scores": scores * 1.0, **{k: np.float32([v]) for k, v in more.items()}}


def compare(pairs, model=DETECT, precision="fp16", **settings):
    comparison = Comparison(tolerance_for(precision, **settings), model)
    for number, (expected, actual) in enumerate(pairs):
        comparison.add(expected, actual, f"sample {number}")
    assert (comparison.loss > comparison.allowed) == bool(comparison.problem)
    return comparison


@pytest.mark.parametrize(
    ("actual", "passes"),
    [
        ([CAR, DOG], True),
        ([DOG, CAR, (2, 0.26, (0, 0, 9, 9))], True),  # just above the score
        ([DOG, CAR, (0, 0.6, (0, 0, 44, 100))], True),  # just under the IoU
        ([(0, 0.899, (20, 0, 120, 100)), CAR], True),  # a rival with nearly its score
        ([DOG], False),
        ([], False),
        ([DOG, CAR, (0, 0.89, (1, 0, 100, 100))], False),  # no suppression
        ([DOG, (2, *CAR[1:])], False),
        ([DOG, (1, 0.6, CAR[2])], False),
        ([(0, 0.9, (20, 0, 120, 100)), (1, 0.8, (220, 0, 320, 100))], False),
    ],
)
def test_one_picture(actual, passes):
    assert (compare([(outputs(DOG, CAR), outputs(*actual))]).problem is None) == passes


def scenes(count):
    """Three objects in each, and a bus in only three of them."""
    random = np.random.default_rng(0)
    for number in range(count):
        classes = [0, 1, 2 if number < 3 else 0]
        yield [(c, random.uniform(0.6, 0.95), np.add(DOG[2], 200 * n)) for n, c in enumerate(classes)]


@REDUCED
@COUNTS
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda found: [one for one in found if one[0] != 2], "class 2 (bus)"),
        (lambda found: [(c, s * 0.85, box) for c, s, box in found], "scores are 0.85 times"),
        (lambda found: [(c, s, np.add(box, [8, 0, 8, 0])) for c, s, box in found], "box IoU 0.85"),
    ],
    ids=["lost class", "scaled scores", "shifted boxes"],
)
def test_damage_fails(damage, words, count, precision):
    pairs = [(outputs(*found), outputs(*damage(found))) for found in scenes(count)]
    assert words in compare(pairs, precision=precision).problem


@COUNTS
def test_rounding_and_a_tie_pass(count):
    random = np.random.default_rng(1)

    def rounded(found, is_tied):
        moved = [(c, s + random.normal(0, 0.003), box + random.normal(0, 0.3, 4)) for c, s, box in found]
        return [(*moved[0][:2], moved[0][2] + 15 * is_tied), *moved[1:]]

    comparison = compare(
        (outputs(*found), outputs(*rounded(found, n % 50 == 0))) for n, found in enumerate(scenes(count))
    )
    assert comparison.problem is None and f"{3 * count} of {3 * count} objects are found again" in comparison.summary()


def test_one_spoilt_sample_among_300_fails():
    pairs = [(outputs(*found), outputs(*found[: 0 if n == 200 else 3])) for n, found in enumerate(scenes(300))]
    assert "sample 200" in compare(pairs).problem


def test_what_proves_nothing():
    assert compare([(outputs(), outputs())]).is_vacuous
    assert compare([(outputs((0, 0.26, DOG[2])), outputs())]).is_vacuous
    assert compare([(outputs(DOG), outputs((0, 0.9, (20, 0, 120, 100))))]).is_vacuous  # all there is, is a tie
    assert not compare([(outputs(DOG), outputs(DOG))]).is_vacuous
    assert "is extra" in compare([(outputs(), outputs(DOG))]).problem


def test_with_an_accuracy_budget_the_labels_decide_but_a_class_must_stay():
    shifted = [(outputs(*f), outputs(*[(c, s, np.add(b, [8, 0, 8, 0])) for c, s, b in f])) for f in scenes(30)]
    assert compare(shifted, precision="int8", max_drop=0.01).problem is None
    lost = [(outputs(*found), outputs(*[one for one in found if one[0] != 2])) for found in scenes(30)]
    assert "class 2 (bus) is lost" in compare(lost, precision="int8", max_drop=0.01).problem


POINTS = np.float32([[[30, 30, 0.9], [70, 40, 0.9], [50, 80, 0.01]]] * 6)
TURNED = np.float32([[50, 50, 90, 20, 0.5]] * 6)
LEFT_AND_RIGHT = np.where(np.arange(16) < 3, 1, -1) * np.ones((1, 16, 1))


@REDUCED
@pytest.mark.parametrize(
    ("name", "value", "harmless", "harmful", "words"),
    [
        (
            "keypoints",
            POINTS,
            POINTS + np.float32([[0.2, 0, 0], [0, 0, 0], [40, 0, 0]]),
            POINTS[:, [1, 0, 2]],
            "keypoint",
        ),
        (
            "rotated_boxes",
            TURNED,
            TURNED[:, [0, 1, 3, 2, 4]] + [0, 0, 0, 0, np.pi / 2],
            TURNED * [1, 1, 1, 1, -1],
            "rotated",
        ),
        ("masks", np.ones((6, 1)), np.ones((6, 1)) * 3, -np.ones((6, 1)), "mask IoU"),
    ],
)
def test_what_a_detection_has_besides_its_box(name, value, harmless, harmful, words, precision):
    model = {**DETECT, "head": {"task": "segment", "input": [320, 320], "outputs": [], "placement": None}}

    def problem(other):
        sides = [outputs(DOG, **{name: x}, mask_prototypes=LEFT_AND_RIGHT) for x in (value, other)]
        return compare([sides], model, precision).problem

    assert problem(harmless) is None and words in problem(harmful)


CLASSIFIER = {"head": {"task": "classify", "outputs": ["y"]}}


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


@REDUCED
@COUNTS
@pytest.mark.parametrize("form", [lambda logits: logits, softmax], ids=["logits", "probabilities"])
def test_a_classifier(form, count, precision):
    random = np.random.default_rng(0)
    rows = random.normal(0, 1.5, (count, 1, 100))
    rows[:, 0, 0], rows[:3, 0, 7] = 8, 12
    rows[-1, 0, 1] = rows[-1].max() - 1e-4 if count > 3 else 0

    def problem(change):
        return compare([({"y": form(row)}, {"y": change(row)}) for row in rows], CLASSIFIER, precision).problem

    assert problem(lambda row: form(row + random.normal(0, 0.02, 100))) is None
    assert "class 7" in problem(lambda row: form(row * (np.arange(100) != 7))) or count == 3
    assert problem(lambda row: form(row * (np.arange(100) != 7))) and problem(lambda row: form(row) / 2)
    assert problem(lambda row: form(row + random.normal(0, 2, 100)))


def test_a_classifiers_tie_decides_nothing_and_flat_scores_hide_nothing():
    assert (
        compare([({"y": np.float32([[5, 5.001, 0]])}, {"y": np.float32([[5.001, 5, 0]])})], CLASSIFIER).problem is None
    )
    flat = np.random.default_rng(0).normal(0, 0.01, (2, 1, 50))
    assert compare([({"y": flat[0]}, {"y": flat[1]})], CLASSIFIER).problem


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_model_that_sorts_its_rows_may_swap_them_and_change_the_last(precision):
    head = {"task": "detect", "layout": "picked", "outputs": ["y"], "shapes": [[300, 6]], "sorts_rows": True}
    head |= {"nms": None, "corners": True, "normalized": False, "each_class": False}
    random = np.random.default_rng(0)
    corners, scores = random.random((300, 2)) * 500, np.r_[0.9, 0.9, 0.7, np.linspace(0.01, 0.001, 297)]
    rows = np.c_[corners, corners + 100, scores, random.integers(80, size=300)].astype(np.float32)
    swapped = rows[[1, 0, *range(2, 299), 150]]

    def problem(other):
        return compare([({"y": rows[None]}, {"y": other[None]})], {"head": head}, precision).problem

    assert problem(swapped) is None
    assert problem(np.c_[rows[:, :5], swapped[:, 5]]) and problem(swapped * np.float32([1, 1, 1, 1, 0.9, 1]))
