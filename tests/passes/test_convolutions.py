import numpy as np
import pytest

from support.graphs import graph_of, normal, run_graph
from trtbuild.passes.convolutions import rewrite_convolutions, suitable_rewrites
from trtbuild.passes.fp16 import convert_to_fp16

BOTH = ["split sums", "aligned heads"]


def network(side="6", deep="<pads=[1,0,1,2], strides=[2,1]>(x, w1, b1)", head="(b, w2, b2)", opset=13, filters=21):
    text = f"""net (float[N,256,{side},{side}] x) => (float[N,{filters},?,?] y) {{
        a = Conv{deep}
        b = Relu(a)
        y = Conv{head}
    }}"""
    weights = {
        "w1": normal(12, 256, 3, 3) / 48,
        "b1": normal(12),
        "w2": normal(filters, 12, 1, 1),
        "b2": normal(filters),
    }
    return graph_of(text, opset=opset, **weights)


def filter_shapes(graph):
    return [tuple(node.inputs[1].shape[:2]) for node in graph.nodes if node.op == "Conv"]


@pytest.mark.parametrize("biases", [{}, {"deep": "(x, w1)", "head": "(b, w2)"}])
@pytest.mark.parametrize(
    ("names", "shapes"),
    [(BOTH[:1], [(24, 128), (21, 12)]), (BOTH[1:], [(12, 256), (24, 12)]), (BOTH, [(24, 128), (24, 12)])],
)
def test_a_rewrite_changes_the_filters_and_not_the_answers(names, shapes, biases):
    graph, x = network(**biases), normal(2, 256, 6, 6)
    expected = run_graph(network(**biases), x=x)["y"]
    assert suitable_rewrites(graph) == BOTH
    rewrite_convolutions(graph, names)
    assert filter_shapes(graph) == shapes
    np.testing.assert_allclose(run_graph(graph, x=x)["y"], expected, atol=1e-4)


def test_fp16_stays_fp16():
    graph, x = network(), normal(2, 256, 6, 6)
    expected = run_graph(network(), x=x)["y"]
    convert_to_fp16(graph)
    rewrite_convolutions(graph, BOTH)
    assert {np.dtype(x.dtype).name for node in graph.nodes if node.op == "Conv" for x in node.inputs} == {"float16"}
    np.testing.assert_allclose(run_graph(graph, x=x)["y"], expected, atol=0.03)


@pytest.mark.parametrize(
    ("how", "left"),
    [({"side": "512"}, BOTH[1:]), ({"side": "S"}, BOTH[1:]), ({"filters": 24}, BOTH[:1]), ({"opset": 9}, [])],
)
def test_what_cannot_gain_is_not_offered(how, left):
    assert suitable_rewrites(network(**how)) == left
