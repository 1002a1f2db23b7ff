"""The NumPy reference of NVIDIA's plugin, against ONNX's own NMS and against our plain operators."""

import numpy as np
import pytest

from support.fitting import fit, fitted
from support.graphs import graph_of, run_graph
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

OUTPUTS = "(int32[N,1] n, float[N,20,4] boxes, float[N,20] scores, int32[N,20] classes)"


def nms(settings="", boxes="60,4", anchors=""):
    call = f"EfficientNMS_TRT<max_output_boxes=20, iou_threshold=0.3{settings}>(b, s{anchors})"
    return f"net (float[N,{boxes}] b, float[N,60,3] s) => {OUTPUTS} {{ n, boxes, scores, classes = {call} }}"


def uniform(*shape):
    return np.random.default_rng(shape).random(shape, "f4")


def test_the_reference_keeps_what_non_max_suppression_does():
    b, s = uniform(1, 60, 4), uniform(1, 60, 3)
    found = run_graph(graph_of(nms(", score_threshold=0.9")), b=b, s=s)
    text = "net (float[1,60,4] b, float[1,3,60] s) => (int64[K,3] y) { y = NonMaxSuppression(b, s, most, iou, least) }"
    graph = graph_of(text, most=[60], iou=np.float32([0.3]), least=np.float32([0.9]))
    rows = sorted(run_graph(graph, b=b, s=s.transpose(0, 2, 1))["y"], key=lambda row: -s[0, row[2], row[1]])
    assert 3 < found["n"].item() == len(rows) < 20
    np.testing.assert_array_equal(found["boxes"][0, : len(rows)], [b[0, row[2]] for row in rows])
    assert found["classes"][0].tolist() == [row[1] for row in rows] + [0] * (20 - len(rows))


@pytest.mark.parametrize(
    ("settings", "boxes", "anchors"),
    [
        (", score_threshold=0.9", "60,4", ""),
        (", box_coding=1, background_class=1, class_agnostic=1", "60,4", ""),
        (", score_activation=1, score_threshold=0.7", "60,3,4", ""),
        (", box_coding=1", "60,4", ", anchors"),
        ("", "60,4", ", anchors"),
    ],
)
def test_plain_operators_give_the_references_answers(settings, boxes, anchors):
    feed = {"b": uniform(2, *map(int, boxes.split(","))), "s": uniform(2, 60, 3)}
    assert "EfficientNMS_TRT" not in fitted("rtx", nms(settings, boxes, anchors), feed, anchors=uniform(1, 60, 4))


def test_the_plugin_stays_where_it_has_the_settings():
    for release, settings, stays in (("8.0", "", True), ("8.5", ", class_agnostic=1", False), ("7.2", "", False)):
        fitting, refusals = fit(release, nms(settings))
        assert not refusals and any(node.op == "EfficientNMS_TRT" for node in fitting.graph.nodes) == stays
        assert not stays or (fitting.graph.nodes[0].attrs["background_class"], fitting.warnings) == (-1, [])


def test_its_outputs_are_compared_as_objects():
    found = run_graph(graph_of(nms(", box_coding=1")), b=uniform(1, 60, 4), s=uniform(1, 60, 3))

    def problem(change):
        comparison = Comparison(tolerance_for("fp16"))
        comparison.add(found, {name: x if name == "n" else change(name, x) for name, x in found.items()}, "here")
        assert not comparison.is_vacuous or comparison.problem
        return comparison.problem

    assert found["n"].item() == 20 and not problem(lambda _, x: x[:, ::-1])
    assert problem(lambda name, x: x + 0.1 * (name == "boxes") if x.dtype.kind == "f" else x)
    assert problem(lambda name, x: x + 1 if name == "classes" else x)
