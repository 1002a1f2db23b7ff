"""The engine stage: one job, at the target's site."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..board import builders
from ..board.base.trt import RTX
from ..board.formats import manifest
from ..board.job.machine import rtx_gpus
from ..board.job.order import ExtraStep
from ..recipe.profiles import Profiles
from ..recipe.targets import BuilderOptions
from ..store.cache import Entry, Json
from ..store.digests import code_digest
from .context import Context
from .destinations import Destination
from .fit import can_overlap_build, fit
from .order import make_order
from .plugins import compile_plugins
from .prepared import Prepared


def build_engine(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    *,
    profiles: Profiles | None = None,
    options: BuilderOptions | None = None,
    steps: Sequence[ExtraStep] = (),
    label: str = "",
) -> Entry:
    """Builds one candidate, by default with the recipe's profiles and options. `publish_bundle` takes any of them."""
    site, machine, target = destination.site, destination.machine, destination.target
    assert site and machine, "a kit's engine is built on the board"
    if profiles is not None:
        prepared = dataclasses.replace(prepared, setup=dataclasses.replace(prepared.setup, profiles=profiles))
    fit_is_due = site.is_local and can_overlap_build(prepared.model, target)
    given = (options or destination.entry.options).given
    shipment = make_order(context, prepared, destination, given, steps, fitted=not fit_is_due)
    order = shipment.order
    plugins = compile_plugins(context, site, target, order.plugins, shipment.plugin_parcel)

    def make(folder: Path) -> Json:
        nonlocal fit_is_due
        if fit_is_due:
            with ThreadPoolExecutor(1) as pool:
                building = pool.submit(site.build, order, machine, shipment.parcel, folder)
                fit_is_due = False
                fit(context, prepared.setup, prepared.model, target)  # its report is better than the parser's
            built = building.result()
        else:
            built = site.build(order, machine, shipment.parcel, folder)
        for file in shipment.model.files.values():
            file.require_unchanged()
        digests = {manifest.ENGINE: built.sha256} if built.sha256 and site.is_local else {}
        return {"built": built, "warnings": built.warnings, "digests": digests}

    is_rtx, runs = target.flavor == RTX, bool(order.checks and not machine.cannot_run)
    # Every Orin module calls its GPU "Orin", so the GPU alone does not tell two kinds of board apart.
    platform = [target.name, machine._replace(warnings=[])]
    image = order.manifest["model"]["image"] if builders.named(machine.builder).reads_image else None
    inputs = {
        "model": [
            shipment.model.key,
            image,
        ],
        "profiles": order.profiles,
        "options": [destination.builder, order.options],
        "plugins": [[p["record"] for p in plugins], [(e.differential, e.sanitize) for e in order.plugins]],
        "target": rtx_gpus(target) if is_rtx else target.compute_capabilities,
        "tensorrt": machine.tensorrt,
        "machine": platform if runs or order.steps or not is_rtx else [machine.os, machine.arch],
        "checks": [order.checks, order.tolerance, prepared.references and prepared.references.sha256]
        if runs
        else [bool(order.checks), machine.cannot_run],
        "steps": order.steps,
        "build-engine": code_digest("board")
        if runs or order.steps
        else code_digest("board/builders", "board/job", "board/onnx_skeleton.py"),
    }
    entry = context.cache.stage("engine", inputs, make, label or f"engine {target.name}")
    if fit_is_due:
        fit(context, prepared.setup, prepared.model, target)
    return entry
