"""Runs the recipe's own pass."""

import runpy
import traceback
from pathlib import Path

import onnx_graphsurgeon as gs

from ..board.base.errors import Error, UsageError
from ..board.base.text import did_you_mean


def run_user_pass(graph: gs.Graph, file: Path, function: str) -> gs.Graph:
    """The function changes the graph that it is given, or returns another."""
    try:
        names = runpy.run_path(str(file))
        if not callable(names.get(function)):
            raise UsageError(f"{file} has no function '{function}'{did_you_mean(function, names)}", fix="define it")
        result = names[function](graph)
        return (result if isinstance(result, gs.Graph) else graph).cleanup().toposort()
    except Error:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f"{file}:{lines[-1]}" if lines else str(file)
        raise Error(
            f"the pass {function} failed",
            [("at", where), ("cause", f"{type(error).__name__}: {error}")],
            "correct the pass",
        ) from error
