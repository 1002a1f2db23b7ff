"""Source parity: what the ONNX model returns, edits and all, is what the model that it came from returns."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..board.base.check import FAIL, PASS, Check, result, skipped
from ..board.base.errors import Error
from ..board.differences.tensors import relative_error
from ..board.differences.tolerance import tolerance_for
from ..board.parity.check import REAL_SAMPLES, ParityCheck
from ..graph import files, types
from ..graph.constants import Array
from ..graph.lineage import Lineage
from ..graph.outline import Signature
from ..graph.session import CannotRun, Session
from ..passes.camera import inner_name
from ..passes.lower import lower
from ..store.journal import progress
from . import limits
from .points import Batch, other_batches, shapes_of
from .samples import Feed
from .subject import SEEDED, Subject, undecided, warn_if_skipped

_CHECK = "source-parity"
_MOST = 8  # samples
_CAST_ERROR = 0.03  # of the range, that `dtype` may cost an output
_FIX = (
    "check `inputs` and `passes`; if the export is at fault, try the other exporter or another opset; "
    "if the error is harmless, raise `checks.tolerance`"
)


def check(subject: Subject) -> list[Check]:
    """Against the framework, or where there is none, against the ONNX model before the recipe's edits."""
    if not (subject.run_in_framework or subject.lineage):
        return []
    inputs = subject.exported_inputs
    same = [{x["name"]: x["name"] for x in tensors} for tensors in (inputs, subject.exported_outputs)]
    lineage = subject.lineage or Lineage(same[0], same[1])
    if not all(tensor["name"] in lineage.inputs for tensor in inputs):
        return [skipped(_CHECK, "the recipe cuts away an input that the original needs")]
    lineage = replace(lineage, inputs={own: inner_name(x, subject.samples.camera) for own, x in lineage.inputs.items()})
    progress("comparing with the original model")
    session = Session(
        subject.edited_graph(), also=[*lineage.inputs.values(), *lineage.values.values(), *lineage.converted.values()]
    )
    runs = [(batch, session.run(batch.feed)) for batch in _batches(subject)]
    del session
    for batch, seen in runs:
        if problem := _spoilt_by_cast(seen, lineage, subject.tolerance.get("error")):
            fix = "choose a `dtype` in `outputs` that holds these values; they are cast, not scaled"
            return [result(_CHECK, FAIL, "outputs that keep their values", f"{problem} ({batch.name})", fix)]
    try:
        found = _compare(subject, lineage, runs)
    except CannotRun as error:
        return [undecided(_CHECK, f"the model does not run before its edits: {error.details[0][1]}", None)]
    if lineage.unknown and found.status != FAIL:
        why = f"{', '.join(lineage.unknown)}: not compared, as the original has no such output"
        why += f"; the others agree on {found.detail}" if found.status == PASS else ""
        return [undecided(_CHECK, why, "to have it compared, make it an output of the model that you export")]
    return [warn_if_skipped(found)]


def _batches(subject: Subject) -> list[Batch]:
    samples = subject.samples
    chosen = itertools.islice(samples.stream(subject.usual_shapes, SEEDED), _MOST)
    batches = [Batch("", [sample], samples.alone(sample)) for sample in chosen]
    # Tracing freezes a branch on a size, and only the original can show that.
    for batch in other_batches(samples, subject.profiles, [shapes_of(batch.feed) for batch in batches]):
        alone = Batch(batch.where, batch.rows[:1], samples.alone(batch.rows[0]))  # in case the original takes no batch
        is_new = all(shapes_of(alone.feed) != shapes_of(each.feed) for each in [*batches, batch])
        batches += [alone, batch] if is_new else [batch]
    if all(tensor["dtype"] == "uint8" for tensor in subject.exported_inputs):  # the original takes only whole numbers
        return [replace(batch, feed={name: x.round() for name, x in batch.feed.items()}) for batch in batches]
    return batches


