"""Kits and plugins with standard TensorRT on a GPU. BUILD_ENGINE_PYTHON has TensorRT, and TENSORRT_ROOT its headers."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from support.gpu_board import ALL_PASS, BUNDLE, PYZ, on_board
from support.plugin_projects import write_flawed_project
from support.small_models import DRAWINGS, TWO_PROFILES, real_samples, save_model, statuses, write_recipe
from trtbuild.board.formats import manifest
from trtbuild.board.job.admission import Policy
from trtbuild.board.job.deploy import deploy, roll_back

DOG = 16


def darknet(shared_data):
    files = {key: str(shared_data / "darknet" / f"yolo-fastest-1.1.{key}") for key in ("cfg", "weights")}
    return {"source": {"kind": "darknet", **files}, "checks": {"samples": str(shared_data / "images")}}


def found_in_dog_picture():
    script = f"""
import sys; sys.path.insert(0, {PYZ!r})
import json, trtbuild
from trtbuild.board.tasks.boxes.outputs import detections
from trtbuild.board.job.gpu_checks.references import References
dog = References.read("{BUNDLE}.samples.npz").groups[0][0]  # the first picture by name
print(json.dumps(detections(trtbuild.load({BUNDLE!r}).infer(dog.feed))))
"""
    return [category for category, _, _ in json.loads(on_board("-c", script).stdout)]


def test_a_kit_builds_two_profiles_in_fp16_and_passes_every_check(cli, make_kit):
    make_kit(precision="fp16", checks=DRAWINGS, profiles=TWO_PROFILES)
    on_board(PYZ, "build")
    content = manifest.read(BUNDLE)
    assert statuses(content["checks"]) == ALL_PASS
    assert [profile["name"] for profile in content["engine"]["profiles"]] == ["single", "rig"]
    cli("verify", BUNDLE, "--target", "board.json", "--strict")
    assert statuses(json.loads(on_board(PYZ, "check", BUNDLE, "--strict", "--json").stdout)["checks"]) == ALL_PASS
    assert statuses(json.loads(cli("check", BUNDLE, "--json").stdout)["checks"]) == ALL_PASS


def test_a_kit_builds_int8_and_passes_every_check(make_kit, shared_data):
    images = str(shared_data / "images")
    make_kit(precision="int8", calibration=images, checks={"samples": images}, profiles={"rig": {"batch": [1, 2, 4]}})
    on_board(PYZ, "build")
    assert statuses(manifest.read(BUNDLE)["checks"]) == ALL_PASS


@pytest.mark.parametrize("plugin", [False, True], ids=["plain", "plugin"])
def test_trained_yolo_fastest_finds_the_dog(make_kit, shared_data, plugin):
    """The references are in plain operators either way, so the plugin has to find the same objects."""
    plugins = [{"source": "builtin", "sanitize": True}] if plugin else []
    make_kit(**darknet(shared_data), detect={"plugin": plugin}, plugins=plugins)
    on_board(PYZ, "build")
    checks = manifest.read(BUNDLE)["checks"]
    assert statuses(checks) == {**ALL_PASS, "gpu-detections": "pass"}
    assert DOG in found_in_dog_picture()
    if plugin:
        found = statuses(checks, "plugin-")
        assert set(found.values()) == {"pass"} and {"plugin-differential", "plugin-sanitizer"} <= set(found)


@pytest.mark.parametrize("plugin", [False, True], ids=["plain", "plugin"])
def test_an_fp16_detector_decodes_its_boxes_in_fp32(make_kit, shared_data, plugin):
    """One convolution, so that the build is mostly `detect`."""
    net = "[net]\nwidth=64\nheight=64\nchannels=3\n"
    convolution = "[convolutional]\nfilters=7\nsize=16\nstride=16\nactivation=linear\n"
    Path("net.cfg").write_text(net + convolution + "[yolo]\nmask=0\nanchors=24,24\nclasses=2\nnum=1\n")
    weights = np.random.default_rng(1).normal(0, 0.05, 7 + 7 * 3 * 16 * 16).astype(np.float32)
    Path("net.weights").write_bytes(np.array([0, 2, 0, 0, 0], np.int32).tobytes() + weights.tobytes())
    source = {"kind": "darknet", "cfg": "net.cfg", "weights": "net.weights"}
    keys = {"precision": "fp16", "profiles": {"rig": {"batch": [1, 2, 2]}}}
    keys["plugins"] = [{"source": "builtin", "sanitize": True}] * plugin
    keys["detect"] = {"max_detections": 20, "plugin": plugin}
    make_kit(source=source, checks={"samples": str(shared_data / "images")}, **keys)
    on_board(PYZ, "build")
    checks = manifest.read(BUNDLE)["checks"]
    assert statuses(checks) == {**ALL_PASS, "gpu-detections": "pass"}
    if plugin:
        assert [statuses(checks, "plugin-")[f"plugin-{name}"] for name in ("differential", "sanitizer")] == ["pass"] * 2


def test_a_second_build_reuses_the_timing_cache_and_is_tested_again(make_kit):
    """Its bytes may differ all the same, so each engine is checked and published on its own."""
    make_kit(precision="fp16", checks=DRAWINGS)
    states = []
    for _ in range(2):
        on_board(PYZ, "build")
        content = manifest.read(BUNDLE)
        assert statuses(content["checks"]) == ALL_PASS
        states.append(content["engine"]["timing_cache"])
    assert states == ["cold", "reused"]


@pytest.mark.parametrize("damage", ["random bytes", "sealed, but no cache"])
def test_a_bad_timing_cache_is_set_aside(make_kit, damage):
    from trtbuild.board.builders.timing_cache import timing_cache
    from trtbuild.board.job.machine import survey
    from trtbuild.board.targets.lookup import resolve

    make_kit()
    with timing_cache("cache", survey(resolve("board.json"), None), print) as stored:
        stored.save(os.urandom(4096))
    if damage == "random bytes":
        Path(stored.path).write_bytes(os.urandom(4096))
    assert "set aside" in on_board(PYZ, "build").stderr
    assert manifest.read(BUNDLE)["engine"]["timing_cache"] == "cold"
    assert Path(stored.path + ".bad").exists() and Path(stored.path).exists()


@pytest.mark.parametrize("wrong", [{"compute_capabilities": "8.7"}, {"tensorrt": "8.4.12"}])
def test_a_wrong_target_is_refused(make_kit, wrong):
    make_kit(wrong)
    assert "this machine is not board" in on_board(PYZ, "build", code=3).stderr
    assert not Path("artifacts").exists()


def test_nodes_that_the_graph_keeps_in_fp32_are_not_run_in_fp16(cli, board):
    """Between `up` and `down` the values are past FP16's largest."""
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], "first"),
        helper.make_node("Conv", ["a", "large"], ["b"], "up"),
        helper.make_node("Relu", ["b"], ["c"], "relu"),
        helper.make_node("Conv", ["c", "small"], ["d"], "down"),
        helper.make_node("Conv", ["d", "w"], ["y"], "last"),
    ]
    w = np.random.default_rng(0).random((32, 32, 1, 1))
    save_model(nodes, [32, 32, 32], [32, 32, 32], w=w, large=w * 1e4, small=w * 1e-6)
    checks = real_samples(32, 32, 32)
    cli(write_recipe(precision="fp16", checks=checks, targets=[board], profiles={"rig": {"batch": 8}}))
    content = manifest.read(BUNDLE)
    assert content["model"]["kept_fp32"] == ["up", "relu", "down"]
    assert statuses(content["checks"]) == ALL_PASS


