import shutil

import onnx
import pytest

from support.plugin_cases import CASES
from trtbuild import UnavailableError
from trtbuild.plugin_ops import library, library_sources, needed_creators


def test_sources_are_found_inside_an_installed_package(tmp_path, monkeypatch):
    checkout, installed = library_sources(), tmp_path / "site-packages" / "trtbuild" / "plugin_ops"
    monkeypatch.setattr(library, "_HERE", installed)
    with pytest.raises(UnavailableError, match="missing"):
        library_sources()
    shutil.copytree(checkout, installed / "cuda")
    assert library_sources() == installed / "cuda"


def test_a_model_needs_the_operators_that_nothing_else_defines():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13, "local": 1, "other": 1]>
        model (float[1] x) => (float[1] y) {
            a = Relu(x)
            b = local.Wrapped(a)
            y = other.Direct<plugin_version = "3">(b)
        }
        <domain: "local", opset_import: ["other": 1]>
        Wrapped (x) => (y) { y = other.Inner(x) }
    """)
    assert needed_creators(model) == [("Direct", "3"), ("Inner", "1")]


@pytest.mark.parametrize(
    ("case", "op", "attributes"),
    [
        (
            "yolo",
            "BuildEngineYoloDetect",
            "anchor_counts anchors candidates classes input_size iou max_detections new_coords scale_x_y score softmax",
        ),
        (
            "camera-nv12-pitched",
            "BuildEngineCamera",
            "colour fill frame_size layout offset output_size pitch scale window",
        ),
        ("proposal", "BuildEngineProposal", "anchors candidates input_size iou max_proposals min_size stride"),
        ("crops", "BuildEngineCropAndResize", "crop_size input_size"),
        ("voxelize", "BuildEngineVoxelize", "cell centre_offsets columns grid pillars points range"),
    ],
)
def test_the_names_that_saved_engines_depend_on(case, op, attributes):
    model = CASES[case]()[0]
    onnx.checker.check_model(model)
    assert needed_creators(model) == [(op, "1")]
    assert {each.name for each in model.graph.node[0].attribute} == {*attributes.split(), "plugin_version"}
