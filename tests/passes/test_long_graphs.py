"""Work is counted here, and timed in benchmarks/scale.py."""

import numpy as np
import onnx_graphsurgeon as gs
import pytest

from support.graphs import graph_of, normal, run_graph
from trtbuild.graph import types
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.passes.free_batch import free_batch
from trtbuild.passes.lower import lower


@pytest.fixture
def inferences(monkeypatch):
    calls, infer = [], types.infer
    monkeypatch.setattr(types, "infer", lambda graph: calls.append(infer(graph)))
    return calls


def chain(length, step):
    graph, x = new_graph("chain"), gs.Variable("x", np.dtype(np.float32), [1, 4])
    graph.inputs, ops = [x], Ops(graph)
    for index in range(length):
        x = step(ops, x, index)
    ops.output(x, "y", np.float32, [1, 4])
    return graph


def test_no_name_is_tried_again_and_again():
    class Counting(set):
        def __contains__(self, name):
            tries.append(name)
            return super().__contains__(name)

    ops, tries = Ops(new_graph("names")), []
    ops._taken = Counting({"a_3"})
    assert [ops.name("a") for _ in range(500)] == ["a", "a_2", *(f"a_{n}" for n in range(4, 502))]
    assert len(tries) <= 1001


def test_a_chain_deeper_than_pythons_stack_is_lowered_in_one_go(inferences):
    graph = chain(1100, lambda ops, x, _: ops("Erfc", x))
    assert lower(graph, ["Erfc"]) == ["Erfc"]
    assert [node.op for node in graph.nodes] == ["Erf", "Sub"] * 1100 + ["Identity"]
    assert len(inferences) == 1


def test_a_chain_of_reshapes_is_freed_in_one_go(inferences):
    graph = chain(50, lambda ops, x, index: ops("Reshape", x, ops.integers(*[(1, 2, 2), (-1, 4)][index % 2])))
    free_batch(graph)
    assert len(inferences) == 3
    assert np.array_equal(run_graph(graph, x=normal(3, 4))["y"], normal(3, 4))


def test_a_reshape_behind_one_that_merges_rows_is_left():
    text = "net (float[1,4] x) => (float[1,4] y) { a = Reshape(x, s) b = Reshape(a, t) y = Reshape(b, u) }"
    graph = graph_of(text, s=[1, 2, 2], t=[-1, 2], u=[1, 4])
    free_batch(graph)
    assert [node.inputs[1].values.tolist() for node in graph.nodes] == [[0, 2, 2], [-1, 2], [1, 4]]
