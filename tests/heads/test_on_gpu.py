"""Every head behind a camera in FP16, through the GPU checks: on TensorRT-RTX, and from a kit on standard TensorRT."""

import json
from pathlib import Path

import pytest

from support.gpu_board import BUNDLE, PYZ, board, make_kit, on_board  # noqa: F401
from support.small_models import statuses, write_recipe
from support.tiny_heads import keys_for
from trtbuild.board.base.versions import RTX_GPUS
from trtbuild.board.formats import manifest
from trtbuild.recipe.heads import FAMILIES


def keys(head, shared_data):
    return {**keys_for(head), "precision": "fp16", "checks": {"samples": str(shared_data / "images")}}


def assert_all_pass(bundle):
    checks = manifest.read(bundle)["checks"]
    print(*(f"{check['id']}: {check['actual']}" for check in checks if "parity" in check["id"]), sep="\n")
    assert set(statuses(checks).values()) == {"pass"} and "gpu-parity" in statuses(checks)


@pytest.mark.parametrize("head", FAMILIES)
def test_on_rtx(cli, gpu, shared_data, head):
    here = [gpu.compute_capability]
    target = {"preset": "rtx", "compute_capabilities": here, "unlisted_gpus": [x for x in here if x not in RTX_GPUS]}
    Path("here.json").write_text(json.dumps(target))
    cli(write_recipe(**keys(head, shared_data), profiles={"rig": {"batch": [1, 2, 2]}}, targets=["here.json"]))
    assert_all_pass("artifacts/small/here")


@pytest.mark.parametrize("head", ["yolov8-seg", "yolov8-pose", "yolov8-obb", "semantic", "rt-detr"])
def test_on_standard_tensorrt(make_kit, shared_data, head):  # noqa: F811
    make_kit(**keys(head, shared_data))
    on_board(PYZ, "build")
    assert_all_pass(BUNDLE)
