"""Layouts from public reports: each is decoded right, or refused with advice that works."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from support.fixed_answers import OBJECT, ROWS, centres, corners, scores, write_detector
from support.frameworks import open_recipe
from support.scenes import BATCH, CELLS, SIZE, chances, crowd, raw_of
from support.scenes import corners as corners_of
from support.small_models import write_recipe
from trtbuild.board.base.errors import Error, UsageError
from trtbuild.pipeline.prepare import prepare
from trtbuild.pipeline.preview import preview
from trtbuild.running.run import run_files
from trtbuild.running.runners import OnCpu
from trtbuild.tasks import families

ULTRALYTICS = {"stride": 32, "task": "detect", "names": dict(enumerate("abc"))}


def found(**keys):
    """The class and the box of each object that `run` prints."""
    content, infer = preview(open_recipe(write_recipe(**{"detect": {}, **keys})))
    (result,) = run_files(content, OnCpu(infer), [Path("picture.png")], Path("out"), None, print)
    return [(each["class"], np.round(each["box"]).tolist()) for each in result["detections"]]


def advice(head, words, **keys):
    """The first head that the refusal names."""
    with pytest.raises(UsageError, match=words) as refusal:
        found(head=head, **keys)
    return yaml.safe_load(re.search(r"`head: (.*?)`", str(refusal.value))[1])


def test_deepstreams_rows():
    write_detector({"output": np.c_[corners(), scores(1, 0), np.full(ROWS, 3)]})
    assert advice("yolox", "scores in 'output' run from 3 to 3") == "deepstream-yolo"
    assert found(head="deepstream-yolo") == [(3, OBJECT)]


def test_ssds_scores_and_boxes():
    chance = scores(1, 0)
    write_detector({"scores": np.c_[1 - chance, chance], "boxes": corners() / 64})
    assert advice("detr", "are probabilities already") == "ssd"
    assert advice({"name": "yolo-nas", "normalized": True}, "class 0 is certain in nearly every box") == "ssd"
    stated = {
        "name": "boxes",
        "boxes": {"output": "boxes", "form": "corners", "normalized": True},
        "scores": {"output": "scores", "background": "first"},
    }
    assert found(head="ssd") == found(head=stated) == found(head="ssd", labels=["none", "face"]) == [(1, OBJECT)]
    assert found(head="ssd", labels=["face"]) == [(0, OBJECT)]


@pytest.mark.parametrize("wrong", ["yolov8", {"name": "yolov8", "normalized": True}, "ssd", "rt-detr"])
def test_yolo_nas_pair(wrong):
    write_detector({"bboxes": corners(), "class_scores": scores(20, 16)})
    assert advice(wrong, "looks like") == "yolo-nas"
    assert found(head="yolo-nas") == [(16, OBJECT)]


def test_yolov6_is_decoded_once():
    write_detector({"outputs": np.c_[centres(), np.ones(ROWS), scores(3, 1)]})
    assert found(head="yolox") == found(head="yolov6") == [(1, OBJECT)]
    assert advice("yolov8", "class 0 is certain") == "yolov6"


def test_decoded_rows_with_no_objectness_are_not_taken_for_yolox():
    write_detector({"output": np.c_[centres(), scores(4, 2)]})
    with pytest.raises(UsageError, match="may be an objectness"):
        found(head="yolox")
    assert found(head="yolov8") == [(2, OBJECT)]


def test_of_two_outputs_that_fit_the_recipe_names_one():
    write_detector({"output0": np.c_[centres(), scores(3, 0)].T, "main": np.c_[centres(), scores(3, 1)].T})
    with pytest.raises(UsageError, match=r"'output0' and 'main' both fit.*`output: main`"):
        found(head="yolov8")
    assert found(head={"name": "yolov8", "output": "main"}) == [(1, OBJECT)]


def test_rf_detrs_unused_logit_is_asked_for():
    logits = np.full((300, 4), -9.0)
    logits[[0, 1, 2], [1, 2, 3]] = 4, 3, 2
    write_detector({"dets": np.tile([0.5, 0.5, 0.25, 0.25], (300, 1)), "labels": logits})
    labels = ["cat", "dog", "bird"]
    first = advice("rf-detr", "4 logits for 3 classes; say which is unused", labels=labels)
    assert [category for category, _ in found(head=first, labels=labels)] == [0, 1, 2]


def quantized(step):
    then = "q = QuantizeLinear(rows, step, zero) output0 = DequantizeLinear(q, step, zero)"
    rows = np.c_[centres() / (1 if step > 0.1 else 64), scores(3, 1)].T
    write_detector({"rows": rows}, then, "float[1,7,84] output0", ULTRALYTICS, step=np.float32(step), zero=np.int8(0))


@pytest.mark.parametrize("detect", [{}, False])
def test_one_scale_for_boxes_and_scores_is_named(detect):
    quantized(3.0)
    with pytest.raises(Error, match=r"(?s)pair at 'q_node' cannot hold a score.*`outputs: \['rows'\]`"):
        prepare(open_recipe(write_recipe(detect=detect)))
    assert found(outputs=["rows"]) == [(1, OBJECT)]


def test_a_scale_that_holds_a_score_is_taken():
    quantized(1 / 128)
    assert found(head={"name": "yolov8", "normalized": True}) == [(1, OBJECT)]


def test_run_refuses_results_that_make_no_sense_unless_the_recipe_accepts_them(cli):
    write_detector({"output0": np.c_[np.tile([32, 32, 70, 70], (ROWS, 1)), np.eye(ROWS, 8) * 0.9].T})
    refused = cli("run", write_recipe(head="yolov8", detect={}), "picture.png", code=1)
    assert "all 8 boxes found fill the whole picture" in refused.stderr
    assert len(found(head={"name": "yolov8", "check_sense": False})) == 8
    with pytest.raises(Error, match=r"results for picture\.png make no sense"):
        prepare(open_recipe(write_recipe(head="yolov8", detect={}, checks={"samples": "picture.png"})))


def dense(boxes, **head):
    """Why a stated layout makes no sense of these boxes, with seeded scores."""
    outputs = {"b": np.float32(boxes), "s": np.float32(chances(np.random.default_rng(0), boxes.shape[1], 3))}
    options = json.loads(json.dumps({"boxes": {"output": "b", **head}, "scores": {"output": "s"}}))
    raw = raw_of(outputs, answer=lambda: outputs, options=options)
    return families.nonsense(raw, families.fit("boxes", raw))


def test_each_wrong_form_of_many_boxes_is_noticed():
    random = np.random.default_rng(0)
    boxes = crowd(random, CELLS)
    undecoded = np.abs(random.normal(1, 1, (BATCH, CELLS, 4)))
    assert dense(boxes, form="centres") is dense(corners_of(boxes), form="corners") is None
    assert dense(undecoded, form="cells") is dense(boxes / (SIZE * 2), form="centres", normalized=True) is None
    assert "are empty" in dense(boxes, form="corners")
    assert "are corners" in dense(corners_of(boxes), form="centres")
    assert "many times the size" in dense(boxes, form="cells")
    assert "many times the size" in dense(boxes, form="centres", normalized=True)
    assert "pixels of the picture's corner" in dense(boxes / (SIZE * 2), form="centres")
    assert "as undecoded boxes are" in dense(undecoded, form="centres")
