"""Failures from public reports, each with the outcome that would have helped its reporter."""

import json
from pathlib import Path

import pytest

import trtbuild
from support import machine
from support.bundles import check, make_bundle, obstacles, write
from support.plans import flatbuffer_plan, patched, ultralytics


@pytest.fixture
def plan(shared_data):
    return lambda name: next((shared_data / "plans").glob(f"trt-{name}*")).read_bytes()


def test_another_tensorrt_is_named_and_the_size_is_not_blamed(plan):
    result = trtbuild.verify(write(plan("7.1.3")), "drive-agx-xavier-10.0")
    assert obstacles(result) == {"version": "fail"}
    assert all(words in str(result.error()) for words in ("7.1.3.0", "5.1.4", "newer TensorRT", "size >= bsize"))


@pytest.mark.parametrize("runtime", ["5.1.5.0", "5.1.2.3"])
def test_a_patch_or_build_number_is_already_fatal(runtime):
    assert obstacles(trtbuild.verify(write(flatbuffer_plan("5.1.2.2")), tensorrt=runtime)) == {"version": "fail"}


def test_python_and_cxx_load_different_libraries(cli, plan):
    loaded, system = machine.nvinfer("wheel", "8.5.3.1"), machine.nvinfer("machine", "8.2.1.8")
    warning = cli("probe", "-o", "t.json", env=machine.orin("8.5.2.2", loaded)).stderr
    assert json.loads(Path("t.json").read_text())["tensorrt"] == "8.5.3.1"
    result = trtbuild.verify(write(plan("8.5.3")), "t.json", compute_capability="9.0")
    assert obstacles(result) == {"installations": "unknown"}
    for text in (warning, str(result.error())):
        for words in (f"8.5.3.1 in {loaded}", f"8.2.1.8 in {system}", f"8.5.2.2 in {system.parent}/tensorrt.py"):
            assert words in text
    assert trtbuild.verify("some.engine", "t.json", tensorrt="8.5.3.1", compute_capability="9.0")


def test_a_cut_plan_reports_both_sizes_and_never_reaches_tensorrt(plan):
    whole = plan("8.5.3")
    for size in (len(whole) // 2, 27):
        result = trtbuild.verify(write(whole[:size]), load=True)
        assert check(result, "size").status == "fail"
        assert (check(result, "size").expected, check(result, "size").actual) == (str(len(whole)), str(size))
        assert check(result, "load").status == "skipped"
    assert "empty" in str(trtbuild.verify(write(b""), load=True).error())


def test_an_ultralytics_wrapper_is_named_shown_and_extracted(cli, plan):
    write(ultralytics(plan("10.3"), names={"0": "person"}))
    for text in (cli("inspect", "some.engine").stdout, cli("verify", "some.engine", code=1).stderr):
        assert all(words in text.lower() for words in ("ultralytics", "person", "--extract"))
    cli("inspect", "some.engine", "--extract", "plain.engine")
    assert Path("plain.engine").read_bytes() == plan("10.3")


def test_another_gpu_is_refused_naming_both(plan):
    found = check(trtbuild.verify(make_bundle(plan=plan("10.5")), "t4"), "gpu")
    assert (found.status, found.expected, found.actual) == ("fail", "7.5", "8.6")


def test_an_old_plans_version_is_read_and_never_guessed_from_its_tag(plan):
    assert trtbuild.inspect(write(plan("8.2"))).version == "8.2.1.8"
    assert trtbuild.inspect(write(patched(plan("8.2"), 24, bytes(4)))).version is None
    assert trtbuild.verify("some.engine", tensorrt="8.2.1.8").exit_code == 3
