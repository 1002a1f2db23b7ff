"""A bag, wherever the commands take one, gives what its pictures give as files."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from support.bags import cloud, compressed, flat, image, write_bag
from support.frameworks import open_recipe
from support.graphs import write_model
from support.lidar_models import cloud_of, keys_for
from support.rigs import write_rig
from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.board.clouds.tensors import POINT_COUNT
from trtbuild.init import Wishes
from trtbuild.init import write_recipe as init
from trtbuild.pipeline.build import write_onnx
from trtbuild.pipeline.prepare import prepare
from trtbuild.recipe.load import load_recipe
from trtbuild.recipe.samples import place_of, topics_of
from trtbuild.recipe.topics import Topics
from trtbuild.running.run import Request, run_subject
from trtbuild.stages.context import Context, Options
from trtbuild.store.journal import Journal, Listener

PICTURES = np.random.default_rng(0).integers(0, 200, (4, 32, 48, 3), np.uint8)
CONVOLUTION = "net (float[N,3,24,40] x) => (float[N,4,24,40] y) { y = Conv(x, w) }"


def write_convolution():
    write_model(CONVOLUTION, w=np.random.default_rng(0).normal(size=(4, 3, 1, 1)).astype(np.float32))


def results_of(recipe, file):
    request = Request([Path(file)], Path("out"), None, Topics())
    return list(run_subject(Path(recipe), request, lambda: (Options(), Journal(Listener())), print)[1])


def run(recipe, file):
    return [value for result in results_of(recipe, file) for value in np.load(result["written"]).values()]


def test_a_rig_runs_on_a_bag_as_on_its_files(cli):
    write_rig("stereo")
    for side, pictures in (("left", PICTURES), ("right", PICTURES[::-1])):
        Path("in", side).mkdir(parents=True)
        for number, pixels in enumerate(pictures):
            Image.fromarray(pixels).save(f"in/{side}/{number:04}.png")
    topics = {"/a": [image(x[..., ::-1], "bgr8", padding=6) for x in PICTURES] + [flat(0)], "/c": [flat(0)]}
    write_bag("drive", topics | {"/b": list(map(compressed, PICTURES[::-1]))}, "db3")
    recipe = write_recipe()
    done = cli("run", recipe, "drive", "--topic", "right=/b", "--topic", "left=/a", "--json")
    result = json.loads(done.stdout)
    assert (result["file"], result["frames"]) == ("drive", 4) and "1 of the 5 frames of /a" in done.stderr
    expected = run(recipe, "in")
    np.testing.assert_array_equal(list(np.load("drive.outputs.npz").values()), expected)
    recipe = write_recipe(checks={"samples": {"bag": "drive", "topics": {"left": "/a", "right": "/b"}}})
    np.testing.assert_array_equal(run(recipe, "drive"), expected)


def test_a_bag_calibrates_as_its_files_do():
    write_convolution()
    Path("in").mkdir()
    for number, pixels in enumerate(PICTURES):
        Image.fromarray(pixels).save(f"in/{number}.png")
    write_bag("drive", {"/front": list(map(image, PICTURES)), "/rear": [image(x // 4) for x in PICTURES]})

    def quantized(samples):
        recipe = write_recipe(precision="int8", calibration=samples, checks=False)
        write_onnx(Context(load_recipe(Path(recipe)), Options(), Journal(Listener())), Path("net.onnx"))
        return Path("net.onnx").read_bytes()

    expected = quantized("in")
    assert quantized({"bag": "drive", "topics": {"x": "/front"}}) == expected
    assert quantized({"samples": {"bag": "drive", "topics": "/rear"}}) != expected


def test_init_reads_the_camera_and_its_frames_reach_the_engine_as_recorded():
    write_convolution()
    frames = [image(x[..., :2], "yuv422_yuy2", padding=32) for x in PICTURES]
    write_bag("drive", {"/front": frames, "/rear": [flat(0)]}, "ros1")
    wishes = Wishes("model.onnx", samples="drive.bag", topics=Topics.from_options(["/front"]))
    recipe = init(wishes, None, Options(), Journal(Listener()))
    written = yaml.safe_load(recipe.read_text())
    assert written["camera"] == {"format": "yuyv", "width": 48, "height": 32, "pitch": 128}
    assert written["checks"] == {"samples": {"bag": "drive.bag", "topics": "/front"}}
    frames[0][2]["data"].tofile("first.yuyv")
    np.testing.assert_array_equal(run(recipe, "drive.bag")[0], run(recipe, "first.yuyv")[0])


def test_a_bags_clouds_give_what_they_give_as_files():
    clouds = [np.rec.fromarrays(cloud_of(seed).astype("f4").T, names="x,y,z,intensity") for seed in range(2)]
    write_bag("drive", {"/points": [cloud(np.asarray(points)[None]) for points in clouds], "/cam": [flat(0)]})
    Path("in").mkdir()
    for number, points in enumerate(clouds):
        points.tofile(f"in/{number}.bin")
    recipe = write_recipe(**keys_for("pointpillars"), checks={"samples": "drive"})
    (result,) = results_of(recipe, "drive")
    lines = map(json.loads, Path(result["results"]).read_text().splitlines())
    for line, expected in zip(lines, results_of(recipe, "in"), strict=True):
        del line["frame"]
        assert any(line.values()) and line.items() <= json.loads(json.dumps(expected)).items()
    samples = prepare(open_recipe(recipe)).setup.samples
    assert [feed[POINT_COUNT].item() for feed in samples.feeds(0)] == list(map(len, clouds))


def test_releases_are_compared_on_a_bag(cli):
    write_convolution()
    write_bag("drive", {"/front": list(map(image, PICTURES))})
    assert "4 samples" in cli("compare", write_recipe(), write_recipe("new.yaml"), "--data", "drive").stdout


def test_a_bags_path_is_relative_to_the_file_that_names_it():
    write_convolution()
    Path("base").mkdir()
    Path("base/drive.mcap").touch()
    Path("base/base.yaml").write_text("checks: {bag: drive.mcap, topics: {x: [/a, /b]}, tolerance_ms: 40}")
    samples = load_recipe(Path(write_recipe(extends="base/base.yaml"))).recipe.checks.samples
    assert (place_of(samples), topics_of(samples)) == ("base/drive.mcap", Topics({"x": ["/a", "/b"]}, 40))


@pytest.mark.parametrize(
    ("samples", "mistake"),
    [
        ({"bag": "gone.mcap"}, r"(?s)checks\.samples\.bag.*does not exist"),
        ({"bag": "model.onnx", "topic": "/a"}, "did you mean"),
        (["a", "b"], "expected a path"),
    ],
)
def test_mistakes_in_a_recipe(samples, mistake):
    write_convolution()
    with pytest.raises(UsageError, match=mistake):
        load_recipe(Path(write_recipe(checks={"samples": samples})))
