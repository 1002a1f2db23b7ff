"""The Python API: that of a board, and what only an installation has."""

import os

from .board.commands.api import inspect, load, verify

__all__ = ["include_dir", "inspect", "load", "verify"]


def include_dir() -> str:
    """The folder to put on a C++ include path for `#include <trtbuild/check_plan.hpp>`."""
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "include")
