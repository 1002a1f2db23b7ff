"""The operating systems that the tool runs on."""

import importlib.util
import sys

from .errors import UnavailableError


def require_supported_system() -> None:
    """Locks, links and the care that files are opened with are all POSIX's."""
    if sys.platform == "win32" or not importlib.util.find_spec("fcntl"):
        raise UnavailableError(
            "build-engine does not run on Windows",
            [("supported", "Linux on x86-64 for builds, and Linux on aarch64 for DRIVE and Jetson boards")],
            "run it in WSL 2 or in a Linux container",
        )
