"""The workspace and the errors for memory. `test_programs.py` has them end to end, on stand-ins."""

from pathlib import Path

import pytest

from trtbuild import Error
from trtbuild.board.base.child import run_job
from trtbuild.board.builders import Request, memory, trtexec
from trtbuild.board.targets.machine import Machine


def request_for(version="10.3.0.30", gpu="8.7", **options):
    return Request(Machine("tensorrt", version, compute_capability=gpu), "", {}, [], options, {}, [], [], "", "")


@pytest.mark.parametrize(
    ("asked", "free_mib", "workspace"),
    [
        (request_for(), 5500, 2048),
        (request_for(), 900, 256),
        (request_for(), 0, 16),
        (request_for("10.13.3.9", "11.0"), 120_000, 32768),
        (request_for("8.2.1.8", "5.3"), 1400, 512),
        (request_for("8.2.1.8", "7.2"), 28_000, 1024),
        (request_for(workspace_mib=4000), 900, 4000),
        (request_for(gpu="8.9"), 900, None),
    ],
)
def test_a_board_gets_at_most_half_of_its_free_memory(monkeypatch, asked, free_mib, workspace):
    Path("meminfo").write_text(f"MemTotal: 999999999 kB\nMemFree: 1 kB\nMemAvailable:   {free_mib << 10} kB\n")
    monkeypatch.setattr(memory, "MEMINFO", "meminfo")
    assert memory.with_fitting_workspace(asked).options.get("workspace_mib") == workspace


@pytest.mark.parametrize(
    ("cause", "message"),
    [
        ("Error Code 2: OutOfMemory (no further information)", "the build ran out of memory"),
        ("Error Code 1: Cuda Runtime (out of memory)", "the build ran out of memory"),
        ("terminate called after throwing an instance of 'std::bad_alloc'", "the build ran out of memory"),
        ("Could not find any implementation for node a due to insufficient workspace", "needs more workspace"),
    ],
)
def test_a_lack_of_memory_is_named_with_the_workspace(cause, message):
    found = memory.memory_error(Error("failed", [("cause", cause)], "check profiles"), request_for(workspace_mib=512))
    assert message in found.message and "workspace_mib" in found.fix
    assert {("cause", cause), ("workspace", "512 MiB")} <= set(found.details)


def test_another_failure_is_not_blamed_on_memory():
    assert memory.memory_error(Error("failed", [("cause", "no such operator")]), request_for()) is None


def test_a_killed_child_probably_ran_out_of_memory():
    Path("python").write_text("#!/bin/sh\nkill -9 $$\n")
    Path("python").chmod(0o755)
    with pytest.raises(Error) as raised:
        run_job("module:function", {}, "the TensorRT build", python="./python")
    found = memory.memory_error(raised.value, request_for(workspace_mib=512))
    assert found.message == "the build probably ran out of memory" and "`workspace_mib: 256`" in found.fix


def test_an_old_trtexec_keeps_its_usual_workspace_on_a_discrete_gpu():
    asked = request_for("8.2.1.8", "8.6")._replace(graph={"inputs": [], "types": []})
    assert "--workspace=1024" in trtexec.arguments(memory.with_fitting_workspace(asked), "out")
