"""The pool's choices, with a job that only notes who else is running."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.bundles import compile_library
from support.matrix import recipes
from trtbuild.pipeline.matrix import build_matrix, process, resources
from trtbuild.pipeline.matrix.jobs import plan_rows
from trtbuild.pipeline.report import Outcome, Report
from trtbuild.stages.context import Options
from trtbuild.store.journal import Journal


@pytest.fixture
def run(monkeypatch):
    def run(act, count, memory=100, at_once=None, more=""):
        def job(job, _options, _listener):
            Path(name := f"{job.name.replace('/', '-')}.running").touch()
            try:
                outcome = act(job.loaded.recipe.name)
            finally:
                Path(name).unlink()
            return Report.of(job.loaded.path, [Outcome(target=job.target.name)], warnings=[str(outcome)])

        monkeypatch.setattr(process, "build_job", job)
        monkeypatch.setattr(resources, "cores", lambda: 3)
        monkeypatch.setattr(resources, "free_memory", lambda: int(memory * resources.GIB))
        return list(build_matrix(list(map(Path, recipes(count, more))), Options(), at_once=at_once))

    return run


def company(_name):
    time.sleep(0.4)
    return len(list(Path().glob("*.running")))


@pytest.mark.parametrize(("memory", "at_once", "most"), [(100, None, 3), (100, 2, 2), (2.5, None, 2), (0.1, 4, 1)])
def test_it_runs_as_many_as_cores_and_memory_allow(run, memory, at_once, most):
    assert max(int(report.warnings[0]) for report in run(company, 4, memory, at_once)) == most


def test_a_killed_job_runs_again_alone_and_a_crashed_one_fails_alone(run):
    def act(name):
        if name == "n1" or (name == "n0" and not Path("killed").exists()):
            Path("killed" if name == "n0" else "crashed").touch()
            Path(f"{name}-rtx.running").unlink()
            os.kill(os.getpid(), signal.SIGKILL if name == "n0" else signal.SIGUSR1)
        return company(name)

    found = run(act, 4)
    assert [report.exit_code for report in found] == [0, 1, 0, 0]
    assert found[0].warnings == ["1"]
    assert "n1/rtx crashed" in str(found[1].targets[0].error) and "SIGUSR1" in str(found[1].targets[0].error)


def test_jobs_spread_over_the_gpus_that_are_alike(run, monkeypatch):
    driver = """
        #include <string.h>
        int cuInit(int flags) { return 0; }
        int cuDeviceGetCount(int *count) { *count = 3; return 0; }
        int cuDeviceGet(int *device, int index) { *device = index; return 0; }
        int cuDeviceGetName(char *name, int size, int device) { strcpy(name, device == 1 ? "small" : "big"); return 0; }
    """
    monkeypatch.setenv("LD_LIBRARY_PATH", str(compile_library(Path("driver/libcuda.so.1").absolute(), driver).parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    monkeypatch.setattr(resources, "_has_driver", lambda: True)
    found = run(lambda _: os.environ["CUDA_VISIBLE_DEVICES"], 2)
    assert [report.warnings for report in found] == [["4"], ["6"]]


def test_the_estimate_grows_with_the_weights():
    (row,) = plan_rows([Path(*recipes(1))], Options(), Journal().listener)
    small = resources.memory_needed(row.jobs[0], Path("cache"))
    with open("m0.onnx.data", "wb") as file:
        file.truncate(resources.GIB)
    assert resources.memory_needed(row.jobs[0], Path("cache")) - small >= 4 * resources.GIB


def test_a_containers_limits_count(monkeypatch):
    monkeypatch.setattr(resources, "_CGROUP", Path())
    for name, text in {"memory.max": "5000\n", "memory.stat": "anon 1000\nanon_thp 7\n", "cpu.max": "50 100"}.items():
        Path(name).write_text(text)
    assert (resources.free_memory(), resources.cores()) == (4000, 1)
