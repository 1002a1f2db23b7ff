"""Fitting as a user meets it. Every engine is a real TensorRT-RTX one."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.frameworks import open_recipe
from support.graphs import built, manifest_of, normal, write_model, write_recipe
from support.rigs import write_rig
from trtbuild import Error
from trtbuild.board import builders
from trtbuild.board.builders import Request
from trtbuild.board.targets.lookup import resolve
from trtbuild.board.targets.machine import Machine
from trtbuild.fitting.fit import Fitting
from trtbuild.pipeline.prepare import prepare
from trtbuild.stages.fit.step import fit

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "operators.py"


def fitted(context, target):
    prepared = prepare(context)
    return fit(context, prepared.setup, prepared.model, target)


def test_all_that_fitting_accepts_of_a_sample_of_onnxs_operator_tests_builds():
    done = subprocess.run([sys.executable, BENCHMARK, "--sample", "80"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "80 tests" in done.stdout and "accepted" not in done.stdout


def test_weights_saved_twice_and_read_only_in_a_branch(cli):
    text = """net (float[1,64] x, bool c) => (float[1,64] y) {
        y = If(c) <then_branch = t () => (float[1,64] a) { m = MatMul(x, w)\n a = Relu(m) },
                   else_branch = e () => (float[1,64] a) { m = MatMul(x, w)\n a = Tanh(m) }>
    }"""
    model = onnx.load(write_model(text, w=normal(64, 64) / 8))
    model.graph.initializer[0].data_location = onnx.TensorProto.DEFAULT
    onnx.save(model, "model.onnx")
    np.savez("samples.npz", x=normal(1, 64), c=True)
    cli(write_recipe("precision: fp16\nchecks: {samples: samples.npz}"))
    assert {check["id"]: check["status"] for check in manifest_of()["checks"]}["parity"] == "pass"


def test_a_branch_that_fits_other_sizes_reaches_no_kit():
    text = """net (float[1,L] x, bool c) => (float[1,?] y) {
        y = If(c) <then_branch = t () => (float[1,?] a) { a = Relu(x) },
                   else_branch = e () => (float[1,?] b) { s = Shape(x)  z = Expand(one, s)  b = Add(z, four) }>
    }"""
    write_model(text, one=np.float32(1), four=normal(1, 4))
    np.savez("sample.npz", x=normal(1, 6), c=np.array(True))
    more = "checks: {samples: sample.npz, skip: input-dependence}\nprofiles: {p: {shapes: {x: [1, 6], c: []}}}"
    context = open_recipe(write_recipe(more))
    with pytest.raises(Error, match="cannot take this model") as raised:
        fitted(context, resolve("jetson-agx-orin-5.1.2"))
    assert "Add in a branch of 'y_node' does not fit" in raised.value.details[0][1]


def test_a_model_is_rewritten_even_with_the_checks_off():
    text = "net (float[1,1,8,8] x) => (float[1,1,6,6] y) { y = MaxPool<kernel_shape=[2,2], dilations=[2,2]>(x) }"
    write_model(text)
    command = [sys.executable, "-m", "trtbuild", write_recipe("checks: false"), "--json"]
    for outcome in ("built", "reused"):
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert {step["outcome"] for step in report["stages"] if step["stage"].startswith(("fit", "engine"))} == {
            outcome
        }
        assert manifest_of()["fitting"]["rewrites"][0]["nodes"] == ["y_node"]
        assert manifest_of()["fitting"]["check"]["status"] == "skipped"


def test_efficient_nms_builds_with_checks_for_rtx_and_for_a_board(cli):
    text = """net (float[1,50,8] x) => (int32[1,1] n, float[1,20,4] boxes, float[1,20] scores, int32[1,20] classes) {
        b = MatMul(x, to_boxes)
        logits = MatMul(x, to_scores)
        n, boxes, scores, classes = EfficientNMS_TRT<box_coding=1, max_output_boxes=20, score_activation=1>(b, logits)
    }"""
    write_model(text, to_boxes=np.abs(normal(8, 4)), to_scores=normal(8, 3))
    np.save("samples.npy", np.random.default_rng(0).random((3, 50, 8), np.float32))
    targets = "targets: [rtx, {target: jetson-orin-nano-6.2, without_board: kit}]"
    write_recipe(f"precision: fp16\nchecks: {{samples: samples.npy}}\n{targets}")
    built(cli)
    manifest = manifest_of()
    assert manifest["fitting"]["check"]["status"] == "pass"
    assert {check["id"]: check["status"] for check in manifest["checks"]}["parity"] == "pass"
    (kit_model,) = Path("artifacts").rglob("*.onnx")
    assert "EfficientNMS_TRT" in {node.op_type for node in onnx.load(kit_model).graph.node}


def test_the_parsers_own_refusal_has_no_word_of_the_driver(cli):
    write_model("net (float[2,3] x, float[4,5] z) => (float[2,5] y) { y = MatMul(x, z) }")
    message = cli(write_recipe("checks: false"), code=1).stderr
    assert "y_node" in message and "driver" not in message


def fitting_check(text, **weights):
    write_model(text, opset=20, **weights)
    context = open_recipe(write_recipe("precision: fp16"))
    return fitted(context, resolve("jetson-agx-xavier")).record["fitting"]["check"]


def test_a_rewrite_is_not_blamed_for_the_models_own_rounding():
    text = "net (float[1,64] x) => (float[1,64] y) { a = Gelu(x) b = Mul(a, gain) y = Sin(b) }"
    found = fitting_check(text, gain=np.float32([3000]))
    assert found["status"] == "skipped" and "own rounding" in found["actual"]


def test_a_wrong_rewrite_fails_in_fp16(monkeypatch):
    def spoil(self):
        obstacles = run(self)
        next(node for node in self.graph.nodes if node.op == "Erf").op = "Sigmoid"
        return obstacles

    run = Fitting.run
    monkeypatch.setattr(Fitting, "run", spoil)
    with pytest.raises(Error, match="the fit check failed"):
        fitting_check("net (float[1,64] x) => (float[1,64] y) { a = Mul(x, gain) y = Gelu(a) }", gain=normal(64))


def test_a_rigs_frames_point_to_the_camera_plugin_where_tensorrt_has_no_uint8():
    write_rig("stereo")
    context = open_recipe(
        write_recipe("camera: {format: rgb, width: 48, height: 32, inputs: [left, right]}\nchecks: false")
    )
    with pytest.raises(Error, match="set `plugin: true`"):
        fitted(context, resolve("jetson-nano"))


def test_a_fault_inside_the_builder_is_called_that():
    """TensorRT-RTX trips over a slice that moves with a loop. Fitting would refuse that, so it is left out here."""
    text = """net (float[1] x) => (float[1] y, float[5,1] steps) {
        y, steps = Loop(count, yes, x) <body = b (int64 i, bool c, float[1] a) => (bool d, float[1] e, float[1] f) {
            d = Identity(c)
            start = Unsqueeze(i, axis)
            end = Add(start, one)
            piece = Slice(values, start, end)
            e = Add(a, piece)
            f = Identity(e)
        }>
    }"""
    model = write_model(text, count=5, yes=True, axis=[0], one=[1], values=normal(5)).absolute()
    request = Request(Machine("rtx", "1.7"), str(model), {}, [], {}, {}, ["8.9"], [], ".", ".")
    with pytest.raises(Error, match=r"(?s)TensorRT-RTX failed inside its builder.*Try another release"):
        builders.named("rtx").build(request, "model.engine", print)
