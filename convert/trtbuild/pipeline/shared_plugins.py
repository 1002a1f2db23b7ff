"""Compiled plugin libraries as a stage, so that they reach the shared cache and a dry run can tell if they are due."""

import shutil
from pathlib import Path

from ..board.base.errors import Error
from ..board.job.order import PluginEntry
from ..board.targets import Target
from ..board.toolchain.build import fingerprint
from ..sites.site import Site
from ..store.cache import Json
from ..store.digests import code_digest
from .context import Context


def compile_here(context: Context, site: Site, target: Target, entries: list[PluginEntry]) -> list[Json]:
    def make(folder: Path) -> Json:
        found = site.plugins(entries, target, {}, context.options.force)["plugins"]
        return {"plugins": [(Path(shutil.copy(path, folder)).name, record, checks) for path, record, checks in found]}

    inputs = {
        "plugins": [_fingerprint(entry, target) for entry in entries],
        "build-engine": code_digest("board/plugins", "board/job/libraries.py"),
    }
    entry = context.cache.stage("plugins", inputs, make, f"plugins {target.name}")
    return [
        {"path": str(entry.folder / name), "record": record, "checks": checks}
        for name, record, checks in entry.result["plugins"]
    ]


def _fingerprint(entry: PluginEntry, target: Target) -> Json:
    try:
        return fingerprint(entry.spec, target)
    except Error as error:
        error.message = error.message.replace(entry.spec.source, entry.name)
        raise
