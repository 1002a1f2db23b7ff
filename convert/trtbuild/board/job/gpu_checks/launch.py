"""Starts the GPU checks in a child process, or says why they were not run."""

from typing import List

from ...base.check import Check, skipped
from ...base.child import Progress, run_job
from ...base.json_types import Json
from ...verify.record import RECORD_IT

RUNNING = "running "  # how progress starts once the engine has loaded


def run_gpu_checks(bundle: str, settings: Json, progress: Progress) -> List[Json]:
    """`settings` has `references` (a path or None), `checks` and `tolerance`, as in the request. Returns records."""
    request = {**settings, "bundle": bundle}
    return list(run_job("trtbuild.board.job.gpu_checks.judge:job", request, "the run on the GPU", progress)["checks"])


def is_by_row(checks: List[Check]) -> bool:
    """Whether the checks on the CPU have shown that each sample has a row of its own in every output."""
    return any(check.id == "batch-invariance" and check.status == "pass" for check in checks)


def not_run(why: str) -> List[Check]:
    return [skipped("gpu-run", why, RECORD_IT)]
