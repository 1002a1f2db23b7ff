"""Parity: the graph that goes to TensorRT gives the answers of the FP32 one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.check import Check, result
from ..board.results.compare import Comparison, Tolerance, relative_error
from ..board.results.detections import limits_hit
from ..graph.session import Session
from ..passes.fp16 import SUFFIX
from ..store.journal import progress, warn
from .samples import Feed
from .subject import SEEDED, Subject, tolerance_for

_AT_ONCE = 100  # tensors in memory, while looking for the first that diverges


def check(subject: Subject) -> list[Check]:
    samples, reference = subject.samples, subject.reference
    allowed = tolerance_for(subject.precision, subject.tolerance)
    final = Session(subject.final_graph(), also=subject.raw_outputs) if subject.final_graph else reference

    def cases() -> Iterator[tuple[str, Feed, Feed]]:
        for sample in samples.stream(subject.usual_shapes, SEEDED):
            progress(f"parity on {sample.name}")
            feed = samples.alone(sample)
            expected = reference.run(feed)
            for limit in limits_hit(expected) if subject.detect and samples.files else []:
                warn(f"{sample.name} reaches `detect.{limit}`; raise it, or detections may be wrong")
            yield sample.name, feed, expected

    def locate(feed: Feed) -> str | None:
        progress("looking for the first tensor that diverges")
        graphs = subject.reference_graph, subject.final_graph or subject.reference_graph
        return _first_divergence(*graphs, feed, allowed.error)

    fix = "name that node, or those just before it, in `keep_fp32`; or if that is harmless, raise `checks.tolerance`"
    if subject.precision == "fp32":
        fix = "check the weights, and give real `checks.samples` if the model needs inputs of a certain kind"
    return [check_parity("parity", cases(), final.run, allowed, subject.detect, fix, locate)]


def check_parity(
    check: str,
    cases: Iterable[tuple[str, Feed, Feed]],
    run: Callable[[Feed], Feed],
    tolerance: Tolerance,
    detect: Mapping[str, Any] | None,
    fix: str,
    locate: Callable[[Feed], str | None] = lambda feed: None,
) -> Check:
    """Each case is a name, inputs and the expected outputs. `locate` names the tensor where a failure starts."""
    comparison = Comparison(tolerance, detect)
    expected = f"finite outputs within {tolerance.error:g} of their range"
    count = 0
    for name, feed, wanted in cases:
        count += 1
        comparison.add(wanted, run(feed), name)
        if comparison.mismatch:
            origin = locate(feed)
            where = f"; the first tensor that diverges is {origin}" if origin else ""
            return result(check, "fail", expected, comparison.mismatch + where, fix)
    if comparison.problem:
        return result(check, "fail", expected, comparison.problem, fix)
    return result(check, "pass", expected, f"{count} samples: {comparison.summary()}")


def _first_divergence(
    reference: Callable[[], gs.Graph], reduced: Callable[[], gs.Graph], feed: Feed, tolerance: float
) -> str | None:
    """The first tensor at which a reduced-precision graph leaves its FP32 original."""
    there = reduced().tensors()
    pairs = [
        (node.name or node.op, y.name, y.name + SUFFIX if y.name + SUFFIX in there else y.name)
        for node in reference().nodes
        for y in node.outputs
        if y.name and (y.name in there or y.name + SUFFIX in there)
    ]
    for start in range(0, len(pairs), _AT_ONCE):
        chunk = pairs[start : start + _AT_ONCE]
        expected = Session(reference(), also=[name for _, name, _ in chunk]).run(feed)
        actual = Session(reduced(), also=[twin for _, _, twin in chunk]).run(feed)
        for node, name, twin in chunk:
            wanted = expected[name]
            comparable = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f" and np.isfinite(wanted).all()
            if comparable and relative_error(wanted, actual[twin]) > tolerance:
                return f"'{name}', from node '{node}'"
    return None
