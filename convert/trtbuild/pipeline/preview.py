"""A recipe's final graph, ready to run on the CPU, with no engine and none of the build's checks."""

from collections.abc import Callable

from ..board.base.json_types import Json
from ..graph import files
from ..graph.session import Session
from ..stages.context import Context
from ..stages.export.step import export
from ..stages.score.step import for_cpu
from .prepare import convert
from .setup import make_setup
from .tuning.replay import as_first_target


def preview(context: Context) -> tuple[Json, Callable[[Json], Json]]:
    """As much of a manifest as `run` reads, and the function from inputs to outputs."""
    context = as_first_target(context)
    setup = make_setup(context, export(context))
    if setup.export.source_metadata.untrained:
        context.journal.warn("this model has UNTRAINED WEIGHTS, and its answers mean nothing")
    graph, final, _ = convert(context, setup)
    final = for_cpu(context, graph, final)
    sides = {"input": final.inputs, "output": final.outputs}
    tensors = [{**tensor, "mode": mode} for mode, side in sides.items() for tensor in side]
    engine = {"precision": setup.network.precision, "tensors": tensors, "profiles": setup.profiles}
    model = {"labels": setup.export.source_metadata.labels, **setup.network.description}
    return {"engine": engine, "model": model}, Session(files.load(final.path)).run
