import numpy as np
import pytest

from support.graphs import graph_of, normal, run_file
from trtbuild.graph import constants
from trtbuild.graph.session import Session


@pytest.mark.parametrize(("axis", "count"), [("", ()), ("", (80,)), ("<axis=0>", (64,)), ("<axis=-1>", (80,))])
@pytest.mark.parametrize("is_large", [True, False])
def test_weights_are_quantized_once_and_exactly_as_onnx_runtime_does(axis, count, is_large, monkeypatch):
    monkeypatch.setattr("trtbuild.graph.rounding._MOST_DEQUANTIZED", 0 if is_large else 10**6)
    random = np.random.default_rng(0)
    graph = graph_of(
        f"""net (float[64,80] x) => (float[64,80] y) {{
            q = QuantizeLinear{axis}(w, scale, zero)
            d = DequantizeLinear{axis}(q, scale, zero)
            y = Add(x, d)
        }}""",
        w=np.float32(random.integers(-400, 400, (64, 80)) / 4),  # ties, and values past either end
        scale=np.asarray(random.choice([0.5, 0.3], count), np.float32),
        zero=np.asarray(random.integers(-9, 9, count), np.int8),
    )
    x = normal(64, 80)
    assert np.array_equal(Session(graph).run({"x": x})["y"], run_file("model.onnx", x=x)["y"])
    assert [node.op for node in graph.nodes] == ["DequantizeLinear"] * is_large + ["Add"] and "w" not in graph.tensors()


def test_work_on_weights_is_done_just_before_they_are_read():
    graph = graph_of(
        """net (float[2] x, bool go) => (float[2] y, float[2] alone) {
            a = Neg(w)
            b = Abs(w)
            inner = Exp(w)
            c = Neg(b)
            first = Add(x, a)
            second = Add(first, c)
            y = If(go) <
                then_branch = t () => (float[2] r) {r = Add(second, inner)},
                else_branch = e () => (float[2] s) {s = Neg(second)}
            >
            alone = Sin(w)
        }""",
        w=normal(2),
    )
    constants.compute_late(graph)
    assert [node.outputs[0].name for node in graph.nodes] == ["a", "first", "b", "c", "second", "inner", "y", "alone"]
