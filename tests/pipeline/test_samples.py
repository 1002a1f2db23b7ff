"""Rigs and sample folders, from a recipe to what the model is fed."""

import json
import os
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from polygraphy.json import save_json

from support.graphs import manifest_of, run_file, small_cnn, write_model, write_recipe
from support.rigs import levels_of, write_picture, write_rig, write_video
from trtbuild import UsageError
from trtbuild.board.base.media import files_below
from trtbuild.board.base.picture_inputs import picture_inputs
from trtbuild.board.job.gpu_checks.references import References
from trtbuild.board.runtime.signature import Signature
from trtbuild.checks.samples import Samples
from trtbuild.feeds import Feeder
from trtbuild.plugin_ops.session import ReferenceSession
from trtbuild.recipe.pictures import Image

UYVY = "format: uyvy, width: 96, height: 64"


def tensors(**shapes):
    return [{"name": name, "dtype": "float32", "shape": shape} for name, shape in shapes.items()]


def streamed(inputs, outputs=None, seeded=0):
    samples = Samples(inputs, outputs or tensors(y=[1, 4]), files_below(Path("in")), Image().model_dump())
    return list(samples.stream({x["name"]: [abs(n) for n in x["shape"]] for x in inputs}, seeded))


def references():
    return References.read("artifacts/net/rtx.samples.npz").groups[0]


@pytest.mark.parametrize(
    "files",
    [
        ["1_left", "1_right", "2_left", "2_right", "3_left", "3_right"],
        ["left/1", "right/1", "left/2", "right/2", "left/3", "right/3"],
        ["Left1", "Right1", "Left2", "Right2", "Left3", "Right3"],
        ["image_2/1", "image_3/1", "image_2/2", "image_3/2", "image_2/3", "image_3/3"],
        ["a/0", "a/1", "b/0", "b/1", "c/0", "c/1"],
        ["1", "2", "3", "4", "5", "6"],
    ],
)
def test_stereo_pictures_pair_up(files):
    for level, name in enumerate(files):
        write_picture(f"in/{name}.png", level)
    samples = streamed(tensors(left=[-1, 3, 24, 40], right=[-1, 3, 24, 40]))
    assert levels_of([list(sample.feed.values()) for sample in samples]) == pytest.approx(range(6), abs=0.01)
    assert not any(sample.seeded for sample in samples)


def test_a_missing_half_of_a_pair_is_an_error():
    for name in ("left/1", "left/2", "right/2"):
        write_picture(f"in/{name}.png", 0)
    with pytest.raises(UsageError, match="do not pair up"):
        streamed(tensors(left=[-1, 3, 24, 40], right=[-1, 3, 24, 40]))


def test_a_video_for_each_camera():
    os.mkdir("in")
    write_video("in/left.mp4", [10, 50, 90])
    write_video("in/right.mp4", [30, 70, 110, 150])
    samples = streamed(tensors(right=[-1, 3, 24, 40], left=[-1, 3, 24, 40]))
    fed = [[sample.feed["left"], sample.feed["right"]] for sample in samples]
    assert levels_of(fed) == pytest.approx(range(10, 111, 20), abs=3)


