from pathlib import Path

import numpy as np
import onnx
import pytest

from support.graphs import graph_of, normal, run_file, run_graph, small_cnn
from trtbuild.board.differences.tensors import relative_error
from trtbuild.graph import files
from trtbuild.graph.ranges import measure_ranges
from trtbuild.passes.fp16 import convert_to_fp16

X = normal(4, 3, 16, 16)
SQUARE = "net (float[N,2] x) => (float[N,2] y) { p = Pow(x, two)\n r = Sqrt(p)\n y = Relu(r) }"


def halves(graph):
    return [node.name for node in graph.nodes if node.op != "Cast" and node.inputs[0].dtype == np.float16]


def test_fp16_converts_every_node_and_weight_and_keeps_the_interface():
    graph = files.load(small_cnn())
    assert convert_to_fp16(graph) == []
    files.save(graph, Path("half.onnx"), one_file=True)
    onnx.checker.check_model("half.onnx", full_check=True)
    assert [node.op for node in graph.nodes].count("Cast") == 2
    assert Path("half.onnx").stat().st_size < 0.51 * Path("model.onnx").stat().st_size
    y = run_graph(graph, x=X)["y"]
    assert y.dtype == np.float32
    assert 1e-5 < relative_error(run_file("model.onnx", x=X)["y"], y) < 2e-3


def test_keep_fp32_takes_names_and_operators():
    graph = files.load(small_cnn())
    convert_to_fp16(graph, ["Gemm", "[ab]_*"])
    assert halves(graph) == ["c_node", "d_node", "e_node", "f_node"]


def test_overflow_shows_on_the_cpu_and_the_nodes_that_cause_it_are_found():
    x = np.float32([[300, 1]])
    blind = graph_of(SQUARE, two=np.float32(2))
    convert_to_fp16(blind)
    assert run_graph(blind, x=x)["y"].tolist() == [[np.inf, 1]]
    graph = files.load(Path("model.onnx"))
    assert convert_to_fp16(graph, ranges=measure_ranges(files.load(Path("model.onnx")), [{"x": x}])) == [
        "p_node",
        "r_node",
    ]
    assert halves(graph) == ["y_node"]
    assert run_graph(graph, x=x)["y"].tolist() == [[300, 1]]


@pytest.mark.parametrize(("op", "value"), [("ReduceL2", 200), ("ReduceLogSum", 20_000)])
def test_a_reduction_whose_inner_sum_overflows_stays_in_fp32(op, value):
    for scale, kept in ((1, ["y_node"]), (0.1, [])):
        graph = graph_of(f"net (float[1,4] x) => (float[1,1] y) {{ y = {op}(x) }}")
        ranges = measure_ranges(files.load(Path("model.onnx")), [{"x": np.full((1, 4), value * scale, np.float32)}])
        assert convert_to_fp16(graph, ranges=ranges) == kept


@pytest.mark.parametrize("value", [-1e12, -np.inf, 1e-12])
def test_a_constant_that_does_not_fit_keeps_its_node_in_fp32(value):
    graph = graph_of("net (float[N,2] x) => (float[N,2] y) { y = Mul(x, c) }", c=np.float32(value))
    assert convert_to_fp16(graph) == ["y_node"]


def test_sizes_and_branches_stay_in_fp32():
    text = """net (float[1,1,H,W] x, bool c) => (float[1,1,?,?] y) {
        s = Shape(x)
        f = Cast<to=1>(s)
        g = Mul(f, k)
        t = Cast<to=7>(g)
        r = Resize(x, , , t)
        y = If<then_branch = a () => (float[1,1,?,?] u) { u = Neg(r) },
               else_branch = b () => (float[1,1,?,?] v) { v = Abs(r) }>(c)
    }"""
    graph = graph_of(text, k=np.float32([1, 1, 1, 3]))
    convert_to_fp16(graph)
    assert halves(graph) == ["r_node"]
    assert run_graph(graph, x=np.ones((1, 1, 1, 2049), "f4"), c=np.array(True))["y"].sum() == -3 * 2049
