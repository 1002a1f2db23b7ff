"""The references stage: a few samples with the FP32 model's answers, for the GPU checks now and `check` later."""

import dataclasses
from pathlib import Path

from ..board.job.gpu_checks import REFERENCES, is_by_row
from ..store.cache import Json
from ..store.digests import code_digest, versions
from .context import Context
from .prepared import Prepared


def with_references(context: Context, prepared: Prepared) -> Prepared:
    """They serve any profiles whose inputs differ from the plan's only in batch size."""
    if "parity" in context.recipe.checks.skip:
        return prepared
    plan = prepared.plan
    by_row = is_by_row(prepared.checks)

    def make(folder: Path) -> Json:
        from .reference_answers import compute

        compute(context, prepared, by_row).write(str(folder / REFERENCES))
        for file in [*plan.model.files.values(), *plan.samples.files]:
            file.require_unchanged()
        return {}

    inputs = {
        "model": [plan.model.digest, prepared.model.digest],
        "profiles": [plan.profiles, by_row],
        "samples": plan.samples.key,
        "build-engine": code_digest(
            "checks", "graph", "passes", "pipeline/reference_answers.py", "board/gpu_checks/references.py"
        ),
        **versions("numpy", "onnxruntime", "pillow"),
    }
    return dataclasses.replace(prepared, references=context.cache.stage("references", inputs, make).files[REFERENCES])
