"""Kits and the zipapp, under a board's real Pythons. The board's TensorRT is a stand-in."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.boards import board_without_bindings, calls
from support.bundles import make_bundle
from support.small_models import write_recipe
from trtbuild.board.formats import manifest, samples_file
from trtbuild.board.formats.kit_index import read_index
from trtbuild.board.job.request import BuildRequest

KIT = Path("artifacts/small/orin-kit")
EARLIER_KIT = Path(__file__).resolve().parents[1] / "fixtures/kit-1"  # without its program


@pytest.fixture
def board(cli):
    env = board_without_bindings()
    cli(write_recipe(targets=[{"target": "orin.json", "without_board": "kit"}]))
    return env


def test_with_no_board_the_ways_forward_are_named_and_other_targets_finish(cli):
    result = cli(write_recipe(targets=["drive-agx-orin", "rtx"]), code=3)
    assert "hosts: {drive-agx-orin: user@board}" in result.stderr and "without_board: kit" in result.stderr
    assert sorted(os.listdir("artifacts/small")) == ["rtx", "rtx.samples.npz"]


@pytest.mark.parametrize("release", ["3.6", "3.8"])
def test_a_kit_that_was_carried_away_builds_a_normal_bundle(cli, pyz, board, release):
    assert sorted(os.listdir(KIT)) == ["README.txt", "build-engine.pyz", "kit.json", "model", "references.npz"]
    assert (KIT / "README.txt").read_text().count("\n") == 1
    shutil.move(KIT, "usb stick")
    for gone in ("cache", "artifacts"):
        shutil.rmtree(gone)
    os.unlink("model.onnx")
    report = json.loads(pyz("build", "--json", app="usb stick/build-engine.pyz", env=board, release=release).stdout)
    assert (report["bundle"], report["exit_code"]) == ("artifacts/small/orin", 0)
    assert sorted(os.listdir(report["bundle"])) == ["manifest.json", "model.engine"]
    found = samples_file.find(report["bundle"], manifest.read(report["bundle"]))
    assert Path(found).read_bytes() == Path("usb stick/references.npz").read_bytes()
    cli("verify", report["bundle"], "--target", "orin.json", "--tensorrt", "8.5.2.2")


def test_a_kit_of_an_earlier_release_builds_and_keeps_its_latency_budget(cli, pyz):
    assert "trtbuild.board.latency:step" in (EARLIER_KIT / "kit.json").read_text()
    report = json.loads(pyz("build", EARLIER_KIT, "--json", env=board_without_bindings()).stdout)
    checks = manifest.read(report["bundle"])["checks"]
    assert (checks[-1]["id"], checks[-1]["status"]) == ("latency:one", "skipped")
    cli("verify", report["bundle"], "--target", "orin.json", "--tensorrt", "8.5.2.2")


def test_an_earlier_request_is_read_whole():
    stored = read_index(str(EARLIER_KIT))["order"]
    target = {**stored["target"], "multiprocessors": None, "dla_cores": None}  # which it could not state
    written = json.dumps(BuildRequest.from_json(stored).to_json())
    (step,) = stored.pop("steps")
    unstated = {"task_files": None, "timed_as": None}
    assert json.loads(written) == {**stored, **unstated, "target": target, "timing": step["settings"]}
    assert json.dumps(BuildRequest.from_json(json.loads(written)).to_json()) == written
    assert "trtbuild." not in written


def test_a_kit_refuses_another_machine_and_damage(pyz, board):
    assert "this machine is not orin" in pyz("build", KIT, code=3).stderr
    assert "is not a kit" in pyz("build", code=2).stderr
    (KIT / "references.npz").unlink()
    (KIT / "model/model.onnx").write_bytes(b"?")
    problem = pyz("build", KIT, env=board, code=1).stderr
    assert "references.npz is missing" in problem and "model/model.onnx is damaged" in problem
    (KIT / "kit.json").write_text((KIT / "kit.json").read_text().replace("8.5.2", "8.5.3"))
    assert "edited or damaged" in pyz("build", KIT, env=board, code=1).stderr
    assert not calls()


def test_a_kit_is_written_again_only_if_it_differs_and_never_over_other_files(cli, board):
    def outcome(code=0):
        return json.loads(cli("recipe.yaml", "--json", code=code).stdout)["stages"][-1]["outcome"]

    assert outcome() == "reused"
    (KIT / "model/model.onnx").write_bytes(b"?")
    (KIT / "notes.txt").write_text("mine")
    assert outcome(code=1) == "failed"
    (KIT / "notes.txt").unlink()
    assert outcome() == "done" and (KIT / "model/model.onnx").read_bytes() == Path("model.onnx").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("verify bundle --target drive-agx-orin --strict", 0),
        ("verify bundle --target jetson-nano", 1),
        ("verify bundle absent", 2),
        ("verify bundle --tensorrt 8.6 --compute-capability 8.7", 3),
        ("inspect bundle bundle/model.engine", 0),
        ("inspect absent", 2),
        ("check bundle", 3),
    ],
)
def test_the_zipapp_answers_as_the_command_does(cli, pyz, arguments, code):
    make_bundle()
    words = arguments.split()
    assert pyz(*words, "--json", code=code).stdout == cli(*words, "--json", code=code).stdout
    assert pyz(*words, code=code).stderr.count("error:") == bool(code)


def test_probe_writes_a_target_file(pyz):
    env = board_without_bindings()
    pyz("probe", "-o", "here.json", env=env)
    assert json.loads(Path("here.json").read_text())["tensorrt"] == "8.5.2.2"
    pyz("probe", "-o", "here.json", env=env, code=2)
    pyz("probe", code=3)


@pytest.mark.parametrize("release", ["3.6", "3.8"])
def test_all_of_it_imports_on_a_board(pyz, release):
    """NumPy is only named while modules are imported, so any object will do for it here."""
    script = """
import importlib, pkgutil, sys, unittest.mock
sys.path.insert(0, "build-engine.pyz")
import trtbuild
assert trtbuild.verify("bundle", "drive-agx-orin") and callable(trtbuild.load) and "numpy" not in sys.modules
sys.modules["numpy"] = unittest.mock.MagicMock()
for module in pkgutil.walk_packages(trtbuild.__path__, "trtbuild."):
    print(importlib.import_module(module.name).__name__)
"""
    make_bundle()
    imported = pyz("-c", script, app=None, release=release).stdout.split()
    assert {"trtbuild.board.runtime.engine", "trtbuild.board.job.gpu_checks.judge"} <= set(imported)
