"""Typed results against Python's reading of the same tensors, which the stand-in engine gives."""

import json

import numpy as np
import pytest

from support.echo_bundles import camera_of, echo_bundle
from trtbuild.board.tasks.boxes.masks import mask_in_box
from trtbuild.board.tasks.boxes.outputs import detections

LABELS = ["person", "car", "dog"]
SLOTS = 12


@pytest.fixture
def typed(stand_in):
    def run(outputs, **model):
        np.zeros(2, np.float32).tofile("input")
        bundle = echo_bundle({"x": ("float32", [-1, 1])}, {"labels": LABELS, **model}, outputs)
        return [json.loads(line) for line in stand_in("typed", bundle, 2, "x=input").stdout.splitlines()]

    return run


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def found_in(width, height):
    """Two rows. Some boxes reach past the frame, and one is empty."""
    edges = np.sort(np.random.default_rng(0).uniform(-0.2, 1.2, (2, SLOTS, 2, 2)), axis=2) * [width, height]
    edges[0, 1], edges[0, 2] = [[0, 0], [width, height]], 5
    return {
        "num_detections": np.array([[SLOTS], [3]], np.int32),
        "boxes": edges.reshape(2, SLOTS, 4).astype(np.float32),
        "scores": noise(2, SLOTS),
        "classes": np.arange(2 * SLOTS, dtype=np.int32).reshape(2, SLOTS) % 4,
        "limits_hit": np.array([[0], [2]], np.int32),
    }


def test_boxes_keypoints_and_rotated_boxes_of_each_row(typed):
    outputs = {**found_in(64, 48), "keypoints": noise(2, SLOTS, 5, 3), "rotated_boxes": noise(2, SLOTS, 5)}
    found = typed(outputs, detect={})
    expected = [(row, n, one) for row in (0, 1) for n, one in enumerate(detections(outputs, row))]
    for got, (row, n, one) in zip(found, expected, strict=True):
        assert (got["row"], got["class"], got["limits_hit"]) == (row, one.category, row)
        assert got["label"] == [*LABELS, ""][one.category]
        assert np.array_equal(np.float32([got["score"], *got["box"]]), [one.score, *one.box])
        assert np.array_equal(np.float32(got["keypoints"]), outputs["keypoints"][row, n])
        assert np.array_equal(np.float32(got["rotated"]), outputs["rotated_boxes"][row, n])


@pytest.mark.parametrize(
    ("resize", "camera"),
    [
        ("letterbox", None),
        ("letterbox", {"width": 320, "height": 160}),
        ("letterbox", {"width": 320, "height": 180}),
        ("letterbox", {"width": 150, "height": 322}),
        ("letterbox", {"width": 40, "height": 26}),
        ("corner", {"width": 200, "height": 134}),
        ("crop", {"width": 202, "height": 120}),
        ("stretch", {"width": 320, "height": 180, "region": [31, 17, 201, 99]}),
        ("letterbox", {"width": 320, "height": 180, "region": [31, 17, 201, 99]}),
    ],
    ids=str,
)
def test_instance_masks_are_pythons(typed, resize, camera):
    size = [camera[side] for side in ("width", "height")] if camera else [64, 64]
    outputs = {**found_in(*size), "masks": noise(2, SLOTS, 8), "mask_prototypes": noise(2, 8, 16, 16)}
    model = {"head": {"task": "segment", "input": [64, 64]}, "image": {"resize": resize}, "detect": {}}
    model["camera"] = camera and camera_of(**camera)
    pixels = wrong = 0
    for got, (row, n) in zip(typed(outputs, **model), [*np.ndindex(1, SLOTS), (1, 0), (1, 1), (1, 2)], strict=True):
        left, top, mask = mask_in_box(outputs, model, row, n)
        assert got["place"] == [left, top, *mask.shape[::-1]]
        wrong += np.count_nonzero(np.array([pixel == "1" for pixel in got["mask"]]) != mask.ravel())
        pixels += np.count_nonzero(mask)
    assert pixels > 500
    assert wrong <= 1  # a logit within rounding of zero


@pytest.mark.parametrize(("dtype", "unseen"), [(np.uint8, 255), (np.int32, -1)])
def test_class_masks_in_the_order_of_the_heads_outputs(typed, dtype, unseen):
    lanes, road = np.random.default_rng(0).integers(-1, 3, (2, 2, 3, 5))
    outputs = {name: np.where(x < 0, unseen, x).astype(dtype) for name, x in (("lanes", lanes), ("road", road))}
    found = typed(outputs, head={"task": "semantic", "outputs": ["road", "lanes"]}, segment={})
    assert [one["classes"] for one in found] == [x[row].ravel().tolist() for row in (0, 1) for x in (road, lanes)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize("head", [None, {"task": "classify", "outputs": ["logits"]}], ids=["no head", "head"])
def test_the_best_classes_of_each_row(typed, head, dtype):
    logits = np.array([[-3, 2.5, 1e-7, -60, 7.25], [-1, -2, -8, -1, -4]]).astype(dtype)
    found = typed({"logits": logits}, head=head)
    assert [(one["class"], one["label"]) for one in found[:3]] == [(4, ""), (1, "car"), (2, "dog")]
    assert [one["class"] for one in found[3:]] == [0, 3, 1]
    assert [np.float32(one["score"]) for one in found] == [logits[one["row"], one["class"]] for one in found]
