"""Each layer against its definition, written out in NumPy."""

import numpy as np
import pytest

from support.darknet import forward
from support.graphs import normal
from trtbuild.sources.darknet.activations import ACTIVATIONS

X = normal(2, 4, 6, 8) * 3


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


DEFINITIONS = {
    "elu": lambda x: np.where(x >= 0, x, np.exp(x) - 1),
    "gelu": lambda x: 0.5 * x * (1 + np.tanh(0.797885 * x + 0.035677 * x**3)),
    "hard_mish": lambda x: np.select([x > 0, x > -2], [x, x * x / 2 + x], 0),
    "hardtan": lambda x: x.clip(-1, 1),
    "leaky": lambda x: np.where(x > 0, x, 0.1 * x),
    "lhtan": lambda x: np.select([x < 0, x > 1], [0.001 * x, 0.001 * (x - 1) + 1], x),
    "linear": lambda x: x,
    "loggy": lambda x: 2 * sigmoid(x) - 1,
    "logistic": sigmoid,
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "normalize_channels": lambda x: x.clip(0) / (x.clip(0).sum(1, keepdims=True) + 1e-4),
    "plse": lambda x: np.select([x < -4, x > 4], [0.01 * (x + 4), 0.01 * (x - 4) + 1], 0.125 * x + 0.5),
    "ramp": lambda x: x * (x > 0) + 0.1 * x,
    "relie": lambda x: np.where(x > 0, x, 0.01 * x),
    "relu": lambda x: x.clip(0),
    "relu6": lambda x: x.clip(0, 6),
    "revleaky": lambda x: np.where(x > 0, x, 0.1 * x),
    "selu": lambda x: 1.0507 * np.where(x >= 0, x, 1.6732 * (np.exp(x) - 1)),
    "stair": lambda x: np.floor(x / 2) + np.where(np.floor(x) % 2, x - np.floor(x), 0),
    "swish": lambda x: x * sigmoid(x),
    "tanh": np.tanh,
}


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    assert_close(forward(f"[activation] activation={name}", X), DEFINITIONS[name](X))


def test_a_grouped_route_takes_its_share_of_each_source():
    layers = "[dropout] [activation] activation=relu [route] layers=-1,0 groups=2 group_id=1"
    assert_close(forward(layers, X), np.concatenate([X.clip(0)[:, 2:], X[:, 2:]], 1))


def test_maxpool_of_stride_one_keeps_the_size_and_padding_never_wins():
    x = -1 - np.abs(normal(1, 2, 13, 13))
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 2), (2, 3))
    assert_close(forward("[maxpool] size=2 stride=1", x), windows.max((4, 5)))


@pytest.mark.parametrize(
    ("settings", "size"), [("size=2 stride=2", 4), ("size=3 stride=2 padding=0", 3), ("size=5", 7)]
)
def test_maxpool_sizes_on_an_odd_map(settings, size):
    assert forward(f"[maxpool] {settings}", normal(1, 1, 7, 7)).shape == (1, 1, size, size)


def test_pooling_across_channels_and_local_averages():
    assert_close(forward("[maxpool] maxpool_depth=1 out_channels=2", X), np.maximum(X[:, :2], X[:, 2:]))
    assert_close(forward("[local_avgpool] size=2 stride=2", X), X.reshape(2, 4, 3, 2, 4, 2).mean((3, 5)))


def test_shortcuts_of_unequal_width_add_the_channels_that_both_have():
    half = "[dropout] [route] layers=-1 groups=2 group_id=1"
    assert_close(forward(f"{half} [shortcut] from=0", X), X[:, 2:] + X[:, :2])
    wider = X + np.pad(X[:, 2:], [(0, 0), (0, 2), (0, 0), (0, 0)])
    assert_close(forward(f"{half} [route] layers=0 [shortcut] from=1 activation=relu", X), wider.clip(0))


def test_a_shortcut_from_a_larger_map_takes_every_other_cell():
    pooled = X.reshape(2, 4, 3, 2, 4, 2).max((3, 5))
    assert_close(forward("[dropout] [maxpool] size=2 stride=2 [shortcut] from=0", X), pooled + X[..., ::2, ::2])


def test_a_weighted_shortcut():
    layers = (
        "[dropout] [activation] activation=relu [shortcut] from=0 weights_type=per_feature weights_normalization=relu"
    )
    assert_close(forward(layers, X, [1, 3]), (X.clip(0) + 3 * X) / 4.0001)


def test_attention_layers():
    assert_close(forward("[dropout] [avgpool] [scale_channels] from=0", X), X * X.mean((2, 3), keepdims=True))
    assert_close(forward("[dropout] [activation] activation=logistic [sam] from=0", X), X * sigmoid(X))


def test_reorg3d_upsample_and_crop():
    cells = [X[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
    assert_close(forward("[reorg3d] stride=2", X), np.concatenate(cells, 1))
    assert_close(forward("[upsample] stride=3 scale=0.5", X), X.repeat(3, 2).repeat(3, 3) / 2)
    assert_close(forward("[crop] crop_height=2 crop_width=4", X), X[..., 2:4, 2:6] * 2 - 1)


@pytest.mark.parametrize("setting", ["batch_normalize=1", "batch_normalize=2", "cbn=1"])
def test_batch_norm_of_any_kind_is_folded_into_a_depthwise_convolution(setting):
    bias, scale, mean, kernel = normal(4, 4)[:, :, None, None]
    variance = np.array([1, 2, 1e-6, 0.5], np.float32)[:, None, None]
    layers = f"[convolutional] filters=4 groups=4 size=1 {setting} activation=linear"
    expected = (X * kernel - mean) / np.sqrt(variance + 1e-6) * scale + bias
    np.testing.assert_allclose(forward(layers, X, bias, scale, mean, variance, kernel), expected, rtol=1e-4, atol=1e-3)


def test_dilation_strides_and_shared_weights():
    kernel = np.zeros((3, 3))
    kernel[0, 0] = 2
    layer = "[conv] size=3 pad=1 dilation=2 activation=linear"
    x = X[:, :1]
    once = np.pad(2 * x, [(0, 0), (0, 0), (2, 0), (2, 0)])[..., :6, :8]
    assert_close(forward(f"{layer} stride_x=2", x, [0], kernel), once[..., ::2])
    twice = np.pad(2 * once, [(0, 0), (0, 0), (2, 0), (2, 0)])[..., :6, :8]
    assert_close(forward(f"{layer} {layer} share_index=-1", x, [0], kernel), twice)


def test_a_classifier_ends_in_a_row_per_sample():
    bias, kernel = normal(5), normal(5, 192) / 10
    logits = (X.reshape(2, -1) @ kernel.T + bias) / 2
    expected = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert_close(
        forward("[connected] output=5 activation=linear [softmax] temperature=2 [cost]", X, bias, kernel), expected
    )


def test_a_batchnorm_layer_a_flipped_kernel_and_scaled_shortcut_terms():
    bias, scale, mean, variance = np.abs(normal(4, 4))[:, :, None, None]
    assert_close(
        forward("[batchnorm]", X, bias, scale, mean, variance), (X - mean) / np.sqrt(variance + 1e-6) * scale + bias
    )
    kernel = normal(4, 2)
    layers = "[conv] filters=2 flipped=1 activation=linear"
    assert_close(forward(layers, X, [0, 0], kernel), np.einsum("nchw,cf->nfhw", X, kernel))
    assert_close(
        forward("[dropout] [activation] activation=relu [shortcut] from=0 alpha=2 beta=3", X), 2 * X.clip(0) + 3 * X
    )
