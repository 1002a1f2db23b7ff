"""The area that two turned boxes share, against Shapely's."""

import math

import numpy as np
import pytest
from shapely import affinity, box

from trtbuild.board.tasks.boxes3d.geometry import Footprint, ground_corners, ious, overlaps_more, shared_area


def outline(numbers):
    x, y, _, length, width, _, yaw = numbers
    turned = affinity.rotate(box(-length / 2, -width / 2, length / 2, width / 2), yaw, use_radians=True)
    return affinity.translate(turned, x, y)


def boxes_near(x):
    """Half of them lie on a grid at right angles, so that edges coincide."""
    random = np.random.default_rng(0)
    boxes = random.uniform([x - 3, -3, -1, 0.3, 0.3, 1, -7], [x + 3, 3, 1, 6, 3, 2, 7], (60, 7))
    boxes[30:, :6] = np.ceil(boxes[30:, :6])
    boxes[30:, 6] = random.integers(-2, 3, 30) * math.pi / 2
    return boxes


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-5), (np.float32, 1e-4)])
def test_shared_areas_are_shapelys(dtype, error):
    boxes = boxes_near(65).astype(dtype)
    shapes = [outline(each.tolist()) for each in boxes]
    expected = [[one.intersection(other, grid_size=1e-9).area for other in shapes] for one in shapes]
    actual = shared_area(np, Footprint.of(np, boxes.T[:, :, None]), Footprint.of(np, boxes.T[:, None]))
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, expected, atol=error)


def test_boxes_that_are_far_apart_never_overlap_in_fp32():
    near, far = (boxes_near(x).astype(np.float32).T for x in (-75, 75))
    assert (overlaps_more(np, Footprint.of(np, near[:, :, None]), Footprint.of(np, far[:, None]), 0.0) < 0).all()


def test_the_iou_in_space_takes_the_shared_height():
    on_ground, in_space = ious([0, 0, 0, 4, 2, 2, 0.3], [[0, 0, 1, 4, 2, 2, 0.3 + math.pi], [0, 0, 5, 4, 2, 2, 0.3]])
    assert (on_ground.tolist(), in_space.tolist()) == ([pytest.approx([1, 1])], [pytest.approx([1 / 3, 0])])


def test_the_second_and_third_corners_are_at_the_front():
    np.testing.assert_allclose(ground_corners([10, 0, 0, 4, 2, 1, math.pi / 2]), [[11, -2], [11, 2], [9, 2], [9, -2]])
