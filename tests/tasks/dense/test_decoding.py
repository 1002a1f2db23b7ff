"""Maps at the frame's size and in its pixels: the engine's against NumPy's, OpenCV's and a known shift."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from support.dense_models import INPUTS, SIZE, UNITS, matcher, seeded, write_model
from support.frameworks import open_recipe
from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.board.tasks.base import View
from trtbuild.board.tasks.registry import open_task
from trtbuild.feeds import Feeder
from trtbuild.pipeline.preview import preview

DISPARITIES = [(-x, 0) for x in range(6)]
MOTIONS = [(x, y) for x in range(-2, 3) for y in range(-2, 3)]


def answer(pictures, **keys):
    """The task, the engine's outputs, and the first picture's place."""
    content, infer = preview(open_recipe(write_recipe(**keys)))
    files = [Path(f"{number}.png") for number in range(len(pictures))]
    for file, pixels in zip(files, pictures, strict=True):
        Image.fromarray(pixels).save(file)
    feed = Feeder(content, None).read(files)
    where = feed.placement
    return open_task(content["model"]), infer(feed.arrays), View(where.size, where.scale, where.offset)


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def camera_of(family, **more):
    return {"format": "rgb", "width": 150, "height": 90, "inputs": INPUTS[family], **more}


@pytest.mark.parametrize("family", INPUTS)
@pytest.mark.parametrize("more", [{"resize": "letterbox"}, {"resize": "crop", "region": [11, 7, 120, 60]}], ids=str)
def test_the_engine_gives_what_numpy_does(family, more):
    keys = {"source": seeded(family), "head": {"name": family, "unit": UNITS[family]}}
    pictures = [noise(150, 90, seed) for seed in range(len(INPUTS[family]))]
    task, decoded, _ = answer(pictures, **keys, camera=camera_of(family, **more))
    raw_task, raw, _ = answer(pictures, **keys, camera=camera_of(family, **more), dense=False)
    ((name, values),) = decoded.items()
    assert values.shape == (1, 90, 150, 2)[: values.ndim]
    np.testing.assert_allclose(values, raw_task.results(raw)[name], rtol=1e-4, atol=1e-4)
    seen = np.isfinite(np.atleast_3d(task.predict(decoded).values)[..., 0])
    assert np.array_equal(seen, np.atleast_3d(values[0])[..., 0] > -1e9)
    assert seen.sum() == (80 * 60 if "region" in more else 150 * 90)


def test_a_flow_is_enlarged_as_opencv_does_and_scaled_on_each_axis():
    keys = {"source": seeded("flow"), "head": {"name": "flow", "unit": "cells"}, "camera": camera_of("flow")}
    task, raw, _ = answer([noise(150, 90), noise(150, 90, 1)], **keys, dense=False)
    expected = cv2.resize(raw["map"][0].transpose(1, 2, 0), (150, 90)) * [150 / 16, 90 / 12]
    np.testing.assert_allclose(task.results(raw)["flow"][0], expected, atol=1e-3)


def test_a_depth_keeps_its_values_and_its_corners():
    head = {"name": "depth", "unit": "relative", "factor": 2}
    task, raw, _ = answer([noise(150, 90)], source=seeded("depth"), head=head, camera=camera_of("depth"), dense=False)
    found = task.results(raw)["relative_depth"][0]
    own = 2 * raw["map"][0, 0]
    np.testing.assert_allclose(found[0], np.interp(np.linspace(0, 15, 150), range(16), own[0]), rtol=1e-4)
    np.testing.assert_allclose(found[:, -1], np.interp(np.linspace(0, 11, 90), range(12), own[:, -1]), rtol=1e-4)


@pytest.mark.parametrize("has_camera", [False, True])
@pytest.mark.parametrize(("unit", "factor"), [("pixels", -1), ("cells", -1 / 4), ("size", -1 / 64)])
def test_a_disparity_is_in_the_pixels_of_the_picture(unit, factor, has_camera):
    left = noise(*SIZE).repeat(2, 0).repeat(3, 1)
    keys = {
        "source": write_model(INPUTS["stereo"], matcher(DISPARITIES, factor)),
        "head": {"name": "stereo", "unit": unit},
    }
    camera = camera_of("stereo", width=128, height=64) if has_camera else None
    task, outputs, view = answer([left, np.roll(left, -9, 1)], **keys, camera=camera)
    found = task.predict(outputs, view)
    assert (found.values.shape, found.unit, found.median) == ((96, 192), "px", pytest.approx(9, abs=0.05))


def test_a_confidence_stays_beside_the_disparity():
    def make(ops, left, right):
        found = matcher(DISPARITIES, -1)(ops, left, right)["map"]
        return {"output_conf": ops("Sigmoid", found), "disparity": found}

    keys = {"source": write_model(INPUTS["stereo"], make), "head": {"name": "stereo", "unit": "pixels"}}
    _, outputs, _ = answer([noise(*SIZE)] * 2, **keys)
    assert {name: x.shape for name, x in outputs.items()} == {"disparity": (1, 48, 64), "output_conf": (1, 1, 12, 16)}


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("depth", "needs the unit of the model's output"),
        ({"name": "depth", "unit": "pixels"}, "depth has no unit 'pixels'"),
        ({"name": "depth", "unit": "metres", "output": "mop"}, "no output 'mop'"),
        ({"name": "flow", "unit": "pixels"}, "flow expects vectors"),
    ],
)
def test_a_head_that_leaves_doubt_is_refused(head, message):
    with pytest.raises(UsageError, match=message):
        preview(open_recipe(write_recipe(source=seeded("depth"), head=head)))


def first_recipe(cli, model="model.onnx"):
    cli("init", model, "-o", "first.yaml")
    return yaml.safe_load(Path("first.yaml").read_text())


@pytest.mark.parametrize(
    ("family", "shifts", "factor", "options"),
    [
        ("stereo", DISPARITIES, -1, {"unit": "pixels"}),
        ("stereo", DISPARITIES, 1, {"unit": "pixels", "factor": -1}),
        ("stereo", DISPARITIES, -1 / 64, {"unit": "size"}),
        ("flow", MOTIONS, 1 / 4, {"unit": "cells"}),
        ("flow", MOTIONS, 20, {"unit": "pixels", "factor": 0.05}),
    ],
)
def test_init_measures_the_unit(cli, family, shifts, factor, options):
    write_model(INPUTS[family], matcher(shifts, factor))
    assert first_recipe(cli)["head"] == {"name": family, **options}


@pytest.mark.parametrize("family", INPUTS)
def test_init_writes_no_unit_that_it_cannot_measure(cli, family):
    seeded(family)
    assert "head" not in first_recipe(cli)
    assert Path("first.yaml").read_text().count(f"# head: {{name: {family}, unit: ") == 3


def test_init_does_not_take_a_depth_with_no_channel_axis_for_a_detectors_rows(cli):
    write_model(["x"], lambda ops, x: {"y": ops("Exp", ops.reduce("ReduceSum", x, [1]))})
    assert "head" not in first_recipe(cli)
    assert "# head: {name: depth, unit: inverse}" in Path("first.yaml").read_text()


def test_the_trained_flow_follows_a_moved_picture_after_init(cli, shared_data):
    keys = first_recipe(cli, shared_data / "tasks/flow/nanoflownet.onnx")
    first = np.asarray(Image.open(shared_data / "images/dog.jpg").resize((320, 224)))
    task, outputs, view = answer([first, np.roll(first, (-4, 8), (0, 1))], **keys)
    assert np.median(task.predict(outputs, view).values, (0, 1)) == pytest.approx([8, -4], abs=2)
