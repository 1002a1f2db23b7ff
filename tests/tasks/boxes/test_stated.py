"""Layouts that a recipe states, each coded here as its public exporter codes it, and decoded in both ways."""

import json

import numpy as np
import pytest

from support.scenes import BATCH, CELLS, CLASSES, SIZE, assert_finds, both_ways, chances, corners, crowd, raw_of
from trtbuild.board.tasks.boxes.layouts import to_record
from trtbuild.board.tasks.boxes.stored import layout_of
from trtbuild.tasks import families
from trtbuild.tasks.catalog import Head
from trtbuild.tasks.raw import Misfit

STRIDES = (8, 16, 32)
ANCHORS = [[10, 12, 20, 16], [30, 40, 50, 30], [70, 60, 90, 110]]
EVERY = {"score": 0.3, "iou": 1.0, "max_detections": 400}  # NMS is tested with the families


def cells(repeats=1):
    """The corner and the stride of each row."""
    rows = [(x * s, y * s, s) for s in STRIDES for y in range(SIZE[1] // s) for x in range(SIZE[0] // s)]
    rows = np.repeat(rows, repeats, 0)
    return rows[:, :2], rows[:, 2:]


def by_grid(name, values, repeats=1):
    ends = np.cumsum([repeats * SIZE[0] * SIZE[1] // s**2 for s in STRIDES])
    return {f"{name}{s}": part for s, part in zip(STRIDES, np.split(values, ends[:-1], 1), strict=True)}


def as_maps(outputs, channels_last=False):
    maps = {
        n: x.reshape(BATCH, SIZE[1] // s, SIZE[0] // s, -1) for s, (n, x) in zip(STRIDES, outputs.items(), strict=True)
    }
    return maps if channels_last else {name: x.transpose(0, 3, 1, 2) for name, x in maps.items()}


def names(stem):
    return [f"{stem}{s}" for s in STRIDES]


def logit(chance):
    return np.log(chance / (1 - chance))


def scene(count=CELLS):
    random = np.random.default_rng(count)
    return random, crowd(random, count), chances(random, count, CLASSES) ** 3 * 0.98 + 0.001


def check(outputs, boxes, scores, head, labels=None, opset=13, **extras):
    options = Head.model_validate({"name": "boxes", **head}).options
    ways = both_ways("boxes", outputs, EVERY, opset=opset, options=options, labels=labels)
    record = ways[2]["head"]["layout"]
    assert to_record(layout_of(json.loads(json.dumps(ways[2]["head"])))) == record
    for row in range(BATCH):
        best = scores[row].max(1)
        order = np.argsort(-best)[: (best > EVERY["score"]).sum()]
        more = {name: values[row, order] for name, values in extras.items()}
        for results in ways[:2]:
            classes = scores[row, order].argmax(1)
            assert_finds(results, row, boxes=boxes[row, order], scores=best[order], classes=classes, **more)


@pytest.mark.parametrize("labels", [None, CLASSES, CLASSES + 1])
def test_a_background_keeps_its_number_unless_the_labels_leave_it_out(labels):
    _, boxes, scores = scene()
    scores = np.concatenate([np.ones((BATCH, CELLS, 1)), scores], 2)
    head = {
        "boxes": {"output": "boxes", "form": "corners", "normalized": True},
        "scores": {"output": "scores", "background": "first"},
    }
    expected = scores[..., 1:] if labels == CLASSES else scores * (np.arange(CLASSES + 1) > 0)
    check({"scores": scores, "boxes": corners(boxes) / (SIZE * 2)}, corners(boxes), expected, head, labels)


def test_tensorflows_boxes_begin_with_y_and_may_have_a_spare_axis():
    _, boxes, scores = scene(500)
    outputs = {"b": (corners(boxes) / (SIZE * 2))[:, :, None, [1, 0, 3, 2]], "s": scores.transpose(0, 2, 1)}
    head = {"boxes": {"output": "b", "form": "xyxy", "normalized": True, "y_first": True}, "scores": "s"}
    check(outputs, corners(boxes), scores, head)


def test_columns_in_any_order_with_some_to_spare():
    random, boxes, scores = scene(333)
    top_left = np.concatenate([corners(boxes)[..., :2], boxes[..., 2:]], 2)
    spare = random.normal(size=(BATCH, 333, 3)) * 100
    rows = np.concatenate([scores.argmax(2)[..., None] - 0.003, spare, top_left, scores.max(2)[..., None]], 2)
    head = {"boxes": {"form": "top-left", "columns": [4, 8]}, "scores": {"columns": 8}, "class_ids": {"columns": 0}}
    for table in (rows, rows.transpose(0, 2, 1)):
        check({"y": table}, corners(boxes), scores, head)


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("lying", ["one table", "maps", "channels last"])
def test_distributions_of_distances_as_in_nanodet_and_a_cut_yolov8(lying, opset):
    random, _, scores = scene()
    origins, strides = cells()
    logits = random.normal(size=(BATCH, CELLS, 4, 8))
    sides = (np.exp(logits) * np.arange(8)).sum(3) / np.exp(logits).sum(3) * strides
    offset = 0 if lying == "one table" else 0.5
    points = origins + offset * strides
    boxes = np.concatenate([points - sides[..., :2], points + sides[..., 2:]], 2)
    coded = {"form": "distances", "bins": 8, "cell_offset": offset}
    logits = logits.reshape(BATCH, CELLS, 32)
    if lying == "one table":
        outputs = {"y": np.concatenate([scores, logits], 2)}
        head = {"boxes": coded, "scores": {"columns": [0, CLASSES]}}
    else:
        outputs = as_maps(by_grid("y", np.concatenate([logits, logit(scores)], 2)), lying == "channels last")
        head = {"boxes": {**coded, "output": names("y")}, "scores": {"activation": "sigmoid"}}
    check(outputs, boxes, scores, head, opset=opset)


def test_distances_in_pixels_as_in_rtmdet():
    _, boxes, scores = scene()
    origins, _ = cells()
    sides = np.concatenate([origins - corners(boxes)[..., :2], corners(boxes)[..., 2:] - origins], 2)
    head = {
        "boxes": {"output": names("box"), "form": "pixel-distances", "cell_offset": 0},
        "scores": {"output": names("cls"), "activation": "sigmoid"},
    }
    check(as_maps(by_grid("cls", logit(scores))) | as_maps(by_grid("box", sides)), corners(boxes), scores, head)


def test_cells_with_keypoints_and_a_geometric_mean_as_in_yunet():
    random, boxes, scores = scene()
    origins, strides = cells()
    objectness = random.uniform(0.5, 1, (BATCH, CELLS, 1))
    points = random.uniform(0, 128, (BATCH, CELLS, 5, 2))
    parts = {
        "cls": scores,
        "obj": objectness,
        "bbox": np.concatenate([(boxes[..., :2] - origins) / strides, np.log(boxes[..., 2:] / strides)], 2),
        "kps": ((points - origins[:, None]) / strides[:, None]).reshape(BATCH, CELLS, 10),
    }
    head = {
        "boxes": {"output": names("bbox"), "form": "cells"},
        "objectness": {"output": names("obj"), "geometric_mean": True},
        "scores": {"output": names("cls")},
        "points": {"output": names("kps")},
        "keypoints": [5, 2],
    }
    outputs = {name: x for stem, values in parts.items() for name, x in by_grid(stem, values).items()}
    visible = np.concatenate([points, np.ones((BATCH, CELLS, 5, 1))], 3)
    check(outputs, corners(boxes), np.sqrt(scores * objectness), head, keypoints=visible)


def test_offsets_from_priors_with_a_softmax_as_in_retinaface():
    _, boxes, scores = scene(2 * CELLS)
    origins, strides = cells(2)
    sizes = np.concatenate(
        [
            np.tile(np.reshape(own, (2, 2)), (SIZE[0] * SIZE[1] // s**2, 1))
            for s, own in zip(STRIDES, ANCHORS, strict=True)
        ]
    )
    offsets = (boxes[..., :2] - origins - strides / 2) / sizes / 0.1
    face = scores[..., :1]
    outputs = {
        "loc": np.concatenate([offsets, np.log(boxes[..., 2:] / sizes) / 0.2], 2),
        "conf": np.concatenate([np.log(1 - face), np.log(face)], 2).transpose(0, 2, 1),
    }
    head = {
        "boxes": {"output": "loc", "form": "priors", "anchors": ANCHORS},
        "scores": {"output": "conf", "activation": "softmax", "background": "first"},
    }
    check(outputs, corners(boxes), face, head, labels=1, opset=11)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("form", ["yolov3", "yolov5"])
def test_a_yolo_that_is_cut_at_its_last_convolutions(form, channels_last):
    random, _, scores = scene(2 * CELLS)
    origins, strides = cells(2)
    sizes = np.concatenate(
        [
            np.tile(np.reshape(own, (2, 2)), (SIZE[0] * SIZE[1] // s**2, 1))
            for s, own in zip(STRIDES, ANCHORS, strict=True)
        ]
    )
    t = random.normal(size=(BATCH, 2 * CELLS, 4))
    squashed = 1 / (1 + np.exp(-t))
    centre = squashed[..., :2] if form == "yolov3" else 2 * squashed[..., :2] - 0.5
    size = np.exp(t[..., 2:]) if form == "yolov3" else (2 * squashed[..., 2:]) ** 2
    boxes = np.concatenate([origins + centre * strides, size * sizes], 2)
    rows = np.concatenate([t, np.full((BATCH, 2 * CELLS, 1), logit(0.9)), logit(scores)], 2)
    logits = {"activation": "sigmoid"}
    head = {"boxes": {"output": names("y"), "form": form, "anchors": ANCHORS}, "objectness": logits, "scores": logits}
    check(as_maps(by_grid("y", rows, 2), channels_last), corners(boxes), 0.9 * scores, head)


def test_yolov5s_instance_masks():
    random, boxes, scores = scene(3 * CELLS)
    weights = random.normal(size=(BATCH, 3 * CELLS, 32))
    rows = np.concatenate([boxes, np.ones((BATCH, 3 * CELLS, 1)), scores, weights], 2)
    outputs = {"output0": rows, "output1": random.normal(size=(BATCH, 32, 32, 40))}
    head = {"boxes": {"output": "output0", "form": "centres"}, "objectness": {}, "scores": {}}
    check(outputs, corners(boxes), scores, {**head, "masks": {"prototypes": "output1"}}, masks=weights)
    preset = families.fit("yolov5", raw_of(outputs))
    assert (preset["task"], preset["classes"], layout_of(preset).prototypes) == ("segment", CLASSES, 1)


@pytest.mark.parametrize(
    ("head", "words"),
    [
        ({"boxes": {"form": "corners"}, "scores": {}}, r"needs its `output`, one of 'y' \(N, 420, 9\)"),
        ({"boxes": {"form": "corners", "output": "bx"}, "scores": {}}, "no output.*'box'"),
        ({"boxes": {"form": "corners", "output": "box"}, "scores": {}}, "no room for `scores`"),
        ({"boxes": {"form": "corners", "output": "y"}, "scores": "few"}, "no one number of boxes"),
        ({"boxes": {"form": "corners", "output": "y"}, "scores": "box"}, "the layout uses 4.*`columns` of `boxes`"),
        ({"boxes": {"form": "corners", "output": "y", "columns": [0, 3]}, "scores": {}}, "needs 4 columns"),
        ({"boxes": {"form": "corners", "output": "y"}, "scores": {"columns": [4, 10**9]}}, "ends at 1000000000"),
        ({"boxes": {"form": "corners", "output": "y", "columns": [0, 4]}, "scores": {"columns": [3, 9]}}, "same col"),
        ({"boxes": {"form": "cells", "output": "y", "strides": [8]}, "scores": {}}, "correct `boxes.strides`"),
        ({"boxes": {"form": "cells", "output": "y"}, "scores": {"output": ["y", "y"]}}, "one for each grid"),
        ({"boxes": {"form": "priors"}, "scores": {}}, "needs `anchors`"),
        ({"boxes": {"form": "distances"}, "scores": {}}, "need `cell_offset`"),
        ({"boxes": {"form": "cells", "normalized": True}, "scores": {}}, "does not apply to the form cells"),
        ({"boxes": {"form": "centres"}, "scores": {}, "points": {}}, "go together"),
        ({"boxes": {"form": "centres"}}, "needs `boxes` and `scores`"),
        ({"boxes": {"form": "centres"}, "scores": None}, "needs `boxes` and `scores`"),
    ],
)
def test_a_layout_that_does_not_fit_says_why(head, words):
    raw = {"y": np.zeros((1, CELLS, 9)), "box": np.zeros((1, CELLS, 4)), "few": np.zeros((1, 50, 3))}
    with pytest.raises((Misfit, ValueError), match=words):
        families.fit("boxes", raw_of(raw, options=Head.model_validate({"name": "boxes", **head}).options))
