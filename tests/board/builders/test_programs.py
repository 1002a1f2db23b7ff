"""trtexec and DriveWorks, which cannot run without a board. Stand-ins show what they are given."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.boards import board_without_bindings, calls, plan_of
from support.graphs import normal
from support.small_models import TWO_PROFILES, write_recipe
from trtbuild.board.base import errors
from trtbuild.board.builders import trtexec
from trtbuild.board.formats import manifest

BUNDLE = "artifacts/small/orin"
RIG = {"rig": {"batch": [1, 4, 8]}}
RIG_SHAPES = "--minShapes=x:1x3x16x16 --optShapes=x:4x3x16x16 --maxShapes=x:8x3x16x16"
ONE_SHAPE = "--minShapes=x:1x3x16x16 --optShapes=x:1x3x16x16 --maxShapes=x:1x3x16x16"
HELD = "--fp16 --precisionConstraints=obey --layerPrecisions=second:fp32 --layerOutputTypes=second:fp32"


@pytest.fixture
def build_on():
    """Builds on this machine, dressed as a board. Returns the error, if any."""

    def run(version, entry=(), stand_in=(), **keys):
        env = os.environ | board_without_bindings(version, **dict(stand_in))
        recipe = write_recipe(targets=[{"target": "orin.json", **dict(entry)}], **{"checks": False, **keys})
        done = subprocess.run([sys.executable, "-m", "trtbuild", recipe, "--json"], env=env, capture_output=True)
        error = json.loads(done.stdout)["targets"][0]["error"]
        return error and errors.from_json(error)

    return run


def flags():
    """Less the paths, and a workspace that was sized by this machine's free memory."""
    left_out = ("--onnx", "--saveEngine", "--timingCacheFile", "--out")
    if "workspace_mib" not in manifest.read(BUNDLE)["engine"]["options"]:
        left_out += ("--memPoolSize", "--workspace")
    return " ".join(word for word in calls()[-1] if not word.startswith(left_out))


@pytest.mark.parametrize(
    ("version", "options", "keys", "expected"),
    [
        (
            "5.1.6.1",
            {"dla_core": 1, "gpu_fallback": True},
            {"precision": "fp16"},
            "--fp16 --useDLACore=1 --allowGPUFallback",
        ),
        ("6.3.1.3", {}, {"profiles": RIG}, f"--buildOnly --explicitBatch {RIG_SHAPES}"),
        ("7.1.3.0", {"workspace_mib": 64}, {"precision": "fp16"}, f"--buildOnly --workspace=64 {ONE_SHAPE} --fp16"),
        (
            "8.5.2.2",
            {"workspace_mib": 64, "tactic_sources": ["cudnn"]},
            {"precision": "fp16", "keep_fp32": "second"},
            f"--buildOnly --memPoolSize=workspace:64 {ONE_SHAPE} {HELD} --tacticSources=-CUBLAS,-CUBLAS_LT,+CUDNN",
        ),
        (
            "8.6.2.3",
            {"optimization_level": 0, "version_compatible": True},
            {},
            f"--skipInference {ONE_SHAPE} --builderOptimizationLevel=0 --versionCompatible",
        ),
        (
            "10.3.0.30",
            {},
            {"precision": "fp16", "keep_fp32": "second", "profiles": TWO_PROFILES},
            f"--skipInference --profile=0 {ONE_SHAPE} --profile=1 {RIG_SHAPES} --stronglyTyped",
        ),
        (
            "10.3.0.30",
            {"dla_core": 0, "gpu_fallback": True},
            {"precision": "fp16", "keep_fp32": "second"},
            f"--skipInference {ONE_SHAPE} {HELD.replace('obey', 'prefer')} --useDLACore=0 --allowGPUFallback",
        ),
        ("11.0.1.2", {}, {"precision": "fp16"}, f"--skipInference {ONE_SHAPE}"),
    ],
)
def test_each_trtexec_gets_its_own_spelling(build_on, version, options, keys, expected):
    assert build_on(version, {"options": options}, **keys) is None
    assert flags() == expected
    engine = manifest.read(BUNDLE)["engine"]
    assert (engine["version"], engine["options"], engine["log"]) == (version, options, ["[TRT] a warning"])
    batch = onnx.load("machine/given.onnx", load_external_data=False).graph.input[0].type.tensor_type.shape.dim[0]
    assert batch.dim_value == (1 if version.startswith("5.") else 0)


@pytest.mark.parametrize(
    ("version", "entry", "keys", "message"),
    [
        ("8.5.2.2", {"options": {"optimization_level": 5}}, {}, "optimization_level  needs TensorRT 8.6 or later"),
        ("11.0.1.2", {"options": {"dla_core": 0}}, {}, "before 11 or 11.4.1 or later"),
        ("8.6.2.3", {}, {"profiles": TWO_PROFILES}, "several profiles"),
        ("8.2.1.8", {}, {"precision": "fp16", "keep_fp32": "second"}, "FP32 nodes in an FP16 graph"),
        ("5.1.6.1", {}, {"profiles": RIG}, "a range of shapes"),
        ("8.6.2.3", {"builder": "rtx"}, {}, "cannot build for orin"),
        ("8.6.2.3", {"builder": "driveworks"}, {"profiles": RIG}, "a range of shapes"),
        ("8.6.2.3", {"builder": "driveworks"}, {"image": {"std": [1, 2, 3]}}, "differs by channel"),
        (
            "8.6.2.3",
            {"builder": "driveworks", "options": {"dla_core": 1}},
            {"precision": "fp16"},
            "neither choose a DLA core",
        ),
    ],
)
def test_what_a_builder_lacks_is_an_error(build_on, version, entry, keys, message):
    error = build_on(version, entry, **keys)
    assert error.exit_code == 2 and message in str(error) and not calls()


