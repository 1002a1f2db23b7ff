"""The plugins stage, which runs where the engine is built, and the `plugins` command."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from ..board.base.files import write_whole
from ..board.job.order import PluginEntry
from ..board.targets import Target
from ..sites.file import is_offline
from ..sites.site import Site
from ..store.cache import Json
from ..store.digests import Cargo, Hashed, code_digest
from ..store.journal import Pending
from .context import Context

if TYPE_CHECKING:
    from ..board.toolchain.spec import PluginSpec


def cargo(file: Hashed) -> Cargo:
    return Cargo(file.path, file.sha256, file.size, bool(file.path.stat().st_mode & 0o100))


def plugin_entries(context: Context, target: Target, travels: bool) -> tuple[list[PluginEntry], dict[str, Cargo]]:
    """The recipe's plugins as an order has them, and if it travels, their files."""
    entries = []
    parcel: dict[str, Cargo] = {}
    for index, entry in enumerate(context.recipe.plugins):
        spec, place = entry.spec(context.loaded.path.parent), f"plugins/{index}"
        if travels or spec.commit:  # so a board needs neither git nor a network
            spec, files = _snapshot(context, spec, entry.source)
        if travels:
            parcel |= {f"{place}/source/{name}": cargo(file) for name, file in files.items()}
            headers = _headers(context, spec, target)
            parcel |= {f"{place}/include/{file.path.name}": cargo(file) for file in headers}
            source = f"{place}/source" + (f"/{os.path.basename(spec.source)}" if spec.is_prebuilt else "")
            # A board compiles for itself, so it has no use for a toolchain file.
            spec = spec._replace(source=source, headers=f"{place}/include" if headers else None, toolchain_file=None)
        code = code_digest("board/plugins")
        entries.append(PluginEntry(spec, entry.source, code, entry.differential, entry.sanitize))
    return entries, parcel


def compile_plugins(
    context: Context, site: Site, target: Target, entries: list[PluginEntry], parcel: dict[str, Cargo]
) -> list[Json]:
    """Each library's `path` at that site, its `record` and its `checks`."""
    if not entries:
        return []
    if site.is_local:
        from .shared_plugins import compile_here

        return compile_here(context, site, target, entries)
    with context.journal.step(f"plugins {target.name}") as step:
        if context.options.dry_run:
            raise Pending("the machine that builds compiles them, unless it has them already")
        found = site.plugins(entries, target, parcel, context.options.force)
        step.outcome, step.reason = "built" if found["compiled"] else "reused", "audited"
    return [{"path": path, "record": record, "checks": checks} for path, record, checks in found["plugins"]]


def write_plugins(context: Context, site: Site, target: Target, folder: Path) -> list[Json]:
    """Compiles on this machine, and copies the libraries to `folder`."""
    plugins = compile_plugins(context, site, target, *plugin_entries(context, target, travels=False))
    folder.mkdir(parents=True, exist_ok=True)
    for plugin in plugins:
        source, plugin["path"] = plugin["path"], str(folder / os.path.basename(plugin["path"]))
        with open(source, "rb") as library, write_whole(plugin["path"], replace=True, mode=0o777) as copy:
            shutil.copyfileobj(library, copy)
    return plugins


def _snapshot(context: Context, spec: "PluginSpec", name: str) -> tuple["PluginSpec", dict[str, Hashed]]:
    from ..board.toolchain.sources import source_digest, stage_sources

    if spec.is_prebuilt:
        return spec, {os.path.basename(spec.source): context.cache.hash(Path(spec.source))}

    def make(folder: Path) -> Json:
        stage_sources(spec, str(folder), context.options.offline or is_offline())
        return {}

    inputs = {"source": source_digest(spec), "build-engine": code_digest("board/plugins/sources.py")}
    entry = context.cache.stage("plugin-source", inputs, make, f"source {name}")
    return spec._replace(source=str(entry.folder), commit=None), entry.files


def _headers(context: Context, spec: "PluginSpec", target: Target) -> list[Hashed]:
    """Those that the recipe names. Without any, the board finds its own."""
    from ..board.toolchain.headers import find_headers

    if not spec.headers or spec.is_prebuilt:
        return []
    return [context.cache.hash(path) for path in sorted(Path(find_headers(spec.headers, target).folder).glob("Nv*.h"))]
