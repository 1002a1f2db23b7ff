"""Keeps out of a kit what its board does not need, since a kit is handed on."""

from dataclasses import replace

from ..board.base.errors import UsageError
from ..board.base.redaction import public_name, without_secrets
from ..board.formats.public_manifest import holds_secret, is_secret_name, public_manifest
from ..board.job.request import PluginEntry, target_of
from ..stages.context import Context
from ..stages.engine.step import PreparedJob
from ..stages.strip import STRIPPED, StripInputs


def public_job(context: Context, job: PreparedJob) -> PreparedJob:
    request = job.request
    for entry in request.plugins:
        _refuse_secrets(entry)
    request = request._replace(
        target=target_of(public_manifest({"target": request.target.to_json()})["target"]),
        plugins=[entry._replace(name=public_name(entry.name)) for entry in request.plugins],
    )
    stripped = context.run(StripInputs(job.model), f"strip {request.target.name}").files.get(STRIPPED)
    return replace(job, request=request, job_files=job.job_files | ({request.onnx: stripped.ref} if stripped else {}))


def _refuse_secrets(entry: PluginEntry) -> None:
    """The board compiles with these very settings, so to drop a part of one would change the library unseen."""
    spec = entry.spec
    found = [name for name, value in spec.definitions if is_secret_name(name) or without_secrets(value) != value]
    found += [flag.partition("=")[0] for flag in (*spec.cxx_flags, *spec.cuda_flags) if holds_secret(flag)]
    if found:
        raise UsageError(
            f"the plugin {entry.name} has a secret in {', '.join(found)}, and a kit would carry it",
            fix="take it out of the recipe, and let CMakeLists.txt read it on the board with $ENV{NAME}",
        )
