"""Takes a recipe through the stages that no target has a part in."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

from ..accuracy.figures import not_on_gpu
from ..board import __version__
from ..board.base.check import Check, skipped, to_records
from ..board.base.errors import Error
from ..board.formats import manifest
from ..board.formats.quantization import describe
from ..board.job.gpu_checks import REFERENCES, is_by_row
from ..recipe.profiles import profile_points
from ..recipe.schema import CheckName
from ..stages.network import Model, Network
from ..stages.records import ChecksInputs, GraphInputs, ReferencesInputs
from ..store.cache import Json
from ..store.digests import Hashed, digest_of, versions
from .accuracy import Baseline, baseline_of, limits_of, on_cpu, require_limits
from .context import Context
from .export import export
from .precision import QUANTIZED
from .quantizing import quantized
from .setup import Setup, make_setup


@dataclass(frozen=True)
class Prepared:
    setup: Setup
    model: Model
    decisions: Json
    checks: list[Check]
    references: Hashed | None = None  # for the GPU checks; see `with_references`
    baseline: Baseline | None = None  # with `accuracy`, where the recipe has labelled data
    accuracy: Json | None = None


class Converted(NamedTuple):
    graph: GraphInputs
    model: Model
    decisions: Json


def prepare(context: Context) -> Prepared:
    setup = make_setup(context, export(context))
    is_scored = context.recipe.accuracy and not setup.export.facts.untrained
    baseline = baseline_of(context, setup) if is_scored else None  # first, so that wrong labels show at once
    graph, model, decisions = convert(context, setup)
    try:
        return _judged(context, setup, baseline, Converted(graph, model, decisions))
    except Error as error:
        if not decisions.get("quantization", {}).get("meets_budget", True):
            lines = describe(decisions["quantization"], setup.network.precision)
            error.details.append(
                ("best", "no mix with fp16 meets the budget, and this is the best: " + "\n".join(lines))
            )
        raise


def _judged(context: Context, setup: Setup, baseline: Baseline | None, converted: Converted) -> Prepared:
    graph, model, decisions = converted
    checks = _check(context, setup, graph, model, limits_of(context, baseline))
    if baseline is None:
        unscored = [skipped("accuracy", "untrained weights are not scored")] if context.recipe.accuracy else []
        return Prepared(setup, model, decisions, checks + unscored)
    figures = on_cpu(context, baseline, graph, model)
    if limits := require_limits(context, figures):
        checks = [*checks, *limits, not_on_gpu("the engine itself was not scored on the labelled data")]
    return Prepared(setup, model, decisions, checks, baseline=baseline, accuracy=figures)


def convert(context: Context, setup: Setup) -> Converted:
    """The model that TensorRT gets, not yet checked."""
    graph, network = _graph_inputs(context, setup), setup.network
    if _is_calibrated(network):
        best = quantized(context, setup, graph, functools.partial(_checks_inputs, context, setup))
        return Converted(best.graph, best.model, best.decisions)
    model, decisions = network.model, {}
    if network.precision != "fp32" or network.decodes or network.camera or graph.passes or graph.rewrites:
        done = context.run(graph)
        model, decisions = Model.of(done, done.result.outline), done.result.decisions
    return Converted(graph, model, decisions)


def with_references(context: Context, prepared: Prepared) -> Prepared:
    """They serve any profiles whose inputs differ from the recipe's only in batch size."""
    if "parity" in context.recipe.checks.skip:
        return prepared
    setup, by_row = prepared.setup, is_by_row(prepared.checks)
    done = context.run(ReferencesInputs(setup.network, prepared.model, setup.samples, setup.profiles, by_row))
    return replace(prepared, references=done.files[REFERENCES])


def known_manifest(context: Context, prepared: Prepared) -> Json:
    """The part that needs no engine. `job.record.compose` completes it."""
    setup = prepared.setup
    return {
        "format": manifest.FORMAT,
        "name": context.recipe.name,
        "tool": {"name": "build-engine", "version": __version__},
        "untrained": setup.export.facts.untrained,
        "engine": {"precision": setup.network.precision},
        "recipe": context.recipe.model_dump(mode="json", by_alias=True),
        "inputs": setup.export.inputs,
        "model": {
            "labels": setup.export.facts.labels,
            **setup.network.description,
            **prepared.decisions,
        },
        "environment": {"packages": versions("numpy", "onnx", "onnxruntime")},
        "checks": to_records(prepared.checks),
        **({"accuracy": prepared.accuracy} if prepared.accuracy else {}),
    }


def _is_calibrated(network: Network) -> bool:
    return network.precision in QUANTIZED and not network.model.quantized


def _graph_inputs(context: Context, setup: Setup) -> GraphInputs:
    recipe, network = context.recipe, setup.network
    must_run = "parity" not in recipe.checks.skip
    return GraphInputs(
        network,
        recipe.keep_fp32,
        recipe.keep_fp16,
        floats="fp32" if recipe.precision == "fp32" else "fp16",
        passes={index: step for index, step in enumerate(recipe.passes) if step.plugin},
        rewrites=context.rewrites,
        quantization=None,
        samples=None if _is_calibrated(network) or network.precision == "fp32" else setup.samples,
        must_run=must_run,
        other_shapes=_other_shapes(setup) if network.precision != "fp32" and must_run else (),
    )


def _other_shapes(setup: Setup) -> tuple[dict[str, list[int]], ...]:
    """More rows make no value larger, unless an output is made of them all."""
    first = int(all((y["shape"] or [-1])[0] == -1 for y in setup.network.model.outputs))
    found: dict[str, dict[str, list[int]]] = {}
    for shapes in [setup.samples.usual_shapes, *(shapes for _, shapes in profile_points(setup.profiles))]:
        found.setdefault(str([shape[first * (len(shape) > 1) :] for shape in shapes.values()]), shapes)
    return tuple(found.values())[1:]


def _check(context: Context, setup: Setup, graph: GraphInputs, final: Model, limits: Json) -> list[Check]:
    settings = context.recipe.checks
    left_out = [skipped(n, "the recipe skips it", "remove it from `checks`") for n in dict.fromkeys(settings.skip)]
    if len(left_out) == len(get_args(CheckName)):
        with context.journal.step("checks") as step:
            step.outcome, step.reason = "skipped", "the recipe skips them"
        return left_out
    return context.run(_checks_inputs(context, setup, graph, final, limits)).result + left_out


def _checks_inputs(context: Context, setup: Setup, graph: GraphInputs, final: Model, limits: Json) -> ChecksInputs:
    settings = context.recipe.checks.model_copy(update={"samples": None})  # they count by content, not by place
    job = digest_of([context.cache.scope, setup.network.precision])
    return ChecksInputs(
        *(graph, final, setup.original, setup.samples, setup.profiles, settings),
        calibration_samples=None if setup.samples.files else setup.calibration,
        limits=limits,
        labels=setup.export.facts.labels,
        failures=context.options.cache_folder / "failures" / job,
    )