def _compare(subject: Subject, lineage: Lineage, runs: list[tuple[Batch, Feed]]) -> Check:
    inputs = subject.exported_inputs
    feeds = [_as_source_feed(seen, inputs, lineage.inputs) for _, seen in runs]
    taken = [(*run, feed) for run, feed in zip(runs, feeds, strict=True) if not run[0].where or _fits(feed, inputs)]
    originals = subject.run_in_framework([feed for *_, feed in taken]) if subject.run_in_framework else []
    needed = {*lineage.values, *lineage.counts, *(originals[0] if originals else ())}
    # What only the framework has left, or only the exported model, is compared by way of the exported model.
    in_between = needed - (originals[0].keys() & lineage.values.keys() if originals else set())
    unedited = _unedited(subject, sorted(in_between)) if in_between else None
    trials = ParityCheck(tolerance_for("fp32", subject.tolerance.get("error")))
    sorting = _sorting_model(subject, lineage)
    in_any_order = ParityCheck(trials.tolerance, sorting) if sorting else None
    for index, (batch, seen, feed) in enumerate(taken):
        try:
            exported = unedited(feed) if unedited else {}
        except Error:
            if len(batch.rows) == 1:
                raise
            continue  # freeing the batch is what the edits are for
        expected = exported | (originals[index] if originals else {})
        actual = exported | dict(_edited_answers(seen, expected, lineage))
        expected |= {count: np.array([len(expected[name])]) for name, count in lineage.counts.items()}
        for name in lineage.counts.keys() - lineage.values.keys():
            del expected[name]
        loss = trials.add(expected, actual, batch.name, batch.where)
        if in_any_order:
            in_any_order.add(expected, actual, batch.name, batch.where)
        if loss > trials.tolerance.task and (reached := limits.reached(seen, {})):
            return _limited(batch, reached, lineage, expected, actual)
    return (in_any_order if in_any_order and trials.excess > 1 else trials).check(_CHECK, _FIX)


def _sorting_model(subject: Subject, lineage: Lineage) -> dict[str, Any] | None:
    """The description of the original, if its head sorts its rows, which a tie then swaps."""
    head = subject.model["head"] or {}
    origins = {edited: name for name, edited in lineage.values.items()}
    outputs = [origins.get(lineage.converted.get(name, name)) for name in head.get("outputs", ())]
    return {"head": head | {"outputs": outputs}} if head.get("sorts_rows") and all(outputs) else None


def _limited(batch: Batch, reached: list[str], lineage: Lineage, expected: Feed, actual: Feed) -> Check:
    kept, wanted = (sum(int(side[count][0]) for count in lineage.counts.values()) for side in (actual, expected))
    problem = f"{batch.name} reaches {' and '.join(reached)}, and keeps {kept} of the original's {wanted} boxes"
    if batch.seeded:
        return skipped(_CHECK, problem, REAL_SAMPLES)
    fix = "raise that limit, as in `passes: [{use: fixed_nms, candidates: 1024, rounds: 32}]`, or the NMS's own score"
    return result(_CHECK, FAIL, "the original's boxes", problem, fix)


def _unedited(subject: Subject, names: list[str]) -> Callable[[Feed], Feed]:
    """Only as much of the exported model as makes these tensors, since the rest may be cut away for not running."""
    graph = files.load(subject.exported)
    lower(graph, ["Erfc"])
    types.infer(graph)
    tensors = graph.tensors()
    graph.outputs = [tensors[name] for name in names]
    return Session(graph.cleanup()).run


def _edited_answers(seen: Feed, expected: Feed, lineage: Lineage) -> Iterator[tuple[str, Array]]:
    yield from ((count, seen[count]) for count in lineage.counts.values())
    for name, edited in lineage.values.items():
        value = seen[edited]
        wanted = expected[name]
        if name in lineage.padded and value.ndim == wanted.ndim:
            value = value[tuple(map(slice, wanted.shape))]
        # One row stands for all the copies that filled the source's fixed batch.
        elif value.shape[:1] == (1,) and value.shape[1:] == wanted.shape[1:] and wanted.ndim == value.ndim:
            value = np.broadcast_to(value, wanted.shape)
        yield name, value


def _spoilt_by_cast(seen: Feed, lineage: Lineage, allowed: float | None) -> str | None:
    for name, inner in lineage.converted.items():
        before = seen[inner]
        after = seen[name].transpose(0, 2, 3, 1) if name in lineage.transposed else seen[name]
        if not np.isfinite(before).all():
            continue
        is_whole = before.dtype.kind != "f"
        error = relative_error(before, after) if is_whole else relative_error(before.astype(np.float64), after)
        if error > (0 if is_whole else max(_CAST_ERROR, allowed or 0)):
            return f"'{name}' as {after.dtype} does not hold its values, from {before.min():g} to {before.max():g}"
    return None


def _as_source_feed(seen: Feed, inputs: Signature, names: Mapping[str, str]) -> Feed:
    """The source's inputs, from the tensors that took their place in one run. A fixed batch is filled with copies."""
    feed = {}
    for tensor in inputs:
        value = seen[names[tensor["name"]]].astype(tensor["dtype"], copy=False)
        fixed = (tensor["shape"] or [-1])[0]
        feed[tensor["name"]] = np.repeat(value, fixed, axis=0) if fixed > 1 and value.shape[:1] == (1,) else value
    return feed


def _fits(feed: Feed, inputs: Signature) -> bool:
    sizes = (pair for x in inputs for pair in zip(x["shape"] or (), feed[x["name"]].shape, strict=False))
    return all(declared in (-1, given) for declared, given in sizes)
