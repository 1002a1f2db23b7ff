"""Edits, precision, checks and fitting, as a user meets them. Every engine is a real TensorRT-RTX one."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from polygraphy.json import save_json

from support.graphs import built, manifest_of, normal, run_file, small_cnn, write_model, write_recipe

RIG = "profiles: {rig: {batch: [1, 4, 8]}}"
BAKED = "net (float[N,6,4,4] x) => (float[N,3,2,4,4] y) { y = Reshape(x, s) }"
OLD = "targets: [{target: jetson-agx-orin, tensorrt: 8.4.1.5, without_board: kit}]"


def checks():
    return {check["id"]: check["status"] for check in manifest_of()["checks"]}


def tensors():
    return [(each["name"], each["dtype"], each["shape"]) for each in manifest_of()["engine"]["tensors"]]


def test_rename_retype_and_transpose(cli):
    write_model(
        "net (uint8[N,8,6,3] img) => (float[N,8,6,3] out) { f = Cast<to=1>(img)\n out = Mul(f, k) }", k=normal(3)
    )
    write_recipe(
        "inputs: {img: {name: images, dtype: float32, layout: nchw}}\n"
        "outputs: {out: {name: f, dtype: float16, layout: NCHW}}"
    )
    built(cli)
    assert tensors() == [("images", "float32", [-1, 3, 8, 6]), ("f", "float16", [-1, 3, 8, 6])]
    assert checks()["source-parity"] == "pass"
    cli("onnx", "recipe.yaml", "-o", "out.onnx")
    x = np.arange(144, dtype="f4").reshape(1, 3, 8, 6)
    np.testing.assert_allclose(run_file("out.onnx", images=x)["f"], x * normal(3)[:, None, None], rtol=1e-3)


def test_cutting_at_inner_tensors(cli):
    small_cnn()
    write_recipe("inputs: {b: features}\noutputs: [e]")
    built(cli)
    assert tensors() == [("features", "float32", [-1, 16, 16, 16]), ("e", "float32", [-1, 16, 16, 16])]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("inputs: {xx: a}", "recipe.yaml:4: inputs.xx: there is no such tensor; did you mean 'x'?"),
        ("outputs: {y: x}", "two tensors would be named 'x'"),
        ("outputs: {y: {layout: nchw}}", "needs an NHWC tensor"),
        ("inputs: {x: {shape: [1, 3, 32, 32]}}", "does not fit"),
        ("precision: fp16\nkeep_fp32: [Gem]", "'Gem' matches no node; did you mean 'Gemm'?"),
        ("detect: {}", "needs a YOLO model"),
        ("passes: [{plugin: P, inputs: [c], outputs: [e]}]", "also depends on the input 'x'"),
    ],
)
def test_mistakes_that_only_the_model_shows(cli, more, words):
    small_cnn()
    assert words in cli(write_recipe(more), code=2).stderr


def test_a_users_pass_is_run_checked_and_part_of_the_key(cli):
    small_cnn()
    write_recipe("passes: [fold_constants, {run: 'mine.py:change'}]")
    Path("mine.py").write_text("def change(graph):\n    graph.nodes[1].name = 'first relu'\n")
    cli("onnx", "recipe.yaml", "-o", "out.onnx")
    assert "first relu" in [node.name for node in onnx.load("out.onnx").graph.node]
    Path("mine.py").write_text("def change(graph):\n    graph.nodes[1].op = 'Abs'\n")
    assert "source-parity check failed" in cli("recipe.yaml", code=1).stderr
    Path("mine.py").write_text("def change(graph):\n    graph.nodes[99]\n")
    assert "mine.py:2" in cli("recipe.yaml", code=1).stderr


def test_a_subgraph_becomes_a_plugin_node_and_stays_its_reference(cli):
    small_cnn()
    step = "{plugin: AddRelu, inputs: [c, b], outputs: [e], attributes: {n: 2, k: [1, 0.5], mode: fast}}"
    cli("onnx", write_recipe(f"precision: fp16\npasses: [{step}]"), "-o", "out.onnx")
    nodes = {node.op_type: node for node in onnx.load("out.onnx").graph.node}
    assert "Add" not in nodes
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in nodes["AddRelu"].attribute}
    assert attributes == {"n": 2, "k": [1.0, 0.5], "mode": b"fast", "plugin_version": b"1"}


@pytest.mark.parametrize("more", ["", "checks: false"])
def test_a_baked_batch_fails_before_the_build_by_node(cli, more):
    write_model(BAKED, s=[1, 3, 2, 4, 4])
    result = cli(write_recipe(f"{RIG}\n{more}"), code=1)
    assert "y_node" in result.stderr and "free_batch" in result.stderr
    assert not list(Path().rglob("model.engine"))


@pytest.mark.parametrize("first", ["N", "1", "2"])
def test_free_batch_makes_it_build(cli, first):
    write_model(BAKED.replace("N", first), s=[2 if first == "2" else 1, 3, 2, 4, 4])
    write_recipe(f"{RIG}\npasses: [free_batch]")
    built(cli)
    assert (checks()["source-parity"], checks()["batch-invariance"]) == ("pass", "pass")


def test_a_graph_that_holds_at_min_and_opt_but_not_at_max(cli):
    write_model("net (float[N,3] x) => (float[?,6] y) { y = Reshape(x, s) }", s=[-1, 6])
    assert "x [5, 3]" in cli(write_recipe("profiles: {a: {batch: [2, 4, 5]}}"), code=1).stderr


def test_all_that_a_target_cannot_take_is_reported_at_once(cli):
    text = """net (uint8[1,4] image) => (int64[?,?] z, float[1,4] m) {
        f = Cast<to=1>(image)
        z = NonZero(f)
        m = RandomNormalLike(f)
    }"""
    write_model(text, opset=14)
    message = cli(write_recipe(f"checks: false\n{OLD}"), code=1).stderr
    for words in ("'z_node'", "'m_node'", "needs TensorRT 8.5", 'inputs: {"image": {dtype: float32}}'):
        assert words in message
    message = cli(write_recipe("checks: false"), code=1).stderr
    assert "'z_node'" in message and "'m_node'" not in message and "uint8" not in message


def test_each_target_gets_the_operators_and_opset_that_it_has_from_one_export(cli):
    text = """net (int64[N,8] ids) => (float[N,8] y) {
        f = Cast<to=1>(ids)
        n = LayerNormalization(f, w)
        y = Gelu(n)
    }"""
    write_model(text, opset=20, w=normal(8))
    write_recipe(OLD.replace("[", "[rtx, ", 1))
    report = built(cli)
    assert any("ids will be int32" in warning for warning in report["warnings"])
    assert tensors()[0] == ("ids", "int64", [-1, 8])
    (kit_model,) = Path("artifacts").rglob("*.onnx")
    model = onnx.load(kit_model)
    assert model.opset_import[0].version == 17
    assert not {"Gelu", "LayerNormalization"} & {node.op_type for node in model.graph.node}


def test_non_max_suppression_builds_once_it_is_rewritten(cli):
    text = "net (float[1,30,4] b, float[1,2,30] s) => (int64[K,3] y) { y = NonMaxSuppression(b, s, most, iou) }"
    write_model(text, most=[5], iou=np.float32([0.5]))
    assert "add `fixed_nms` to `passes`" in cli(write_recipe("checks: false"), code=1).stderr
    cli(write_recipe("passes: [fixed_nms]"))
    assert tensors()[2:] == [("y", "int64", [10, 3]), ("num_selected", "int32", [1]), ("limits_hit", "int32", [1])]


def test_inputs_are_listed_in_the_engines_order(cli):
    write_model("net (float[1,2] c, float[1,2] a, float[1,2] b) => (float[1,6] y) { y = Concat<axis=1>(a, b, c) }")
    cli(write_recipe())
    assert [name for name, *_ in tensors()] == ["c", "a", "b", "y"]


@pytest.mark.parametrize("batch", ["N", "8"])
def test_mixing_samples_fails_unless_the_recipe_opts_out_by_name(cli, batch):
    write_model(f"net (float[{batch},5] x) => (float[{batch},5] y) {{ m = ReduceMean<axes=[0]>(x)\n y = Add(x, m) }}")
    profiles = RIG if batch == "N" else ""
    assert "batch-invariance check failed" in cli(write_recipe(profiles), code=1).stderr
    assert not Path("artifacts").exists()
    cli(write_recipe(f"{profiles}\nchecks: {{skip: [batch-invariance]}}"))
    assert (checks()["parity"], checks()["batch-invariance"]) == ("pass", "skipped")
    cli("verify", "artifacts/net/rtx", "--strict", code=3)


def test_an_infinite_output_fails(cli):
    write_model("net (float[N,5] x) => (float[N,5] y) { y = Div(x, zero) }", zero=np.float32(0))
    assert "NaN or infinity" in cli(write_recipe(), code=1).stderr


def test_overflowing_nodes_are_named_and_kept_in_fp32(cli):
    write_model("net (float[N,2] x) => (float[N,2] y) { p = Pow(x, two)\n y = Sqrt(p) }", two=np.float32(2))
    np.save("samples.npy", np.float32([[300, 1], [2, 3]]))
    write_recipe("precision: fp16\nchecks: {samples: samples.npy}")
    assert "p_node, y_node" in built(cli)["warnings"][0]
    assert manifest_of()["model"]["kept_fp32"] == ["p_node", "y_node"]


def test_samples_of_every_kind(cli, shared_data):
    small_cnn()
    Path("samples/more").mkdir(parents=True)
    Path("samples/DOG.JPG").symlink_to(shared_data / "images/dog.jpg")
    Path("samples/._DOG.JPG").write_bytes(b"resource fork")
    np.save("samples/one.npy", normal(3, 16, 16).astype(np.float64))
    np.savez("samples/more/two.npz", x=normal(2, 3, 16, 16))
    save_json([{"x": normal(1, 3, 16, 16, seed=seed)} for seed in range(3)], "samples/inputs.json")
    cli(write_recipe("checks: {samples: samples}"))
    assert manifest_of()["checks"][0]["actual"].startswith("7 samples")
    np.savez("samples/wrong.npz", image=normal(1, 3, 16, 16))
    assert "no array 'x', only image" in cli("recipe.yaml", code=2).stderr


def test_int8_is_calibrated_again_when_weights_or_samples_change(cli):
    small_cnn()
    np.save("samples.npy", np.random.default_rng(0).random((8, 3, 16, 16), "f4"))
    write_recipe("precision: int8\ncalibration: samples.npy")
    built(cli)
    assert (manifest_of()["engine"]["precision"], manifest_of()["model"]["quantized_nodes"]) == ("int8", 2)
    assert built(cli)["stages"]["calibrate"]["outcome"] == "reused"
    small_cnn(seed=1)
    assert built(cli)["stages"]["calibrate"]["reason"] == "model changed"
    np.save("samples.npy", np.random.default_rng(1).random((8, 3, 16, 16), "f4"))
    assert built(cli)["stages"]["calibrate"]["reason"] == "calibration samples changed"


def test_fp8_only_for_gpus_that_have_it(cli):
    small_cnn()
    np.save("samples.npy", np.random.default_rng(0).random((8, 3, 16, 16), "f4"))
    fp8 = "precision: fp8\ncalibration: samples.npy\n"
    assert "8.0, 8.6 has no fp8" in cli(write_recipe(fp8), code=1).stderr
    cli(write_recipe(fp8 + "targets: [{target: rtx, compute_capabilities: 8.9}]"))
    assert json.loads(cli("inspect", "artifacts/net/rtx", "--json").stdout)["compute_capabilities"] == ["8.9"]
