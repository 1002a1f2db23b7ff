"""Boxes in space in C++, against Python's reading of the same tensors."""

import json

import numpy as np
import pytest

from support.echo_bundles import echo_bundle
from trtbuild.board.tasks.boxes3d.outputs import boxes_3d


@pytest.mark.parametrize(("count", "has_velocity"), [(3, True), (5, False), (0, True)])
def test_each_box_and_the_counts(stand_in, count, has_velocity):
    random = np.random.default_rng(0)
    outputs = {
        "num_detections": np.int32([[count]]),
        "boxes_3d": random.random((1, 5, 7), np.float32),
        "scores": random.random((1, 5), np.float32),
        "classes": np.int32([[1, 0, 1, 1, 0]]),
        "cloud_counts": np.int32([[900, 800, 70, 6]]),
        **({"velocities": random.random((1, 5, 2), np.float32)} if has_velocity else {}),
    }
    np.zeros(1, np.float32).tofile("input")
    bundle = echo_bundle({"x": ("float32", [-1, 1])}, {"labels": ["car", "bus"]}, outputs)
    *found, counts = map(json.loads, stand_in("typed", bundle, 1, "x=input").stdout.splitlines())
    assert counts == [900, 800, 70, 6]
    for got, box in zip(found, boxes_3d(outputs), strict=True):
        assert (got["class"], got["label"]) == (box.category, ["car", "bus"][box.category])
        assert [got["score"], *got["box"]] == pytest.approx([box.score, *box.numbers])
        assert got.get("velocity") == (box.velocity and pytest.approx(box.velocity))
