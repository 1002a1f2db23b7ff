"""Needs standard TensorRT: its bindings in BUILD_ENGINE_PYTHON, its headers, and its library on the library path.

With BUILD_ENGINE_TEST_BUILDS, the bundles and the programs are kept in that folder, and reused.
"""

import os
import shutil
from pathlib import Path

import pytest

from support.bundles import write
from support.cpp_on_gpu import build_bundle, build_programs, pythons_answers, write_video
from support.cpp_runtime import run
from support.echo_bundles import check_mistakes
from support.needs import need
from support.plans import patched
from trtbuild.board.results.detections import detections
from trtbuild.board.targets.probe import find_installations

DOG = 16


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