def test_deploying_loads_the_engine_and_can_go_back(cli, board):
    policy = Policy(strict=True)
    for precision in ("fp32", "fp16"):
        cli(write_recipe(precision=precision, checks=DRAWINGS, targets=[board]))
        deploy(BUNDLE, os.path.abspath("engines"), policy, print)
    assert manifest.read("engines/current")["engine"]["precision"] == "fp16"
    roll_back(os.path.abspath("engines"), policy, print)
    assert manifest.read("engines/current")["engine"]["precision"] == "fp32"


# Only the first process to make the plugin, which is the one that builds, gets the right value.
SET_WHEN_PARSED = 'if (FILE* f = fopen("built", "wx")) { fclose(f); not_serialized = kFound; }'
READS_PAST_THE_END = "__device__ float sink;\n__global__ void overrun(const float* x) { sink = x[1000]; }\n"
FAULTS = {
    "other answers at -O0": ({}, "plugin-differential", "differs by"),
    "outputs left unwritten": (
        {"cudaMemsetAsync(out[0], 0, batch * row, stream);": ""},
        "gpu-outputs",
        "3 of the 16 values of 'y' are never written",
    ),
    "right only until it is saved and loaded": (
        {
            "struct Flawed": "size_t not_serialized = 1;\nstruct Flawed",
            "explicit Flawed(const Attributes&) {": "explicit Flawed(const Attributes&) {\n" + SET_WHEN_PARSED,
            "kFound * sizeof": "not_serialized * sizeof",
        },
        "gpu-parity",
        "differs by",
    ),
    "right, but reads past its input": (
        {
            "struct Flawed": READS_PAST_THE_END + "struct Flawed",
            "kFound = 4": "kFound = 13",
            "return cudaMemcpy2DAsync": "overrun<<<1, 1, 0, stream>>>((const float*)in[0]);\nreturn cudaMemcpy2DAsync",
        },
        "plugin-sanitizer",
        "Invalid __global__ read",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_flawed_plugin_stops_the_build(cli, board, fault):
    edits, check, symptom = FAULTS[fault]
    (source,) = Path(write_flawed_project("flawed")).glob("flawed.c*")
    text = source.read_text()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    source.write_text("#include <cstdio>\n" + text)
    save_model([helper.make_node("Mul", ["x", "mask"], ["y"], "keep")], [16], [16], mask=np.arange(16) < 13)
    replacement = {"plugin": "Flawed", "inputs": ["x"], "outputs": ["y"]}
    plugin = {"source": "flawed", "sanitize": check == "plugin-sanitizer"}
    result = cli(write_recipe(plugins=[plugin], passes=[replacement], targets=[board]), code=1)
    print(result.stderr)
    assert check in result.stderr and symptom in result.stderr
    assert not Path(BUNDLE).exists()


def test_tuning_times_fixed_shapes_and_rewritten_convolutions(cli, board):
    weights = np.random.default_rng(0).normal(0, 0.02, (13, 256, 3, 3))
    save_model([helper.make_node("Conv", ["x", "w"], ["y"], "deep")], [256, 6, 6], [13, 4, 4], w=weights)
    cli(
        write_recipe(
            precision="fp16",
            checks=real_samples(256, 6, 6),
            targets=[board],
            profiles={"rig": {"batch": [1, 2, 2]}},
            tune={"batches": [1]},
        ),
        "--tune",
    )
    content = manifest.read(BUNDLE)
    print(content["tuning"])
    outcomes = {row["name"].split(", ")[-1]: row["outcome"] for row in content["tuning"]["candidates"]}
    assert [outcomes[name] for name in ("fp16", "fixed shapes")] == ["timed"] * 2
    assert statuses(content["checks"]) == ALL_PASS
