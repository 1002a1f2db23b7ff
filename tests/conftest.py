import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = Path(os.environ.get("BUILD_ENGINE_TEST_DATA") or ROOT.parent / "shared" / "data")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real models, images and engines. It is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no test data at {SHARED_DATA}; set BUILD_ENGINE_TEST_DATA")
    return SHARED_DATA


@pytest.fixture(scope="session")
def gpu():
    from trtbuild.board.base.cuda import find_gpu

    return find_gpu() or pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder and cache, and none of the developer's settings."""
    for name in ("BUILD_ENGINE_OFFLINE", "BUILD_ENGINE_MIRROR", "BUILD_ENGINE_SIGNING_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("BUILD_ENGINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BUILD_ENGINE_HOSTS", os.devnull)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Runs `build-engine` as a user does. `code=` is the exit code it must give; a traceback always fails."""

    def run(*arguments, code=0, env=None):
        result = subprocess.run(
            [sys.executable, "-m", "trtbuild", *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, "BUILD_ENGINE_DEBUG": "1", **(env or {})},
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == code, result.stdout + result.stderr
        return result

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI, a test that skips although its data is present has failed. Only a missing GPU excuses it."""
    report = yield
    needs = getattr(item, "fixturenames", ())
    excused = "gpu" in needs or not SHARED_DATA.is_dir()
    if report.skipped and os.environ.get("CI") and "shared_data" in needs and not excused:
        report.outcome = "failed"
        report.longrepr = f"skipped although the test data is present: {report.longrepr}"
    return report
