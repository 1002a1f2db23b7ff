"""Fits a model in ONNX's text form to a release, in this process."""

from pathlib import Path

import numpy as np
import onnx

from support.graphs import graph_of, run_graph
from trtbuild.fitting.fit import Fitting
from trtbuild.fitting.releases import NEWEST, Parser
from trtbuild.graph import files
from trtbuild.graph.walk import all_nodes
from trtbuild.passes.fp16 import convert_to_fp16


def fit(release, text, *, fp16=False, profiles=(), has_plugins=False, **options):
    """The fitting, and its refusals as text. model.onnx is then the model before, and fitted.onnx the one after."""
    graph = graph_of(text, **options)
    if fp16:
        convert_to_fp16(graph)
    parser = Parser(NEWEST, is_rtx=True) if release == "rtx" else Parser(tuple(map(int, release.split("."))))
    fitting = Fitting(graph, parser, has_plugins, list(profiles))
    refusals = "\n".join(f"{each.where}: {each}. {each.fix}" for each in fitting.run())
    files.save(graph, Path("fitted.onnx"), one_file=True)
    return fitting, refusals


def fitted(release, text, feed, **options):
    """The nodes by operator, once the fitted model is known to be valid ONNX and to give the original's answers."""
    fitting, refusals = fit(release, text, **options)
    assert not refusals
    onnx.checker.check_model("fitted.onnx", full_check=True)
    expected, actual = (run_graph(files.load(Path(name).absolute()), **feed) for name in ("model.onnx", "fitted.onnx"))
    tolerance = 1e-2 if options.get("fp16") else 1e-5
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, rtol=tolerance, atol=tolerance, strict=True)
    return {node.op: node for node in all_nodes(fitting.graph)}
