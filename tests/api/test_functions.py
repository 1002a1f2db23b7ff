"""`trtbuild.build`, `evaluate` and `run`."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest

import trtbuild
from support.frameworks import run_with_torch
from support.steering import COUNT, HEAD, degrees, sample, write_project
from trtbuild.board.formats import manifest

KIT = {"target": "drive-agx-orin", "without_board": "kit"}

LIVE_MODULE = """
import numpy, torch, trtbuild

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.BatchNorm1d(4), torch.nn.Dropout())
    def forward(self, features, gain):
        return {"control": self.layers(features) * gain}

net = Net().double()
net.layers[0].eval()
net.layers[0].register_forward_hook(lambda module, inputs, output: output + 1)
examples = (torch.rand(3, 8).double(), torch.rand(3, 1).double())
net(*examples)["control"].sum().backward()

def state():
    tensors = [*net.state_dict().values(), net.layers[0].weight.grad, torch.get_rng_state()]
    return [(x.dtype, x.tolist()) for x in tensors], [module.training for module in net.modules()]

before = state()
(bundle,) = trtbuild.build(net, example_inputs=examples)
assert state() == before and bundle.name == "net"
"""


def test_a_dict_with_a_live_onnx_model_builds_off_the_main_thread_and_leaves_the_process_alone():
    write_project()
    model = onnx.load("model.onnx")
    os.unlink("model.onnx")
    before = (model.SerializeToString(), dict(os.environ), tempfile.gettempdir())
    recipe = {"name": "live", "source": {"model": model}, "head": HEAD, "targets": ["rtx", KIT]}
    with ThreadPoolExecutor() as pool:
        bundle, kit = pool.submit(trtbuild.build, recipe, out=Path("made"), cache="own").result()
    assert (bundle.kind, bundle.path, bundle.target) == ("bundle", Path("made/live/rtx").absolute(), "rtx")
    assert kit.kind == "kit" and (kit.path / "task/steering.py").is_file()
    assert trtbuild.verify(bundle, "rtx") and Path("own/stages").is_dir()
    assert before == (model.SerializeToString(), dict(os.environ), tempfile.gettempdir())
    first = manifest.read(bundle.path)
    trtbuild.build(recipe, "made", "own", targets="rtx")
    assert manifest.read(bundle.path) == first and tempfile.gettempdir() not in json.dumps(first)


def test_a_script_needs_no_main_guard():
    write_project(targets=["rtx", KIT], checks=False)
    Path("script.py").write_text("import trtbuild\nprint('started')\nprint(len(trtbuild.build('recipe.yaml')))")
    assert subprocess.check_output([sys.executable, "script.py"], text=True).split() == ["started", "2"]


def test_a_live_module_is_compared_with_its_export_and_left_as_it_was():
    run_with_torch(LIVE_MODULE)
    content = manifest.read("artifacts/net/rtx")
    assert [tensor["name"] for tensor in content["engine"]["tensors"]] == ["features", "gain", "control"]
    assert {check["id"]: check["status"] for check in content["checks"]}["source-parity"] == "pass"
    assert not content["untrained"] and tempfile.gettempdir() not in json.dumps(content)


def test_evaluate_gives_the_commands_figures_and_is_false_for_a_miss(cli):
    recipe = write_project(accuracy={"data": "data", "at_most": 0.5})
    found = trtbuild.evaluate(recipe)
    assert (found.metric, found.value, found.samples) == ("MAE", pytest.approx(1, abs=1e-3), COUNT) and not found
    assert found.figures.items() <= json.loads(cli("eval", recipe, "--json", code=1).stdout).items()


def test_run_takes_files_and_arrays_and_writes_only_where_it_is_told():
    recipe = write_project()
    before = set(os.listdir())
    results = trtbuild.run(recipe, ["data/0.npy", sample(1), {"x": sample(2).astype(float)}])
    assert [each.found["result"]["degrees"] for each in results] == pytest.approx([*map(degrees, range(3))], abs=1e-3)
    assert [each.file for each in results] == [Path("data/0.npy"), None, None]
    assert results[0].outputs["y"].shape == (1, 2) and set(os.listdir()) - before == {"cache"}
    assert trtbuild.run(recipe, sample(0), out="shown")[0].drawn.is_file()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("gone.yaml", "gone.yaml"),
        (3, "is no recipe"),
        ({"name": "n", "source": {"kind": "onnx", "model": "model.onnx"}, "precison": "fp16"}, ">: precison: unknown"),
        ({"name": "n", "head": {"use": trtbuild.Task}}, "head.use: a recipe cannot hold the class Task"),
    ],
)
def test_a_mistake_raises(recipe, message):
    write_project()
    with pytest.raises(trtbuild.UsageError, match=message):
        trtbuild.build(recipe)


def test_a_target_that_fails_raises_and_the_others_are_published():
    with pytest.raises(trtbuild.UnavailableError, match="drive-agx-orin"):
        trtbuild.build(write_project(checks=False), targets=["drive-agx-orin", "rtx"])
    assert trtbuild.verify("artifacts/small/rtx")
