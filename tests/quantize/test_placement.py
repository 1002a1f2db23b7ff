import numpy as np
import onnx
import pytest

from support.graphs import normal, run_file, run_graph
from support.quantized import X, quantized, scales_read, scheme_of, weights
from trtbuild.board.differences.tensors import relative_error
from trtbuild.graph import files

IO = "net (float[N,16,8,8] x) => (float[N,?,?,?] y)"
W = (16, 16, 1, 1)
RESIDUAL = (
    IO
    + """{ a = Conv(x, w1)  b = Relu(a)  c = Conv(b, w2)  short = Conv(x, w3)  d = Add(short, c)  e = Relu(d)
           y = GlobalAveragePool(e) }"""
)


def is_close(graph, x=X, most=0.03):
    return 1e-4 < relative_error(run_file("model.onnx", x=x)["y"], run_graph(graph, x=x)["y"]) < most


@pytest.mark.parametrize("precision", ["int8", "fp8"])
def test_only_the_shorter_path_into_a_residual_add_is_quantized(precision, tmp_path):
    weights(RESIDUAL, w1=W, w2=W, w3=W)
    graph = quantized(scheme_of(precision=precision))
    read = scales_read(graph)
    assert read["d"][0] and not read["d"][1]
    assert read["a"][0] == read["short"][0]
    assert read["b"] == read["e"] == [None]
    assert bool(read["y"][0]) == (precision == "int8")
    files.save(graph, tmp_path / "small.onnx")
    onnx.checker.check_model("small.onnx", full_check=True)
    assert is_close(graph)


def test_a_layer_in_fp16_takes_the_pairs_that_served_it_along():
    weights(RESIDUAL, w1=W, w2=W, w3=W)
    scheme = scheme_of()
    read = scales_read(quantized(scheme, ["c"]))
    assert not any([*read["c"], *read["d"], *read["y"]])
    assert (scheme.macs, scheme.share(["c"])) == (3 * 4 * 16 * 16 * 64, 2 / 3)
    assert [site.nodes for site in scheme_of(kept={"a", "c"}).sites if site.nodes] == [["short_node"]]


def test_silu_stays_whole_and_one_scale_crosses_concat_pooling_and_resize():
    text = """{ a = Conv(x, w1)  s = Sigmoid(a)  b = Mul(a, s)  p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(b)
                c = Conv(p, w2)  u = Resize(c, , twice)  j = Concat<axis=1>(b, u)  y = Conv(j, w3) }"""
    weights(IO + text, w1=W, w2=W, w3=(16, 32, 1, 1), twice=np.float32([1, 1, 2, 2]))
    graph = quantized(scheme_of())
    read = scales_read(graph)
    assert not any(read["s"] + read["b"])
    assert read["c"][0] == read["y"][0] == read["p"][0] == read["u"][0] != read["a"][0]
    assert is_close(graph)


def test_an_add_after_an_activation_reads_both_inputs_quantized():
    weights(IO + "{ a = Conv(x, w1)  s = Sigmoid(a)  b = Mul(a, s)  d = Add(x, b)  y = Conv(d, w2) }", w1=W, w2=W)
    assert all(scales_read(graph := quantized(scheme_of()))["d"])
    assert is_close(graph)


def test_a_far_narrower_tensor_keeps_its_own_scale():
    text = "{ a = Conv(x, w1)  b = Conv(a, w2)  j = Concat<axis=1>(a, b)  y = Conv(j, w3) }"
    weights(IO + text, w1=W, w2=normal(*W) * 10, w3=(16, 32, 1, 1))
    read = scales_read(quantized(scheme_of()))
    assert read["y"][0] > 10 * read["b"][0]


@pytest.mark.parametrize(
    ("node", "shape", "is_quantized"),
    [
        ("ConvTranspose<strides=[2,2]>", (16, 24, 2, 2), True),
        ("ConvTranspose<strides=[2,2]>", (16, 18, 2, 2), False),
        ("Conv<group=16>", (16, 1, 3, 3), True),
        ("Conv<group=16>", (16, 1, 1, 3), False),
        ("Conv<group=2>", (32, 8, 3, 3), True),
        ("Conv", (2, 16, 1, 1), False),
        ("MatMul", (8, 32), False),
    ],
)
def test_what_would_be_slower_is_left_out(node, shape, is_quantized):
    weights(IO + f"{{ a = Conv(x, w1)  y = {node}(a, w2) }}", w1=W, w2=shape)
    graph = quantized(scheme_of())
    assert bool(scales_read(graph)["y"][0]) == is_quantized
    assert is_close(graph)


@pytest.mark.parametrize(("tokens", "is_quantized"), [(32, True), (513, False)])
def test_the_two_products_of_attention_go_together(tokens, is_quantized):
    text = """net (float[N,T,16] x) => (float[N,T,16] y) {
        q = MatMul(x, w1)  k = Transpose<perm=[0,2,1]>(x)  s = MatMul(q, k)  m = Mul(s, c)  p = Softmax(m)
        y = MatMul(p, x) }"""
    weights(text, w1=(16, 16), c=np.float32(0.25))
    x = normal(1, tokens, 16)
    scheme = scheme_of(x)
    read = scales_read(graph := quantized(scheme))
    assert list(map(bool, read["s"] + read["y"])) == [is_quantized] * 4
    assert read["m"] == [None, None] and len(scheme.sites) == 1
    assert is_close(graph, x, 0.05)