@pytest.mark.parametrize("shape", [[6, 3, 24, 40], [-1, 6, 3, 24, 40], [1, 6, 24, 40, 3]])
def test_six_cameras_get_six_different_pictures(shape):
    (seeded,) = streamed(tensors(views=shape), seeded=1)
    assert seeded.seeded and seeded.feed["views"].shape == tuple(map(abs, shape))
    assert len(set(levels_of(seeded.feed["views"]))) == 6
    for level in range(4):
        write_picture(f"in/{level}.png", level)
    (real,) = streamed(tensors(views=shape))
    assert levels_of(real.feed["views"]) == pytest.approx([0, 1, 2, 3, 0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("inputs", "outputs", "expected"),
    [
        ({"mix": [1, 257, 1, 2], "inter_cache": [2, 1, 33, 16]}, {"y": [1, 257, 1, 2]}, []),
        ({"mix": [1, 257, 1, 2], "h": [2, 1, 33, 16]}, {"h_out": [2, 1, 33, 16]}, []),
        ({"x": [1, 3, 64, 64], "r": [1, 3, 16, 16]}, {"y": [1, 3, 64, 64], "r_out": [1, 3, 16, 16]}, ["x"]),
        ({"k": [-1, 6, 3, 3], "x": [-1, 6, 3, 64, 64], "pose": [-1, 1, 4, 4]}, {"y": [-1, 9]}, ["x"]),
        ({"x": [1, 3, 64, 64], "mask": [1, 1, 64, 64]}, {"y": [1, 3, 64, 64]}, ["x"]),
        ({"a": [1, 1, 64, 64], "b": [1, 1, 64, 64]}, {"y": [1, 1, 64, 64], "z": [1, 1, 64, 64]}, ["a", "b"]),
    ],
)
def test_what_only_looks_like_a_picture_is_not_fed_one(inputs, outputs, expected):
    assert picture_inputs(tensors(**inputs), tensors(**outputs), {}) == expected
    (sample,) = streamed(tensors(**inputs), tensors(**outputs), seeded=1)
    assert {name: list(x.shape) for name, x in sample.feed.items()} == {n: list(map(abs, s)) for n, s in inputs.items()}


def test_six_cameras_build_with_checks(cli):
    write_rig("six")
    cli(write_recipe())
    assert references()[0].feed["views"].shape == (6, 3, 24, 40)
    assert {check["id"]: check["status"] for check in manifest_of()["checks"]}["input-dependence"] == "pass"


@pytest.mark.parametrize(
    ("model", "named", "frames", "others", "plugin"),
    [
        ("stereo", "inputs: [left, right]", {"left": [2], "right": [2]}, {}, False),
        ("six", "inputs: views", {"frame": [6]}, {}, False),
        ("batches of six", "", {"frame": [2, 6]}, {"k": [2, 6, 3, 3]}, False),
        ("batches of six", "", {"frame": [2, 6]}, {"k": [2, 6, 3, 3]}, True),
        ("state", "", {"frame": [1]}, {"state": [1, 3, 24, 40]}, False),
    ],
)
def test_each_camera_of_a_rig_matches_opencv(cli, model, named, frames, others, plugin):
    write_rig(model)
    camera = f"camera: {{format: nv12, width: 96, height: 64, scale: 1, plugin: {plugin}, {named}}}"
    cli("onnx", write_recipe(camera + "\nplugins: [builtin]" * plugin), "-o", "net.onnx")
    random = np.random.default_rng(0)
    feed = {name: random.integers(16, 236, (*leading, 96, 96), np.uint8) for name, leading in frames.items()}
    given = {name: x.view(np.int32) if plugin else x for name, x in feed.items()}
    given |= {name: np.zeros(shape, np.float32) for name, shape in others.items()}
    y = ReferenceSession(onnx.load("net.onnx")).run(None, given)[0] if plugin else run_file("net.onnx", **given)["y"]
    each = np.stack(list(feed.values()), 1).reshape(-1, 96, 96)
    expected = [cv2.resize(cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12), (40, 24)).transpose(2, 0, 1) for x in each]
    np.testing.assert_allclose(y.reshape(-1, 3, 24, 40), expected, atol=1.5)


@pytest.mark.parametrize(
    ("named", "message"),
    [("", "`inputs: [left, right]`"), ("inputs: [lefft]", "did you mean 'left'")],
)
def test_a_rig_must_name_its_inputs(cli, named, message):
    write_rig("stereo")
    assert message in " ".join(cli(write_recipe(f"camera: {{{UYVY}, {named}}}"), code=2).stderr.split())


