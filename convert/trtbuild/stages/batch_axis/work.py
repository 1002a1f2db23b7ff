"""The work of the stage `batch-axis`."""

import itertools
from dataclasses import replace
from pathlib import Path

from ...board.base.errors import Error, UsageError
from ...board.differences.tensors import relative_error
from ...checks.points import shapes_of
from ...checks.samples import Feed, Sample, Samples
from ...graph.session import Session
from ..assembly import fp32_graph
from . import BatchAxisInputs

_MOST_ROWS = 1024  # together; the more there are, the likelier it is that one has a neighbour to mix with
_MOST_BYTES = 8 << 20
_TRIED_ALONE = 4
_ROUNDING = 1e-3  # of an output's range


def run(inputs: BatchAxisInputs, folder: Path) -> bool:
    """It is a batch if a row gives the same answer alone as among the others, or if a file is no input as a whole."""
    samples = inputs.samples.open()
    shapes = inputs.samples.usual_shapes
    try:
        next(replace(samples, has_batch=False).stream(shapes, 0))
    except UsageError:
        return True
    try:
        session = Session(fp32_graph(inputs.network.undecoded), keeps=False)
        return _are_rows_independent(session, samples, _first_rows(samples, inputs))
    except Error:  # the arrays differ in their number of rows, or the model does not run on one row
        return False


def _first_rows(samples: Samples, inputs: BatchAxisInputs) -> list[Sample]:
    stream = samples.stream(inputs.samples.usual_shapes, 0)
    first = next(stream)
    fitting = max(_MOST_BYTES // max(sum(x.nbytes for x in first.feed.values()), 1), 2)
    count = samples.fixed_batch or max(min(inputs.rows, _MOST_ROWS, fitting), samples.smallest_batch)
    rows = [first, *(x for x in itertools.islice(stream, count - 1) if shapes_of(x.feed) == shapes_of(first.feed))]
    shared = {name: x for name, x in first.feed.items() if name not in samples.batched}
    size = max(len(rows), samples.least_rows, 2)
    return [Sample(row.name, row.feed | shared) for row in itertools.islice(itertools.cycle(rows), size)]


def _are_rows_independent(session: Session, samples: Samples, rows: list[Sample]) -> bool:
    together = session.run(samples.stack(rows))
    picks = sorted({n * len(rows) // _TRIED_ALONE for n in range(_TRIED_ALONE)})
    alone = [session.run(samples.alone(rows[pick])) for pick in picks]
    return all(_has_own_rows(name, together, alone, picks, len(rows)) for name in together)


def _has_own_rows(name: str, together: Feed, alone: list[Feed], picks: list[int], size: int) -> bool:
    """On any axis, as a sequence model may return its batch on the second."""
    value = together[name]
    for axis in (axis for axis, length in enumerate(value.shape) if length == size):
        pairs = [(value.take([pick], axis), answer[name]) for pick, answer in zip(picks, alone, strict=True)]
        if all(y.ndim == x.ndim and y.size and relative_error(x, y.take([0], axis)) <= _ROUNDING for x, y in pairs):
            return True
    return False
