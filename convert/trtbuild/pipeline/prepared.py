"""A model that has passed its CPU checks, and what its manifests say whatever the target."""

from dataclasses import dataclass

from ..board import __version__
from ..board.base.check import Check, to_records
from ..board.formats import manifest
from ..store.cache import Json
from ..store.digests import Hashed, versions
from .context import Context
from .model import Model
from .plan import Plan


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    model: Model
    decisions: Json
    checks: list[Check]
    references: Hashed | None = None  # for the GPU checks; see `references.with_references`

    def __post_init__(self) -> None:
        self.checks[:] = map(Check._make, self.checks)


def known_manifest(context: Context, prepared: Prepared) -> Json:
    """The part that needs no engine. `job.record.compose` completes it."""
    plan = prepared.plan
    return {
        "format": manifest.FORMAT,
        "name": context.recipe.name,
        "tool": {"name": "build-engine", "version": __version__},
        "untrained": plan.export.untrained,
        "engine": {"precision": context.recipe.precision},
        "recipe": context.recipe.model_dump(mode="json", by_alias=True),
        "inputs": plan.export.inputs,
        "model": {
            "labels": plan.export.labels,
            "image": plan.samples.image,
            "detect": plan.detect,
            **prepared.decisions,
        },
        "environment": {"packages": versions("numpy", "onnx", "onnxruntime")},
        "checks": to_records(prepared.checks),
    }
