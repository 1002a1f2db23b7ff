"""The engine stage: one job, at the target's site."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..board.job.machine import rtx_gpus
from ..recipe.profiles import Profiles
from ..recipe.targets import BuilderOptions
from ..store.cache import Entry, Json
from ..store.digests import code_digest
from .context import Context
from .destinations import Destination
from .fit import can_overlap_build, fit
from .order import Step, make_order
from .plugins import compile_plugins
from .prepared import Prepared


def build_engine(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    *,
    profiles: Profiles | None = None,
    options: BuilderOptions | None = None,
    steps: Sequence[Step] = (),
    label: str = "",
) -> Entry:
    """Builds one candidate, by default with the recipe's profiles and options. `publish_bundle` takes any of them.

    Each of `steps` is called in a fresh child after the GPU checks, as `function(request, progress)`. The request has
    `bundle`, `references` and `cannot_run` (why engines cannot run there, or None). The `checks` that it returns join
    `result["checks"]`, and a failed one raises; its other keys go to `result["extras"]` and to the manifest.
    """
    site, machine, target = destination.site, destination.machine, destination.target
    assert site, "a kit's engine is built on the board"
    if profiles is not None:
        prepared = dataclasses.replace(prepared, plan=dataclasses.replace(prepared.plan, profiles=profiles))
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
                fit(context, prepared.plan, prepared.model, target)  # its report is better than the parser's
            built = building.result()
        else:
            built = site.build(order, machine, shipment.parcel, folder)
        shipment.model.require_unchanged()
        return built if site.is_local else {**built, "digests": {}}  # what has travelled is hashed here

    is_rtx, runs = destination.builder == "rtx", bool(order.checks and not machine["cannot_run"])
    # Every Orin module calls its GPU "Orin", so the GPU alone does not tell two kinds of board apart.
    platform = [target.name, {key: value for key, value in machine.items() if key != "warnings"}]
    inputs = {
        "model": [shipment.model.digest, order.manifest["model"]["image"] if machine["builder"] == "driveworks" else 0],
        "profiles": order.profiles,
        "options": [destination.builder, order.options],
        "plugins": [[p["record"] for p in plugins], [(e["differential"], e["sanitize"]) for e in order.plugins]],
        "target": rtx_gpus(target) if is_rtx else target.compute_capabilities,
        "tensorrt": machine["tensorrt"],
        "machine": platform if runs or order.steps or not is_rtx else [machine["os"], machine["arch"]],
        "checks": [order.checks, order.tolerance, prepared.references and prepared.references.sha256]
        if runs
        else [bool(order.checks), machine["cannot_run"]],
        "steps": order.steps,
        "build-engine": code_digest("board")
        if runs or order.steps
        else code_digest("board/builders", "board/job", "board/onnx_skeleton.py"),
    }
    entry = context.cache.stage("engine", inputs, make, label or f"engine {target.name}")
    if fit_is_due:
        fit(context, prepared.plan, prepared.model, target)
    return entry
