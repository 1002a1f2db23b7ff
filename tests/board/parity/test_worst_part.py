"""Damage to one part of the results, which the mean does not show."""

import tracemalloc

import numpy as np
import pytest

from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

REDUCED = pytest.mark.parametrize("precision", ["fp16", "int8"])
SETTINGS = {"score": 0.25, "iou": 0.45, "max_detections": 12}
DETECTOR = {"detect": SETTINGS, "head": {"task": "detect", "input": [1000, 500], "outputs": []}}
SEGMENTER = {"segment": True, "head": {"task": "semantic", "outputs": ["y"]}, "image": {"resize": "stretch"}}


def compare(pairs, precision="fp16", model=None):
    comparison = Comparison(tolerance_for(precision), model)
    for number, pair in enumerate(pairs):
        comparison.add(*(side if isinstance(side, dict) else {"y": side} for side in pair), f"sample {number}")
    assert (comparison.loss > comparison.allowed) == bool(comparison.problem)
    return comparison


def scenes(count):
    """Each object is x, y, size, class and score."""
    random = np.random.default_rng(0)
    for _ in range(count):
        places = np.arange(12) * 83 + random.uniform(0, 83, 12), random.uniform(0, 500, 12)
        sizes = np.where(random.random(12) < 0.02, 10, random.uniform(20, 40, 12))
        yield np.column_stack([*places, sizes, random.integers(5, size=12), random.uniform(0.6, 0.9, 12)])


def detections(*rows):
    padded = np.stack([np.r_[row, np.zeros((12 - len(row), 5))] for row in rows])
    boxes = np.concatenate([padded[..., :2] + sign * padded[..., 2:3] / 2 for sign in (-1, 1)], -1)
    counts = np.array([[len(row)] for row in rows])
    return {"num_detections": counts, "boxes": boxes, "classes": padded[..., 3].astype(int), "scores": padded[..., 4]}


@REDUCED
@pytest.mark.parametrize(
    ("is_lost", "words"),
    [
        (lambda x, y, size, category: x > 960, "in the right 4% of the input"),
        (lambda x, y, size, category: (x < 100) & (y < 100), "left 10% of the input, in the top 20% of the input"),
        (lambda x, y, size, category: size < 15, "under 11 pixels in size"),
        (lambda x, y, size, category: (category == 3) & (y > 450), "class 3, in the bottom 10% of the input"),
    ],
)
def test_a_detector_that_is_blind_to_a_part_fails_by_its_name(is_lost, words, precision):
    pairs = [(detections(each), detections(each[~is_lost(*each.T[:4])])) for each in scenes(100)]
    assert words in compare(pairs, precision, DETECTOR).problem


def test_objects_that_are_made_up_in_a_region_fail():
    ghost = [[990, 490, 10, 0, 0.9]]
    pairs = [
        (detections(each[:9]), detections(np.r_[each[:9], ghost][: 9 + (n < 6)])) for n, each in enumerate(scenes(99))
    ]
    assert "6 of 6 objects" in compare(pairs, "int8", DETECTOR).problem


def test_one_camera_of_a_rig_is_named():
    pairs = [(detections(a, a, a, a[:1]), detections(a, a, a, a[: n % 2])) for n, a in enumerate(scenes(20))]
    assert "camera 3: 10 of 20 objects" in compare(pairs, "int8", {**DETECTOR, "image": {"resize": "stretch"}}).problem


def test_a_pass_says_what_the_best_lost_object_scored():
    first, *others = scenes(100)
    first[0, 4] = 0.87
    pairs = [(detections(first), detections(first[1:])), *((detections(each),) * 2 for each in others)]
    comparison = compare(pairs, "fp16", DETECTOR)
    assert comparison.problem is None and "(the best of the rest scored 0.87)" in comparison.summary()


def test_one_keypoint_of_17_is_named():
    points = np.ones((1, 12, 17, 3))
    moved = points + (np.arange(17) == 9)[:, None] * [8, 0, 0]
    pairs = [[{**detections(each), "keypoints": side} for side in (points, moved)] for each in scenes(3)]
    assert "keypoint 9: 36 of 36" in compare(pairs, "int8", DETECTOR).problem


@REDUCED
@pytest.mark.parametrize(("rows", "words"), [(1, "class 1 of 'y', in the right 4%"), (6, "camera 5, class 1 of 'y'")])
def test_a_class_that_a_mask_loses_in_a_strip(rows, words, precision):
    mask = np.zeros((rows, 100, 200), np.int32)
    mask[:, 60:] = 1
    blind = mask.copy()
    blind[-1, :, 192:] = 0
    assert words in compare([(mask, blind)] * 8, precision, SEGMENTER).problem


def test_a_class_that_a_classifier_misses_half_of_the_time():
    rows = np.eye(20, dtype=np.float32)[np.arange(1000) % 20, None] * 8
    pairs = [(row, np.roll(row, int(n % 40 == 7))) for n, row in enumerate(rows)]
    model = {"head": {"task": "classify", "outputs": ["y"]}}
    assert "class 7: 25 of 50 clear answers" in compare(pairs, "int8", model).problem


def noisy(values, share=0.001, seed=0):
    return (values + np.random.default_rng(seed).normal(0, share * values.std(), values.shape)).astype(np.float32)


