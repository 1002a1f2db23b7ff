"""Runs the new engine with each plugin library as built, at -O0, and under compute-sanitizer."""

import os
import re
import shlex
import tempfile
from typing import List, Optional

from ..base.check import Check, from_records, result, skipped
from ..base.child import Progress, run_job, tensorrt_python
from ..base.errors import Error, UnavailableError
from ..base.json_types import Json
from ..builders import Request, program
from ..targets import Target
from .libraries import compile_all
from .request import BuildRequest

_DIFFERENTIAL = "plugin-differential"
_SANITIZER = "plugin-sanitizer"
_JOBS = "trtbuild.board.job.gpu_checks.unoptimised:"
_SHOWN_LINES = 12


def check_plugins(
    request: BuildRequest,
    target: Target,
    builder_request: Request,
    settings: Json,
    obstacle: Optional[str],
    progress: Progress,
) -> List[Check]:
    sanitize = any(entry.sanitize for entry in request.plugins)
    if obstacle:
        return [skipped(check, obstacle) for check in [_DIFFERENTIAL] + [_SANITIZER] * sanitize]
    job = {**settings, "bundle": builder_request.out}
    found = [skipped(_DIFFERENTIAL, "no library is built from source with `differential` on")]
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        if request.unoptimised_entries:
            unoptimised_builds = (
                request.unoptimised_builds
                or compile_all(request.unoptimised_entries, target, builder_request.cache, progress).plugins
            )
            found = [
                _compare({**job, "answers": folder}, {t.record["file"]: t.path for t in unoptimised_builds}, progress)
            ]
        if sanitize:
            found.append(_sanitize(job, folder, progress))
    return found


def _compare(job: Json, unoptimised_builds: Json, progress: Progress) -> Check:
    progress("comparing the plugins with their -O0 builds")
    run_job(_JOBS + "record_job", job, "the run with the plugins", progress)
    try:
        found = run_job(
            _JOBS + "compare_job",
            {**job, "unoptimised_builds": unoptimised_builds},
            "the run with the plugins at -O0",
            progress,
        )
    except Error as error:
        fix = "look for undefined behaviour in the plugin; `sanitize: true` may find it"
        return result(_DIFFERENTIAL, "fail", "the same answers at -O0", str(error), fix)
    return from_records([found])[0]


def _sanitize(job: Json, folder: str, progress: Progress) -> Check:
    home = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    sanitizer = program.find(["compute-sanitizer", os.path.join(home, "bin", "compute-sanitizer")])
    if sanitizer is None:
        raise UnavailableError("compute-sanitizer was not found", fix="install the CUDA toolkit's, or drop `sanitize`")
    log = os.path.join(folder, "sanitizer.log")
    wrapper = os.path.join(folder, "python")
    # TensorRT makes calls that it expects to fail.
    command = [sanitizer, "--tool=memcheck", "--target-processes=all", "--report-api-errors=no", "--log-file=" + log]
    with open(wrapper, "w") as script:
        script.write(f'#!/bin/sh\nexec {" ".join(map(shlex.quote, [*command, tensorrt_python()]))} "$@"\n')
    os.chmod(wrapper, 0o700)
    progress("running under compute-sanitizer")
    crash = None
    try:
        run_job(_JOBS + "record_job", {**job, "answers": None}, "the run under compute-sanitizer", python=wrapper)
    except Error as error:
        crash = error
    report = ""
    if os.path.isfile(log):
        with open(log, errors="replace") as file:
            report = file.read(1 << 20).replace("========= ", "")
    if "Device not supported" in report:
        raise UnavailableError("compute-sanitizer cannot use this GPU", fix="drop `sanitize`, or build on another")
    if crash is None and re.findall(r"ERROR SUMMARY: (\d+)", report) == ["0"]:
        return result(_SANITIZER, "pass", "no memory errors", "compute-sanitizer found none")
    lines = [line for line in report.splitlines() if line.strip() and "Host Frame" not in line][:_SHOWN_LINES]
    actual = "\n".join(lines + ([crash.message] if crash else [])) or "compute-sanitizer left no report"
    return result(_SANITIZER, "fail", "no memory errors", actual, "correct the kernel that it names")
