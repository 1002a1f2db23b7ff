from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.reported import scene
from support.scenes import CELLS, both_ways, chances, crowd
from trtbuild import pictures
from trtbuild.feeds import Feed
from trtbuild.running.presenting import present

SIZE = (640, 240)  # a letterbox in 64x48 has bars of 12 rows, and a tenth of the pixels


def shown(outputs, model, size=SIZE, canvas=(64, 48)):
    model = {**model, "image": {"resize": "letterbox"}}
    feed = Feed({}, pictures.fit(size, canvas, "letterbox"), lambda: Image.new("RGB", size))
    result = present({"model": model}, feed, outputs, Path("a"))
    return result, np.asarray(Image.open(result["drawn"])).max(axis=2) > 40


@pytest.mark.parametrize("camera", [None, {"width": 64, "height": 48}], ids=["input", "frame"])
def test_masks_lie_where_the_picture_has_them(camera):
    for task in ("segment", "semantic"):
        outputs, model = scene(task)
        result, is_drawn = shown(outputs, {**model, "camera": camera})
        assert is_drawn[30:195, 85:395].all() and not is_drawn[205:].any() and not is_drawn[:, 405:].any()
        if task == "segment":
            assert result["detections"][0]["box"] == [80, 0, 400, 200]
            assert result["detections"][0]["mask_pixels"] == 320 * 200
        else:
            assert [(x["label"], x["share"]) for x in result["areas"]] == [("cat", 7 / 12), ("dog", 5 / 12)]
            assert np.array_equal(np.load(result["written"])["y"], outputs["y"])


def test_a_skeleton_joins_only_the_points_that_are_seen():
    outputs, model = scene("pose")
    outputs["keypoints"][0, 0] = 0
    outputs["keypoints"][0, 0, [5, 7, 9]] = [(12, 20, 0.9), (30, 20, 0.9), (30, 30, 0.1)]
    result, is_drawn = shown(outputs, model)
    assert result["detections"][0]["keypoints"][7] == pytest.approx([300, 80, 0.9])
    assert is_drawn[80, 125:295].all() and not is_drawn[90:190, 90:390].any()


def test_a_rotated_box_turns_from_x_towards_y():
    outputs, model = scene("obb")
    outputs["rotated_boxes"][0, 0] = (32, 24, 20, 2, np.pi / 4)
    result, is_drawn = shown(outputs, model)
    assert result["detections"][0]["rotated_box"] == pytest.approx([320, 120, 200, 20, np.pi / 4])
    assert is_drawn[180:200, 380:400].any() and not is_drawn[40:60, 380:400].any()


def test_a_classifiers_answer_is_written_on_the_picture():
    result, is_drawn = shown(*scene("classify"))
    assert [(x["label"], x["score"]) for x in result["top"]] == [("dog", 0.75), ("cat", 0.25)]
    assert is_drawn[:30, :30].any() and result["written"] == "a.outputs.npz"


def test_what_is_not_a_number_is_left_out():
    outputs, model = scene("segment")
    outputs["boxes"][0, 0, 0] = np.nan
    result, is_drawn = shown(outputs, model)
    assert result["detections"] == [] and not is_drawn.any()


def test_a_head_alone_draws_what_detect_would_and_still_saves_its_tensors():
    random = np.random.default_rng(0)
    raw = {"y": np.concatenate([crowd(random, CELLS), chances(random, CELLS, 5)], 2).transpose(0, 2, 1)}
    decoded, _, model = both_ways("yolov8", raw)
    alone, by_engine = shown(raw, model, canvas=(160, 128)), shown(decoded, {**model, "detect": 1}, canvas=(160, 128))
    boxes = [[one["box"] for one in result["detections"]] for result, _ in (alone, by_engine)]
    assert len(boxes[0]) > 10
    np.testing.assert_allclose(*boxes, atol=0.01)
    assert (alone[0]["written"], by_engine[0]["written"]) == ("a.outputs.npz", "a.detections.jpg")


def test_each_row_of_an_array_file_is_described():
    _, model = scene("classify")
    outputs = {model["head"]["outputs"][0]: np.array([[0.9, 0.1], [0.2, 0.8]], np.float32)}
    result = present({"model": model}, Feed({"x": np.zeros((2, 4))}, rows=2), outputs, Path("a"))
    assert [row["top"][0]["class"] for row in result["rows"]] == [0, 1]
