"""Needs standard TensorRT: its bindings in BUILD_ENGINE_PYTHON, its headers, and its library on the library path.

With BUILD_ENGINE_TEST_BUILDS, the bundles and the programs are kept in that folder, and reused.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.bundles import write
from support.cpp_on_gpu import build_bundle, build_programs, pythons_answers, write_video
from support.cpp_runtime import run
from support.echo_bundles import camera_bundle, camera_of, check_mistakes
from support.needs import need
from support.plans import patched
from trtbuild.board.base.child import tensorrt_python
from trtbuild.board.targets.probe import find_installations
from trtbuild.board.tasks.boxes.outputs import detections

DOG = 16
HAND_MADE = """
import sys, numpy as np, tensorrt as trt
logger = trt.Logger()
trt.init_libnvinfer_plugins(logger, "")
builder = trt.Builder(logger)
network, config = builder.create_network(1), builder.create_builder_config()
config.set_tactic_sources(0)
config.add_optimization_profile(builder.create_optimization_profile())
cast = network.add_identity(network.add_input("frame", trt.uint8, (1, 9, 20)))
cast.set_output_type(0, trt.float32)
if sys.argv[1] == "unsized":
    last = network.add_non_zero(cast.get_output(0))
else:
    planes = network.add_shuffle(cast.get_output(0))
    planes.reshape_dims = (1, 1, 9, 20)
    fields = trt.PluginFieldCollection([trt.PluginField("scale", np.float32([2]), trt.PluginFieldType.FLOAT32)])
    plugin = trt.get_plugin_registry().get_plugin_creator("ResizeNearest_TRT", "1").create_plugin("twice", fields)
    last = network.add_plugin_v2([planes.get_output(0)], plugin)
last.get_output(0).name = "echo_frame"
network.mark_output(last.get_output(0))
open("plan", "wb").write(builder.build_serialized_network(network, config))
"""


@pytest.fixture(scope="module")
def builds(gpu, tmp_path_factory):
    if not find_installations("tensorrt"):
        pytest.skip("needs standard TensorRT")
    folder = Path(os.environ.get("BUILD_ENGINE_TEST_BUILDS") or tmp_path_factory.mktemp("builds"))
    if not (folder / "exercise").exists():
        build_programs(folder)
    return folder


@pytest.fixture
def bundle(builds, shared_data):
    def get(name):
        made = build_bundle(name, shared_data, builds)
        write_video(made, shared_data)
        return made

    return get


@pytest.mark.parametrize(
    ("name", "profile", "count"),
    [("small", "single", 1), ("small", "rig", 3), ("plugin", "rig", 2), ("detector", "single", 1)],
)
def test_every_kind_of_memory_and_way_to_run_gives_pythons_answers(builds, bundle, name, profile, count):
    path = bundle(name)
    run(builds / "exercise", "answers", path, "video", profile, count)
    expected = pythons_answers(path, profile, count)
    batches = [b"".join(output[first].tobytes() for output in expected.values()) for first in range(4)]
    assert len(set(batches)) == 4
    assert Path("answers.bin").read_bytes() == b"".join(batches)


@pytest.mark.parametrize("kind", ["unsized", "stock"])
def test_hand_made_plans_with_an_unsized_output_and_with_a_stock_plugin(builds, kind):
    run(tensorrt_python(), "-c", HAND_MADE, kind)
    frames = np.random.default_rng(0).integers(0, 200, (4, 1, 9, 20), np.uint8) // np.uint8(
        [[[[99]]], [[[200]]], [[[1]]], [[[50]]]]
    )
    frames.tofile("video")
    made = camera_bundle(camera_of(), plan=Path("plan").read_bytes())
    run(builds / "exercise", "answers", made, "video", "rig", 1, *["no-graph"] * (kind == "unsized"))
    expected = [
        np.int32(np.nonzero(x)) if kind == "unsized" else np.float32(x.repeat(2, 1).repeat(2, 2)) for x in frames
    ]
    assert Path("answers.bin").read_bytes() == b"".join(x.tobytes() for x in expected)


def test_the_example_finds_the_dog_with_the_detector(builds, bundle, shared_data):
    path = bundle("detector")
    printed = run(builds / "example/detect", path, "video").stdout
    print(printed)
    expected, labels = pythons_answers(path, "single", 1), (shared_data / "darknet/coco.names").read_text().splitlines()
    found = [detections({name: output[frame] for name, output in expected.items()}) for frame in range(4)]
    assert DOG in [one.category for one in found[0]]
    assert printed.splitlines() == [
        f"{frame}: {labels[one.category]} {one.score:.3f} at " + " ".join(f"{edge:.1f}" for edge in one.box)
        for frame in range(4)
        for one in found[frame]
    ]


def test_threads_on_their_own_and_on_shared_profiles_agree_with_one(builds, bundle):
    run(builds / "exercise", "threads", bundle("small"), "video", 250)


def test_the_code_for_releases_that_count_bindings(builds, bundle):
    if not find_installations("tensorrt")[0].version.startswith("8."):
        pytest.skip("needs TensorRT 8")
    folder = builds / "counting"
    if not (folder / "exercise").exists():
        folder.mkdir(exist_ok=True)
        build_programs(folder, "-DTRTBUILD_COUNT_BINDINGS")
    run(folder / "exercise", "threads", bundle("small"), "video", 50)
    answers = []
    for program in (builds / "exercise", folder / "exercise"):
        run(program, "answers", bundle("small"), "video", "rig", 3)
        answers.append(Path("answers.bin").read_bytes())
    assert answers[0] == answers[1]


def test_each_mistake_is_named_and_leaves_the_context_working(builds, bundle):
    check_mistakes(run(builds / "exercise", "misuse", bundle("small"), "video").stdout)


def test_a_changed_weight_or_no_gpu_is_an_error_and_no_abort(builds, bundle):
    engine = shutil.copytree(bundle("small"), Path("copy")) / "model.engine"
    no_gpu = run(builds / "example/detect", "copy", "video", code=3, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "no usable NVIDIA GPU" in no_gpu.stderr
    write(patched(engine.read_bytes(), 2000, b"oops"), engine)
    assert "bytes changed after the build" in run(builds / "example/detect", "copy", "video", code=1).stderr


@pytest.mark.parametrize(
    ("name", "command"),
    [("small", "exercise answers BUNDLE video single 1"), ("detector", "example/detect BUNDLE video")],
)
def test_compute_sanitizer_is_clean(builds, bundle, name, command):
    program, *words = (bundle(name) if word == "BUNDLE" else word for word in command.split())
    done = run(need("compute-sanitizer", "plugins"), "--error-exitcode", 8, builds / program, *words)
    assert "ERROR SUMMARY: 0 errors" in done.stdout
