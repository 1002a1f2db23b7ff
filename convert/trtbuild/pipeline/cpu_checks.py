"""Runs the CPU checks that the recipe asks for. Imported only when they really run."""

import functools
from collections.abc import Iterator

from ..board.compare import TOLERANCES, Tolerance
from ..board.detections import limits_hit
from ..board.results import Result
from ..checks.batching import check_batch_invariance, check_input_dependence
from ..checks.divergence import first_divergence
from ..checks.parity import check_parity
from ..checks.samples import Feed, Samples
from ..graph import files
from ..graph.session import Session
from .context import Context
from .graphs import reference_graph
from .model import Model
from .plan import Plan

_SEEDED = 3


def tolerance(context: Context, precision: str) -> Tolerance:
    usual = TOLERANCES[precision]
    return usual._replace(error=context.recipe.checks.tolerance or usual.error)


def run_checks(context: Context, plan: Plan, final: Model) -> list[Result]:
    skip, samples = context.recipe.checks.skip, plan.samples.open()
    raw = [tensor["name"] for tensor in plan.model.outputs]  # a detector that finds nothing is still compared
    reference = Session(reference_graph(context, plan), also=raw)
    results = []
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
    reduced = reference if final is plan.model else Session(files.load(final.path), also=raw)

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
        graphs = (functools.partial(files.load, model.path) for model in (plan.model, final))
        return first_divergence(next(graphs), next(graphs), feed, allowed.error)

    fix = "name that node in `keep_fp32`, or if the error is harmless, raise `checks.tolerance`"
    if precision == "fp32":
        fix = "check the weights, and give real `checks.samples` if the model needs inputs of a certain kind"
    return check_parity("parity", cases(), reduced.run, allowed, plan.detect, fix, locate)
