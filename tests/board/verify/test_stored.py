"""A signed bundle, its later check, a kit and every head of the first release still open."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import trtbuild
from support import stored
from support.boards import board_without_bindings
from support.bundles import check
from support.small_models import statuses
from trtbuild.board.formats import manifest, samples_file
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.job.gpu_checks.references import References
from trtbuild.board.tasks.registry import open_task
from trtbuild.executors.zipapp import zipapp

ORIN = {"tensorrt": "8.6.13.3", "compute_capability": "8.7"}


def gpu_checks(bundle, fault=lambda outputs: outputs):
    """ONNX Runtime, on the kit's graph, stands in for the GPU."""
    session = onnxruntime.InferenceSession(stored.KIT / "model/model.onnx")
    names = [output.name for output in session.get_outputs()]

    def infer(profile, feed, byte):
        return fault(dict(zip(names, session.run(None, feed), strict=True)))

    content = manifest.read(str(bundle))
    references = References.read(samples_file.find(str(bundle), content))
    return statuses(
        judge(infer, content, references, {"checks": ["parity", "batch-invariance"], "tolerance": {}}, print)
    )


def test_the_signed_bundle_and_its_later_check_pass_the_gate_with_or_without_its_samples():
    bundle = shutil.copytree(stored.BUNDLE, Path("bundle"))
    for _ in range(2):
        found = trtbuild.verify(bundle, key=stored.KEY, strict=True, **ORIN)
        assert found and found.answers_checked and check(found, "check-signature").status == "pass"
        (bundle / "references.npz").unlink(missing_ok=True)


def test_the_bundle_can_be_checked_again_and_packaged(cli):
    assert set(gpu_checks(stored.BUNDLE).values()) == {"pass"}
    moved = gpu_checks(stored.BUNDLE, lambda outputs: outputs | {"boxes": outputs["boxes"] + 20})
    assert moved["gpu-parity"] != "pass"
    cli("package", stored.BUNDLE, "--for", "triton", "--key", stored.KEY, "-o", "models")
    assert '"num_detections"' in Path("models/small/config.pbtxt").read_text()


def test_the_kit_builds_a_bundle_that_passes_its_checks():
    Path("build-engine.pyz").write_bytes(zipapp())
    command = [sys.executable, "build-engine.pyz", "build", stored.KIT, "--json"]
    env = {**board_without_bindings("8.6.13.3"), "HOME": "."}
    bundle = json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)["bundle"]
    assert trtbuild.verify(bundle, **ORIN)
    assert gpu_checks(bundle) == statuses(json.loads((stored.BUNDLE / "check.json").read_text())["checks"])


@pytest.mark.parametrize("head", stored.HEADS)
def test_each_head_finds_what_it_found(head):
    task = open_task(stored.HEADS[head]["model"])
    no_objects = {"count": 0, "best": []}  # that release wrote these for every task
    found = no_objects | task.to_record(task.predict(stored.outputs_of(head)))
    for key, expected in stored.HEADS[head]["found"].items():
        if isinstance(expected, list):
            np.testing.assert_allclose(found[key], expected, atol=0.011)
        else:
            assert found[key] == expected
