"""Fits the final model to one target."""

import sys
from dataclasses import dataclass

from ..board.base.trt import RTX
from ..board.targets import Target
from ..fitting.releases import Parser
from ..stages.network import Model
from ..stages.records import FitInputs
from ..store.cache import Json
from .context import Context
from .destinations import Destination
from .prepare import Prepared


@dataclass(frozen=True)
class Fitted:
    model: Model
    record: Json  # for the manifest; empty if nothing was rewritten


def fit(context: Context, prepared: Prepared, target: Target) -> Fitted:
    recipe, setup = context.recipe, prepared.setup
    has_plugin_pass = any(step.plugin for step in recipe.passes)
    # The CPU cannot run a user's plugin, which leaves a rewrite to the checks on the GPU.
    is_checked = "parity" not in recipe.checks.skip and not has_plugin_pass
    samples = (setup.samples if setup.samples.files else setup.calibration or setup.samples) if is_checked else None
    kind = Target(target.name, target.flavor, target.tensorrt, target.compute_capabilities)  # any machine of it
    checking = (samples, recipe.checks.tolerance)
    inputs = FitInputs(prepared.model, setup.network, kind, setup.profiles, *checking, bool(recipe.plugins))
    done = context.run(inputs, f"fit {target.name}")
    if done.result is None:
        return Fitted(prepared.model, {})
    return Fitted(Model.of(done, done.result.outline), {"fitting": done.result.record})


def is_likely_to_fit(context: Context, model: Model, destination: Destination) -> bool:
    """Whether this is a user's own file, for TensorRT-RTX here, with no operator or opset that it lacks."""
    site, parser = destination.site, Parser.of(destination.target)
    if not (site and site.is_local and destination.target.flavor == RTX) or context.recipe.plugins or model.quantized:
        return False
    is_known = model.operators is not None and not any(map(parser.lacks, model.operators))
    return is_known and model.opset is not None and model.opset <= parser.highest_opset


def can_overlap_build() -> bool:
    """Such a model is better fitted while TensorRT-RTX already builds it, if ONNX is still to be imported."""
    return "onnx" not in sys.modules
