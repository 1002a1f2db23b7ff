"""`check`: the GPU checks of a bundle that is already built. It changes nothing in the bundle."""

import os

from ...base import cuda
from ...base.check import SKIPPED, from_records
from ...base.child import Json, Progress, run_job
from ...base.errors import UnavailableError, UsageError
from ...formats import check_record, manifest
from ...results.tolerance import settings_of
from ...verify import Verification, verify
from ..gpu_lock import gpu_lock
from ..machine import has_numpy
from ..recording import Checked
from . import REFERENCES, run_gpu_checks


def check_bundle(path: str, strict: bool, progress: Progress, timed: bool = False) -> Checked:
    """With `timed`, it also judges the latency budgets that the build could not."""
    found = verify(path, allow_untrained=True)
    folder = manifest.bundle_of(path)
    if folder is None:
        raise UsageError(f"{path} is not a bundle, so it has no references", fix="name artifacts/NAME/TARGET")
    if not found:
        return Checked(found)
    gpu = cuda.current_gpu()
    if not has_numpy():
        raise UnavailableError("running an engine needs NumPy", fix="install python3-numpy")
    content, digest = manifest.read_with_digest(folder)
    with gpu_lock(progress):
        results = run_gpu_checks(os.path.abspath(folder), _settings(folder, content), progress)
        budgets = _unjudged_budgets(content) if timed else {}
        if budgets:
            request = {"bundle": os.path.abspath(folder), "budgets": budgets, "cannot_run": None}
            results += run_job("trtbuild.board.job.latency:step", request, "the timing", progress)["checks"]
    machine = {"gpu": gpu.name, "compute_capability": gpu.compute_capability, "driver": gpu.driver}
    ran = {"subject": check_record.subject(content, digest), "machine": machine}
    return Checked(Verification(path, None, tuple(from_records(results)), strict), ran)


def _unjudged_budgets(content: Json) -> Json:
    unjudged = {check["id"] for check in content["checks"] if check["status"] == SKIPPED}
    profiles = (content.get("recipe") or {}).get("profiles") or {}
    return {name: profile["budget_ms"] for name, profile in profiles.items() if f"latency:{name}" in unjudged}


def _settings(folder: str, content: Json) -> Json:
    recipe = (content.get("recipe") or {}).get("checks") or {}
    return {
        "references": os.path.abspath(os.path.join(folder, REFERENCES)) if REFERENCES in content["files"] else None,
        "checks": [name for name in ("run", "parity", "batch-invariance") if name not in recipe.get("skip", ())],
        "tolerance": settings_of(content.get("recipe") or {}, content.get("accuracy")),
    }
