import numpy as np
import pytest

from support.graphs import normal, run_file, run_graph
from support.quantized import X, loader, quantized, scheme_of, weights
from trtbuild.board.base.errors import Error
from trtbuild.quantize.calibration import calibrate
from trtbuild.quantize.scheme import Scheme, Site

UNEVEN = np.geomspace(1, 100, 16, dtype=np.float32)


def ranges_of(feeds):
    weights("net (float[N] x) => (float[N] y) { y = Neg(x) }")
    scheme = Scheme("int8", [Site("y", [("y", 0, "y")], [], 0, 0)], 0, [])
    calibrate(loader(), scheme, feeds, "max")
    return scheme.limits["y"]


def test_calibration_streams_and_only_max_follows_one_outlier():
    found = ranges_of(lambda: ({"x": np.append(normal(200_000, seed=n), np.float32(20 * (n == 3)))} for n in range(5)))
    for method, low, high in [("max", 20, 20.2), ("percentile", 3.7, 4.1), ("mse", 4, 12), ("entropy", 3, 7)]:
        assert low <= found[method] <= high


def test_a_tensor_that_is_not_finite_is_named():
    with pytest.raises(Error, match="'y' holds NaN or infinity"):
        ranges_of(lambda: [{"x": np.float32([1, np.inf])}])


@pytest.mark.parametrize(
    ("middle", "folds"),
    [
        ("b = Relu(a)", True),
        ("n = BatchNormalization(a, one, one, one, one)  b = LeakyRelu(n)", True),
        ("s = Sigmoid(a)  b = Mul(a, s)", False),
    ],
)
def test_equalisation_saves_the_quiet_channels_and_folds_where_that_is_exact(middle, folds):
    text = f"net (float[N,16,8,8] x) => (float[N,?,?,?] y) {{ a = Conv(x, w1)  {middle}  y = Conv<group=16>(b, w2) }}"
    loud, soft = (UNEVEN[:, None, None, None] ** power for power in (1, -1))
    weights(text, w1=normal(16, 16, 1, 1) * loud, w2=normal(16, 1, 3, 3) * soft, one=np.ones(16, np.float32))
    expected, scheme = run_file("model.onnx", x=X)["y"], scheme_of()
    graph = quantized(scheme)
    assert any(node.name.startswith("int8/Mul") for node in graph.nodes) != folds
    error = np.abs(run_graph(graph, x=X)["y"] - expected).mean()
    scheme.factors.clear()
    scheme.limits["b"]["max"] = float(np.abs(run_graph_at("b")).max())
    assert error < np.abs(run_graph(quantized(scheme), x=X)["y"] - expected).mean() / 3


def run_graph_at(name):
    graph = loader()()
    graph.outputs = [graph.tensors()[name]]
    return run_graph(graph, x=X)[name]


def test_smoothing_folds_into_a_layer_normalization():
    text = "net (float[N,T,16] x) => (float[N,T,32] y) { n = LayerNormalization(x, gain, bias)  y = MatMul(n, w) }"
    weights(text, gain=UNEVEN, bias=(16,), w=normal(16, 32) / UNEVEN[:, None])
    x = normal(2, 32, 16)
    graph, expected = quantized(scheme_of(x)), run_file("model.onnx", x=x)["y"]
    assert "Mul" not in [node.op for node in graph.nodes]
    assert np.std(run_graph(graph, x=x)["y"] - expected) < 0.02 * np.std(expected)


def test_a_channel_that_is_quiet_only_by_chance_is_not_clipped_on_other_samples():
    """Deep in a classifier, each channel answers to few pictures."""
    weights(
        "net (float[N,64,2,2] x) => (float[N,?,?,?] y) { a = Relu(x)  y = Conv<group=64, pads=[1,1,1,1]>(a, w) }",
        w=(64, 1, 3, 3),
    )
    x = np.abs(normal(64, 64, 2, 2)) * (0.02 + np.eye(64, dtype="f4"))[..., None, None]
    graph, expected = quantized(scheme_of(x[:8])), run_file("model.onnx", x=x[8:])["y"]
    assert np.std(run_graph(graph, x=x[8:])["y"] - expected) < 0.2 * np.std(expected)
