"""The zipapp's `deploy`, `run` and `bench` under Python 3.6. The GPU is a stand-in."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import trtbuild
from support.boards import board_python, rtx_board
from support.bundles import make_bundle, sha256
from support.needs import need
from support.small_models import write_recipe

BUNDLE = "artifacts/small/rtx"
SAMPLES = Path(BUNDLE + ".samples.npz")
CURRENT = Path("engines/small/current")

# An engine that doubles its input. Its stream adds up what it is given.
DOUBLING = """
import sys, types

class Engine:
    total = 0
    def __init__(self, request, progress):
        pass
    def infer(self, feed):
        return {"y": feed["x"] * 2}
    def stream(self, profile):
        return types.SimpleNamespace(infer=self.step)
    def step(self, feed):
        self.total = self.total + feed["x"]
        return {"y": self.total}

def bench_job(request, progress):
    return {"gpu": "Orin", "load_seconds": 1, "gpu_bytes": request["count"] * 1e6, "peak_host_bytes": 0, "profiles": []}

jobs = sys.modules["trtbuild.board.runtime.jobs"] = types.ModuleType("jobs")
jobs.open_engine = Engine
jobs.bench_job = bench_job
"""


def gpu(**answers):
    """ONNX Runtime needs this Python, so the zipapp's child processes get it."""
    return {**rtx_board(**answers), "BUILD_ENGINE_PYTHON": sys.executable}


@pytest.fixture
def old_board():
    """Python 3.6 and NumPy 1.13 in the child processes too."""
    numpy = need(Path(sys.prefix, "share", "board-numpy"), "boards")
    env = rtx_board()
    Path(env["PYTHONPATH"], "sitecustomize.py").write_text(DOUBLING)
    return {**env, "PYTHONPATH": f"{env['PYTHONPATH']}:{numpy}", "BUILD_ENGINE_PYTHON": str(board_python("3.6"))}


def small_bundle(*states, **model):
    names = {"input": ["x", *states], "output": ["y", *(name + "_next" for name in states)]}
    tensors = [
        {"name": name, "mode": mode, "dtype": "float32", "shape": [-1, 3]} for mode in names for name in names[mode]
    ]
    shapes = {name: {"min": [1, 3], "opt": [1, 3], "max": [1 if states else 2, 3]} for name in names["input"]}
    make_bundle(engine={"tensors": tensors, "profiles": [{"name": "one", "index": 0, "shapes": shapes}]}, model=model)


def test_deploy_checks_the_answers_keeps_no_sample_and_goes_back(cli, pyz):
    cli(write_recipe())
    env = gpu()
    moved = Path(shutil.move(SAMPLES, "elsewhere.npz"))
    assert "--allow-unchecked" in pyz("deploy", BUNDLE, env=env, code=3).stderr and not CURRENT.exists()
    state = json.loads(pyz("deploy", BUNDLE, "--samples", moved, "--json", env=env).stdout)
    assert (state["release"], state["answers_checked"], state["current"]) == (1, True, str(CURRENT.absolute()))
    installed = [path for path in Path("engines").rglob("*") if path.is_file()]
    assert not any(path.is_symlink() or sha256(path.read_bytes()) == sha256(moved.read_bytes()) for path in installed)

    cli(write_recipe(labels=["a"]))
    assert "is now release 2" in cli("deploy", BUNDLE, "--into", "engines", env=env).stdout
    shutil.rmtree("artifacts")
    assert "is now release 1" in pyz("deploy", "small", "--rollback", env=env).stdout
    assert trtbuild.verify(CURRENT)


def test_deploy_refuses_wrong_answers_and_records_them(cli, pyz):
    cli(write_recipe())
    refusal = pyz("deploy", BUNDLE, "--allow-unchecked", env=gpu(answer="y + 1"), code=1).stderr
    assert f"{BUNDLE} failed its checks" in refusal and "gpu-parity" in refusal and not CURRENT.exists()
    assert "failed in a later check" in pyz("deploy", BUNDLE, code=1).stderr


def test_deploy_refuses_before_it_writes(cli, pyz):
    make_bundle()
    cli("keygen", "k")
    assert "sign" in cli("deploy", "bundle", "--into", "engines", "--key", "k.pub", code=1).stderr
    assert "inside the bundle" in pyz("deploy", "bundle", "--into", "bundle/engines", code=2).stderr
    assert "drop one" in cli("deploy", "bundle", "--into", "engines", "--target", "rtx", code=2).stderr
    assert not list(Path().rglob("engines"))


def test_run_saves_the_outputs_of_each_file(pyz, old_board):
    small_bundle()
    Path("in").mkdir()
    np.save("in/a.npy", [1.0, 2, 3])
    np.savez("in/a.npz", x=np.ones((2, 3), np.float32))
    printed = pyz("run", "bundle", "in", "--out", "out", env=old_board).stdout
    assert printed == "in/a.npy -> out/a.outputs.npz\n  y  [1, 3]\nin/a.npz -> out/a-2.outputs.npz\n  y  [2, 3]\n"
    with np.load("out/a.outputs.npz") as saved:
        assert saved["y"].dtype == np.float32 and saved["y"].tolist() == [[2, 4, 6]]


def test_run_names_a_wrong_file_and_writes_nothing(pyz, old_board):
    small_bundle()
    np.save("good.npy", np.ones(3))
    np.save("wide.npy", np.ones(4))
    np.save("pickled.npy", np.array([{}]))
    Path("street.jpg").touch()
    for file, problem in [("wide.npy", "no profile takes"), ("pickled.npy", "cannot read"), ("street.jpg", "full")]:
        refusal = pyz("run", "bundle", "good.npy", file, env=old_board, code=2).stderr
        assert file in refusal and problem in refusal
    assert not list(Path().glob("*.outputs.npz"))


def test_run_steps_a_state_through_the_rows(pyz, old_board):
    small_bundle("h", state={"h": "h_next"})
    np.save("steps.npy", np.ones((3, 3)))
    pyz("run", "bundle", "steps.npy", env=old_board)
    with np.load("steps.outputs.npz") as saved:
        assert saved["y"][:, 0].tolist() == [1, 2, 3]
    assert "one file" in pyz("run", "bundle", "steps.npy", "steps.npy", env=old_board, code=2).stderr


def test_bench_prints_what_the_command_prints(cli, pyz, old_board):
    small_bundle()
    printed = pyz("bench", "bundle", "--count", 7, env=old_board).stdout
    assert "7 MB on the GPU" in printed and printed == cli("bench", "bundle", "--count", 7, env=old_board).stdout
    assert "whole number" in pyz("bench", "bundle", "--count", 0, code=2).stderr
    assert "python3-numpy" in pyz("bench", "bundle", env={**old_board, "PYTHONPATH": ""}, code=3).stderr
