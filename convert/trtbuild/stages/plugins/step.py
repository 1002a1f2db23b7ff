"""Has a recipe's plugins compiled where the engine is built."""

import os
import shutil
from pathlib import Path

from ...board.base.files import write_whole
from ...board.base.redaction import without_secrets
from ...board.job.request import BuildRequest, PluginEntry
from ...board.targets import Target
from ...board.toolchain.headers import find_headers
from ...board.toolchain.sources import source_digest
from ...board.toolchain.spec import Plugin
from ...executors.executor import Executor, JobFiles
from ...store.code import code_key
from ...store.digests import FileRef, Hashed
from ...store.journal import Pending
from ..context import Context
from ..plugin_source import PluginSourceInputs
from . import PluginsInputs


def plugin_entries(context: Context, target: Target, travels: bool) -> tuple[list[PluginEntry], dict[str, FileRef]]:
    """The recipe's plugins as a build request has them, and if it travels, their files."""
    entries = []
    files: dict[str, Hashed] = {}
    for index, entry in enumerate(context.recipe.plugins_for(target)):
        spec = entry.spec(context.loaded.path.parent)
        place = f"plugins/{index}"
        if spec.commit or (travels and not spec.is_prebuilt):
            inputs = PluginSourceInputs(source_digest(spec), spec, context.options.is_offline)
            copy = context.run(inputs, f"source {entry.source}")
            files |= {f"{place}/source/{name}": file for name, file in copy.files.items()}
            spec = spec._replace(source=str(copy.folder), commit=None)
        if travels:  # a board compiles for itself, and finds its own headers unless the recipe names some
            source = f"{place}/source"
            headers = None
            if spec.is_prebuilt:
                source += f"/{os.path.basename(spec.source)}"
                files[source] = context.cache.hash(Path(spec.source))
            elif spec.headers:
                headers = f"{place}/include"
                paths = map(Path, find_headers(spec.headers, target).files)
                files |= {f"{headers}/{path.name}": context.cache.hash(path) for path in paths}
            spec = spec._replace(source=source, headers=headers, toolchain_file=None)
        code = code_key("trtbuild.board.job.libraries")["build-engine"]
        entries.append(PluginEntry(spec, without_secrets(entry.source), code, entry.differential, entry.sanitize))
    return entries, {name: file.ref for name, file in files.items() if travels}


def compile_plugins(
    context: Context, executor: Executor, target: Target, request: BuildRequest, job_files: JobFiles, runs: bool
) -> tuple[BuildRequest, list[Plugin]]:
    """The libraries, and the request with them. If the engine `runs`, it is compared with their -O0 builds."""
    if not request.plugins:
        return request, []
    if executor.is_local:
        plugins = _compile_locally(context, request.plugins, target)
        is_compared = runs and all(plugin.record["build_type"] in ("Release", None) for plugin in plugins)
        unoptimised_builds = (
            _compile_locally(context, request.unoptimised_entries, target, named=True) if is_compared else []
        )
        return request._replace(libraries=plugins, unoptimised_builds=unoptimised_builds), plugins
    with context.journal.step(f"plugins {target.name}") as step:
        if context.options.dry_run:
            raise Pending("the machine that builds compiles them, unless it has them already")
        found = executor.plugins(request.plugins, target, job_files, context.options.force)
        step.outcome = "built" if found.compiled else "reused"
        step.reason = "audited"
    return request, found.plugins


def write_plugins(context: Context, target: Target, folder: Path) -> list[Plugin]:
    """Compiles on this machine, and copies the libraries to `folder`."""
    plugins = _compile_locally(context, plugin_entries(context, target, travels=False)[0], target)
    folder.mkdir(parents=True, exist_ok=True)
    copies = [plugin.within(str(folder)) for plugin in plugins]
    for plugin, copy in zip(plugins, copies, strict=True):
        with open(plugin.path, "rb") as library, write_whole(copy.path, replace=True, mode=0o777) as file:
            shutil.copyfileobj(library, file)
    return copies


def _compile_locally(context: Context, entries: list[PluginEntry], target: Target, named: bool = False) -> list[Plugin]:
    """A stage for each entry, so that a change to one compiles no other."""
    from ...board.job.libraries import distinct, key_of  # a recipe with no plugin can do without the toolchain

    plugins = []
    for entry in entries:
        label = f"plugins {target.name}" + (f" ({entry.name})" if named or len(entries) > 1 else "")
        done = context.run(PluginsInputs(key_of(entry, target), entry, target), label)
        plugins += [plugin.within(str(done.folder)) for plugin in done.result]
    return distinct(plugins)
