"""What a parser would reject or misread is rewritten, and the rewritten model gives the same answers."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from support.fitting import fit, fitted
from support.graphs import graph_of, normal, run_file, run_graph
from trtbuild.fitting.fit import Fitting
from trtbuild.fitting.releases import Parser
from trtbuild.graph import files
from trtbuild.graph.walk import all_nodes
from trtbuild.passes.fold_constants import fold_constants

X = {"x": normal(1, 4, 6, 6) * 4}
ONE = "net (float[1,4,6,6] x) => (float[?,?,?,?] y) {{ {} }}"
SQUEEZE_AS_IF = """net (float[N,{},6,6] x) => (float[N,6,6] y) {{
    s = Shape(x)
    n = Gather(s, one)
    is_one = Equal(n, one)
    y = If(is_one) <then_branch = t () => (float[N,6,6] a) {{ a = Squeeze(x, one) }},
                    else_branch = e () => (float[N,?,6,6] a) {{ a = Identity(x) }}>
}}"""


def test_relu6_has_no_fp16_bounds_before_8_5():
    text, bounds = ONE.format("y = Clip(x, low, high)"), {"low": np.float32(0), "high": np.float32(6)}
    assert fitted("8.4", text, X, fp16=True, **bounds).keys() == {"Cast", "Relu", "Min"}
    assert "Clip" in fitted("8.5", text, X, fp16=True, **bounds)
    assert "Clip" in fitted("8.2", text, X, **bounds)


@pytest.mark.parametrize("value", [0, -3])
def test_a_pad_has_no_fp16_value_before_8_4(value):
    constants = {"pads": [0, 0, 1, 2, 0, 0, 2, 0], "value": np.float32(value)}
    nodes = fitted("8.2", ONE.format("y = Pad(x, pads, value)"), X, fp16=True, **constants)
    assert "Pad" not in nodes if value else len(nodes["Pad"].inputs) == 2


@pytest.mark.parametrize(("release", "is_kept"), [("8.0", False), ("8.6", False), ("10.0", True)])
def test_instance_normalization_has_no_fp16_weights_in_8(release, is_kept):
    nodes = fitted(release, ONE.format("y = InstanceNormalization(x, s, s)"), X, fp16=True, s=normal(4))
    assert ("InstanceNormalization" in nodes) == is_kept


def test_nothing_in_fp16_gets_the_fp32_constants_of_10():
    text = """net (float[3,2,4] x, float[2,4] a) => (float[2,2] y, float[3,1,2,5] h) {
        g = Gemm<alpha=0.5, transB=1>(a, a)
        y = Mean(g, g, g)
        h = LSTM<hidden_size=5>(x, w, r)
    }"""
    feed, weights = {"x": normal(3, 2, 4), "a": normal(2, 4)}, {"w": normal(1, 20, 4), "r": normal(1, 20, 5)}
    nodes = fitted("10.2", text, feed, fp16=True, **weights)
    assert "Mean" not in nodes and "alpha" not in nodes["Gemm"].attrs
    assert [x.dtype for x in nodes["LSTM"].inputs[5:]] == [np.float16] * 2


@pytest.mark.parametrize(
    ("op", "call", "opset", "before", "first"),
    [
        ("RMSNormalization", "(x, w)", 23, "10.14", "10.15"),
        ("Swish", "(x)", 24, "10.16", "11.0"),
        ("GroupNormalization", "<num_groups=2>(x, c, c)", 21, "10.8", "10.9"),
        ("Mod", "<fmod=1>(x, w)", 13, "8.4", "8.5"),
        ("Round", "(x)", 13, "8.0", "8.2"),
        ("Einsum", '<equation="abcd,abed->abce">(x, x)', 13, "8.0", "8.2"),
    ],
)
def test_an_operator_is_spelt_out_until_its_release(op, call, opset, before, first):
    options = {"opset": opset, "w": normal(6), "c": normal(4)}
    assert op not in fitted(before, ONE.format(f"y = {op}{call}"), X, **options)
    assert op in fitted(first, ONE.format(f"y = {op}{call}"), X, **options)


def test_a_function_operator_is_expanded_with_a_dynamic_length():
    text = "net (float[N,2,L,4] x) => (float[N,2,L,4] y) { y = Attention<is_causal=1>(x, x, x) }"
    for release in ("8.5", "10.3"):
        assert "Attention" not in fitted(release, text, {"x": normal(2, 2, 5, 4)}, opset=23)


def test_a_scatter_that_adds_does_not_reach_a_parser_that_would_assign():
    text = 'net (float[1,4] x) => (float[1,4] y) { y = ScatterElements<axis=1, reduction="add">(x, at, x) }'
    assert "ScatterElements" not in fitted("8.6", text, {"x": normal(1, 4)}, opset=16, at=[[2, 2, 0, -2]])


def test_default_attributes_are_dropped_or_stated_as_the_parser_needs():
    text = """net (float[4,4] x, int32[4,4] i) => (float[4,4] y, int32[4,4] t) {
        y = ScatterND<reduction="none">(x, at, row)
        t = Trilu(i)
    }"""
    nodes = fitted("10.3", text, {"x": normal(4, 4), "i": np.ones((4, 4), "i4")}, opset=18, at=[[1]], row=normal(1, 4))
    assert (nodes["ScatterND"].attrs, nodes["Trilu"].attrs) == ({}, {"upper": 1})


def test_a_triangle_of_infinities_does_not_turn_into_nan():
    text = "net (float[3,3] x) => (float[3,3] y) { y = Trilu<upper=1>(x) }"
    assert "Trilu" not in fitted("8.6", text, {"x": np.full((3, 3), -np.inf, "f4")}, opset=14)


def test_no_output_is_nameless_and_no_pad_negative_for_8():
    text = 'net (float[3,1,4] x) => (float[1,1,5] y) { "", h = RNN<hidden_size=4>(x, w, w)\n y = Pad(h, pads) }'
    nodes = fitted("8.5", text, {"x": normal(3, 1, 4)}, w=normal(1, 4, 4), pads=[0, 0, -1, 0, 0, 2])
    assert all(y.name for y in nodes["RNN"].outputs) and "Pad" not in nodes


def test_empty_axes_and_one_sided_infinity_for_8_5():
    text = "net (float[3] x) => (float[1] y, bool[3] i) { y = ReduceSum(x, none)\n i = IsInf<detect_negative=0>(x) }"
    nodes = fitted("8.5", text, {"x": np.float32([1, 2, -np.inf])}, none=np.zeros(0, "i8"))
    assert len(nodes["ReduceSum"].inputs) == 1 and "Less" not in nodes


def test_a_mask_reaches_non_zero_as_floats_on_8_5():
    text = "net (float[4] x, bool[4] c) => (float[?] y) { y = Compress(x, c) }"
    nodes = fitted("8.5", text, {"x": normal(4), "c": np.array([True, False, False, True])})
    assert nodes["NonZero"].inputs[0].dtype == np.float32


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("corners", [0, 1])
@pytest.mark.parametrize(("release", "opset", "mode"), [("8.5", 16, "bicubic"), ("rtx", 20, "cubic")])
def test_a_cubic_grid_sample_reads_single_pixels(release, opset, mode, corners, padding):
    text = f"""net (float[N,3,H,W] x, float[N,4,5,2] g) => (float[N,3,4,5] y) {{
        y = GridSample<mode="{mode}", align_corners={corners}, padding_mode="{padding}">(x, g) }}"""
    feed = {"x": normal(2, 3, 6, 7), "g": np.tanh(normal(2, 4, 5, 2)) * (1.5 if padding == "zeros" else 0.8)}
    assert fitted(release, text, feed, opset=opset)["GridSample"].attrs["mode"] == "nearest"


@pytest.mark.parametrize("corners", [0, 1])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize(("release", "sizes"), [("7.1", "2,3,6,7"), ("8.2", "N,3,H,W"), ("8.4", "N,3,1,7")])
def test_a_grid_sample_is_gathered_before_8_5(release, sizes, mode, padding, corners):
    text = f"""net (float[{sizes}] x, float[N,9,8,2] g) => (float[?,3,9,8] y) {{
        y = GridSample<mode="{mode}", align_corners={corners}, padding_mode="{padding}">(x, g) }}"""
    feed = {"x": normal(2, 3, 1 if release == "8.4" else 6, 7), "g": normal(2, 9, 8, 2) * 2}
    feed["g"][:, 0, :3] = [[0, 0], [-1, 1], [1, -1]]  # ties, and the corners
    assert "GridSample" not in fitted(release, text, feed, opset=16)


def test_a_cubic_grid_sample_is_gathered_too():
    text = """net (float[N,3,6,7] x, float[N,4,5,2] g) => (float[N,3,4,5] y) { y = GridSample<mode="bicubic">(x, g) }"""
    assert "GridSample" not in fitted("8.2", text, {"x": normal(2, 3, 6, 7), "g": normal(2, 4, 5, 2)}, opset=16)


def test_an_fp16_grid_sample_finds_pixels_that_fp16_cannot_count():
    text = "net (float[1,2,3,5000] x, float[1,1,64,2] g) => (float[1,2,1,64] y) { y = GridSample(x, g) }"
    feed = {"x": normal(1, 2, 3, 5000), "g": np.tanh(normal(1, 1, 64, 2)).astype("f2").astype("f4")}
    assert fitted("8.4", text, feed, opset=16, fp16=True)["Flatten"].outputs[0].dtype == np.float16


@pytest.mark.parametrize(("opset", "call"), [(13, "<axes=[1], keepdims=0>(x)"), (18, "<keepdims=0>(x, one)")])
def test_log_sum_exp_raises_nothing_above_1(opset, call):
    text, x = f"net (float[N,4] x) => (float[N] y) {{ y = ReduceLogSumExp{call} }}", normal(3, 4) + 200
    nodes = fitted("rtx", text, {"x": x}, opset=opset, one=[1])
    assert "ReduceLogSumExp" not in nodes and nodes["Exp"].inputs[0].inputs[0].op == "Sub"
    x[0], x[1, 0] = -np.inf, np.inf
    assert run_file("fitted.onnx", x=x)["y"][:2].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(("count", "dtype"), [(8, np.float16), (70_000, np.float32)])
def test_only_a_long_sum_of_exponentials_leaves_fp16(count, dtype):
    text = f"net (float[1,{count}] x) => (float[1,1] y) {{ y = ReduceLogSumExp<axes=[1]>(x) }}"
    nodes = fitted("8.5", text, {"x": np.zeros((1, count), np.float32)}, fp16=True, opset=13)
    assert nodes["ReduceLogSum"].inputs[0].dtype == dtype


def test_a_loss_is_spelt_out_in_fp32():
    text = "net (float[2,3] x, int64[2] c) => (float y) { y = SoftmaxCrossEntropyLoss(x, c) }"
    nodes = fitted("8.5", text, {"x": normal(2, 3), "c": np.array([0, 2])}, fp16=True)
    assert nodes["LogSoftmax"].inputs[0].dtype == np.float32


@pytest.mark.parametrize("axes", ["", "<batch_axis=0, time_axis=1>"])
def test_the_lengths_of_reversed_sequences_shape_nothing_before_8_6(axes):
    text = f"net (float[N,T,2] x, int64[B] n) => (float[N,T,2] y) {{ y = ReverseSequence{axes}(x, n) }}"
    feed = {"x": normal(3, 3, 2), "n": np.array([3, 1, 2])}
    assert "ReverseSequence" not in fitted("8.5", text, feed) and "ReverseSequence" in fitted("8.6", text, feed)


@pytest.mark.parametrize(("release", "is_renamed"), [("8.5", True), ("10.3", True), ("10.7", False)])
def test_no_name_in_a_branch_starts_with_another(release, is_renamed):
    text = """net (float[4] x, bool c) => (float[4] y) {
        y = If(c) <then_branch = t () => (float[4] b) { [Add] a = Add(x, x)  [Add_1] b = Add(a, a) },
                   else_branch = e () => (float[4] d) { d = Relu(x) }>
    }"""
    nodes = fitted(release, text, {"x": normal(4), "c": np.array(True)})
    first, second = (node.name for node in nodes["If"].attrs["then_branch"].nodes)
    assert first.startswith("Add") and second.startswith(first) != is_renamed


def test_a_known_branch_of_an_operators_own_definition_is_taken():
    fitting, refusals = fit("8.5", "net (float[3] x) => (float[3] y) { y = LogCumSumExp(x) }", opset=29)
    assert not refusals and not {"If", "Atanh"} & {node.op for node in all_nodes(fitting.graph)}


def test_unused_outputs_are_dropped():
    nodes = fitted("rtx", ONE.format("y, unused = MaxPool<kernel_shape=[2,2]>(x)"), X)
    assert nodes.keys() == {"MaxPool"} and len(nodes["MaxPool"].outputs) == 1


def test_axes_become_attributes_in_the_opset_of_8():
    text = ONE.format("s = Shape<start=1>(x)\n m = ReduceMean(x, axes)\n y = Expand(m, s)").replace("1,4", "N,C")
    nodes = fitted("8.6", text, X, opset=20, axes=[-1])
    assert (nodes["ReduceMean"].attrs, nodes["Shape"].attrs) == ({"axes": [-1]}, {})
    assert onnx.load("fitted.onnx").opset_import[0].version == 17


def test_a_streaming_lstm_needs_no_loop_on_rtx():
    text = """net (float[1,2,4] x, float[1,2,5] h, float[1,2,5] c) => (float[1,1,2,5] y, float[1,2,5] b) {
        y, a, b = LSTM<hidden_size=5>(x, w, r, bias, "", h, c)
    }"""
    feed = {"x": normal(1, 2, 4), "h": normal(1, 2, 5), "c": normal(1, 2, 5, seed=1)}
    weights = {"w": normal(1, 20, 4), "r": normal(1, 20, 5), "bias": normal(1, 40)}
    assert "LSTM" not in fitted("rtx", text, feed, **weights)
    assert "LSTM" in fitted("10.3", text, feed, **weights)


def test_integer_mod_on_a_nano():
    text = "net (int64[6] x) => (int64[6] y) { y = Mod(x, n) }"
    assert "Mod" not in fitted("8.2", text, {"x": np.array([-7, -3, 0, 2, 3, 8])}, n=[3, -3, 3, -3, 3, 3])


def test_unbind_becomes_split():
    text = """net (float[1,8,2] x) => (float[1,8] y) {
        q = SplitToSequence<axis=2, keepdims=0>(x)
        a = SequenceAt(q, first)
        b = SequenceAt(q, last)
        y = Sub(a, b)
    }"""
    nodes = fitted("rtx", text, {"x": normal(1, 8, 2)}, opset=18, first=0, last=-1)
    assert "Split" in nodes and not any("Sequence" in op for op in nodes)


def test_an_int32_bias_is_folded_to_float():
    text = ONE.format("b = DequantizeLinear<axis=0>(bias, scales)\n y = Conv(x, w, b)")
    nodes = fitted("8.6", text, X, bias=np.int32([900, -40]), scales=np.float32([0.01, 0.1]), w=normal(2, 4, 1, 1))
    np.testing.assert_allclose(nodes["Conv"].inputs[2].values, [9, -4])


def test_a_quantized_convolution_states_its_kernel_shape():
    text = ONE.format("k = DequantizeLinear(w, scale, zero)\n y = Conv(x, k)")
    nodes = fitted("8.4", text, X, w=np.ones((2, 4, 3, 1), "i1"), scale=np.float32(0.1), zero=np.int8(0))
    assert nodes["Conv"].attrs == {"kernel_shape": [3, 1]}


@pytest.mark.parametrize("height", ["6", "H"])
def test_no_negative_index_reaches_a_gather_before_8_2(height):
    nodes = fitted("8.0", ONE.format("y = Gather<axis=2>(x, at)").replace("4,6", f"4,{height}"), X, at=[-1, 2])
    assert "Add" in nodes if height == "H" else nodes["Gather"].inputs[1].values.tolist() == [5, 2]


def test_bytes_exist_only_at_the_ends_and_between_quantizing_pairs():
    calls = "q = QuantizeLinear(x, scale, zero)\n t = Transpose(q)\n y = DequantizeLinear(t, scale, zero)"
    nodes = fitted("8.6", ONE.format(calls), X, scale=np.float32(0.1), zero=np.int8(0))
    assert nodes["Transpose"].inputs[0].dtype == np.float32 and "Cast" not in nodes
    text = """net (uint8[2,3] x) => (float[3,2] y) {
        t = Transpose(x)
        i = Identity(t)
        s = Add(i, i)
        y = Cast<to=1>(s)
    }"""
    fitted("8.6", text, {"x": np.uint8([[0, 1, 127], [128, 200, 255]])}, opset=14)
    inner = onnx.shape_inference.infer_shapes(onnx.load("fitted.onnx")).graph.value_info
    assert onnx.TensorProto.UINT8 not in {value.type.tensor_type.elem_type for value in inner}


def test_a_known_if_is_folded():
    assert "If" not in fitted("8.6", SQUEEZE_AS_IF.format(1), {"x": normal(2, 1, 6, 6)}, one=[1])


def test_a_known_if_is_folded_inside_one_that_is_not_known():
    inner = SQUEEZE_AS_IF.format(1).partition("{")[2].rpartition("}")[0].replace("(x", "(r")
    text = f"""net (float[2,36] x, bool c) => (float[2,6,6] z) {{
        z = If(c) <then_branch = a () => (float[2,6,6] y) {{ r = Reshape(x, long) {inner} }},
                   else_branch = b () => (float[2,6,6] w) {{ w = Reshape(x, short) }}>
    }}"""
    feed = {"x": normal(2, 36), "c": np.array(True)}
    assert "Shape" not in fitted("8.6", text, feed, one=[1], long=[2, 1, 6, 6], short=[2, 6, 6])


def test_a_size_that_the_profiles_fix_counts_as_known_and_stays_dynamic():
    profile = {"shapes": {"x": {"min": [1, 1, 6, 6], "opt": [2, 1, 6, 6], "max": [4, 1, 6, 6]}}}
    assert "branches of different ranks" in fit("8.6", SQUEEZE_AS_IF.format("C"), one=[1])[1]
    fitting, refusals = fit("8.6", SQUEEZE_AS_IF.format("C"), one=[1], profiles=[profile])
    assert not refusals and fitting.graph.inputs[0].shape == ["N", "C", 6, 6]


def test_folding_keeps_fractions_of_sizes_and_constant_branches():
    text = """net (float[N,8] x) => (int64[1] half, float[1] y) {
        s = Shape<end=1>(x)
        f = Cast<to=1>(s)
        h = Mul(f, factor)
        half = Cast<to=7>(h)
        y = If(yes) <then_branch = t () => (float[1] a) { a = Constant<value_floats=[3.0]>() },
                     else_branch = e () => (float[1] a) { a = Identity(h) }>
    }"""
    graph = graph_of(text, opset=15, factor=np.float32(0.5), yes=True)
    assert fold_constants(graph)
    assert {name: y.tolist() for name, y in run_graph(graph, x=normal(6, 8)).items()} == {"half": [3], "y": [3.0]}


def test_computed_weights_are_folded_where_the_parser_needs_constants():
    nodes = fitted("7.1", ONE.format("k = Neg(w)\n y = Conv(x, k)"), X, opset=11, w=normal(64, 4, 3, 3) / 8)
    assert nodes.keys() == {"Conv"}


def test_a_models_own_functions_are_fitted_too():
    text = ONE.format("y = mine.act(x)") + '\n<domain: "mine", opset_import: ["": 20]> act (a) => (b) { b = Gelu(a) }'
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20, "mine": 1]>\n{text}')
    onnx.save(model, "model.onnx")
    fitting = Fitting(files.load(Path("model.onnx").absolute()), Parser((8, 5)))
    assert not fitting.run() and "Erf" in {node.op for node in fitting.graph.nodes}
    np.testing.assert_allclose(run_graph(fitting.graph, **X)["y"], run_file("model.onnx", **X)["y"], atol=1e-5)


def test_withdrawn_operators():
    calls = """a = ImageScaler<scale=2.0, bias=[1.0,2.0,3.0,4.0]>(x)
        b = Crop<border=[1,2,0,1]>(a)
        y = Affine<alpha=3.0, beta=1.0>(b)"""
    _, refusals = fit("rtx", ONE.format(calls), opset=7)
    expected = (X["x"] * 2 + np.float32([1, 2, 3, 4])[:, None, None])[:, :, 2:-1, 1:] * 3 + 1
    assert not refusals
    np.testing.assert_allclose(run_file("fitted.onnx", **X)["y"], expected, atol=1e-5)


def test_a_model_that_needs_nothing_is_left_alone():
    fitting, refusals = fit("8.5", ONE.format("s = Shape(x)\n y = Reshape(x, s)"))
    assert (fitting.rewrites, refusals) == ([], "")
