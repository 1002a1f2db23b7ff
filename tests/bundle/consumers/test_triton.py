"""Every config is parsed with Triton's own protobuf schema."""

import runpy
import sys
from pathlib import Path

import pytest
from google.protobuf import text_format

import trtbuild
from support.needs import need
from support.reported import DETECTIONS, bundle, detector, plugins, profile, result, tensor
from trtbuild.board.builders.request import Request
from trtbuild.board.targets.machine import Machine
from trtbuild.bundle.consumers import Consumer, package
from trtbuild.reporting import write_reports

SCHEMA = Path(sys.prefix, "share/report-tests/tritonclient/grpc/model_config_pb2.py")
X = tensor("x", "input", "float32", -1, 3)


@pytest.fixture(scope="module")
def packaged():
    schema = runpy.run_path(need(SCHEMA, "reports"))

    def make(folder, out="models"):
        made = package(str(folder), Consumer.triton, Path(out))
        config = text_format.Parse((made.folder / "config.pbtxt").read_text(), schema["ModelConfig"]())
        listed = [*config.input, *config.output]
        return made, config, {x.name: (schema["DataType"].Name(x.data_type), list(x.dims)) for x in listed}

    return make


def model(*tensors, batches=((1, 4),), **changes):
    profiles = [profile(index, *sizes, x=(3,)) for index, sizes in enumerate(batches)]
    return bundle(engine={"tensors": list(tensors), "profiles": profiles}, **changes)


def test_a_detector(packaged):
    made, config, tensors = packaged(detector())
    assert (config.name, config.platform, config.max_batch_size) == (made.folder.name, "tensorrt_plan", 4)
    assert tensors == {
        "images": ("TYPE_FP32", [3, 48, 64]),
        "num_detections": ("TYPE_INT32", [1]),
        "boxes": ("TYPE_FP32", [4, 4]),
        "scores": ("TYPE_FP32", [4]),
        "classes": ("TYPE_INT32", [4]),
    }
    assert trtbuild.verify(made.folder / "1" / config.default_model_filename)
    assert made.setup.warnings == []


def test_int64_follows_the_engine_and_the_difference_between_targets_is_flagged(packaged):
    """https://github.com/triton-inference-server/server/issues/7307"""
    graph = {"inputs": [{"name": "x", "dtype": "int64", "shape": [-1, 3]}], "outputs": []}
    folders = []
    for target, version, expected in (("old", "8.6.13.3", "INT32"), ("new", "10.3.0.30", "INT64")):
        request = Request(**{**dict.fromkeys(Request._fields), "machine": Machine("trtexec", version), "graph": graph})
        folders.append(model(*request.tensors(), target=target, version=version))
        made, _, tensors = packaged(folders[-1], target)
        assert tensors["x"][0] == f"TYPE_{expected}"
        assert f"clients must use {expected} for 'x'" in made.setup.warnings[0]
    assert write_reports([result(*folders)]).notes == ["net: the tensor x is int32 on old, int64 on new"]


@pytest.mark.parametrize(
    ("batches", "largest", "gathers"),
    [([(1, 1)], 0, False), ([(1, 1), (2, 8)], 8, True), ([(1, 1), (8, 8)], 0, False), ([(2, 4)], 0, False)],
)
def test_requests_are_gathered_only_into_batches_that_a_profile_has(packaged, batches, largest, gathers):
    """Triton's auto-complete gathers them wherever `max_batch_size` is above 1, unless whole shapes say otherwise."""
    _, config, tensors = packaged(model(X, batches=batches))
    assert tensors["x"][1] == ([3] if gathers else [-1, 3])
    assert (config.max_batch_size, config.HasField("dynamic_batching")) == (largest, gathers)
    assert list(config.instance_group[0].profile) == [str(index) for index in range(len(batches))]


def test_rows_that_are_not_known_to_be_independent_are_not_batched(packaged):
    _, config, tensors = packaged(model(X, checks=[{"id": "batch-invariance", "status": "skipped"}]))
    assert (config.max_batch_size, tensors["x"][1]) == (0, [-1, 3])
    _, config, tensors = packaged(model(X, tensor("total", "output", "float32", 1)), "other")
    assert (config.max_batch_size, tensors["total"][1]) == (0, [1])


