"""Keeps a state in FP32 where it would drift in a lower precision."""

from collections.abc import Callable
from dataclasses import replace

from ..board.base.check import SKIPPED, Check, require_no_failure, skipped
from ..board.base.text import some
from ..stages.context import Context
from ..stages.drift import DriftInputs, DriftResult
from ..stages.graph import GraphInputs
from ..stages.network import QUANTIZED
from ..stages.score.step import for_cpu, fp32_score_of, limits_of
from ..stages.setup import Setup
from .converted import Converted

_MARGIN = 0.5  # of the allowed loss, as the GPU rounds in another order. Quantization aims at its own.


def without_drift(
    context: Context, setup: Setup, graph: GraphInputs, convert: Callable[[GraphInputs], Converted]
) -> Converted:
    """The first conversion that stays well within the limit, or else the best. `drift_checks` then fails that."""
    first = convert(graph)
    recipe = context.recipe
    if not setup.network.state or {"drift", "parity"} & set(recipe.checks.skip):
        return first
    is_scored = recipe.accuracy and not setup.export.source_metadata.untrained
    limits = limits_of(context, fp32_score_of(context, setup) if is_scored else None)
    samples = setup.samples if setup.samples.files or not setup.calibration else setup.calibration

    def measure(converted: Converted, label: str) -> DriftResult:
        final = for_cpu(context, converted.graph, converted.model)
        labels = setup.export.source_metadata.labels
        return context.run(
            DriftInputs(setup.network, final, samples, recipe.checks.horizon, limits, labels), label
        ).result

    goal = 1 if setup.network.precision in QUANTIZED else _MARGIN
    unmended = measure(first, "drift")
    best = first._replace(drift=unmended)
    least = unmended.excess
    kept: list[str] = []
    for nodes in unmended.remedies:
        if least <= goal:
            break
        tried = convert(replace(graph, keep_fp32=[*graph.keep_fp32, *nodes]))
        found = measure(tried, f"drift ({len(nodes)} nodes in fp32)")
        if found.excess <= 1 and found.excess < least:
            best = tried._replace(drift=found)
            least = found.excess
            kept = nodes
    assert best.drift
    record = {"points": _listed(best.drift), "kept_fp32": kept, "without_them": _listed(unmended) if kept else []}
    if kept:
        context.journal.warn(
            f"these nodes stay in FP32, as the state drifts in {setup.network.precision}: {some(kept, 6)}"
        )
    return best._replace(decisions={**best.decisions, "drift": record})


def _listed(found: DriftResult) -> list[list[float]]:
    return [list(point) for point in found.points]


def drift_checks(context: Context, setup: Setup, converted: Converted) -> list[Check]:
    if not setup.network.state:
        return []
    if converted.drift is None:
        return [skipped("drift", "the recipe skips it, or `parity`", "remove that from `checks`")]
    check = converted.drift.check
    require_no_failure([check])
    if check.status == SKIPPED:
        context.journal.warn(f"the drift check is skipped: {check.detail}; {check.fix}")
    return [check]
