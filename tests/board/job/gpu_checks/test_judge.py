"""The GPU checks' reasoning, on real bundles. ONNX Runtime, with faults put in, stands in for the GPU."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from support.small_models import TWO_PROFILES, save_model, statuses, write_recipe
from trtbuild.board.base.check import to_records
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.job.gpu_checks.references import Case, References
from trtbuild.board.job.gpu_checks.unoptimised import compare
from trtbuild.pipeline.prepare import prepare, with_references
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.store.journal import Journal

EVERYTHING = {"checks": ["run", "parity", "batch-invariance"], "tolerance": {}}
DETECT = {"score": 0.25, "iou": 0.45, "max_detections": 4}


def judged(fault=lambda y, profile, byte: y, batches=None, **keys):
    """The checks that did not pass, and the batch sizes that each profile was run at."""
    context = Context(load_recipe(Path(write_recipe(**{"profiles": TWO_PROFILES, **keys}))), Options(), Journal())
    prepared, seen = with_references(context, prepare(context)), set()
    profiles = prepared.setup.profiles
    if batches:
        profiles = [{"name": "other", "shapes": {"x": dict.fromkeys(("min", "opt", "max"), batches)}}]
    session = onnxruntime.InferenceSession("model.onnx")

    def infer(profile, feed, byte):
        seen.add((profile, len(feed["x"])))
        return {"y": fault(session.run(None, feed)[0], profile, byte)}

    tensors = [{**prepared.model.inputs[0], "mode": "input"}]
    engine = {"precision": "fp32", "profiles": profiles, "tensors": tensors}
    content = {"engine": engine, "model": {}, "checks": to_records(prepared.checks)}
    found = statuses(judge(infer, content, References.read(str(prepared.references.path)), EVERYTHING, print))
    return {check: status for check, status in found.items() if status != "pass"}, seen


def test_a_right_engine_passes_after_every_profile_has_run_at_min_opt_and_max():
    assert judged() == ({}, {("single", 1), ("rig", 1), ("rig", 4), ("rig", 8)})


@pytest.mark.parametrize("batch", [6, [2, 3, 5]])
@pytest.mark.parametrize("skip", [[], ["batch-invariance"]])
def test_profiles_that_take_no_single_sample(batch, skip):
    keys = {"profiles": {"rig": {"batch": batch}}, "checks": {"skip": skip}}
    assert "gpu-parity" not in judged(**keys)[0]
    assert judged(lambda y, profile, byte: y[::-1], **keys)[0]["gpu-parity"] == "fail"


def leave_last_unwritten(y, profile, byte):
    y.view(np.uint8).ravel()[-4:] = byte
    return y


@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        (lambda y, profile, byte: y * 1.2, ["gpu-parity"]),
        (lambda y, profile, byte: y * (1 + (profile == "rig")), ["gpu-parity", "gpu-batch-invariance"]),
        (lambda y, profile, byte: y[::-1] if len(y) == 8 else y, ["gpu-parity", "gpu-batch-invariance"]),
        (lambda y, profile, byte: y[:1], ["gpu-parity"]),
        (lambda y, profile, byte: y * np.nan, ["gpu-parity", "gpu-batch-invariance"]),
        (leave_last_unwritten, ["gpu-outputs", "gpu-parity", "gpu-batch-invariance"]),
    ],
    ids=["scaled", "second profile", "rows swapped at 8", "one row only", "NaN", "unwritten"],
)
def test_faults_are_caught(fault, failing):
    found = judged(fault)[0]
    assert set(failing) <= set(found) and set(found.values()) == {"fail"}


def test_references_serve_other_batch_sizes_and_say_so_when_they_do_not_fit():
    assert judged(batches=[5, 3, 16, 16])[0] == {}
    Path("model.onnx").unlink()
    save_model([helper.make_node("Softmax", ["x"], ["y"], axis=0)], [16], [16])
    mixing = {"checks": {"skip": ["batch-invariance", "input-dependence"]}}
    assert judged(**mixing)[0] == {"gpu-batch-invariance": "skipped"}
    assert judged(lambda y, profile, byte: y[::-1], **mixing)[0]["gpu-parity"] == "fail"
    assert judged(batches=[5, 16], **mixing)[0]["gpu-parity"] == "skipped"


def answer(*scores):
    padded = np.array([[*scores, 0, 0, 0, 0][:4]], np.float32)
    return {
        "num_detections": np.array([[len(scores)]], np.int32),
        "boxes": (np.arange(4)[None, :, None] * 20 + np.array([0, 0, 9, 9])).astype(np.float32),
        "scores": padded,
        "classes": np.where(padded > 0, 0, -1).astype(np.int32),  # -1 has the bytes that outputs are filled with
    }


@pytest.mark.parametrize(
    ("expected", "actual", "status"),
    [((0.9, 0.6), (0.9, 0.6), "pass"), ((0.9, 0.6), (0.9,), "fail"), ((0.9,), (), "fail"), ((), (), "skipped")],
)
def test_detections_are_counted_and_finding_nothing_proves_nothing(expected, actual, status):
    shapes = {"x": dict.fromkeys(("min", "opt", "max"), (1, 2))}
    tensors = [{"name": "x", "mode": "input", "dtype": "float32"}]
    engine = {"precision": "fp16", "profiles": [{"name": "one", "shapes": shapes}], "tensors": tensors}
    references = References(["x"], [[Case("a.jpg", {"x": np.zeros((1, 2))}, answer(*expected))]])
    content = {"engine": engine, "model": {"detect": DETECT}, "checks": []}
    found = statuses(judge(lambda *_: answer(*actual), content, references, EVERYTHING, print))
    assert (found["gpu-outputs"], found["gpu-parity"], found["gpu-detections"]) == ("pass", status, status)
    assert compare([("here", answer(*expected), answer(*actual))], {"detect": DETECT}).status == status


def test_the_differential_check_allows_no_detection_on_the_threshold_to_differ():
    found = compare([("here", answer(0.9, 0.251), answer(0.9))], {"detect": DETECT})
    assert found.status == "fail" and "[2] objects as built, and [1] at -O0" in found.actual