@pytest.mark.parametrize(("preset", "helps"), [("jetson-nano-4.5", False), ("jetson-nano-4.6.1", True)])
@pytest.mark.parametrize("keys", [{"precision": "fp16", "keep_fp32": "second"}, {"profiles": TWO_PROFILES}])
def test_another_builder_is_advised_only_where_it_would_build(cli, preset, helps, keys):
    def recipe(builder):
        return write_recipe(targets=[{"target": preset, "without_board": "kit", "builder": builder}], **keys)

    said = cli(recipe("trtexec"), code=2).stderr
    assert ("`builder: tensorrt`" in said) == helps
    assert ("in FP32 second" in " ".join(said.split())) == ("keep_fp32" in keys)
    cli(recipe("tensorrt"), code=0 if helps else 2)


def test_a_kit_is_refused_what_its_board_is_known_to_lack(cli):
    entry = {"target": "drive-agx-orin", "without_board": "kit", "options": {"version_compatible": True}}
    assert "not supported on DRIVE" in cli(write_recipe(targets=[entry]), code=2).stderr


def test_a_builder_chosen_by_name_is_never_replaced(build_on):
    assert "no Python bindings" in str(build_on("8.5.2.2", {"builder": "tensorrt"})) and not calls()


@pytest.mark.parametrize(
    ("action", "message"),
    [("print('[E] no such operator'); sys.exit(1)", "no such operator"), ("sys.exit()", "wrote no engine")],
)
def test_a_failing_program_is_quoted(build_on, action, message):
    assert message in str(build_on("8.5.2.2", stand_in={"action": action}))
    assert not Path(BUNDLE).exists()


@pytest.mark.parametrize(
    ("builder", "flag"), [("trtexec", "--memPoolSize=workspace:"), ("driveworks", "--workspaceSize=")]
)
def test_a_board_builds_with_a_workspace_that_fits_and_records_it(build_on, builder, flag):
    assert build_on("8.5.2.2", {"builder": builder}) is None
    workspace = manifest.read(BUNDLE)["engine"]["workspace_mib"]
    assert f"{flag}{workspace}" in calls()[-1]
    assert workspace << 20 <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


@pytest.mark.parametrize(
    ("builder", "action"),
    [
        ("trtexec", "os.kill(os.getpid(), 9)"),
        ("trtexec", "print('[E] Error Code 2: OutOfMemory (no further information)'); sys.exit(1)"),
        ("driveworks", "sys.exit(137)"),
    ],
)
def test_a_program_that_runs_out_of_memory_says_so(build_on, builder, action):
    error = build_on("8.5.2.2", {"builder": builder, "options": {"workspace_mib": 64}}, {"action": action})
    assert "ran out of memory" in error.message and "`workspace_mib: 32`" in error.fix


def test_a_failed_build_names_the_releases_fault(build_on):
    np.save("samples.npy", normal(8, 3, 16, 16))
    failing = {"action": "print('[E] Could not infer output types for operation: dequantize'); sys.exit(1)"}
    error = build_on("10.16.2.10", stand_in=failing, precision="int8", calibration="samples.npy")
    assert error.fix.startswith("TensorRT 10.16.2.10 has a reported fault: INT8") and "issues/4832" in error.fix


def test_trtexec_gets_the_timing_cache_back(build_on):
    states = []
    for precision in ("fp32", "fp16"):
        assert build_on("8.5.2.2", precision=precision) is None
        states.append(manifest.read(BUNDLE)["engine"]["timing_cache"])
    (stored,) = Path("cache/timing").glob("*.cache")
    assert states == ["cold", "reused"] and stored.read_bytes()[32:] == b"timings timings "


def test_driveworks_writes_the_container_and_we_the_preprocessing(build_on):
    container = b"some header" + bytes(21) + plan_of("8.6.13.3")
    image = {"mean": [0.5, 0.25, 0], "std": 0.5, "scale": 0.125, "resize": "letterbox"}
    assert build_on("8.6.13.3", {"builder": "driveworks"}, {"plan": container}, precision="fp16", image=image) is None
    assert flags() == "--modelType=onnx --half2=1"
    assert Path(BUNDLE, "model.bin").read_bytes() == container
    assert Path(BUNDLE, "model.engine").read_bytes() == plan_of("8.6.13.3")
    assert json.loads(Path(BUNDLE, "model.bin.json").read_text())["dataConditionerParams"] == {
        "meanValue": [4, 2, 0],
        "splitPlanes": True,
        "pixelScaleCoefficient": 0.25,
        "ignoreAspectRatio": False,
        "doPerPlaneMeanNormalization": False,
    }


def test_a_driveworks_file_with_no_plan_in_it_is_not_published(build_on):
    error = build_on("8.6.13.3", {"builder": "driveworks"}, {"plan": bytes(range(256)) * 9})
    assert error.exit_code == 3 and "no plan that can be verified" in error.message


def test_a_trial_load_allows_the_runtime_in_a_version_compatible_plan(monkeypatch):
    monkeypatch.setenv("PATH", board_without_bindings("8.6.2.3")["PATH"])
    for options in ({}, {"version_compatible": True}):
        trtexec.trial_load("8.6.2.3", "model.engine", [], {"options": options}, print)
    assert ["--versionCompatible" in call for call in calls()] == [False, True]
