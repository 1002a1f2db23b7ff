"""Rounding is judged by what it does to the job, and the advice that a failure gives works."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.graphs import normal, run_file, write_model
from trtbuild import Error
from trtbuild.board.job.gpu_checks.references import References
from trtbuild.store.upkeep import tend_folder

SUM = "net (float[N,L,4] x) => (float[N,4] y) { s = Mul(x, k)\n y = ReduceSum<keepdims=0>(s, axes) }"
LENGTHS = "precision: fp16\nprofiles: {p: {shapes: {x: {min: [1, 8, 4], opt: [1, 32, 4], max: [1, 4096, 4]}}}}\n"
REAL = "checks: {samples: samples.npy}\n"


def onnx_source(path):
    return f"{{kind: onnx, model: {path}}}"


@pytest.mark.parametrize(
    ("factor", "value", "more", "status"),
    [(100, 0.5, "", "skipped"), (1, 50, REAL, "pass")],
    ids=["seeded", "real, and short"],
)
def test_a_sum_that_overflows_only_at_max_stays_in_fp32(checked, factor, value, more, status):
    write_model(SUM, k=np.float32(factor), axes=[1])
    np.save("samples.npy", value + normal(3, 32, 4))
    found = checked(LENGTHS + more)
    assert found["parity"].status == status and found.prepared.decisions["kept_fp32"] == ["y_node"]
    assert run_file(found.model, x=np.full((1, 4096, 4), value, "f4"))["y"] == pytest.approx(204800, rel=1e-3)


def cancelling_chain():
    """Among 40 harmless nodes, two add and take away a number beside which FP16 has no room for the signal."""
    steps = [
        f"t{n + 1} = {'Add(t20, k)' if n == 20 else 'Sub(t21, k)' if n == 21 else f'Neg(t{n})'}" for n in range(42)
    ]
    write_model("net (float[N,20] t0) => (float[N,20] t42) {" + "\n".join(steps) + "}", k=np.float32(4000))
    np.save("samples.npy", normal(4, 20))


def test_the_advice_is_small_and_works_and_the_sample_is_saved(checked, refused):
    cancelling_chain()
    error = refused(f"precision: fp16\n{REAL}")
    assert "the first tensor that diverges is 't22', from node 't22_node'" in str(error)
    advice = re.search("`(keep_fp32: .*)`", error.fix)[1]
    assert advice == 'keep_fp32: ["t21_node", "t22_node"]'

    details = dict(error.details)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.run(
        details["see it"], shell=True, capture_output=True, text=True, env={**os.environ, "PATH": path}
    )
    assert shown.returncode == 1 and "FAILED | Output: 't42'" in shown.stdout + shown.stderr
    expected, actual = References.read(f"{details['saved']}/results.npz").groups[0]
    np.testing.assert_allclose(expected.expected["t42"], expected.feed["t0"], atol=1e-3)
    assert np.abs(actual.expected["t42"] - expected.feed["t0"]).max() > 0.5
    assert json.loads(Path(details["saved"], "failure.json").read_text())["sample"].startswith("samples.npy")
    assert "failures" in tend_folder(Path("cache"), None).to_json()["kinds"]
    assert checked(f"precision: fp16\n{REAL}{advice}")["parity"].status == "pass"
    assert not Path(details["saved"]).exists()


def test_seeded_inputs_alone_do_not_refuse_rounding(checked):
    cancelling_chain()
    found = checked("precision: fp16")
    assert found["parity"].status == "skipped" and "give real `checks.samples`" in found.warnings[0]


def test_a_recipes_tolerance_is_the_largest_error_as_a_share_of_the_range(checked, refused):
    cancelling_chain()
    assert checked("precision: fp16\nchecks: {samples: samples.npy, tolerance: 0.6}")["parity"].status == "pass"
    tight = "precision: fp16\nkeep_fp32: [Add, Sub]\nchecks: {samples: samples.npy, tolerance: 0.000001}"
    assert "within 1e-06 of their range" in str(refused(tight))


@pytest.mark.parametrize("more", ["", "head: yolox\ndetect: {}"], ids=["no head", "detect"])
def test_yolox_passes_in_fp16(checked, shared_data, more):
    recipe = f"""image: {{channels: bgr, scale: 1, resize: letterbox, fill: 114}}
precision: fp16
checks: {{samples: {shared_data}/images}}
{more}"""
    found = checked(recipe, source=onnx_source(shared_data / "onnx/yolox-nano.onnx"))["parity"]
    assert found.status == "pass" and ("objects are found again" in found.detail) == bool(more)


def test_a_detector_that_finds_nothing_is_skipped_with_a_warning(checked, shared_data):
    found = checked("head: yolox\ndetect: {score: 0.9}", source=onnx_source(shared_data / "onnx/yolox-nano.onnx"))
    assert found["parity"].status == "skipped" and any("finds no object" in text for text in found.warnings)


def test_a_limit_that_real_samples_reach_is_named_once(checked, shared_data):
    recipe = f"head: yolox\ndetect: {{max_detections: 2}}\nchecks: {{samples: {shared_data}/images}}"
    (warning,) = checked(recipe, source=onnx_source(shared_data / "onnx/yolox-nano.onnx")).warnings
    assert "dog.jpg reaches `detect.max_detections`, like 2 more" in warning


def test_int8_that_was_calibrated_in_the_dark_keeps_the_lanes_or_fails(checked):
    """Lanes are the few bright columns. Ranges from dark samples cut those off."""
    text = """net (float[1,16,32,64] x) => (int32[1,32,64] mask) {
        a = Conv(x, same)\n b = Relu(a)\n c = Conv(b, w, bias)
        best = ArgMax<axis=1, keepdims=0>(c)\n mask = Cast<to=6>(best)
    }"""
    weights = np.zeros((16, 16, 1, 1), "f4")
    weights[1] = 1 / 16
    write_model(text, same=np.eye(16, dtype="f4")[..., None, None], w=weights, bias=np.float32([0.5, *[0] * 15]))
    roads = abs(normal(4, 16, 32, 64)) / 20
    np.save("dark.npy", roads)
    roads[..., 20] = 1
    np.save("samples.npy", roads)
    try:
        found = checked(f"precision: int8\ncalibration: dark.npy\n{REAL}")
    except Error as error:
        assert "class 1 of 'mask' has IoU 0.000" in str(error)
    else:
        assert run_file(found.model, x=roads[:1])["mask"][..., 20].all()


def cancelling(shape, values):
    """Adds and takes away a constant, which is harmless in FP32 and leaves FP16 no room where it is large."""
    write_model(f"net (float{shape} x) => (float{shape} y) {{ a = Add(x, k)\n y = Sub(a, k) }}", k=np.float32(values))


def test_a_value_that_fp16_turns_to_zero_is_named(refused):
    cancelling("[1,3]", [2048, 0, 0])
    np.save("samples.npy", np.float32(np.c_[normal(24) * 0.03, np.random.default_rng(0).random((24, 2))]))
    error = refused(f"precision: fp16\n{REAL}")
    assert "value 0 of 'y' is always 0" in str(error) and "keep_fp32" in error.fix


def test_fp16_may_pick_a_few_other_cells_in_a_topk(checked):
    text = "net (float[1,4096] x) => (float[1,100] scores, int64[1,100] cells) "
    write_model(text + "{ s = Sigmoid(x)\n scores, cells = TopK(s, k) }", k=[100])
    np.save("samples.npy", normal(7, 4096))
    found = checked(f"precision: fp16\n{REAL}")["parity"]
    assert found.status == "pass" and "of the 700 indices of 'cells' are picked again" in found.detail
