"""This machine as a board: its GPU, standard TensorRT in BUILD_ENGINE_PYTHON, and the headers in TENSORRT_ROOT."""

import json
import subprocess
from pathlib import Path

import pytest

from support.small_models import write_recipe
from trtbuild.board.base.child import tensorrt_python
from trtbuild.board.targets.probe import probe

ALL_PASS = dict.fromkeys(("gpu-load", "gpu-run", "gpu-outputs", "gpu-parity", "gpu-batch-invariance"), "pass")
BUNDLE = "artifacts/small/board"
PYZ = "made/small/board-kit/build-engine.pyz"


@pytest.fixture
def board(gpu):
    """The recipe's entry for this machine."""
    found = probe("board", "tensorrt")
    if not found.tensorrt:
        pytest.skip("needs standard TensorRT")
    Path("board.json").write_text(json.dumps(found.to_json()))
    return {"target": "board.json", "without_board": "kit", "options": {"tactic_sources": []}}


@pytest.fixture
def make_kit(cli, board):
    def make(entry=None, **keys):
        recipe = write_recipe(targets=[{**board, **(entry or {})}], **keys)
        cli(recipe, "--out", "made", env={"CUDA_VISIBLE_DEVICES": ""})

    return make


def on_board(*arguments, code=0):
    result = subprocess.run([tensorrt_python(), *map(str, arguments)], capture_output=True, text=True)
    print(result.stdout, result.stderr)
    assert result.returncode == code and "Traceback" not in result.stderr
    return result