@REDUCED
@pytest.mark.parametrize("shape", [(1, 1, 48, 64), (1, 48, 64, 1), (1, 48, 64), (1, 500), (1, 1)])
def test_what_is_nearer_than_10_m_reads_2_m_further(shape, precision):
    random = np.random.default_rng(0)
    depths = [random.uniform(2, 80, shape).astype(np.float32) for _ in range(200 if shape == (1, 1) else 8)]
    rounded = [depth + random.normal(0, 0.05, shape).astype(np.float32) for depth in depths]
    assert compare(zip(depths, rounded, strict=True), precision).problem is None
    further = [found + 2 * (depth < 10) for depth, found in zip(depths, rounded, strict=True)]
    problem = compare(zip(depths, further, strict=True), precision).problem
    assert "where the value was under 10: " in problem and "read clearly higher" in problem


def test_a_heat_map_that_is_blind_in_a_strip():
    random = np.random.default_rng(0)
    maps = [(random.random((1, 1, 50, 50)) < 0.03) * np.float32(0.9) for _ in range(30)]
    assert "in the left 6% of the map" in compare([(y, y * (np.arange(50) > 2)) for y in maps], "int8").problem


def controls(count):
    random = np.random.default_rng(0)
    return np.float32(np.c_[random.normal(0, 0.03, count), random.random((count, 2)), random.normal(25, 2, count)])


@REDUCED
@pytest.mark.parametrize("count", [3, 24, 300])
@pytest.mark.parametrize(("factor", "words"), [(0, "is always 0"), (-1, "has an RMS error"), (0.5, "has an RMS error")])
def test_steering_is_judged_on_its_own_scale(factor, words, count, precision):
    rows = controls(count)[:, None] * np.float32([1, 1, 1, 0.04])
    problem = compare([(row, row * np.float32([factor, 1, 1, 1])) for row in rows], precision).problem
    assert f"value 0 of 'y' {words}" in problem


def test_a_value_that_is_stuck_near_its_mean():
    pairs = [(row, np.where([0, 0, 0, 1], np.float32(25), row)) for row in controls(24)[:, None]]
    assert "value 3 of 'y'" in compare(pairs).problem


@pytest.mark.parametrize("count", [1, 2, 16])
def test_a_value_that_is_near_zero_by_chance_is_not_damaged(count):
    draws = np.random.default_rng(0).normal(size=(50, count, 1, 12)).astype(np.float32)
    assert not any(compare([(y, noisy(y, 0.004, n)) for n, y in enumerate(rows)]).problem for rows in draws)


def picks(scores, names, count=100):
    cells = np.argsort(-scores, kind="stable")[:count]
    boxes = np.float32(np.c_[cells % 64, cells // 64, cells * 7 % 31, cells * 11 % 37])
    rows = np.c_[boxes, scores[cells]]
    known = {"scores": scores[cells], "cells": cells, "boxes": boxes, "classes": cells % 3, "rows": rows}
    return {name: known[name][None] for name in names}


HEAT = np.random.default_rng(0).random((8, 4096)).astype(np.float32) ** 30
PICKED = pytest.mark.parametrize(
    "names",
    [["scores", "cells"], ["cells"], ["boxes", "cells", "classes"], ["boxes", "scores", "classes"], ["rows"]],
    ids=" ".join,
)


@PICKED
def test_rounding_may_reorder_the_picks_of_a_topk_and_change_the_last(names):
    pairs = [(picks(heat, names), picks(noisy(heat, 0.03), names)) for heat in HEAT]
    comparison = compare(pairs)
    assert comparison.problem is None and not comparison.is_vacuous


@PICKED
@pytest.mark.parametrize("damage", [lambda heat: np.roll(heat, 9), lambda heat: heat * (np.arange(4096) >= 256)])
def test_other_picks_fail(damage, names):
    assert compare([(picks(heat, names), picks(damage(heat), names)) for heat in HEAT]).problem


@pytest.mark.parametrize(
    ("names", "wrong"),
    [(["scores", "cells"], "cells"), (["cells"], "cells"), (["scores", "cells", "boxes"], "boxes")],
)
def test_the_same_set_in_a_wrong_order_fails(names, wrong):
    answers = [picks(heat, names) for heat in HEAT]
    assert compare([(each, {**each, wrong: each[wrong][:, ::-1]}) for each in answers]).problem


def test_a_path_is_in_order_too_but_its_last_step_is_no_tie():
    random = np.random.default_rng(0)
    paths = np.float32(np.stack([random.random((8, 1, 30)).cumsum(-1), random.normal(size=(8, 1, 30))], -1))
    bent = paths.copy()
    bent[:, :, -1, 1] += 3
    assert "value [29, 1] of 'y'" in compare(zip(paths, bent, strict=True)).problem


def test_memory_does_not_grow_with_the_samples():
    def held(count):
        pairs = [(detections(each), detections(np.add(each, [0.5, 0, 0, 0, 0]))) for each in scenes(count)]
        tracemalloc.start()
        comparison = compare(pairs, model=DETECTOR)
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert comparison.problem is None
        return size

    assert held(200) < 1.2 * held(20)