def test_a_surround_view_from_pictures_to_run(cli):
    write_rig("batches of six")
    for level in range(12):
        write_picture(f"in/camera{level % 6}/{level // 6}.png", 20 * level)
    write_recipe(f"camera: {{{UYVY}}}\nprecision: fp16\nchecks: {{samples: in}}")
    assert "come with no k" in cli("onnx", "recipe.yaml", "-o", "net.onnx").stderr
    np.savez("in/inputs.npz", k=np.full((6, 3, 3), 7.0))
    np.savez("in/camera0/1.npz", k=np.full((6, 3, 3), 8.0))
    assert "come with no" not in cli("recipe.yaml").stderr
    feeder = Feeder(content := manifest_of(), None)
    takes = feeder.samples([Path("in")], ())
    ran = [run_file("net.onnx", **feeder.read(take).arrays) for take in takes]
    for answers in (ran, [case.expected for case in references()[:2]]):
        assert levels_of([answer["y"] for answer in answers]) == pytest.approx(range(0, 240, 20), abs=1.5)
        assert [answer["z"].mean() for answer in answers] == [7, 8]

    frames = feeder.read(takes[0]).arrays
    frames["frame"].tofile("in/all.uyvy")
    assert np.array_equal(feeder.read([Path("in/all.uyvy")]).arrays["frame"], frames["frame"])
    unbatched = {**frames, "frame": frames["frame"][0]}
    assert Signature(content["engine"], content["model"]["camera"]).arrays(unbatched)["frame"].shape[:2] == (1, 6)
    with pytest.raises(UsageError, match="takes 6 pictures at a time"):
        feeder.read(takes[0][:2])
    os.remove("in/inputs.npz")
    with pytest.raises(UsageError, match="takes k beside the picture"):
        feeder.read(takes[0])


def test_calibration_and_source_parity_see_pictures_where_frames_take_their_names(cli):
    text = """net (float[1,3,24,40] left, float[1,3,24,40] right) => (float[1,4,24,40] y) {
        both = Concat<axis=1>(left, right)
        y = Conv(both, w) }"""
    write_model(text, w=np.ones((4, 6, 1, 1), np.float32))
    for level, name in enumerate(["left/1", "right/1", "left/2", "right/2"]):
        write_picture(f"in/{name}.png", 100 + 40 * level)
    camera = f"camera: {{{UYVY}, inputs: [left, right]}}"
    cli(write_recipe(f"{camera}\npasses: [free_batch]\nprecision: int8\ncalibration: in\nchecks: {{samples: in}}"))
    found = {check["id"]: check["status"] for check in manifest_of()["checks"]}
    assert found["source-parity"] == found["parity"] == "pass"


def test_a_folder_as_people_keep_it(cli):
    small_cnn()
    write_picture("in/a.png", 10)
    write_picture("in/b.JFIF", 20)
    write_picture("in/.ipynb_checkpoints/a.png", 1)
    write_picture("elsewhere/c.png", 30)
    write_picture("unrelated.png", 2)
    for link, target in {
        "in/linked": "../elsewhere",
        "elsewhere/back": "../in",
        "in/up": "..",
        "in/self": "self",
    }.items():
        os.symlink(target, link)
    Path("in/a.json").write_text(json.dumps({"shapes": [], "imagePath": "a.png"}))
    Path("in/results.json").write_text(json.dumps([{"image_id": 1, "bbox": [0, 0, 1, 1]}]))
    save_json([{"x": np.ones((1, 3, 16, 16), np.float32)}], "in/saved.json")
    write_video("in/v.mp4", [60, 90])
    log = cli(write_recipe("checks: {samples: in}"), "--verbose").stderr
    names = ["a.png", "b.JFIF", "c.png", "saved.json[0]", "v.mp4[0]", "v.mp4[1]"]
    assert re.findall("reference for (.*)", log) == names
    assert [case.name for case in references()] == [f"sample {number}" for number in range(1, 7)]


def test_a_video_calibrates(cli):
    write_model("net (float[N,3,8,8] x) => (float[N,4,8,8] y) { y = Conv(x, w) }", w=np.ones((4, 3, 1, 1), np.float32))
    write_video("drive.mp4", [20, 127, 60])
    cli("onnx", write_recipe("precision: int8\ncalibration: drive.mp4\nchecks: false"), "-o", "net.onnx")
    graph = onnx.load("net.onnx").graph
    scale = next(node.input[1] for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == "x")
    (value,) = (onnx.numpy_helper.to_array(x) for x in graph.initializer if x.name == scale)
    assert value == pytest.approx(1 / 255, rel=0.03)
