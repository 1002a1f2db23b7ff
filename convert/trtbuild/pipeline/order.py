"""Writes the order for one target's job, and lists the files that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from ..board.base.trt import RTX
from ..board.builders import features
from ..board.builders.dla import require_possible
from ..board.formats.public_manifest import public_manifest
from ..board.job.gpu_checks import REFERENCES
from ..board.job.order import LATENCY, ExtraStep, Order
from ..recipe.schema import CheckName
from ..stages.network import Model
from ..stages.records import LayersInputs
from ..store.cache import Json
from ..store.digests import Cargo
from .accuracy import limits_of
from .context import Context
from .destinations import Destination
from .dla import for_dla
from .fit import Fitted, fit
from .plugins import plugin_entries
from .precision import is_strongly_typed, suit_target
from .prepare import Prepared, known_manifest


@dataclass(frozen=True)
class Shipment:
    order: Order
    model: Model
    parcel: dict[str, Cargo]  # empty if the job runs here
    plugin_parcel: dict[str, Cargo]


def make_order(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    options: Json,
    steps: Sequence[ExtraStep] = (),
    *,
    fitted: Fitted | None = None,
) -> Shipment:
    target, profiles, checks = destination.target, prepared.setup.profiles, context.recipe.checks
    features.require(destination.builder, target, features.wanted(options, profiles))
    require_possible(target, options, context.recipe.precision, profiles)
    fitted = fitted or fit(context, prepared, target)
    model = fitted.model
    model, graph = _facts(context, model, destination, profiles, options)
    if "dla_core" in options:
        model, graph = for_dla(context, prepared.setup, target, options, model, graph)
    features.require(destination.builder, target, features.wanted(options, profiles, graph), graph)
    travels = not (destination.site and destination.site.is_local)
    plugins, plugin_parcel = plugin_entries(context, target, travels)
    references = None if destination.cannot_run else prepared.references
    files = {f"model/{name}": file for name, file in model.files.items()} | (
        {REFERENCES: references} if references else {}
    )
    is_checked = set(checks.skip) != set(get_args(CheckName))
    budgets = budgets_of(context)
    if not steps and (budgets or (is_checked and not destination.cannot_run)):
        steps = [ExtraStep(LATENCY, {"budgets": budgets})]
    order = Order(
        target=destination.declared,
        builder=destination.entry.builder,
        onnx=f"model/{model.path.name}" if travels else str(model.path),
        graph=graph,
        profiles=profiles,
        options=options,
        plugins=plugins,
        checks=[name for name in ("run", "parity", "batch-invariance") if is_checked and name not in checks.skip],
        tolerance=limits_of(context, prepared.baseline),
        references=(REFERENCES if travels else str(references.path)) if references else None,
        steps=list(steps),
        manifest=public_manifest(known_manifest(context, prepared) | fitted.record),
    )
    parcel = {name: Cargo(file.path, file.sha256, file.size) for name, file in files.items()} if travels else {}
    return Shipment(order, model, parcel | plugin_parcel, plugin_parcel)


def budgets_of(context: Context) -> dict[str, float]:
    return {name: profile.budget_ms for name, profile in context.recipe.profiles.items() if profile.budget_ms}


def _facts(
    context: Context, model: Model, destination: Destination, profiles: list[Json], options: Json
) -> tuple[Model, Json]:
    """TensorRT-RTX takes all that it needs from the graph itself."""
    if destination.target.flavor == RTX and not context.recipe.plugins and not model.quantized:
        return model, {"inputs": model.inputs, "outputs": model.outputs}
    shapes = {name: ranges["opt"] for name, ranges in profiles[0]["shapes"].items()}
    is_dynamic = any(tensor["shape"] != shapes[tensor["name"]] for tensor in model.inputs)
    takes_shapes = features.may_have(destination.builder, destination.target, features.RANGES)
    fixed = shapes if is_dynamic and not takes_shapes else None
    is_strong = is_strongly_typed(destination.target, options) if model.quantized else None
    inputs = LayersInputs(model, fixed, is_strong, "dla_core" in options)
    done = context.run(inputs, f"layers {destination.declared.name}")
    facts = done.result.facts
    if model.quantized and "dla_core" not in options:  # a DLA has no FP32 to retreat to
        facts = suit_target(context, facts, destination)
    return Model.of(done, done.result.outline) if done.result.outline else model, facts
