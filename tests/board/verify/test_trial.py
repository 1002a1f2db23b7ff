"""`--load`. Only the first two tests use a real TensorRT; the others use the stand-in of support.machine."""

import os
import subprocess
import sys

import pytest

import trtbuild
from support import machine
from support.bundles import check, make_bundle, write
from support.plans import container_plan
from support.tiny_rtx import BUILD
from trtbuild.board.base.cuda import find_gpu
from trtbuild.board.base.versions import RTX_GPUS


def test_with_no_gpu_a_load_is_unknown():
    result = trtbuild.verify(make_bundle(), load=True)
    assert (result.exit_code, check(result, "load").status) == (3, "unknown")
    assert find_gpu() or "GPU" in check(result, "load").detail


def test_a_real_engine_loads(gpu):
    subprocess.run([sys.executable, "-c", BUILD, "default"], check=True)
    found = check(trtbuild.verify("default", load=True), "load")
    assert found.status in (["pass"] if gpu.compute_capability in RTX_GPUS[1:] else ["pass", "unknown"]), found


@pytest.fixture
def orin(monkeypatch):
    def start(**options):
        for name, value in machine.orin(**options).items():
            monkeypatch.setenv(name, value)

    return start


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({}, "pass", "loaded by tensorrt 8.6.13 on Orin"),
        ({"load": "self.logger.log(1, 'no such plugin')"}, "fail", "no such plugin"),
        ({"load": "os.abort()"}, "fail", "SIGABRT"),
        ({"bindings": "8.5.2.2"}, "unknown", "cannot be tried with tensorrt 8.5.2.2"),
        ({"bindings": None}, "unknown", "cannot be imported"),
    ],
)
def test_what_the_child_meets_becomes_a_check(orin, options, status, words):
    orin(**options)
    result = trtbuild.verify(make_bundle(), "drive-agx-orin", load=True)
    assert result.verdict == check(result, "load").status == status
    assert words in check(result, "load").detail


def test_the_library_behind_the_bindings_decides_whether_this_is_the_target(orin):
    orin(library=machine.nvinfer("wheel", "8.6.13.4"))
    assert "cannot be tried with tensorrt 8.6.13.4" in check(trtbuild.verify(make_bundle(), load=True), "load").detail


def test_a_refusal_on_another_gpu_says_nothing_about_the_file(orin):
    orin(load="return None")
    assert trtbuild.verify(write(container_plan(gpu="8.9")), load=True).verdict == "unknown"


@pytest.mark.parametrize("options", [{"compute_capability": "7.2"}, {"tensorrt": "8.6"}, {"strict": True}])
def test_tensorrt_sees_nothing_until_all_else_has_passed(orin, options):
    orin()
    assert check(trtbuild.verify(make_bundle(), load=True, **options), "load").status == "skipped"
    assert not os.path.exists("deserialized")
