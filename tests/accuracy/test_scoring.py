"""Each metric, against pycocotools run in its usual way or against values worked out from the definition."""

import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.labelled import answering, detections, picture, trial, write
from trtbuild import Error, UsageError
from trtbuild.accuracy.scoring import score
from trtbuild.board.tasks.boxes.masks import instance_mask
from trtbuild.metrics.paired import changes_between

IDS = (1, 7, 90)
PICTURES = 24


def coco_scene(seed=0, noise=2.0):
    """Labels with gapped ids, crowds and empty pictures; and guesses near them, with tied scores."""
    random, guessing, annotations, answers = np.random.default_rng(seed), np.random.default_rng(1), [], []
    for number in range(PICTURES):
        picture(f"images/{number}.png")
        rows, points, masks = [], [], []
        for _ in range(random.integers(0, 6)):
            category, (x, y), (w, h) = int(random.integers(3)), random.uniform(0, 24, 2), random.uniform(10, 24, 2)
            own = np.c_[random.uniform((x, y), (x + w, y + h), (17, 2)), random.integers(0, 3, 17)]
            own[:, 2] *= random.random() > 0.1
            outline, is_crowd = [[x, y, x + w, y, x + w, y + h, x + w / 4, y + h]], random.random() < 0.15
            if is_crowd:
                outline = run_lengths.merge(run_lengths.frPyObjects(outline, 48, 64))
                outline["counts"] = outline["counts"].decode()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": 3 * number,
                    "category_id": IDS[category],
                    "iscrowd": int(is_crowd),
                }
                | {"bbox": [x, y, w, h], "area": w * h * 0.8, "segmentation": outline}
                | {"keypoints": own.ravel().tolist(), "num_keypoints": int((own[:, 2] > 0).sum())}
            )
            for _ in range(guessing.integers(0, 4)):
                box = (np.array([x, y, x + w, y + h]) + guessing.normal(0, noise, 4)).clip(0, (64, 48, 64, 48))
                rows.append([category if guessing.random() < 0.8 else 0, round(guessing.random(), 1), *box])
                points.append(own + guessing.normal(0, noise / 2, (17, 3)))
                masks.append([1.0])
        prototypes = np.ones((1, 12, 16), np.float32)
        answers.append(detections(rows, keypoints=points, masks=masks, mask_prototypes=prototypes))
    images = [{"id": 3 * n, "file_name": f"{n}.png", "width": 64, "height": 48} for n in range(PICTURES)]
    categories = [{"id": number, "name": f"kind {'abc'[n]}"} for n, number in enumerate(IDS)]
    write("labels.json", {"info": {}, "images": images, "annotations": annotations, "categories": categories})
    return answers


@pytest.mark.parametrize(
    ("task", "kind", "prefix"),
    [("detect", "bbox", ""), ("segment", "segm", "mask "), ("pose", "keypoints", "keypoint ")],
)
def test_map_is_that_of_pycocotools(task, kind, prefix):
    answers, results = coco_scene(), []
    ours = trial("labels.json", task, head={"keypoints": [17, 3]})
    for number, answer in enumerate(answers):
        for index, (x1, y1, x2, y2) in enumerate(answer["boxes"][0].tolist()):
            mask = run_lengths.encode(np.asfortranarray(instance_mask(answer, ours.model, 0, index), np.uint8))
            shapes = {"bbox": [x1, y1, x2 - x1, y2 - y1], "keypoints": answer["keypoints"][0, index].ravel().tolist()}
            shape = {"segmentation": mask} if kind == "segm" else {kind: shapes[kind]}
            facts = {"category_id": IDS[answer["classes"][0, index]], "score": float(answer["scores"][0, index])}
            results.append({"image_id": 3 * number, **facts, **shape})
    truth = COCO("labels.json")
    theirs = COCOeval(truth, truth.loadRes(results), kind)
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    found = score(ours, answering(answers)).score
    assert (found.metric, found.samples) == (f"{prefix}mAP50-95", PICTURES) and 0.05 < found.value < 0.9
    assert list(found.metrics.values())[:3] == pytest.approx(theirs.stats[:3], abs=1e-6)
    if task == "detect":  # for a mask or keypoints that match nothing, pycocotools takes another area than the box's
        assert [each.value for each in found.parts] == pytest.approx([x for x in theirs.stats[3:6] if x >= 0], abs=1e-6)
    by_class = theirs.eval["precision"][..., 0, -1].mean((0, 1))
    assert [(each.name, each.value) for each in found.classes] == [
        (f"kind {letter}", pytest.approx(value, abs=1e-6)) for letter, value in zip("abc", by_class, strict=True)
    ]


