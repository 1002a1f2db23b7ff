"""Exports with NMS inside, built as their exporters build them, are cut ahead of it."""

from pathlib import Path

import numpy as np
import pytest

from support.fixed_answers import OBJECT, ROWS, centres, corners, scores, write_detector
from support.frameworks import open_recipe
from support.graphs import run_file
from support.small_models import write_recipe
from trtbuild.board.base.errors import UsageError
from trtbuild.board.tasks.boxes.outputs import detections
from trtbuild.init import Wishes
from trtbuild.init import write_recipe as init
from trtbuild.pipeline.prepare import prepare
from trtbuild.stages.context import Options
from trtbuild.store.journal import Journal

ULTRALYTICS = {"stride": 32, "task": "detect", "names": dict(enumerate("abc")), "args": {"nms": True}}
NUMBERS = {f"i{n}": np.int64([n]) for n in (0, 1, 2, 4, 5, 8, 300)}
SELECT = "picked = NonMaxSuppression(nms_boxes, nms_scores, i300, iou) rows = Gather<axis=1>(picked, two)"
CONSTANTS = {"iou": np.float32([0.7]), "two": np.int64(2), "far": np.float32(4096), **NUMBERS}


def ultralytics():
    then = f"""
        turned = Transpose<perm=[0,2,1]>(before) table = Squeeze(turned, i0)
        box = Slice(table, i0, i4, i1) each = Slice(table, i4, i8, i1)
        best = ReduceMax<axes=[1]>(each) index = ArgMax<axis=1>(each) label = Cast<to=1>(index)
        whole = Concat<axis=1>(box, best, label)
        flat = Squeeze(best, i1) passes = Greater(flat, low) where = NonZero(passes) at = Transpose(where)
        left = GatherND(whole, at)
        left_box = Slice(left, i0, i4, i1) left_label = Slice(left, i5, i8, i1) left_best = Slice(left, i4, i5, i1)
        shift = Mul(left_label, far) moved = Add(left_box, shift) nms_boxes = Unsqueeze(moved, i0)
        lying = Transpose(left_best) nms_scores = Unsqueeze(lying, i0)
        {SELECT}
        kept = Gather(left, rows) padded = Concat<axis=0>(kept, zeros) some = Slice(padded, i0, i300, i0)
        output0 = Reshape(some, shape)"""
    more = {"low": np.float32(0.25), "zeros": np.zeros((300, 6), "f4"), "shape": np.int64([1, 300, 6])}
    table = np.c_[corners(), scores(3, 1)].T
    write_detector({"before": table}, then, "float[1,300,6] output0", ULTRALYTICS, **more, **CONSTANTS)


def yolov7():
    then = f"""
        middle = Slice(before, i0, i4, i2) objectness = Slice(before, i4, i5, i2) classes = Slice(before, i5, i8, i2)
        each = Mul(classes, objectness) box = MatMul(middle, to_corners)
        best = ReduceMax<axes=[2]>(each) index = ArgMax<axis=2>(each) label = Cast<to=1>(index)
        nms_boxes = Identity(box) nms_scores = Transpose<perm=[0,2,1]>(best)
        {SELECT}
        whole = Concat<axis=2>(best, box, label, best) table = Squeeze(whole, i0) output = Gather(table, rows)"""
    table = np.c_[centres(), np.full(ROWS, 0.9), scores(3, 1)]
    to_corners = np.float32([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
    write_detector({"before": np.tile(table, (3, 1))}, then, "float[K,7] output", to_corners=to_corners, **CONSTANTS)


def pp_yoloe():
    then = f"""
        scales = Concat<axis=1>(scale_factor, scale_factor) nms_boxes = Div(box, scales)
        {SELECT}
        table = Squeeze(nms_boxes, i0) output = Gather(table, rows)"""
    tables = {"box": corners(), "nms_scores": scores(3, 1).T}
    write_detector(tables, then, "float[K,4] output", takes=", float[1,2] scale_factor", **CONSTANTS)


def built(recipe):
    made = prepare(open_recipe(recipe))
    assert "fail" not in {check.status for check in made.checks}
    objects = detections(run_file(made.model.path, images=np.zeros((1, 3, 64, 64), "f4")))
    assert [(each.category, np.round(each.box).tolist()) for each in objects] == [(1, OBJECT)]
    return made.setup.network.decoding


@pytest.mark.parametrize(
    ("export", "head", "across_classes"),
    [
        (ultralytics, "yolo-end-to-end", False),
        (ultralytics, None, False),
        (yolov7, "yolov7", True),
        (pp_yoloe, None, False),
    ],
)
def test_the_engine_does_what_the_models_nms_did(export, head, across_classes):
    export()
    settings = built(write_recipe(head=head, detect={}))
    assert (settings["iou"], settings["across_classes"]) == (0.7, across_classes)
    assert built(write_recipe(head=head, detect={"iou": 0.5}))["iou"] == 0.5


@pytest.mark.parametrize("export", [ultralytics, yolov7, pp_yoloe])
def test_inits_recipe_builds(export):
    export()
    assert built(init(Wishes("model.onnx"), Path("first.yaml"), Options(), Journal()))["iou"] == 0.7


def test_a_cut_by_hand_still_gets_its_nms():
    ultralytics()
    built(write_recipe(head="yolov8", detect={}, outputs=["before"]))


def test_fixed_nms_sends_such_a_model_to_detect():
    ultralytics()
    with pytest.raises(UsageError, match="Remove `fixed_nms`"):
        built(write_recipe(detect={}, passes=["fixed_nms"]))


def test_a_head_alone_changes_no_output():
    ultralytics()
    assert [x["name"] for x in prepare(open_recipe(write_recipe())).model.outputs] == ["output0"]


def test_tensorrt_rtx_builds_it(cli):
    ultralytics()
    cli(write_recipe(detect={}))
    assert Path("artifacts/small/rtx/manifest.json").exists()
