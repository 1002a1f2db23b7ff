"""The Python API: that of a board, and what only an installation has. Importing it needs only the standard library."""

import os

from ..board.commands.api import inspect, load, verify
from .functions import build, evaluate, run
from .results import Artifact, Evaluation, RunResult

__all__ = [
    "Artifact",
    "Evaluation",
    "RunResult",
    "build",
    "evaluate",
    "include_dir",
    "inspect",
    "load",
    "run",
    "verify",
]


def include_dir() -> str:
    """The folder to put on a C++ include path for `#include <trtbuild/check_plan.hpp>`."""
    return os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "include")
