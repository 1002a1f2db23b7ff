"""From what a target measures to what a search decides by."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.graphs import normal, write_model
from trtbuild.board.job.tuning.request import Measurement
from trtbuild.board.job.tuning.worker import other_routes
from trtbuild.graph import files
from trtbuild.tuning.layer_times import node_times, product_times
from trtbuild.tuning.profiles import shapes_in_use, with_fixed_profiles
from trtbuild.tuning.rewrites import REWRITES
from trtbuild.tuning.settings import has_sparse_weights
from trtbuild.tuning.speedup import speedup

CHAIN = """net (float[1,8,4,4] x) => (float[1,8,4,4] y) {
    a = Conv(x, w)  s = Sigmoid(a)  m = Mul(a, s)  t = Softmax(m)  y = Conv(t, w) }"""


def chain(weights=None):
    return files.load(write_model(CHAIN, w=normal(8, 8, 1, 1) if weights is None else weights).absolute())


@pytest.mark.parametrize(
    "middle",
    [
        {"name": "PWN(PWN(s_node), m_node) + t_node"},
        {"name": "{ForeignNode[s_node...t_node]}"},
        {"name": "__myl_fused_0", "nodes": ["s_node", "m_node", "t_node"]},
    ],
)
def test_each_release_names_its_layers_in_its_own_way(middle):
    reformat = {"name": "Reformatting CopyNode for Input Tensor 0 to y_node", "ms": 2.0, "reformat": True}
    layers = [{"name": "a_node", "ms": 4.0}, middle | {"ms": 3.0}, reformat, {"name": "y_node", "ms": 8.0}]
    assert node_times(chain(), layers) == {"a_node": 4, "s_node": 1, "m_node": 1, "t_node": 1, "y_node": 10}
    assert product_times(chain(), layers) == {"a_node": 7, "y_node": 10}


def test_no_time_is_lost_with_layers_that_name_no_node():
    layers = [{"name": name, "ms": 5.0} for name in ("a_node", "unknown", "y_node", "unknown too")]
    times = node_times(chain(), layers)
    assert (times["m_node"], sum(times.values())) == (1, 20)


def test_a_gain_counts_only_beyond_the_noise():
    steady = Measurement([[1.0] * 10])
    assert speedup(steady, Measurement([[0.98] * 8 + [5.0] * 2])).is_real
    assert not speedup(steady, Measurement([[0.998] * 10])).is_real
    uneven = speedup(steady, Measurement([[0.85, 1.1] * 5]))
    assert uneven.factor > 1.05 and not uneven.is_real
    assert not speedup(steady, Measurement([], "it crashed")).is_real


def profile(name, index, *sizes):
    shapes = {point: [size, 3] for point, size in zip(("min", "opt", "max"), sizes, strict=True)}
    return {"name": name, "index": index, "shapes": {"x": shapes}}


def test_fixed_profiles_come_after_the_recipes_own():
    own = [profile("one", 0, 1, 1, 1), profile("rig", 1, 1, 4, 8)]
    assert list(shapes_in_use(own, [])) == ["one", "rig@4", "rig@8"]
    assert with_fixed_profiles(own, shapes_in_use(own, [1, 6, 9])) == [*own, profile("rig@6", 2, 6, 6, 6)]


@pytest.mark.parametrize(("kept", "is_sparse"), [([1, 0, 0, 1] * 2, True), ([1, 1, 1, 1, 0, 0, 0, 0], False)])
def test_sparse_weights_have_two_zeros_in_every_four(kept, is_sparse):
    assert has_sparse_weights(chain(normal(8, 8, 1, 1) * np.float32(kept)[:, None, None])) == is_sparse


def test_only_settings_that_list_their_values_give_routes():
    settings = [
        {"option": "-fuse", "allowed_values": "-fuse=[on|off]", "default_value": "on"},
        {"option": "-tile", "allowed_values": "-tile=[1...64]", "default_value": 8},
    ]
    assert other_routes(json.dumps({"tuner_options": settings})) == ["-fuse=off"]
    assert other_routes("") == []


def test_every_rewrite_is_documented():
    page = (Path(__file__).parents[2] / "docs/tuning.md").read_text()
    assert [name for name in REWRITES if f"`{name}`" not in page] == []
