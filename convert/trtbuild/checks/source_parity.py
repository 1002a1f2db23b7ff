"""Source parity: the ONNX model, edits and all, gives the answers of the model that it came from."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..board.base.check import Check, skipped
from ..graph import files
from ..graph.outline import Signature
from ..graph.session import Session
from ..passes.camera import inner_name
from ..passes.lower import lower
from ..recipe.profiles import profile_points
from ..store.journal import progress
from .batch_invariance import shuffled
from .parity import check_parity
from .samples import Feed
from .subject import SEEDED, Subject, tolerance_for

_MOST = 8  # samples
_FIX = (
    "check `inputs` and `passes`; if the export is at fault, try the other exporter or another opset; "
    "if the error is harmless, raise `checks.tolerance`"
)


def check(subject: Subject) -> list[Check]:
    """Against the framework, or where there is none, against the ONNX model before the recipe's edits."""
    inputs, outputs = subject.exported_inputs, [tensor["name"] for tensor in subject.exported_outputs]
    names, samples = subject.edited_names, subject.samples
    if not (subject.run_in_framework or (names or {}).keys() & outputs):
        return []
    names = {x["name"]: x["name"] for x in inputs + subject.exported_outputs} if names is None else names
    if not all(tensor["name"] in names for tensor in inputs):
        return [skipped("source-parity", "the recipe cuts away an input that the original needs")]
    names = {own: inner_name(name, samples.camera) for own, name in names.items()}
    progress("comparing with the original model")
    session = Session(subject.reference_graph(), also=list(names.values()))
    chosen = list(itertools.islice(samples.stream(subject.usual_shapes, SEEDED), _MOST))
    labels, given = [sample.name for sample in chosen], [samples.alone(sample) for sample in chosen]
    if subject.run_in_framework and all((x["shape"] or [-1])[0] == -1 for x in inputs):
        # Tracing freezes a branch on a size, and only the original can show that.
        where, shapes = max(profile_points(subject.profiles), key=lambda point: sum(map(math.prod, point[1].values())))
        rows = samples.distinct(shapes, 2)
        labels.append(where)
        given.append(samples.stack([rows[pick] for pick in shuffled(len(rows), samples.batch_size(shapes))]))
    if all(tensor["dtype"] == "uint8" for tensor in inputs):  # the original can take only whole numbers
        given = [{name: value.round() for name, value in feed.items()} for feed in given]
    seen = list(map(session.run, given))
    del session
    feeds = [_as_source_feed(tensors, inputs, names) for tensors in seen]
    answers = [{name: tensors[names[name]] for name in outputs if name in names} for tensors in seen]
    expected = subject.run_in_framework(feeds) if subject.run_in_framework else []
    if not expected or len(answers[0]) < len(outputs):
        unedited = files.load(subject.exported)
        lower(unedited, ["Erfc"])
        whole = list(map(Session(unedited).run, feeds))
        answers = [before | after for before, after in zip(whole, answers, strict=True)]
        expected = expected or whole
    aligned = (
        {name: _like(value, wanted.get(name, value)) for name, value in found.items()}
        for wanted, found in zip(expected, answers, strict=True)
    )
    cases, allowed = zip(labels, feeds, expected, strict=True), tolerance_for("fp32", subject.tolerance)
    return [check_parity("source-parity", cases, lambda _feed: next(aligned), allowed, None, _FIX)]


def _as_source_feed(seen: Feed, inputs: Signature, names: Mapping[str, str]) -> Feed:
    """The source's inputs, from the tensors that took their place in one run. A fixed batch is filled with copies."""
    feed = {}
    for tensor in inputs:
        value, fixed = seen[names[tensor["name"]]].astype(tensor["dtype"], copy=False), (tensor["shape"] or [-1])[0]
        feed[tensor["name"]] = np.repeat(value, fixed, axis=0) if fixed > 1 and value.shape[:1] == (1,) else value
    return feed


def _like(value: Any, wanted: Any) -> Any:
    """One row stands for all the copies that filled the source's fixed batch."""
    is_one_row = value.shape[:1] == (1,) and value.shape[1:] == wanted.shape[1:] and wanted.ndim == value.ndim
    return np.broadcast_to(value, wanted.shape) if is_one_row else value
