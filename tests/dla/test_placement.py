"""The rules and the rewrites. No DLA has run: these pin what NVIDIA's documents say."""

import numpy as np
import pytest

from support.graphs import graph_of, normal, run_graph
from trtbuild.dla.placement import predict
from trtbuild.dla.rewrites import rewrite
from trtbuild.dla.rules import Dla
from trtbuild.graph import types

ORIN, XAVIER = Dla(True, (8, 5, 2)), Dla(False, (8, 2, 1))
CONSTANTS = {
    "w": normal(4, 4, 3, 3),
    "wide": normal(4, 4, 1, 33),
    "dense": normal(6, 4),
    "last": normal(6, 3),
    "bias": normal(6),
    "each": normal(1, 4, 1, 1) + 4,
    "twice": np.float32([1, 1, 2, 2]),
    "half": np.float32([1, 1, 1.5, 1.5]),
    "pads": np.int64([0, 0, 1, 0, 0, 0, 2, 1]),
    "zero": np.int64([0]),
    "two": np.int64([2]),
    "nine": np.int64([9]),
}


def graph(body, size="26,40"):
    made = graph_of(f"net (float[2,4,{size}] x) => (float[] y) {{ {body} }}", opset=14, **CONSTANTS)
    types.infer(made)
    return made


@pytest.mark.parametrize(
    ("body", "dla", "reason"),
    [
        ("y = Conv<pads=[1,1,1,1]>(x, w)", XAVIER, None),
        ("y = Conv(x, wide)", ORIN, "a kernel of 33"),
        ("y = Conv<strides=[9,1]>(x, w)", ORIN, "a stride of 9"),
        ("y = Conv<pads=[3,3,3,3]>(x, w)", ORIN, "padding is not below"),
        ("y = Conv(x, x)", ORIN, "constant"),
        ("y = ConvTranspose<pads=[1,1,1,1]>(x, w)", ORIN, "no padding"),
        ("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", ORIN, None),
        ("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", XAVIER, "counts the padding"),
        ("y = Concat<axis=1>(x, x)", XAVIER, None),
        ("y = Concat<axis=2>(x, x)", ORIN, "only channels"),
        ("y = Softmax<axis=1>(x)", ORIN, None),
        ("y = Softmax<axis=1>(x)", Dla(False, (8, 5, 2)), "only for Orin"),
        ("y = Sub(x, x)", Dla(False, (8, 0, 1)), "from TensorRT 8.2"),
        ("y = Resize(x, , twice)", ORIN, None),
        ("y = Resize(x, , half)", ORIN, "whole numbers"),
        ("y = Slice(x, zero, nine, two)", ORIN, None),
        ("y = Slice(x, zero, nine, two, two)", ORIN, "steps of 1"),
        ("y = Erf(x)", ORIN, "no Erf"),
        ("s = Shape(x)\n y = Reshape(x, s)", ORIN, None),
    ],
)
def test_the_limits(body, dla, reason):
    found = predict(graph(body), dla, ())
    assert (found["on_dla"], found["pieces"]) == (([], 0) if reason else (["y_node"], 1))
    assert [reason in each["reason"] for each in found["on_gpu"]] == [True] * bool(reason)


def test_what_falls_back_cuts_the_rest_into_pieces():
    body = "a = Relu(x)\n b = Erf(a)\n c = Exp(a)\n d = Add(b, c)\n e = Tanh(d)\n y = Add(e, a)"
    assert predict(graph(body), ORIN, ())["pieces"] == 2
    held = predict(graph(body), ORIN, {"e_node"})
    assert held["pieces"] == 3 and "FP32" in held["on_gpu"][-1]["reason"]


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("y = GlobalAveragePool(x)", []),
        ("y = GlobalMaxPool(x)", []),
        ("y = ReduceMean<axes=[-1,2], keepdims=0>(x)", ["Flatten"]),
        ("y = ReduceMean<axes=[1]>(x)", ["ReduceMean"]),
        ("y = MaxPool<kernel_shape=[13,9], pads=[6,4,6,4]>(x)", []),
        ("y = HardSwish(x)", []),
        ("y = HardSigmoid<alpha=0.3, beta=0.4>(x)", []),
        ("a = Div(x, each)\n y = Neg(a)", []),
        ("y = Div(each, x)", ["Div"]),
        ("a = Pad(x, pads)\n y = Conv(a, w)", []),
        ("a = Pad(x, pads)\n y = AveragePool<kernel_shape=[3,3], strides=[2,2]>(a)", []),
        ("a = Pad(x, pads)\n y = Conv<pads=[1,1,1,1]>(a, w)", ["Pad"]),
        ('a = Pad<mode="edge">(x, pads)\n y = Conv(a, w)', ["Pad"]),
        (
            "a = GlobalAveragePool(x)\n b = Flatten(a)\n c = Gemm<transB=1>(b, dense, bias)\n d = Relu(c)\n"
            "y = MatMul(d, last)",
            ["Flatten"],
        ),
    ],
)
def test_a_rewrite_gives_the_same_values_on_the_dla(body, left):
    x, changed = normal(2, 4, 26, 40) * 3 - 1, graph(body)
    rewrite(changed, XAVIER, (), {})
    types.infer(changed)
    found = predict(changed, XAVIER, ())
    assert [each["op"] for each in found["on_gpu"]] == left and found["pieces"] <= 1
    np.testing.assert_allclose(run_graph(changed, x=x)["y"], run_graph(graph(body), x=x)["y"], rtol=1e-4, atol=1e-5)


def test_a_mean_that_no_layer_can_span_and_a_node_in_fp32_are_left_alone():
    assert not rewrite(graph("y = GlobalAveragePool(x)", "37,37"), ORIN, (), {})
    assert not rewrite(graph("y = HardSwish(x)"), ORIN, {"y_node"}, {})
