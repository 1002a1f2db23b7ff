import sys

import pytest

from support.plugin_projects import ORIN, RTX
from trtbuild import UnavailableError
from trtbuild.board.toolchain.toolchain import require_toolchain, toolchain_report


def report(target, headers=None):
    return {tool.name: tool for tool in toolchain_report(target, headers)}


@pytest.fixture(autouse=True)
def no_choice_made(monkeypatch):
    for name in ("CXX", "CUDACXX", "CUDA_HOME", "TENSORRT_ROOT"):
        monkeypatch.delenv(name, raising=False)


def test_the_pip_toolchain_is_found_without_being_on_the_path(headers, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    tools = report(RTX, headers)
    assert [tool.problem for tool in tools.values()] == [None] * 7
    assert all(tools[name].path.startswith(sys.prefix) for name in ("nvcc", "cmake", "ninja", "cuobjdump"))
    assert tools["nvcc"].version == "13.0.88"


def test_everything_that_is_missing_is_named_with_its_fix(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CUDACXX", "/no/nvcc")
    tools = report(RTX, "nowhere")
    assert "apt install g++" in tools["c++"].fix
    assert "TENSORRT_ROOT" in tools["TensorRT headers"].fix
    with pytest.raises(UnavailableError, match=r"c\+\+ +not found\s+nvcc +'/no/nvcc' was not found"):
        require_toolchain(RTX)


def test_a_flag_cannot_ride_in_on_the_compiler_variable(monkeypatch):
    monkeypatch.setenv("CXX", "g++ -O0")
    assert report(RTX)["c++"].problem == "'g++ -O0' was not found"


def test_a_cuda_newer_than_the_target_runs_is_refused(headers, monkeypatch):
    monkeypatch.setenv("CUDACXX", report(RTX)["nvcc"].path)
    assert (
        "is CUDA 13.0.88, and orin runs nothing newer than 11.4" in report(ORIN._replace(cuda="11.4"))["nvcc"].problem
    )
    assert report(ORIN._replace(cuda="13.0"))["nvcc"].problem is None
