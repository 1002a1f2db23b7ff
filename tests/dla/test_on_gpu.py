"""The DLA's route for INT8, with the GPU standing in for the DLA: no Q/DQ, and a calibration cache."""

import os

import pytest

from support.dla_models import KIT, dla_recipe, request_of, silu_net
from support.gpu_board import board  # noqa: F401
from support.small_models import statuses
from trtbuild import Error
from trtbuild.board.job.machine import survey
from trtbuild.board.job.request import BuildRequest
from trtbuild.board.job.run import run
from trtbuild.board.targets import lookup


def test_the_calibration_cache_builds_and_agrees_on_the_gpu(cli, board):  # noqa: F811
    target = lookup.resolve(board["target"])
    if not target.tensorrt.startswith("8."):
        pytest.skip("needs TensorRT 8")
    cli(dla_recipe(**silu_net()), env={"CUDA_VISIBLE_DEVICES": ""})
    request = BuildRequest.from_json(request_of()).within(os.path.abspath(KIT))
    request = request._replace(target=target, options=board["options"], timing=None)

    def build(name, factor):
        scales = {tensor: scale * factor for tensor, scale in request.graph["scales"].items()}
        os.mkdir(name)
        changed = request._replace(graph={**request.graph, "scales": scales})
        return run(changed, survey(target, None), os.path.abspath(name), os.path.abspath("cache"), print)

    built = build("ours", 1)
    print(built.checks, built.engine["log"])
    assert {name: statuses(built.checks)[name] for name in ("gpu-load", "gpu-run", "gpu-parity")} == dict.fromkeys(
        ("gpu-load", "gpu-run", "gpu-parity"), "pass"
    )
    with pytest.raises(Error, match="gpu-parity"):  # so the engine above did round by our scales
        build("clipping", 1 / 20)
