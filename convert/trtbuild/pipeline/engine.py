"""Has one target's engine built, unless the cache has it."""

import dataclasses
import functools
from collections.abc import Sequence

from ..board import builders
from ..board.base.trt import RTX
from ..board.job.machine import rtx_gpus
from ..board.job.order import Built, ExtraStep, Order
from ..recipe.profiles import Profiles
from ..recipe.targets import BuilderOptions
from ..stages import Done
from ..stages.records import EngineInputs
from ..store.code import code_key
from .context import Context
from .destinations import Destination
from .fit import Fitted, can_overlap_build, fit, is_likely_to_fit
from .order import make_order
from .plugins import compile_plugins
from .prepare import Prepared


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
    fit_once = functools.cache(lambda: fit(context, prepared, target))
    is_likely = is_likely_to_fit(context, prepared.model, destination)
    overlaps = is_likely and can_overlap_build()
    given = (options or destination.entry.options).given
    shipment = make_order(
        context, prepared, destination, given, steps, fitted=Fitted(prepared.model, {}) if overlaps else fit_once()
    )
    is_rtx, runs = target.flavor == RTX, bool(shipment.order.checks and not machine.cannot_run)
    order, plugins = compile_plugins(context, site, target, shipment.order, shipment.plugin_parcel, runs)

    def order_if_rewritten() -> Order | None:
        """Fitting's report is better than the parser's, and the parser may misread what fitting would rewrite."""
        fitted = fit_once()
        return make_order(context, prepared, destination, given, steps, fitted=fitted).order if fitted.record else None

    # The fitted model is not known in time, so what decides it stands for it, whether or not the two overlap.
    built_from = (prepared.model, code_key("trtbuild.stages.fit")) if is_likely else (shipment.model, order.graph)
    image = order.manifest["model"]["image"] if builders.named(machine.builder).reads_image else None
    # Every Orin module calls its GPU "Orin", so the GPU alone does not tell two kinds of board apart.
    platform = [target.name, machine._replace(warnings=[])]
    inputs = EngineInputs(
        model=(*built_from, image),
        profiles=order.profiles,
        options=(machine.builder, order.options),
        plugins=[[p.record for p in plugins], [(e.differential, e.sanitize) for e in order.plugins]],
        target=rtx_gpus(target) if is_rtx else list(target.compute_capabilities),
        tensorrt=machine.tensorrt,
        machine=platform if runs or order.steps or not is_rtx else [machine.os, machine.arch],
        checks=[order.checks, order.tolerance, prepared.references, prepared.setup.network.description]
        if runs
        else [bool(order.checks), machine.cannot_run],
        steps=order.steps,
        site=site,
        order=order,
        surveyed=machine,
        parcel=shipment.parcel,
        meanwhile=order_if_rewritten if overlaps else None,
    )
    done = context.run(inputs, label or f"engine {target.name}")
    return dataclasses.replace(done, result=done.result._replace(extras=done.result.extras | fit_once().record))
