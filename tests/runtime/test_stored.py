"""What the first release wrote, in the C++ runtime. TensorRT is a stand-in, which gives the stored outputs."""

import json
import platform
import shutil

import numpy as np
import pytest

from support import stored
from support.cpp_runtime import run
from support.echo_bundles import echo_bundle, write_video


def detections(stand_in, head):
    write_video(1, stored.HEADS[head]["model"]["camera"])
    printed = stand_in("typed", "bundle", 1, "frame=video").stdout
    return [[one["class"], one["score"], *one["box"]] for one in map(json.loads, printed.splitlines())]


def test_the_signed_bundle_and_its_later_check_pass_the_gate(verifier):
    target = ("--tensorrt", "8.6.13.3", "--compute-capability", "8.7")
    printed = run(verifier / "trtbuild-verify", stored.BUNDLE, "--key", stored.KEY, "--strict", *target).stdout
    assert printed.splitlines()[0] == f"{stored.BUNDLE}: pass" and printed.count("signed by key") == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored bundle was built on x86_64")
def test_the_bundle_opens_and_takes_its_cameras_frames(stand_in):
    shutil.copytree(stored.BUNDLE, "bundle")
    for name, array in stored.outputs_of("yolov8").items():
        array.tofile(name)
    np.testing.assert_allclose(detections(stand_in, "yolov8"), stored.HEADS["yolov8"]["found"]["best"], atol=1e-3)


@pytest.mark.parametrize("head", [name for name, head in stored.HEADS.items() if head["model"].get("detect")])
def test_each_detection_head_finds_what_it_found(stand_in, head):
    model = stored.HEADS[head]["model"]
    echo_bundle({"frame": ("uint8", [-1, *model["camera"]["shape"]])}, model, stored.outputs_of(head))
    np.testing.assert_allclose(detections(stand_in, head), stored.HEADS[head]["found"]["best"], atol=1e-3)
