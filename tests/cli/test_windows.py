"""Windows is stood in for by a Python that has its name and lacks the POSIX modules."""

import subprocess
import sys

import pytest

import trtbuild

AS_ON_WINDOWS = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp"]))
from trtbuild.cli import main
sys.platform = "win32"
main()
"""


def run(*arguments):
    return subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [["recipe.yaml"], ["verify", "bundle"], ["--help"]])
def test_a_command_says_what_is_supported(arguments):
    done = run(*arguments)
    assert done.returncode == 3
    assert "does not run on Windows" in done.stderr and "Linux on x86-64" in done.stderr and "WSL 2" in done.stderr


def test_the_version_is_still_given():
    assert run("--version").stdout == f"build-engine {trtbuild.__version__}\n"


@pytest.mark.parametrize("function", [trtbuild.inspect, trtbuild.verify, trtbuild.load])
def test_the_api_says_so_too(function, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(trtbuild.UnavailableError, match="does not run on Windows"):
        patch.setattr(sys, "platform", "win32")
        function("bundle")
