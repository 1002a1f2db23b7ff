"""Runs the CPU checks that the recipe asks for. Imported only when they really run."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import onnx_graphsurgeon as gs

from ..board.base.results import Result, require_no_failure, skipped
from ..board.results.compare import TOLERANCES, Tolerance
from ..board.results.detections import limits_hit
from ..checks.batching import check_batch_invariance, check_input_dependence, shuffled
from ..checks.divergence import first_divergence
from ..checks.parity import check_parity
from ..checks.samples import Feed, Samples
from ..checks.source import as_source_feed, check_source_parity
from ..graph import files
from ..graph.session import Session
from ..passes.lower import lower
from ..recipe.profiles import profile_points
from .calibrate import calibrate
from .context import Context
from .export import source_outputs
from .graphs import final_graph, reference_graph
from .model import Model
from .plan import Plan

_SEEDED = 3
_MOST_FOR_SOURCE = 8


def tolerance(context: Context, precision: str) -> Tolerance:
    usual = TOLERANCES[precision]
    return usual._replace(error=context.recipe.checks.tolerance or usual.error)


def run_checks(context: Context, plan: Plan, final: Model) -> list[Result]:
    skip, samples = context.recipe.checks.skip, plan.samples.open()
    raw = [tensor["name"] for tensor in plan.model.outputs]  # a detector that finds nothing is still compared
    results = [] if "source-parity" in skip else _source_parity(context, plan, samples)
    require_no_failure(results)
    reference = Session(reference_graph(context, plan), also=raw)
    if "parity" not in skip:
        results.append(_parity(context, plan, final, reference, samples, raw))
    if "batch-invariance" not in skip:
        results.append(check_batch_invariance(reference, samples, plan.profiles, plan.detect, context.progress))
    if "input-dependence" not in skip:
        answers = [reference.run(samples.alone(sample)) for sample in samples.distinct(plan.usual_shapes, 2)]
        results.append(check_input_dependence(answers, plan.detect is not None))
    return results


def _parity(context: Context, plan: Plan, final: Model, reference: Session, samples: Samples, raw: list[str]) -> Result:
    precision = context.recipe.precision
    allowed = tolerance(context, precision)

    def reduced_graph() -> gs.Graph:
        if not any(step.plugin for step in context.recipe.passes):
            return files.load(final.path)
        return final_graph(context, plan, calibrate(context, plan) if plan.calibration else {}, replace=False)[0]

    reduced = reference if final is plan.model else Session(reduced_graph(), also=raw)

    def cases() -> Iterator[tuple[str, Feed, Feed]]:
        for sample in samples.stream(plan.usual_shapes, _SEEDED):
            context.progress(f"parity on {sample.name}")
            feed = samples.alone(sample)
            expected = reference.run(feed)
            for limit in limits_hit(expected) if plan.detect and samples.files else []:
                context.journal.warn(f"{sample.name} reaches `detect.{limit}`; raise it, or detections may be wrong")
            yield sample.name, feed, expected

    def locate(feed: Feed) -> str | None:
        context.progress("looking for the first tensor that diverges")
        return first_divergence(lambda: reference_graph(context, plan), reduced_graph, feed, allowed.error)

    fix = "name that node, or those just before it, in `keep_fp32`; or if that is harmless, raise `checks.tolerance`"
    if precision == "fp32":
        fix = "check the weights, and give real `checks.samples` if the model needs inputs of a certain kind"
    return check_parity("parity", cases(), reduced.run, allowed, plan.detect, fix, locate)


def _source_parity(context: Context, plan: Plan, samples: Samples) -> list[Result]:
    """Against the framework, or where there is none, against the ONNX model before the recipe's edits."""
    export, names = plan.export, plan.source_names
    outputs = [tensor["name"] for tensor in export.model.outputs]
    if export.source_key is None and (plan.model is export.model or not names.keys() & outputs):
        return []
    if not all(tensor["name"] in names for tensor in export.model.inputs):
        return [skipped("source-parity", "the recipe cuts away an input that the original needs")]
    context.progress("comparing with the original model")
    session = Session(reference_graph(context, plan), also=list(names.values()))
    chosen = list(itertools.islice(samples.stream(plan.usual_shapes, _SEEDED), _MOST_FOR_SOURCE))
    labels, given = [sample.name for sample in chosen], [samples.alone(sample) for sample in chosen]
    if export.source_key is not None and all((x["shape"] or [-1])[0] == -1 for x in export.model.inputs):
        # Tracing freezes a branch on a size, and only the original can show that.
        where, shapes = max(profile_points(plan.profiles), key=lambda point: sum(map(math.prod, point[1].values())))
        rows = samples.distinct(shapes, 2)
        labels.append(where)
        given.append(samples.stack([rows[pick] for pick in shuffled(len(rows), samples.batch_size(shapes))]))
    if all(tensor["dtype"] == "uint8" for tensor in export.model.inputs):  # the original can take only whole numbers
        given = [{name: value.round() for name, value in feed.items()} for feed in given]
    seen = list(map(session.run, given))
    del session
    feeds = [as_source_feed(tensors, export.model.inputs, names) for tensors in seen]
    answers = [{name: tensors[names[name]] for name in outputs if name in names} for tensors in seen]
    expected = source_outputs(context, export, feeds)
    if expected is None or len(answers[0]) < len(outputs):
        unedited = files.load(export.model.path)
        lower(unedited, ["Erfc"])
        whole = list(map(Session(unedited).run, feeds))
        answers = [before | after for before, after in zip(whole, answers, strict=True)]
        expected = expected or whole
    return [check_source_parity(labels, feeds, expected, answers, tolerance(context, "fp32"))]


def check_rewrite(context: Context, plan: Plan, before: Path, after: Path) -> list[Result]:
    """A model that was rewritten for a target against itself. A user's plugin leaves that to the checks on the GPU."""
    if any(step.plugin for step in context.recipe.passes):
        return []
    samples, raw = plan.samples.open(), [tensor["name"] for tensor in plan.model.outputs]
    original, rewritten = (Session(files.load(path), also=raw) for path in (before, after))
    chosen = samples.distinct(plan.usual_shapes, 1)
    cases = ((sample.name, samples.alone(sample), original.run(samples.alone(sample))) for sample in chosen)
    fix = "export the model with an opset and operators that the target has"
    return [check_parity("fit", cases, rewritten.run, tolerance(context, context.recipe.precision), plan.detect, fix)]
