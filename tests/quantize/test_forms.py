import numpy as np
import onnx
import pytest

from support.graphs import graph_of, normal, run_graph
from support.quantized import X, quantized, scheme_of, weights
from trtbuild.board.differences.tensors import relative_error
from trtbuild.graph import constants, files, types
from trtbuild.passes.fp16 import convert_to_fp16
from trtbuild.stages.precision import adapt_qdq

TEXT = """net (float[N,16,8,8] x) => (float[N,16,8,8] y) {
    a = Conv(x, w1, bias)  b = Relu(a)  c = Conv(b, w2)  d = Add(c, b)  e = Conv(d, w1)  y = Softmax(e) }"""


@pytest.mark.parametrize("precision", ["int8", "fp8"])
@pytest.mark.parametrize("is_strong", [True, False])
def test_no_cast_parts_a_pair_from_its_layer_and_the_answers_stay(precision, is_strong, tmp_path):
    weights(TEXT, w1=(16, 16, 1, 1), w2=(16, 16, 1, 1), bias=(16,))
    graph = quantized(scheme_of(precision=precision, kept={"e"}))
    convert_to_fp16(graph, ["Softmax"])
    files.save(graph, tmp_path / "checked.onnx")
    assert adapt_qdq(graph, is_strongly_typed=is_strong)
    files.save(graph, tmp_path / "formed.onnx")
    onnx.checker.check_model("formed.onnx", full_check=True)
    types.infer(graph)
    nodes = {node.name: node for node in graph.nodes}
    assert [x.inputs[0].op for x in nodes["c_node"].inputs] == ["DequantizeLinear"] * 2
    assert [node.op for node in graph.nodes].count("Cast") == is_strong  # before the Softmax
    assert nodes["e_node"].inputs[1].dtype == (np.float16 if is_strong else np.float32)
    assert nodes["y_node"].inputs[0].dtype == graph.inputs[0].dtype == np.float32
    assert graph.opset == (19 if is_strong or precision == "fp8" else 17)
    for scale in (constants.peek(node.inputs[1]) for node in graph.nodes if node.op == "QuantizeLinear"):
        assert np.array_equal(scale.astype(np.float16), scale)
    expected = run_graph(files.load(tmp_path / "checked.onnx"), x=X)["y"]
    assert relative_error(expected, run_graph(graph, x=X)["y"]) < 0.05


@pytest.mark.parametrize(
    ("middle", "negations"),
    [
        ("m = Mul(s, gain)", 1),
        ("p = Mul(gain, s)  m = Relu(p)", 1),
        ("g = Unsqueeze(flat, axes)  m = Mul(s, g)", 2),
        ("m = Mul(s, step)", 0),
        ("m = Mul(s, x)", 0),
        ("p = Mul(s, gain)  m = Add(p, gain)", 0),
        ("c = Conv(s, w)  m = Mul(c, gain)", 0),
    ],
)
def test_tensorrt_8_gets_no_bare_product_by_channel_beside_a_pair(middle, negations):
    text = f"""net (float[N,16,8,8] x) => (float[N,16,8,8] y) {{
        s = Sigmoid(x)  {middle}  q = QuantizeLinear(m, step, zero)  y = DequantizeLinear(q, step, zero) }}"""
    gain = normal(16) * (np.arange(16) > 0)
    values = {"gain": gain[:, None, None], "flat": gain, "axes": [1, 2], "w": normal(16, 16, 1, 1)}
    graph = graph_of(text, step=np.float32(1 / 32), zero=np.int8(0), **values)
    expected = run_graph(graph.copy(), x=X)["y"]
    assert not adapt_qdq(graph, is_strongly_typed=True)
    assert not adapt_qdq(graph, is_strongly_typed=False, is_for_dla=True)
    assert adapt_qdq(graph, is_strongly_typed=False) == bool(negations)
    found = [node for node in graph.nodes if node.op == "Neg"]
    assert len(found) == negations and (negations != 1 or found[0].inputs[0].shape == (1, 16, 1, 1))
    assert np.array_equal(run_graph(graph, x=X)["y"], expected)
