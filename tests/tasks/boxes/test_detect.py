"""Decoding, through whole Darknet networks whose last layer passes its input on."""

from dataclasses import asdict

import numpy as np
import pytest

from support.darknet import converted, write_cfg, write_weights
from support.graphs import run_graph
from trtbuild.board.tasks.boxes.outputs import detections
from trtbuild.tasks import families
from trtbuild.tasks.boxes.graph import add_detection
from trtbuild.tasks.boxes.options import Detect
from trtbuild.tasks.raw import Output, RawModel


def found(layers, x, *weights):
    result = converted(write_cfg(layers, *x.shape[1:]), write_weights(*weights))
    outputs = [Output(tensor.name, tuple(tensor.shape[1:])) for tensor in result.graph.outputs]
    raw = RawModel(outputs, x.shape[:1:-1], options={"levels": [asdict(head) for head in result.heads]})
    add_detection(result.graph, families.fit("darknet", raw), Detect())
    return detections(run_graph(result.graph, images=x))


def one_object(*fields, height=4, width=6):
    """Nothing anywhere but in row 1, column 2."""
    x = np.full((1, len(fields), height, width), -30, np.float32)
    x[0, :, 1, 2] = fields
    return x


def centre_and_size(detection):
    x1, y1, x2, y2 = detection.box
    return pytest.approx([(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1], abs=1e-4)


def test_a_box_is_scored_for_each_of_its_classes():
    first, second = found("[yolo] classes=2 num=2 mask=1 anchors=1,1,3,5", one_object(0, 0, np.log(2), 0, 30, 0, 30))
    assert [(first.category, first.score), (second.category, second.score)] == [(1, 1), (0, 0.5)]
    assert centre_and_size(first) == [2.5, 1.5, 6, 5]


def test_scale_x_y_is_each_heads_own():
    head = "[yolo] classes=1 anchors=0.1,0.1"
    layers = f"[dropout] {head} scale_x_y=1.2 [route] layers=0 {head} scale_x_y=2"
    narrow, wide = sorted(found(layers, one_object(30, -30, 0, 0, 30, 30)), key=lambda detection: detection.box)
    assert centre_and_size(narrow) == [2 + 1.1, 1 - 0.1, 0.1, 0.1]
    assert centre_and_size(wide) == [2 + 1.5, 1 - 0.5, 0.1, 0.1]


def test_new_coords_has_exactly_one_sigmoid():
    layers = "[conv] filters=6 activation=logistic [yolo] classes=1 anchors=3,5 new_coords=1 scale_x_y=2"
    (only,) = found(layers, one_object(0, np.log(3), 0, np.log(3), np.log(9), 0), np.zeros(6), np.eye(6))
    assert only.score == pytest.approx(0.9 * 0.5)
    assert centre_and_size(only) == [2.5, 2, 3 * 1**2, 5 * 1.5**2]


def test_strides_come_from_the_shapes_and_not_from_the_order_of_heads():
    head = "[yolo] classes=1 anchors=1,1"
    layers = f"[maxpool] size=16 stride=16 {head} [route] layers=0 [maxpool] size=2 stride=2 {head}"
    x = np.full((1, 6, 64, 96), -30, np.float32)
    x[0, :, 40, 70] = [0, 0, 0, 0, 30, 30]
    fine, coarse = sorted(found(layers, x), key=lambda detection: detection.box)
    assert centre_and_size(fine) == [4.5 * 16, 2.5 * 16, 1, 1]
    assert centre_and_size(coarse) == [2.5 * 32, 1.5 * 32, 1, 1]


def test_a_region_has_anchors_in_cells_and_a_softmax():
    x = one_object(0, 0, 0, 0, 30, np.log(4), 0).repeat(2, 2).repeat(2, 3)
    (only,) = found("[maxpool] size=2 stride=2 [region] classes=2 anchors=1.5,2 softmax=1", x)
    assert (only.category, only.score) == (0, pytest.approx(0.8))
    assert centre_and_size(only) == [5, 3, 3, 4]


def test_a_huge_size_logit_gives_a_finite_box():
    (only,) = found("[yolo] classes=1 anchors=300,300", one_object(0, 0, 200, 200, 30, 30))
    assert np.isfinite(only.box).all()
