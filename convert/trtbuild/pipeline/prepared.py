"""A model that has passed its CPU checks, and what its manifests say whatever the target."""

from dataclasses import dataclass

from ..board import __version__
from ..board.base.check import Check, to_records
from ..board.formats import manifest
from ..stages.network import Model
from ..store.cache import Json
from ..store.digests import Hashed, versions
from .context import Context
from .setup import Setup


@dataclass(frozen=True)
class Prepared:
    setup: Setup
    model: Model
    decisions: Json
    checks: list[Check]
    references: Hashed | None = None  # for the GPU checks; see `prepare.with_references`


def known_manifest(context: Context, prepared: Prepared) -> Json:
    """The part that needs no engine. `job.record.compose` completes it."""
    setup = prepared.setup
    return {
        "format": manifest.FORMAT,
        "name": context.recipe.name,
        "tool": {"name": "build-engine", "version": __version__},
        "untrained": setup.export.facts.untrained,
        "engine": {"precision": context.recipe.precision},
        "recipe": context.recipe.model_dump(mode="json", by_alias=True),
        "inputs": setup.export.inputs,
        "model": {
            "labels": setup.export.facts.labels,
            "image": setup.samples.image,
            "detect": setup.network.detect_settings,
            **prepared.decisions,
        },
        "environment": {"packages": versions("numpy", "onnx", "onnxruntime")},
        "checks": to_records(prepared.checks),
    }