def test_a_resample_scores_as_the_same_pictures_drawn_again():
    answers = coco_scene()
    for answer in answers:  # ties are broken by the pictures' order, which repeating them changes
        answer["scores"] = (
            np.random.default_rng(answer["scores"].size).random(answer["scores"].shape) + answer["boxes"][..., 0]
        )
    ours = trial("labels.json")
    weights = np.random.default_rng(0).integers(0, 3, (1, PICTURES)).astype(np.uint8)
    resampled = score(ours, answering(answers)).measure.mean(weights)
    drawn = np.repeat(range(PICTURES), weights[0])
    ours.data.items[:] = [ours.data.items[n] for n in drawn]
    object.__setattr__(ours, "require_unchanged", lambda: None)
    assert resampled == pytest.approx(score(ours, answering(answers[n] for n in drawn)).value, abs=1e-9)


def test_the_interval_holds_the_drop_and_is_nothing_for_the_same_answers():
    good, poor = (score(trial("labels.json"), answering(x)) for x in (coco_scene(noise=0.5), coco_scene(noise=3)))
    low, high = changes_between(good.card, poor.card).interval
    assert 0 < low < good.value - poor.value < high < 1
    assert changes_between(good.card, good.card).interval == (0, 0)


def one_picture(line, size=(128, 48)):
    picture("images/a.png", size)
    write("labels/a.txt", line)


def test_boxes_go_back_through_the_letterbox_and_the_camera_s_frame():
    one_picture("1 0.5 0.5 0.5 0.5")
    assert score(trial("."), answering([detections([[1, 0.9, 16, 18, 48, 30]])])).value == 1
    camera = {"format": "nv12", "width": 256, "height": 256, "shape": [384, 256], "standard": "bt601", "range": "full"}
    assert score(trial(".", camera=camera), answering([detections([[1, 0.9, 64, 104, 192, 152]])])).value == 1
    assert score(trial("."), answering([detections([])])).value == 0


def test_a_mask_from_a_camera_s_frame_goes_back_to_the_picture():
    one_picture("1 .25 .25 .75 .25 .75 .75 .25 .75")
    camera = {"format": "rgb", "width": 256, "height": 256, "shape": [256, 256, 3]}
    answer = detections([[1, 0.9, 64, 104, 192, 152]], masks=[[1.0]], mask_prototypes=np.ones((1, 12, 16)))
    assert score(trial(".", "segment", camera=camera), answering([answer])).score.metrics["mask mAP50-95"] == 1


def test_keypoints_in_a_label_file():
    one_picture("0 .5 .5 .5 .5  .3 .3 2  .6 .6 1  0 0 0", (64, 48))
    ours = trial(".", "pose", head={"keypoints": [3, 3]})
    right, wrong = [[19.2, 14.4, 1], [38.4, 28.8, 1], [60, 1, 1]], [[60, 40, 1], [1, 1, 1], [0, 0, 0]]
    for points, value in ((right, 1), (wrong, 0)):
        found = score(ours, answering([detections([[0, 0.9, 16, 12, 48, 36]], keypoints=[points])])).score
        assert (found.metric, found.value, found.metrics["mAP50-95"]) == ("keypoint mAP50-95", value, 1)
    with pytest.raises(UsageError, match=r"a\.txt:1: 13 numbers follow the class; a box has 4, 55 with this model's"):
        score(trial(".", "pose", head={"keypoints": [17, 3]}), None)


@pytest.mark.parametrize(("angle", "length", "value"), [(0.25, 20, 1), (0.25, 14.6, 0.5), (-0.25, 20, 0)])
def test_rotated_boxes_overlap_as_the_shapes_that_they_are(angle, length, value):
    corners = np.array([[-10, -2], [10, -2], [10, 2], [-10, 2]]) @ (np.array([[1, 1], [-1, 1]]) / 2**0.5) + (32, 24)
    one_picture("2 " + " ".join(map(str, (corners / (64, 48)).ravel())), (64, 48))
    answer = detections([[2, 0.9, 0, 0, 1, 1]], rotated_boxes=[[32, 24, length, 4, angle * math.pi]])
    found = score(trial(".", "obb"), answering([answer])).score
    assert (found.metric, found.value) == ("rotated mAP50-95", pytest.approx(value))


