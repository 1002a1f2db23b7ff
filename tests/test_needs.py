"""CI's promise that nothing skips unseen."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT

TESTS = """
import pytest
from support.needs import NO_GPU, need
def test_tool(): need("no-such-program", "compilers")
def test_other(): pytest.skip("why not")
def test_gpu(): pytest.skip(NO_GPU)
def test_data(shared_data): pass
"""


@pytest.mark.parametrize(("strict", "counts"), [("", "5 skipped"), ("1", "2 failed, 2 skipped, 1 error")])
def test_where_all_must_run_only_a_missing_gpu_or_data_excuses_a_skip(strict, counts):
    Path("test_some.py").write_text(TESTS)
    Path("test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    settings = {"BUILD_ENGINE_TEST_ALL": strict, "BUILD_ENGINE_TEST_DATA": "absent", "PYTEST_ADDOPTS": ""}
    settings |= {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-qra", "-p", "conftest", "--basetemp=temporary", "--continue-on-collection-errors"]
    command = [sys.executable, "-m", "pytest", *options]
    said = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True).stdout
    assert counts in said and "needs no-such-program: run `make tools-compilers`" in said
