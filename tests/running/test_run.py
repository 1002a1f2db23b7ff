"""`run RECIPE`, on the CPU. The model calls a pixel class 1 where it is more red than green."""

import importlib.util
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from support import graphs
from support.rigs import write_picture
from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.pictures import video
from trtbuild.running.run import run_files
from trtbuild.running.runners import OnCpu

MODEL = """<ir_version: 8, opset_import: ["": 13]> net (float[1,3,48,64] x) => (float[1,2,48,64] y)
<float[2,3,1,1] w = {0, 1, 0, 1, 0, 0}> { y = Conv(x, w) }"""


def red_up_to(column):
    picture = Image.new("RGB", (160, 80), "green")
    picture.paste("red", (0, 0, column, 80))
    return picture


def film(path, count):
    pytest.importorskip("av")
    with video.writing(Path(path), Fraction(12)) as add:
        for number in range(count):
            add(red_up_to(16 * number))


@pytest.mark.parametrize(
    "keys", [{}, {"segment": {}, "precision": "fp16", "camera": {"format": "nv12", "width": 320, "height": 240}}]
)
def test_a_recipe_draws_pictures_and_videos_with_no_gpu_and_says_so(cli, keys):
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    recipe = write_recipe(head="semantic", labels=["grass", "brick"], **keys)
    Path("in").mkdir()
    red_up_to(40).save("in/a.png")
    film("in/b.mov", 7)
    done = cli("run", recipe, "in", "--out", "in", "--json", env={"CUDA_VISIBLE_DEVICES": ""})
    picture, clip = map(json.loads, done.stdout.splitlines())
    assert "on the CPU" in done.stderr and picture["ran_on"] == "cpu" and not Path("artifacts").exists()

    def brick(result):
        return sum(area["share"] for area in result["areas"] if area["label"] == "brick")

    assert brick(picture) == pytest.approx(0.25, abs=0.02) and Image.open(picture["drawn"]).size == (160, 80)
    frames = [json.loads(line) for line in Path(clip["results"]).read_text().splitlines()]
    assert list(map(brick, frames)) == pytest.approx(np.arange(7) / 10, abs=0.02)
    assert [x.size for x in video.read(Path(clip["drawn"]))] == [(160, 80)] * 7 and video.rate(
        Path(clip["drawn"])
    ) == 12
    again = cli("run", recipe, "in", "--out", "in").stdout  # its own results are no inputs
    assert again.count(" -> ") == again.count("(on the CPU)") == 2 and "brick" in again


def run_stereo(*paths):
    """A model with no head, which gives how much redder the left picture is."""
    shape, image = (
        [1, 3, 8, 8],
        {"resize": "stretch", "fill": 0, "channels": "rgb", "scale": 1, "mean": [0], "std": [1]},
    )
    tensors = [{"name": name, "mode": "input", "dtype": "float32", "shape": shape} for name in ("left", "right")]
    shapes = dict.fromkeys(("left", "right"), dict.fromkeys(("min", "opt", "max"), shape))
    content = {"engine": {"tensors": tensors, "profiles": [{"name": "p", "shapes": shapes}]}, "model": {"image": image}}
    runner, told = OnCpu(lambda x: {"y": (x["left"] - x["right"])[:, 0].mean((1, 2))}), []
    return list(run_files(content, runner, list(map(Path, paths)), Path("out"), None, told.append)), told


def test_a_rig_takes_a_video_for_each_camera_and_a_damaged_one_leaves_the_last_result():
    film("left.mp4", 5), film("right.mp4", 4)
    (result,), _ = run_stereo("right.mp4", "left.mp4")
    assert result["frames"] == 4 and list(np.load(result["written"])) == ["0/y", "1/y", "2/y", "3/y"]
    before = Path(result["written"]).read_bytes()
    Path("left.mp4").write_bytes(Path("left.mp4").read_bytes()[:300])
    with pytest.raises(UsageError, match=r"cannot read the video left\.mp4"):
        run_stereo("left.mp4", "right.mp4")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [before]
    with pytest.raises(UsageError, match="do not pair up"):
        run_stereo("right.mp4")


def test_without_pyav_a_video_among_pictures_is_left_out_with_a_warning(monkeypatch):
    Path("in").mkdir()
    for side in ("left", "right"):
        red_up_to(80).save(f"in/{side}.png")
        Path(f"in/{side}_clip.mp4").touch()
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    results, told = run_stereo("in")
    assert [result["file"] for result in results] == ["in/left.png"] and "build-engine[video]" in told[0]


def test_a_rig_runs_only_frames_of_one_moment():
    for frame in (1, 2, 3):
        write_picture(f"in/left_{frame:04}.png", 10 * frame + 5)
        write_picture(f"in/right_{frame:04}.png", 10 * frame)
    results, _ = run_stereo("in")
    assert [np.load(result["written"])["y"].item() for result in results] == pytest.approx([5, 5, 5])
    Path("in/right_0002.png").rename("in/right_0004.png")
    with pytest.raises(UsageError, match=r"(?s)do not pair up.*left_0002"):
        run_stereo("in")


def test_the_recipe_states_a_cameras_depth(cli):
    graphs.write_model("net (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }")
    Image.fromarray(np.full((8, 8), 2056, np.uint16)).save("a.png")
    assert "bits: 12" in cli("run", graphs.write_recipe("image: {scale: 1}"), "a.png", code=2).stderr
    done = cli("run", graphs.write_recipe("image: {scale: 1, bits: 12}\nchecks: {samples: a.png}"), "a.png", "--json")
    assert np.load(json.loads(done.stdout)["written"])["y"].mean() == 128
