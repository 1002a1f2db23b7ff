"""The checks stage. A failure is never cached, and ends the build."""

from pathlib import Path
from typing import get_args

from ..board.base.results import Result, require_no_failure, skipped
from ..recipe.schema import CheckName
from ..store.cache import Json
from ..store.digests import code_digest, versions
from .context import Context
from .model import Model
from .plan import Plan


def check(context: Context, plan: Plan, final: Model) -> list[Result]:
    settings = context.recipe.checks
    left_out = [
        skipped(name, "the recipe skips it", "remove it from `checks`") for name in dict.fromkeys(settings.skip)
    ]
    if len(left_out) == len(get_args(CheckName)):
        with context.journal.step("checks") as step:
            step.outcome, step.reason = "skipped", "the recipe skips them"
        return left_out

    def make(_folder: Path) -> Json:
        from .cpu_checks import run_checks

        results = run_checks(context, plan, final)
        require_no_failure(results)
        for file in [*plan.model.files.values(), *plan.samples.files]:
            file.require_unchanged()
        return {"checks": results}

    inputs = {
        "model": [plan.model.digest, final.digest],
        "source": [plan.export.source_key, plan.export.model.digest],
        "precision": context.recipe.precision,
        "profiles": plan.profiles,
        "samples": plan.samples.key,
        "checks": settings.model_dump(exclude={"samples"}),
        "build-engine": code_digest(
            "checks",
            "graph",
            "passes",
            "pictures.py",
            "frames.py",
            "board/compare.py",
            "board/detections.py",
            "pipeline/cpu_checks.py",
            "pipeline/graphs.py",
            "plugin_ops",
        ),
        **versions("numpy", "onnxruntime", "pillow"),
    }
    return [*context.cache.stage("checks", inputs, make).result["checks"], *left_out]
