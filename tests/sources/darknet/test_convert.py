"""Whole networks, with OpenCV as the oracle."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.darknet import RECIPES, converted, opencv_outputs
from support.graphs import run_graph
from trtbuild import pictures
from trtbuild.graph import files
from trtbuild.sources.darknet.convert import convert

CFGS = """darknet19 yolo-fastest-1.1 yolo-fastest-1.1-xl yolov2 yolov2-tiny yolov3 yolov3-spp yolov3-tiny yolov4
    yolov4-csp yolov4-tiny""".split()  # noqa: SIM905
STRETCH = {"resize": "stretch", "fill": 0, "channels": "rgb", "scale": 1 / 255, "mean": [0], "std": [1]}


def test_every_reference_cfg_is_listed(shared_data):
    assert sorted(path.stem for path in (shared_data / "darknet").glob("*.cfg")) == sorted(CFGS)


@pytest.mark.parametrize("name", CFGS)
def test_raw_outputs_match_opencv(shared_data, name):
    cfg, trained = (shared_data / f"darknet/{name}.{suffix}" for suffix in ("cfg", "weights"))
    result = converted(cfg, trained if trained.exists() else None)
    x, _ = pictures.to_input(
        pictures.open_picture(shared_data / "images/dog.jpg"), result.graph.inputs[0].shape, "float32", STRETCH
    )
    ours = run_graph(result.graph, images=x)
    theirs = opencv_outputs(cfg, trained if trained.exists() else "net.weights", x)
    assert len(ours) == len(theirs) == max(1, len(result.heads))
    for actual, expected in zip(ours.values(), theirs, strict=True):
        assert np.abs(actual - expected.reshape(actual.shape)).max() <= 1e-4 * np.ptp(expected)
    Path("net.weights").unlink(missing_ok=True)


@pytest.mark.parametrize("name", ["yolov2", "yolov4-tiny"])
def test_a_size_that_is_not_square_in_a_batch(shared_data, name):
    text = (shared_data / f"darknet/{name}.cfg").read_text()
    Path("wide.cfg").write_text(re.sub(r"height *=.*", "height=96", re.sub(r"width *=.*", "width=160", text)))
    x = np.random.default_rng(0).random((2, 3, 96, 160), np.float32)
    ours = run_graph(converted(shared_data / f"darknet/{name}.cfg", width=160, height=96).graph, images=x)
    for actual, expected in zip(ours.values(), opencv_outputs("wide.cfg", "net.weights", x), strict=True):
        assert np.abs(actual - expected).max() <= 1e-4 * np.ptp(expected)
    Path("net.weights").unlink()


def test_our_yolov3_cfg_consumes_exactly_the_official_file():
    assert 20 + 4 * convert(RECIPES / "yolov3.cfg").weights.count == 248_007_048


def test_our_yolov3_cfg_is_the_reference_network(shared_data):
    ours = converted(RECIPES / "yolov3.cfg")
    reference = converted(shared_data / "darknet/yolov3.cfg", "net.weights", width=608, height=608)
    assert ours.heads == reference.heads
    assert files.to_skeleton(ours.graph)[0] == files.to_skeleton(reference.graph)[0]
    assert [(b.role, b.start) for b in ours.weights.blocks] == [(b.role, b.start) for b in reference.weights.blocks]
    Path("net.weights").unlink()


def test_the_graph_is_valid_onnx(shared_data):
    files.save(converted(shared_data / "darknet/yolov4-tiny.cfg").graph, Path("net.onnx"), one_file=True)
    onnx.checker.check_model("net.onnx", full_check=True)
    graph = onnx.load("net.onnx").graph
    assert [value.name for value in [*graph.input, *graph.output]] == ["images", "head0", "head1"]
