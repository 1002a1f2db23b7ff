"""Every verdict is taken against the model as the user gave it, over all samples."""

import numpy as np
import pytest

from support.graphs import normal, run_file, write_model
from support.rigs import write_picture
from trtbuild.pipeline.prepare import known_manifest
from trtbuild.stages.reference import open_reference

SCALE = "net (float[N,16] x) => (float[N,16] y) { y = Mul(x, k) }"
REAL = "checks: {samples: samples.npy}\n"
UNCHECKED_EDITS = "checks: {samples: samples.npy, skip: source-parity}\n"
DOUBLE = "graph.tensors()['k'].values = graph.tensors()['k'].values * 2"
CAP = [
    "out = graph.outputs[0]",
    "inner = out.inputs[0].outputs[0] = gs.Variable('uncapped', np.float32)",
    "top = gs.Constant('top', TOP)",
    "graph.nodes.append(gs.Node('Min', inputs=[inner, top], outputs=[out]))",
]


def declared(passes):
    return passes.replace("}]", ", changes_answers: true}]")


@pytest.fixture
def scale():
    write_model(SCALE, k=np.float32([3] * 16))
    np.save("samples.npy", normal(40, 16))


@pytest.mark.parametrize("position", [8, 39])
def test_a_pass_that_harms_only_a_late_sample_fails(scale, refused, with_pass, position):
    samples = normal(40, 16)
    samples[position] += 50
    np.save("samples.npy", samples)
    error = refused(with_pass("TOP = np.array([20], 'f4')", *CAP) + REAL)
    assert f"samples.npy[{position}]" in str(error) and "changes_answers: true" in error.fix


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_skipping_source_parity_does_not_make_the_edited_model_the_reference(scale, refused, with_pass, precision):
    error = refused(with_pass(DOUBLE) + UNCHECKED_EDITS + f"precision: {precision}")
    assert error.message == "the parity check failed" and "changes_answers: true" in error.fix


def test_a_declared_change_is_the_reference_and_is_recorded(scale, checked, with_pass):
    found = checked(declared(with_pass(DOUBLE)) + REAL + "precision: fp16")
    assert found["parity"].status == "pass"
    assert run_file(found.model, x=np.ones((1, 16), "f4"))["y"] == pytest.approx(6)
    content = known_manifest(found.context, found.prepared)
    assert content["model"]["changed_by"] == ["edit"] and content["recipe"]["passes"][0]["changes_answers"]
    assert all("given" not in name for name in found.prepared.setup.network.model.files)


def test_a_declared_change_covers_for_no_other_pass(scale, refused, with_pass):
    with_pass(DOUBLE)
    meant = "{run: 'edit.py:edit', changes_answers: true}"
    assert "source-parity" in refused(f"passes: [{meant}, {{run: 'edit.py:edit'}}]\n{REAL}").message
    assert "put it after" in str(refused(f"passes: [{{run: 'edit.py:edit'}}, {meant}]"))
    assert "goes with `run`" in str(refused("passes: [{use: free_batch, changes_answers: true}]"))


@pytest.mark.parametrize("fixed", [1, 2])
def test_the_reference_has_the_engines_interface_and_the_given_models_answers(checked, with_pass, fixed):
    text = f"net (float[{fixed},4,5,3] x) => (float[{fixed},4,5,3] z) {{ y = Mul(x, k)\n z = Neg(y) }}"
    write_model(text, k=np.float32([3]))
    recipe = with_pass(DOUBLE).replace("[{", "[free_batch, {")
    recipe += "inputs: {x: {name: frame, layout: nchw}}\noutputs: {y: {name: map, layout: nchw, dtype: int32}}\n"
    network = checked(recipe + "checks: false").prepared.setup.network
    x = normal(5, 3, 4, 5)
    np.testing.assert_allclose(open_reference(network).run({"frame": x})["map"], 3 * x)


def test_a_pass_behind_a_cut_input_is_checked(refused, checked, with_pass):
    write_model("net (float[N,16] x) => (float[N,16] y) { h = Relu(x)\n y = Mul(h, k) }", k=np.float32([3]))
    assert checked(with_pass("pass") + "inputs: {h: features}")["source-parity"].status == "pass"
    assert "'y' differs" in str(refused(with_pass(DOUBLE) + "inputs: {h: features}"))


def test_a_head_cannot_read_what_the_given_model_does_not_compute(checked, refused, with_pass):
    write_model("net (float[N,3,8,8] x) => (float[N,192] y) { y = Flatten(x) }")
    passes = with_pass(
        "capped = gs.Variable('capped', np.float32, ['N', 192])",
        "top = gs.Constant('top', np.float32([0.5]))",
        "graph.nodes.append(gs.Node('Min', inputs=[graph.outputs[0], top], outputs=[capped]))",
        "graph.outputs = [capped]",
    )
    assert "the head reads 'capped'" in str(refused(passes + "head: classifier"))
    assert checked(declared(passes) + "head: classifier")["parity"].status == "pass"


def test_a_pass_that_removes_two_classes_is_named_by_them(refused, checked, with_pass, shared_data):
    passes = with_pass("TOP = np.full(85, 1e4, 'f4')", "TOP[[5 + 1, 5 + 16]] = 0.2", *CAP)
    recipe = f"{passes}head: yolox\ndetect: {{}}\nlabels: {shared_data}/darknet/coco.names\n"
    source = f"{{kind: onnx, model: {shared_data}/onnx/yolox-nano.onnx}}"
    error = refused(f"{recipe}checks: {{samples: {shared_data}/images}}", source=source)
    assert "(bicycle)" in str(error) and "(dog)" in str(error)
    assert checked(recipe, source=source)["source-parity"].status == "skipped"


@pytest.mark.parametrize("shape", [(1, 100, 5), (1, 5, 100), (1, 5), (1, 5, 12, 12)])
def test_a_cast_that_zeroes_the_scores_beside_pixels_fails(checked, refused, shape):
    factors = np.float32([640, 640, 640, 640, 1]).reshape([5 if size == 5 else 1 for size in shape])
    write_model(f"net (float{list(shape)} x) => (float{list(shape)} rows) {{ rows = Mul(x, k) }}", k=factors)
    np.save("samples.npy", np.random.default_rng(0).random((8, *shape[1:]), "f4"))
    assert "does not hold its values in channel 4" in str(refused("outputs: {rows: {dtype: int32}}\n" + REAL))
    assert checked("outputs: {rows: {dtype: float16}}\n" + REAL)["parity"].status == "pass"


def test_seeded_inputs_cannot_pass_a_lower_precision(checked):
    write_model("net (float[1,64,3] p) => (float[1,64] y) { q = Mul(p, p)\n y = ReduceSum<keepdims=0>(q, a) }", a=[2])
    found = checked("precision: fp16")
    assert found["parity"].status == "skipped" and "give real `checks.samples`" in found.warnings[0]
    assert checked("precision: fp32")["parity"].status == "pass"
    np.save("samples.npy", normal(3, 64, 3) * 300)
    found = checked("precision: fp16\n" + REAL)
    assert found["parity"].status == "pass" and found.prepared.decisions["kept_fp32"]


def test_nor_can_seeded_inputs_beside_real_pictures(checked):
    write_model("net (float[1,3,24,40] x, float[1] speed) => (float[1,3,24,40] y) { y = Mul(x, speed) }")
    write_picture("in/a.png", 1)
    found = checked("precision: fp16\nchecks: {samples: in}")["parity"]
    assert found.status == "skipped" and "real values of speed" in found.fix
