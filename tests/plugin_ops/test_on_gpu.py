"""Real engines on a GPU. Needs standard TensorRT 8.5 or later (BUILD_ENGINE_PYTHON) and its headers (TENSORRT_ROOT)."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import pytest

from support import plugin_engine
from support.plugin_cases import BATCHES, CASES, assert_same_outputs, export, feeds_of, graph_of
from support.plugin_projects import flawed_model, write_flawed_project
from trtbuild.board.targets import Target
from trtbuild.board.toolchain.build import build_plugins
from trtbuild.board.toolchain.spec import Plugin, PluginSpec, unoptimised_spec
from trtbuild.plugin_ops import ReferenceSession, library_sources


@pytest.fixture(scope="session")
def target(gpu, once):
    version = once("version", lambda folder: plugin_engine.call("version", "tensorrt", folder).stdout.strip())
    if not version:
        pytest.skip("needs standard TensorRT")
    return Target("this GPU", "tensorrt", version, (gpu.compute_capability,))


@pytest.fixture(scope="session")
def library(once, target):
    spec = PluginSpec(str(library_sources()))
    return Plugin(*once("ours-for-gpu", lambda folder: build_plugins(spec, target, str(folder))[0]))


@pytest.fixture(scope="session")
def engines(once, library):
    def make(folder):
        for name, case in CASES.items():
            onnx.save(case()[0], folder / f"{name}.onnx")
            for batch in BATCHES:
                np.savez(folder / f"{name}.{batch}.in.npz", **feeds_of(name, batch))
        succeed("build", folder, [library.path])
        succeed("run", folder, [library.path])
        return str(folder)

    return Path(once("engines", make))


def succeed(action, folder, libraries, under=()):
    result = plugin_engine.call(action, "tensorrt", folder, libraries, under)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def test_every_check_of_the_audit_passes(gpu, library):
    assert {check["status"] for check in library.checks} == {"pass"}, library.checks
    assert len(library.record["creators"]) == 5


@pytest.mark.parametrize("name", CASES)
def test_a_reloaded_engine_matches_the_reference(gpu, engines, name):
    session = ReferenceSession(CASES[name]()[0])
    for batch in BATCHES:
        actual = np.load(engines / f"{name}.{batch}.out.npz")
        assert_same_outputs([actual[each] for each in session.output_names], session.run(None, feeds_of(name, batch)))


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck", "synccheck"])
def test_the_sanitizer_is_clean(gpu, engines, library, tmp_path, tool):
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    # racecheck finds hazards in TensorRT 8.5's own convolutions.
    names = [name for name in CASES if (tool, name) != ("racecheck", "faster-rcnn")]
    for name in names:
        shutil.copy(engines / f"{name}.engine", tmp_path)
        shutil.copy(engines / f"{name}.3.in.npz", tmp_path)
    command = [sanitizer, "--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"]
    report = succeed("run", tmp_path, [library.path], command)
    assert "SUMMARY: 0 errors" in report or "0 hazards displayed (0 errors, 0 warnings)" in report, report
    assert len(list(tmp_path.glob("*.out.npz"))) == len(names)


def test_the_flawed_plugin_finds_13_optimised_and_4_at_o0(gpu, target, tmp_path):
    spec = PluginSpec(write_flawed_project(tmp_path / "flawed"))
    release, twin = (
        build_plugins(each, target, str(tmp_path / name))[0].path
        for name, each in (("release", spec), ("twin", unoptimised_spec(spec)))
    )
    onnx.save(flawed_model(), tmp_path / "flawed.onnx")
    np.savez(tmp_path / "flawed.1.in.npz", x=np.ones((1, 16), np.float32))
    succeed("build", tmp_path, [release])
    for path, found in ((release, 13), (twin, 4)):
        succeed("run", tmp_path, [path])
        assert np.load(tmp_path / "flawed.1.out.npz")["y"].sum() == found


def test_an_engine_with_a_stock_plugin_loads_in_a_fresh_process(gpu, target, tmp_path):
    graph = graph_of(boxes=(2, 4), scores=(2, 1))
    kinds = {"count": np.int32, "kept": np.float32, "kept_scores": np.float32, "labels": np.int32}
    outputs = [gs.Variable(name, dtype) for name, dtype in kinds.items()]
    attributes = {"score_threshold": 0.1, "iou_threshold": 0.5, "max_output_boxes": 2, "background_class": -1}
    attributes.update(score_activation=0, box_coding=0)
    graph.nodes.append(gs.Node("EfficientNMS_TRT", "nms", attributes, graph.inputs, outputs))
    onnx.save(export(graph, outputs), tmp_path / "stock.onnx")
    np.savez(tmp_path / "stock.1.in.npz", boxes=np.float32([[[0, 0, 9, 9]] * 2]), scores=np.float32([[[0.9], [0.8]]]))
    succeed("build", tmp_path, [])
    succeed("run", tmp_path, [])
    assert np.load(tmp_path / "stock.1.out.npz")["count"].tolist() == [[1]]
