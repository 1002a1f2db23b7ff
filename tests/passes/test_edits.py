"""The passes that keep a model's answers, each against the model before it."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from support.graphs import graph_of, normal, run_file, run_graph, small_cnn
from trtbuild.graph import files
from trtbuild.passes.fixed_nms import rewrite_nms
from trtbuild.passes.fold_constants import fold_constants
from trtbuild.passes.free_batch import free_batch
from trtbuild.passes.lower import LOWERINGS, lower
from trtbuild.passes.opset import convert_opset


def operators(graph):
    return [node.op for node in graph.nodes]


def test_folding_removes_shape_arithmetic_and_leaves_weights():
    text = """net (float[2,2048] x) => (float[2,2048] y) {
        s = Shape(x)
        one = Constant<value=int64[1]{1}>()
        t = Mul(s, one)
        r = Reshape(x, t)
        y = Add(r, w)
    }"""
    graph = graph_of(text, w=normal(2048))
    fold_constants(graph)
    assert operators(graph) == ["Reshape", "Add"]
    assert [tensor.name for tensor in graph.inputs] == ["x"]
    assert np.array_equal(run_graph(graph, x=normal(2, 2048))["y"], normal(2, 2048) + normal(2048))


@pytest.mark.parametrize("batch", [1, 4])
def test_freeing_follows_the_batch_through_several_reshapes(batch):
    text = f"""net (float[{batch},6,4,4] x) => (float[{batch},96] y) {{
        a = Reshape(x, s1)
        b = Transpose<perm=[0,2,1,3,4]>(a)
        c = Reshape(b, s2)
        y = Reshape(c, s3)
    }}"""
    graph = graph_of(text, s1=[batch, 3, 2, 4, 4], s2=[-1, 6, 16], s3=[batch, -1])
    free_batch(graph)
    x = normal(7, 6, 4, 4)
    assert np.array_equal(run_graph(graph, x=x)["y"], x.reshape(7, 3, 2, 16).transpose(0, 2, 1, 3).reshape(7, 96))


@pytest.mark.parametrize("opset", [12, 13])
def test_freeing_follows_the_batch_through_expand_as(opset):
    text = """net (float[1,2,3] x) => (float[1,6] y) {
        most = ReduceMax<axes=[2]>(x)
        size = Shape(x)
        spread = Expand(most, size)
        y = Reshape(spread, s)
    }"""
    graph = graph_of(text, opset=opset, s=[1, 6])
    free_batch(graph)
    x = normal(5, 2, 3)
    assert np.array_equal(run_graph(graph, x=x)["y"], x.max(2).repeat(3, 1))


def test_a_reshape_whose_first_axis_is_not_the_batch_is_left():
    text = "net (float[2,2,3] x) => (float[2,6] y) { t = Transpose<perm=[1,0,2]>(x)\n y = Reshape(t, s) }"
    graph = graph_of(text, s=[2, 6])
    free_batch(graph)
    assert graph.nodes[1].inputs[1].values.tolist() == [2, 6]


@pytest.mark.parametrize(
    "call",
    [
        "CastLike(x, w)",
        "Gelu(x)",
        'Gelu<approximate="tanh">(x)',
        "HardSwish(x)",
        "LayerNormalization(x, w, w)",
        "LayerNormalization<axis=1, epsilon=0.5>(x, w)",
        "Mish(x)",
    ],
)
def test_a_lowered_operator_gives_the_same_in_an_old_opset(call):
    graph = graph_of(
        f"net (float[N,3,8] x) => (float[N,3,8] y) {{ y = {call} }}",
        opset=20,
        w=normal(3, 8) if "axis" in call else normal(8),
    )
    assert len(lower(graph, LOWERINGS)) == 1
    assert convert_opset(graph, 13) is None
    files.save(graph, Path("old.onnx"))
    onnx.checker.check_model("old.onnx", full_check=True)
    assert onnx.load("old.onnx").opset_import[0].version == 13
    x = normal(2, 3, 8) * 3
    np.testing.assert_allclose(run_file("old.onnx", x=x)["y"], run_file("model.onnx", x=x)["y"], atol=1e-5)


def test_erfc():
    graph = graph_of("net (float[2] x) => (float[2] y) { a = Erfc(x)\n y = Erfc(a) }")
    assert lower(graph, ["Erfc"]) == ["Erfc"]
    np.testing.assert_allclose(run_graph(graph, x=np.array([0, 9], "f4"))["y"], [0.157299, 1], atol=1e-5)


def test_an_opset_that_cannot_be_had_leaves_the_graph_alone():
    graph = graph_of("net (float[2] x) => (float[2] y) { y = Mish(x) }", opset=18)
    assert "Mish" in convert_opset(graph, 13)
    assert (graph.opset, operators(graph)) == (18, ["Mish"])


def test_a_newer_opset_keeps_the_weights():
    graph, x = files.load(small_cnn()), normal(2, 3, 16, 16)
    assert convert_opset(graph, 19) is None
    np.testing.assert_allclose(run_graph(graph, x=x)["y"], run_file("model.onnx", x=x)["y"], atol=1e-5)


@pytest.mark.parametrize(("centred", "most", "count"), [(0, 5, 40), (1, 40, 40), (0, 1000, 30), (0, 20, 900)])
def test_fixed_nms_selects_what_the_operator_does_in_its_order(centred, most, count):
    text = f"""net (float[2,{count},4] b, float[2,3,{count}] s) => (int64[K,3] y) {{
        y = NonMaxSuppression<center_point_box={centred}>(b, s, most, iou, score)
    }}"""
    graph = graph_of(text, most=[most], iou=np.float32([0.4]), score=np.float32([0.3]))
    rewrite_nms(graph, ("passes", 0))
    assert "NonMaxSuppression" not in operators(graph)
    feeds = {"b": np.abs(normal(2, count, 4)), "s": normal(2, 3, count)}
    expected, actual = run_file("model.onnx", **feeds)["y"], run_graph(graph, **feeds)
    assert (actual["num_selected"].item(), actual["limits_hit"].item()) == (len(expected), 0)
    assert np.array_equal(actual["y"][: len(expected)], expected)
    assert not actual["y"][len(expected) :].any()