def test_odd_names_labels_and_one_value_a_row(packaged):
    odd = 'a"b\\c\n} é:0'
    outputs = [tensor(odd, "output", "float16", -1), tensor("logits", "output", "float32", -1, 2)]
    made, config, tensors = packaged(model(X, *outputs, model={"labels": ["chat", "bête"]}))
    assert tensors[odd] == ("TYPE_FP16", [1]) and config.output[0].HasField("reshape")
    assert (made.folder / config.output[1].label_filename).read_text() == "chat\nbête\n"


def test_the_dla_core_is_selected(packaged):
    (device,) = packaged(detector(engine={"options": {"dla_core": 1}}))[1].instance_group[0].secondary_devices
    assert (device.kind, device.device_id) == (device.KIND_NVDLA, 1)


def test_plugins_come_with_a_loader(packaged):
    made, _, _ = packaged(model(X, **plugins({"libyolo.so": "int x;"})))
    assert (made.folder / "plugin_files.inc").read_text() == '"1/plugins/libyolo.so",\n'
    assert "--backend-config=tensorrt,plugins=" in made.setup.notes[-1]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (tensor("y", "output", "fp8", -1, 2), "no type for the fp8"),
        (tensor("y", "output", "float32"), "is a scalar"),
        ({**tensor("y", "output", "float32"), "shape": None}, "no shape for the tensor 'y'"),
    ],
)
def test_what_a_config_cannot_describe_is_refused(packaged, output, message):
    with pytest.raises(trtbuild.Error, match=message):
        packaged(model(X, output))


def test_a_rig_of_cameras_with_class_masks(packaged):
    camera = {"format": "uyvy", "width": 8, "height": 6, "shape": [6, 8, 2], "inputs": {"left": "a", "right": "b"}}
    sides = [tensor(name, "input", "uint8", -1, 6, 6, 8, 2) for name in camera["inputs"]]
    engine = {
        "tensors": [*sides, tensor("lanes", "output", "int32", -1, 6, 8)],
        "profiles": [profile(0, 1, 4, left=(6, 6, 8, 2), right=(6, 6, 8, 2))],
    }
    described = {"camera": camera, "segment": {"dtype": "int32"}, "head": {"task": "semantic", "outputs": ["lanes"]}}
    made, _, tensors = packaged(bundle(engine=engine, model=described))
    assert tensors == {**dict.fromkeys(camera["inputs"], ("TYPE_UINT8", [6, 6, 8, 2])), "lanes": ("TYPE_INT32", [6, 8])}
    text = (made.folder / "config.pbtxt").read_text()
    assert text.count("# Raw uyvy frames of 8x6") == 2 and "# The class of each pixel of the frame" in text
    assert made.setup.warnings == []


def test_masks_keypoints_and_rotated_boxes_are_listed_and_explained(packaged):
    shapes = {"masks": [4, 32], "mask_prototypes": [32, 12, 16], "keypoints": [4, 17, 3], "rotated_boxes": [4, 5]}
    extras = [tensor(name, "output", "float32", -1, *shape) for name, shape in shapes.items()]
    made, _, tensors = packaged(detector(engine={"tensors": [X, *DETECTIONS, *extras]}))
    assert {name: tensors[name][1] for name in shapes} == shapes
    assert 'an angle in radians\noutput {\n  name: "rotated_boxes"' in (made.folder / "config.pbtxt").read_text()


def test_triton_keeps_a_state_for_each_sequence(packaged):
    state = [tensor("h", "input", "float32", 1, 8), tensor("h_next", "output", "float32", 1, 8)]
    _, config, tensors = packaged(
        model(X, tensor("y", "output", "float32", -1, 2), *state, model={"state": {"h": "h_next"}})
    )
    assert list(tensors) == ["x", "y"] and config.max_batch_size == 0 and not config.HasField("dynamic_batching")
    (kept,) = config.sequence_batching.state
    assert (kept.input_name, kept.output_name, list(kept.dims)) == ("h", "h_next", [1, 8])
    assert kept.initial_state[0].zero_data and list(kept.initial_state[0].dims) == [1, 8]