def test_only_the_classes_that_detect_keeps_are_scored():
    one_picture("1 0.5 0.5 0.5 0.5\n2 0.1 0.1 0.1 0.1", (64, 48))
    answer = [detections([[1, 0.9, 16, 12, 48, 36]])]
    assert score(trial("."), answering(answer)).value == 0.5
    assert score(trial(".", detect={"classes": [1]}), answering(answer)).value == 1
    with pytest.raises(UsageError, match=r"no labels of the classes in `detect\.classes`"):
        score(trial(".", detect={"classes": [0]}), None)


def test_nan_is_an_error_and_no_score():
    one_picture("1 0.5 0.5 0.5 0.5")
    with pytest.raises(Error, match="NaN in 'scores'"):
        score(trial("."), answering([detections([[1, np.nan, 0, 0, 1, 1]])]))


def test_top_1_and_top_5_in_batches_of_a_fixed_size():
    for name in ("b/1", "b/2", "g/3"):
        picture(f"data/{name}.png")
    ranked = np.arange(7.0)[::-1]
    answers = [{"y": np.stack([np.roll(ranked, 1), ranked])}, {"y": np.stack([ranked, np.roll(ranked, 6)])}]
    found = score(trial("data", "classify", 7, list("abcdefg"), batch=2), answering(answers)).score
    assert found.metrics == pytest.approx({"top-1": 1 / 3, "top-5": 2 / 3})
    assert [(each.name, each.count, each.value) for each in found.classes] == [("b", 2, 0.5), ("g", 1, 0)]


def masked(*masks, mode="L", classes=3):
    Path("masks").mkdir(exist_ok=True)
    for number, mask in enumerate(masks):
        picture(f"images/{number}.jpg", (4, 1))
        stored = Image.fromarray(np.array([mask], np.uint8))
        if mode == "P":
            stored.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
        stored.convert(mode).save(f"masks/{number}.png")
    return trial(".", "semantic", classes, size=(4, 1), head={"forms": [{"classes": classes}]})


def said(*masks):
    return answering({"y": np.array([[mask]], np.int32)} for mask in masks)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "LA"])
def test_miou_is_over_the_pixels_of_all_pictures(mode):
    found = score(masked([0, 0, 1, 255], [1, 1, 2, 2], mode=mode), said([0, 1, 1, 2], [1, 1, 2, 0])).score
    assert [each.value for each in found.classes] == pytest.approx([1 / 3, 3 / 4, 1 / 2])
    assert found.metrics == pytest.approx({"mIoU": (1 / 3 + 3 / 4 + 1 / 2) / 3, "pixel accuracy": 5 / 7})


def test_white_is_a_class_only_where_no_mask_has_another():
    assert score(masked([0, 0, 255, 255], classes=2), said([0, 0, 1, 0])).value == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert score(masked([0, 0, 255, 255], [1] * 4, classes=2), said([0, 0, 1, 0], [1] * 4)).value == 1


def test_each_output_is_scored_on_the_masks_that_are_named_after_it():
    picture("images/a.jpg", (4, 1))
    for folder, mask in (("masks/road", [0, 255, 255, 255]), ("lanes", [0, 0, 1, 2])):
        Path(folder).mkdir(parents=True)
        Image.fromarray(np.array([mask], np.uint8)).save(f"{folder}/a.png")
    head = {"outputs": ["road", "lanes"], "forms": [{"classes": 2}, {"classes": 3}]}
    answer = {"road": np.array([[[0, 1, 1, 1]]]), "lanes": np.array([[[0, 0, 0, 2]]])}
    found = score(trial(".", "semantic", size=(4, 1), head=head), answering([answer])).score
    expected = {"road 0": 1, "road 1": 1, "lanes 0": 2 / 3, "lanes 1": 0, "lanes 2": 1}
    assert {each.name: each.value for each in found.classes} == pytest.approx(expected)
    assert found.value == pytest.approx(np.mean(list(expected.values())))


def test_masks_that_cannot_be_right_are_refused():
    with pytest.raises(UsageError, match="the labels use class 7, and the model has 0 to 2"):
        score(masked([0, 7, 1, 1]), None)
    with pytest.raises(UsageError, match="another size than its picture"):
        score(masked([0, 1]), said([0] * 4))
    picture("masks/0.png", (4, 1), (128, 64, 128))
    with pytest.raises(UsageError, match="is in colours"):
        score(trial(".", "semantic", head={"forms": [{"classes": 3}]}), None)
