"""Has one target's engine built, unless the cache has it."""

import dataclasses
import functools
import sys
from collections.abc import Sequence

from ..board import builders
from ..board.base.trt import RTX
from ..board.job.machine import rtx_gpus
from ..board.job.order import Built, ExtraStep
from ..board.targets import Target
from ..recipe.profiles import Profiles
from ..recipe.targets import BuilderOptions
from ..stages import Done
from ..stages.network import Model
from ..stages.records import EngineInputs
from .context import Context
from .destinations import Destination
from .order import fit, make_order
from .plugins import compile_plugins
from .prepare import Prepared

_NEWEST_OPSET = 20  # that every TensorRT-RTX reads


def build_engine(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    *,
    profiles: Profiles | None = None,
    options: BuilderOptions | None = None,
    steps: Sequence[ExtraStep] = (),
    label: str = "",
) -> Done[Built]:
    """Builds one candidate, by default with the recipe's profiles and options. `publish_bundle` takes any of them."""
    site, machine, target = destination.site, destination.machine, destination.target
    assert site and machine, "a kit's engine is built on the board"
    if profiles is not None:
        prepared = dataclasses.replace(prepared, setup=dataclasses.replace(prepared.setup, profiles=profiles))
    fit_is_due = site.is_local and _can_overlap_build(prepared.model, target)
    given = (options or destination.entry.options).given
    shipment = make_order(context, prepared, destination, given, steps, fitted=not fit_is_due)
    is_rtx, runs = target.flavor == RTX, bool(shipment.order.checks and not machine.cannot_run)
    order, plugins = compile_plugins(context, site, target, shipment.order, shipment.plugin_parcel, runs)
    fit_once = functools.cache(lambda: fit(context, prepared.setup, prepared.model, target))
    image = order.manifest["model"]["image"] if builders.named(machine.builder).reads_image else None
    # Every Orin module calls its GPU "Orin", so the GPU alone does not tell two kinds of board apart.
    platform = [target.name, machine._replace(warnings=[])]
    inputs = EngineInputs(
        model=(shipment.model, order.graph, image),
        profiles=order.profiles,
        options=(machine.builder, order.options),
        plugins=[[p.record for p in plugins], [(e.differential, e.sanitize) for e in order.plugins]],
        target=rtx_gpus(target) if is_rtx else list(target.compute_capabilities),
        tensorrt=machine.tensorrt,
        machine=platform if runs or order.steps or not is_rtx else [machine.os, machine.arch],
        checks=[order.checks, order.tolerance, prepared.references]
        if runs
        else [bool(order.checks), machine.cannot_run],
        steps=order.steps,
        site=site,
        order=order,
        surveyed=machine,
        parcel=shipment.parcel,
        meanwhile=fit_once if fit_is_due else None,  # its report is better than the parser's
    )
    done = context.run(inputs, label or f"engine {target.name}")
    if fit_is_due:
        fit_once()
    return done


def _can_overlap_build(model: Model, target: Target) -> bool:
    """Whether `fit` would only look, and is better done while TensorRT-RTX builds, as ONNX is still to be imported."""
    return target.flavor == RTX and (model.opset or _NEWEST_OPSET + 1) <= _NEWEST_OPSET and "onnx" not in sys.modules
