import ast
import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trtbuild
from support.boards import board_python
from support.frameworks import PYTHON, exported, models, refusal, run_onnx, write_recipe
from trtbuild.board.base import child
from trtbuild.board.base.errors import Error

FACTORY = """
import json, torch
import safetensors.torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.offset = json.load(open("settings.json"))["offset"]
        self.register_buffer("bias", safetensors.torch.load_file("bias.safetensors")["bias"])

    def forward(self, x):
        from parts import gain
        return x * gain.GAIN + self.offset + self.bias
"""
SOURCE = {"kind": "pytorch", "model": "net.py:Net", "inputs": {"x": [1, 1]}}


def write_project(gain=2, offset=10, bias=100):
    Path("parts").mkdir(exist_ok=True)
    Path("net.py").write_text(FACTORY)
    Path("parts/gain.py").write_text(f"GAIN = {gain}")
    os.utime("parts/gain.py", (1e9, 1e9))  # with the same size and time, Python would trust old bytecode
    Path("settings.json").write_text(json.dumps({"offset": offset}))
    header = json.dumps({"bias": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
    Path("bias.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + np.float32(bias).tobytes())


def answer(result):
    return run_onnx(result.model.path, {"x": np.ones((1, 1), np.float32)})["output"].item()


def test_a_factory_is_exported_in_every_build_and_known_by_its_export(frameworks):
    models = []
    for change, expected in [({}, 112), ({"gain": 3}, 113), ({"offset": 20}, 122), ({"bias": 200}, 212), ({}, 112)]:
        write_project(**change)
        subprocess.run([sys.executable, "-m", "compileall", "-q", "parts"], check=True)
        Path("unrelated.py").write_text(f"x = {len(models)}")
        result = exported(SOURCE)
        assert answer(result) == expected
        models.append(result.model.path)
    assert len(set(models)) == 4 and models[0] == models[-1]
    assert result.inputs.keys() == {"read:net.py", "read:parts/gain.py", "export:model.onnx"}


NEWEST_CHECKPOINT = """
import glob, os, torch

def Net():
    model = torch.nn.Linear(1, 1)
    torch.nn.init.constant_(model.weight, torch.from_file(max(glob.glob("*.bin")), size=1).item())
    torch.nn.init.constant_(model.bias, 100 * os.path.exists("override"))
    return model
"""


def test_a_factory_may_find_and_read_its_files_in_any_way(frameworks):
    Path("net.py").write_text(NEWEST_CHECKPOINT)
    for name, value, expected in [("1.bin", 1, 1), ("1.bin", 2, 2), ("2.bin", 3, 3), ("override", 0, 103)]:
        np.float32(value).tofile(name)
        assert answer(exported(SOURCE)) == expected


def test_checkouts_share_a_cache_without_mixing(frameworks, monkeypatch, tmp_path):
    models = set()
    for name, gain in [("a", 2), ("b", 5), ("c", 2), ("b", 5)]:
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / name)
        write_project(gain)
        result = exported(SOURCE)
        assert answer(result) == 110 + gain
        models.add(result.model.path)
    assert len(models) == 2


def test_another_version_of_the_framework_exports_again(frameworks, monkeypatch, tmp_path):
    source = {"kind": "pytorch", "model": models("pytorch") / "traced.pt"}
    source["inputs"] = {"image": [1, 3, 8, 8], "speed": [1, 1]}
    before = exported(source).source_key
    Path("site/torch-9.9.dist-info").mkdir(parents=True)
    Path("site/torch-9.9.dist-info/METADATA").write_text("Name: torch\nVersion: 9.9\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert exported(source).source_key == {**before, "torch": "9.9"}
    assert frameworks == ["export", "export"]


def test_an_unchanged_rebuild_imports_no_framework(frameworks, cli):
    source = {"kind": "pytorch", "model": models("pytorch") / "traced.pt"}
    source["inputs"] = {"image": [1, 3, 8, 8], "speed": [1, 1]}
    Path("python").write_text(f'#!/bin/sh\nexec {shlex.quote(str(PYTHON))} -X importtime "$@" 2>>{Path.cwd()}/imports')
    Path("python").chmod(0o755)
    recipe = write_recipe({**source, "python": "./python"})
    cli(recipe, env={"BUILD_ENGINE_FRAMEWORK_PYTHON": "/absent"})
    assert " torch.nn\n" in Path("imports").read_text()
    Path("imports").unlink()
    stages = json.loads(cli(recipe, "--json").stdout)["stages"]
    assert "built" not in {stage["outcome"] for stage in stages}
    assert "importlib.metadata" in Path("imports").read_text()
    assert " torch.nn\n" not in Path("imports").read_text()


def test_offline_stops_a_factory_from_connecting(frameworks):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        lines = ["import socket, torch", "def Net():", f"    socket.create_connection({server.getsockname()})"]
        Path("net.py").write_text("\n".join([*lines, "    return torch.nn.ReLU()"]))
        assert "opens no connection" in refusal(SOURCE, offline=True)
        with pytest.raises(BlockingIOError):
            server.accept()
        exported(SOURCE)
        server.accept()[0].close()


def test_a_hub_model_that_is_not_cached_is_unavailable(cli, tmp_path):
    recipe = write_recipe({"kind": "pytorch", "model": "hf://microsoft/resnet-50"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        hub = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.getsockname()[1]}"}
        assert "this build is offline" in cli(recipe, "--offline", code=3, env=hub).stderr
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "cannot fetch hf://microsoft/resnet-50" in cli(recipe, code=3, env=hub).stderr


@pytest.mark.parametrize(
    ("source", "packages"),
    [
        (
            {"kind": "pytorch", "model": "torchvision://resnet18", "exporter": "dynamo"},
            "torch onnx torchvision onnxscript",
        ),
        ({"kind": "tensorflow", "model": "net:build"}, "tensorflow tf2onnx onnx"),
        ({"kind": "ultralytics", "model": "recipe.yaml"}, "ultralytics torch torchvision onnx"),
    ],
)
def test_a_missing_framework_gives_the_install_command(source, packages):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    assert f"bare/bin/python -m pip install {packages}" in refusal({**source, "python": "bare/bin/python"}, 3)


def test_an_interpreter_that_does_not_exist(monkeypatch):
    source = {"kind": "tensorflow", "model": "net:build"}
    assert "`source.python` names absent/python" in refusal({**source, "python": "absent/python"}, 3)
    monkeypatch.setenv("BUILD_ENGINE_FRAMEWORK_PYTHON", "no-such-python")
    assert "BUILD_ENGINE_FRAMEWORK_PYTHON names no-such-python" in refusal(source, 3)


def test_the_child_starts_in_python_3_8():
    old = board_python("3.8")
    request = {"kind": "pytorch", "online": False, "scratch": ".", "folder": "absent"}
    with pytest.raises(Error, match=r"cannot import torch|absent"):
        child.run_job("trtbuild.sources.jobs.entry:export", request, "the export", python=old)
    for file in (Path(trtbuild.__file__).parent / "sources/jobs").rglob("*.py"):
        ast.parse(file.read_text(), feature_version=(3, 8))
