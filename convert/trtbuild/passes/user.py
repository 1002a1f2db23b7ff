"""Runs the recipe's own pass in a process of its own, so that what it imports reaches no other recipe."""

import contextlib
import importlib.util
import io
import os
import runpy
import sys
import traceback
from pathlib import Path

import onnx_graphsurgeon as gs

from .. import plugin_ops
from ..board.base.child import Progress, run_job
from ..board.base.errors import Error, UsageError
from ..board.base.json_types import Json
from ..board.base.text import did_you_mean
from ..graph import files
from ..store import journal
from ..store.user_code import distrust_bytecode


def run_user_pass(graph: gs.Graph, file: Path, function: str, folder: Path) -> tuple[gs.Graph, dict[str, str]]:
    """The graph that the function changed or returned, with its weights in `folder`; and old names by new ones."""
    folder.mkdir()
    files.save(graph, folder / "before.onnx")
    request = {"file": str(file), "function": function, "folder": str(folder)}
    found = run_job("trtbuild.passes.user:job", request, f"the pass {function}", journal.progress, sys.executable)
    return files.load(folder / "after.onnx"), found["renamed"]


def job(request: Json, progress: Progress) -> Json:
    file = request["file"]
    folder = Path(request["folder"])
    printed = io.StringIO()
    # A child has our package without its public names, and a pass may use them.
    spec = importlib.util.spec_from_file_location("trtbuild", Path(plugin_ops.__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    spec.loader.exec_module(sys.modules["trtbuild"])
    graph = files.load(folder / "before.onnx")
    before = graph.tensors()
    distrust_bytecode()
    sys.path.insert(0, os.path.dirname(os.path.abspath(file)))
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            graph = _call(file, request["function"], graph)
    finally:
        for line in printed.getvalue().splitlines():
            progress(line)
    files.save(graph, folder / "after.onnx")
    return {"renamed": {tensor.name: name for name, tensor in before.items() if tensor.name != name}}


def _call(file: str, function: str, graph: gs.Graph) -> gs.Graph:
    try:
        names = runpy.run_path(file)
        if not callable(names.get(function)):
            raise UsageError(f"{file} has no function '{function}'{did_you_mean(function, names)}", fix="define it")
        result = names[function](graph)
        return (result if isinstance(result, gs.Graph) else graph).cleanup().toposort()
    except Error:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        details = [("at", f"{file}:{lines[-1]}" if lines else file), ("cause", f"{type(error).__name__}: {error}")]
        raise Error(f"the pass {function} failed", details, "correct the pass") from error
