"""What a test needs beyond Python. Without it the test skips, and the reason names the command that brings it."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NO_GPU = "needs an NVIDIA GPU"
NO_DATA = "needs the test data: set BUILD_ENGINE_TEST_DATA"
# Set by `make test-all` and CI. The large tests run, and a skip for any reason but those two is a failure.
ALL_TESTS = bool(os.environ.get("BUILD_ENGINE_TEST_ALL"))
_PATH = os.environ.get("PATH")  # tests change it


def need(what, tools):
    """The path of `what`, a program's name or an absolute path, which the script `.ci/tools/TOOLS` installs."""
    assert (ROOT / ".ci/tools" / tools).is_file(), f"there is no .ci/tools/{tools}"
    found = what if os.path.isabs(what) else shutil.which(what, path=_PATH)
    if not found or not os.path.exists(found):
        pytest.skip(f"needs {what}: run `make tools-{tools}`")
    return str(found)


large = pytest.mark.skipif(not ALL_TESTS, reason="writes several GB: run `make test-all`")


def forbid_skip(report):
    """Where all tests must run, turns pytest's report of a skip into a failure."""
    if ALL_TESTS and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in (NO_GPU, NO_DATA):
            report.outcome = "failed"
            report.longrepr = f"no test may skip under BUILD_ENGINE_TEST_ALL, and this one did: {reason}"
    return report
