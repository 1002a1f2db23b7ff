"""A refusal names the node, the release that would take it, and a way out."""

import numpy as np
import onnx
import pytest

from support.fitting import fit
from trtbuild.board.targets.lookup import resolve
from trtbuild.fitting.interface import precision_obstacles
from trtbuild.fitting.operator_limits import OPERATOR_LIMITS
from trtbuild.fitting.releases import NEVER, span_of
from trtbuild.fitting.type_limits import TYPE_LIMITS
from trtbuild.fitting.window_limits import WINDOW_LIMITS

COMPUTED_K = """net (float[1,M] x) => (float[1,?] y) {
    s = Shape(x)
    n = Gather(s, one)
    k = Min(n, most)
    y, i = TopK(x, k)
}"""


def test_a_computed_k_needs_8_6():
    refusal = fit("8.5", COMPUTED_K, one=[1], most=[100])[1]
    assert refusal.startswith("node 'y_node': TopK needs a constant K; it needs TensorRT 8.6 or later. export it as")
    assert not fit("8.6", COMPUTED_K, one=[1], most=[100])[1]


@pytest.mark.parametrize("release", ["8.6", "rtx"])
@pytest.mark.parametrize(
    "calls",
    [
        "q = QuantizeLinear(x, s, z)\n y = DequantizeLinear(q, s, z)",
        "q, a, b = DynamicQuantizeLinear(x)\n y = DequantizeLinear(q, a, b)",
    ],
)
def test_quantization_that_tensorrt_lacks_points_to_the_float_model(release, calls):
    refusal = fit(release, f"net (float[4] x) => (float[4] y) {{ {calls} }}", s=np.float32(0.1), z=np.int8(3))[1]
    for words in ("node 'q_node'", "no TensorRT release takes it", "the float model, with `precision: int8`"):
        assert words in refusal


def test_an_unknown_operator_needs_a_plugin():
    text = "net (float[4] x) => (float[4] y) {{ y = {}(x) }}"
    assert "list the library that has it in `plugins`" in fit("10.3", text.format("Mine"))[1]
    assert not fit("10.3", text.format("Mine"), has_plugins=True)[1]
    assert not fit("10.3", text.format("BatchedNMS_TRT"))[1]
    assert "it needs a TensorRT before 11.0" in fit("11.1", text.format("BatchedNMS_TRT"))[1]
    assert "it needs standard TensorRT" in fit("rtx", text.format("BatchedNMS_TRT"))[1]


def test_a_shape_from_an_inputs_values_is_refused_even_inside_a_branch():
    text = """net (float[4] x, int64[2] s, bool c) => (float[?,?] y) {
        y = If(c) <then_branch = t () => (float[?,?] a) { a = Reshape(x, s) },
                   else_branch = e () => (float[?,?] b) { b = Expand(x, s) }>
    }"""
    assert "node 'a': Reshape takes a shape from the values of 's'" in fit("rtx", text)[1]


def test_a_rewrite_that_does_not_help_is_reported_at_the_models_own_node():
    refusal = fit("6.0", "net (int32[4] x) => (int32[4] y) { y = Mod(x, x) }")[1]
    assert refusal.startswith("node 'y_node': Mod is not supported") and "Where" not in refusal
    refusal = fit("rtx", "net (float[4] x, bool[4] c) => (float[?] y) { y = Compress(x, c) }")[1]
    assert refusal.startswith("node 'y_node': Compress is not supported") and "NonZero" not in refusal


def test_non_max_suppression_is_refused_where_a_plugin_would_pad_it():
    text = "net (float[1,9,4] b, float[1,1,9] s) => (int64[K,3] y) { y = NonMaxSuppression(b, s, most) }"
    assert "needs TensorRT 8.5 or later. add `fixed_nms`" in fit("8.2", text, most=[5])[1]
    assert not fit("8.5", text, most=[5])[1]
    assert "by score, not by class" in fit("8.5", text.replace("1,1,9", "1,2,9"), most=[5])[1]


@pytest.mark.parametrize("release", ["7.1", "8.2"])
def test_a_release_that_has_the_operator_but_refuses_the_node_is_not_advised(release):
    volume = "net (float[1,1,2,2,2] x, float[1,2,2,2,3] g) => (float[1,1,2,2,2] y) { y = GridSample(x, g) }"
    assert "no TensorRT release takes it, as it has not 4 axes" in fit(release, volume, opset=20)[1]
    classes = "net (float[1,9,4] b, float[1,2,9] s) => (int64[K,3] y) { y = NonMaxSuppression(b, s, most) }"
    assert "no TensorRT release takes it, as it orders its rows by score" in fit(release, classes, most=[5])[1]


def test_the_dates_of_late_operators():
    late = {"HannWindow": (10, 4), "STFT": (10, 5), "Attention": (10, 14), "TensorScatter": (10, 15), "DFT": NEVER}
    assert {op: span_of(op)[0] for op in late} == late


def test_the_tables_name_only_real_operators():
    named = {op for limit in (*OPERATOR_LIMITS, *TYPE_LIMITS, *WINDOW_LIMITS) for op in limit.operators.split()}
    assert {op for op in named if not onnx.defs.has(op)} == {"*", "EfficientNMS_TRT"}


@pytest.mark.parametrize(
    ("target", "precision", "problem", "alternative"),
    [
        ("jetson-tx2", "int8", "6.2 (Jetson TX2) has no int8", ""),
        ("jetson-agx-orin", "fp8", "8.7 has no fp8", ""),
        ("rtx", "fp8", "8.0, 8.6 has no fp8", ", or remove 8.0, 8.6 from the target's `compute_capabilities`"),
    ],
)
def test_a_gpu_that_lacks_the_precision_gets_advice_that_it_can_follow(target, precision, problem, alternative):
    (obstacle,) = precision_obstacles(resolve(target), precision)
    assert obstacle.problem == "compute capability " + problem
    assert obstacle.fix == "use `precision: fp16`" + alternative
