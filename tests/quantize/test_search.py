import numpy as np
import pytest

from support.graphs import normal, run_file, run_graph, write_model
from support.quantized import X, loader, quantized, scheme_of, weights
from trtbuild.quantize.distortion import Distortion
from trtbuild.quantize.search import Search
from trtbuild.quantize.simulator import Simulator

IO = "net (float[N,16,8,8] x) => (float[N,?,?,?] y)"
W = (16, 16, 1, 1)


def search_of(scheme, x=X, seconds=100):
    graph = loader()()
    return Search(Simulator(graph, scheme, ["y"]), Distortion(graph, ["y"]), [{"x": row[None]} for row in x], seconds)


def test_the_simulator_gives_what_the_whole_graph_gives_with_a_branch_in_it():
    text = """{ a = Conv(x, w1)  b = Relu(a)  c = Conv<pads=[1,1,1,1]>(b, w2)  d = Add(c, x)
                y = If<then_branch = t () => (float[N,16,8,8] u) { u = Sub(d, a) },
                       else_branch = e () => (float[N,16,8,8] v) { v = Neg(d) }>(yes) }"""
    weights(
        IO + text,
        w1=normal(*W) * np.geomspace(1, 50, 16, dtype="f4")[:, None, None, None],
        w2=(16, 16, 3, 3),
        yes=np.array(True),
    )
    scheme = scheme_of()
    simulator = Simulator(loader()(), scheme, ["y"])
    exact, rounded = run_file("model.onnx", x=X)["y"], run_graph(quantized(scheme), x=X)["y"]
    assert np.allclose(simulator.finish([{"x": X}])[0]["y"], exact, atol=1e-3)
    assert np.std(simulator.finish([{"x": X}], scheme.sites)[0]["y"] - rounded) < np.std(exact - rounded) / 3


def test_a_size_may_cross_layers_to_a_resize_and_differ_between_samples():
    """As in SegFormer's head, which enlarges every level to the size of the first."""
    text = """{ s = Shape<start=2>(x)  a = Conv<strides=[2,2]>(x, w1)  b = Conv(a, w2)
                n = Shape<end=2>(b)  z = Concat<axis=0>(n, s)  y = Resize<mode="linear">(b, , , z) }"""
    weights(IO.replace("8,8", "H,W") + text, w1=W, w2=W)
    scheme, feeds = scheme_of(), [{"x": X}, {"x": X[:, :, :6]}]
    simulator = Simulator(loader()(), scheme, ["y"])
    for feed, found in zip(feeds, simulator.finish(feeds, scheme.sites), strict=True):
        exact, rounded = run_file("model.onnx", **feed)["y"], run_graph(quantized(scheme), **feed)["y"]
        assert np.std(found["y"] - rounded) < np.std(exact - rounded) / 3


def test_a_list_of_indices_may_differ_in_length_between_samples():
    text = """net (float[N,16,8,8] x, int64[K] i) => (float[?,?,?,?] y) {
                  a = Conv(x, w1)  b = Conv(a, w2)  y = Gather<axis=1>(b, i) }"""
    weights(IO + "{ a = Conv(x, w1)  b = Conv(a, w2)  y = Identity(b) }", w1=W, w2=W)
    scheme, feeds = scheme_of(), [{"x": X, "i": np.arange(count)} for count in (2, 3, 12)]
    weights(text, w1=W, w2=W)
    for feed, found in zip(feeds, Simulator(loader()(), scheme, ["y"]).finish(feeds), strict=True):
        assert np.allclose(found["y"], run_file("model.onnx", **feed)["y"], atol=1e-3)


@pytest.mark.parametrize(
    ("node", "shape"),
    [("Conv<pads=[2,2,2,2], dilations=[2,2]>", (32, 16, 3, 3)), ("Conv<group=2>", (32, 8, 3, 3)), ("MatMul", (8, 32))],
)
def test_fitted_weights_and_biases_lose_less_on_other_samples(node, shape):
    """The inputs go together and have a mean, as activations do. Being whole steps, they add no error."""
    weights(IO + f"{{ y = {node}(x, w) }}", w=shape)
    own, other = (
        np.rint(60 + 15 * normal(32, 1, 8, 1, seed=seed) + normal(32, 16, 8, 8, seed=seed)).clip(0, 126)
        for seed in (0, 1)
    )
    scheme = scheme_of(own)
    scheme.factors.clear()
    scheme.limits["x"]["max"] = 127.0

    def error():
        return np.square(run_graph(quantized(scheme), x=other)["y"] - run_file("model.onnx", x=other)["y"]).mean()

    nearest = error()
    search_of(scheme, own).fit()
    assert error() < nearest / 5


def test_a_tensor_gets_the_calibrator_that_serves_the_answers():
    """Its outlier is flattened by the Tanh after it, so a narrow range costs nothing."""
    weights(IO + "{ a = Conv(x, w)  y = Tanh(a) }", w=W)
    x = normal(16, 16, 8, 8)
    x[0, :, 0, 0] = 60
    search = search_of(scheme := scheme_of(x), x)
    search.fit()
    sensitivity = search.measure()
    before = dict(sensitivity)
    search.choose_calibrators(sensitivity)
    assert scheme.calibrators["x"] != "max" and sensitivity["a"] < before["a"] / 2


def test_a_search_that_is_out_of_time_stops_and_says_so():
    weights(IO + "{ y = Conv(x, w) }", w=W)
    search = search_of(scheme := scheme_of(), seconds=1e-9)
    search.fit()
    assert (search.measure(), scheme.levels, search.is_cut_short) == ({}, {}, True)


def test_behind_an_argmax_a_thin_class_counts_as_much_as_a_wide_one():
    write_model("net (float[1,2,50,50] x) => (int64[1,50,50] y) { s = Identity(x)  y = ArgMax<axis=1, keepdims=0>(s) }")
    distortion = Distortion(loader()(), ["y"])
    scores = np.zeros((1, 2, 50, 50), np.float32)
    scores[0, 0], scores[0, 1, :, 0] = 5, 10
    assert distortion([{"s": scores}], [{"s": scores}]) == 0
    assert distortion([{"s": scores}], [{"s": scores * np.float32([1, 0])[:, None, None]}]) > 0.3
