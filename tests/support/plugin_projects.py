"""CMake projects for the plugin tests, and fixtures that compile each thing once in a test run."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs
import pytest

from support.needs import need
from support.plugin_cases import export, graph_of
from trtbuild.board.base.atomic import locked
from trtbuild.board.targets import Target
from trtbuild.board.toolchain.build import build_plugins
from trtbuild.board.toolchain.spec import Plugin, PluginSpec
from trtbuild.plugin_ops import library_sources

EXTRAS = Path(sys.prefix) / "share" / "plugin-tests"
RTX = Target("rtx-3090", "tensorrt-rtx", "1.7", ("8.6",), arch="x86_64")
ORIN = Target("orin", "tensorrt", "10.16.2.10", ("8.7",), arch="aarch64", cuda="13.2")

# The least that TensorRT takes for a plugin library.
CREATOR = """
#include <NvInferRuntime.h>
using namespace nvinfer1;
struct Tiny : IPluginCreatorV3One {
    const char* getPluginName() const noexcept override { return "Tiny"; }
    const char* getPluginVersion() const noexcept override { return "2"; }
    const char* getPluginNamespace() const noexcept override { return ""; }
    const PluginFieldCollection* getFieldNames() noexcept override { return nullptr; }
    IPluginV3* createPlugin(const char*, const PluginFieldCollection*, TensorRTPhase) noexcept override { return {}; }
};
extern "C" void setLoggerFinder(ILoggerFinder*) {}
extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count) {
    static IPluginCreatorInterface* const all[] = {new Tiny};
    count = 1;
    return all;
}
"""
KERNEL = "__global__ void twice(float* x) { *x *= 2; }\n"


def write_project(folder, before="", after="", **sources):
    """A project with no build type of its own. `kernel_cu=TEXT` adds kernel.cu to its library."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    files = {".".join(name.rsplit("_", 1)): text for name, text in {"tiny_cpp": CREATOR, **sources}.items()}
    for name, text in files.items():
        (folder / name).write_text(text)
    languages = "CXX CUDA" if any(name.endswith(".cu") for name in files) else "CXX"
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(tiny LANGUAGES {languages})\n{before}\n"
        f"add_library(tiny SHARED {' '.join(files)})\n{after}\n"
    )
    return str(folder)


def write_flawed_project(folder):
    """Our adapters around the plugin `Flawed`, which gives other answers at -O0."""
    shutil.copytree(library_sources(), folder)
    shutil.copytree(Path(__file__).parent / "flawed_plugin", folder, dirs_exist_ok=True)
    return str(folder)


def flawed_model():
    graph = graph_of(x=(16,))
    y = gs.Variable("y", np.float32, ["batch", 16])
    graph.nodes.append(gs.Node("Flawed", "flawed", {}, graph.inputs, [y], domain="test"))
    return export(graph, [y])


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, make)` is the JSON that `make(folder)` returned, made once among all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "made-once"

    def get(name, make):
        (root / name).mkdir(parents=True, exist_ok=True)
        note = root / f"{name}.json"
        with locked(str(root / f"{name}.lock")):
            if not note.exists():
                note.write_text(json.dumps(make(root / name)))
        return json.loads(note.read_text())

    return get


@pytest.fixture(scope="session")
def headers():
    """TensorRT 10.14's."""
    folder = need(EXTRAS / "tensorrt-headers", "plugins")
    need("g++", "compilers")
    return folder


@pytest.fixture(scope="session")
def our_library(once, headers):
    spec = PluginSpec(str(library_sources()), headers=headers)
    return Plugin(*once("ours", lambda folder: build_plugins(spec, RTX, str(folder))[0]))


@pytest.fixture(scope="session")
def tiny_library(once, headers):
    def make(folder):
        spec = PluginSpec(write_project(folder / "source", kernel_cu=KERNEL), headers=headers)
        return build_plugins(spec, RTX, str(folder))[0]

    return Plugin(*once("tiny", make))
