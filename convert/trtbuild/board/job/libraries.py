"""The job's plugin libraries, compiled once for each source, flags, toolchain and target."""

import contextlib
import hashlib
import json
import os
from typing import List, NamedTuple, Optional, Sequence

from .. import __version__
from ..base.atomic import locked, remove_tree, write_atomically
from ..base.child import Json, Progress
from ..base.errors import Error, UsageError
from ..formats.manifest import sha256_file
from ..targets import Target
from ..toolchain.build import Plugin, build_plugins, fingerprint
from ..toolchain.spec import unoptimised_twin
from .order import PluginEntry


class Libraries(NamedTuple):
    plugins: List[Plugin]
    compiled: bool  # False if all came from the cache


def compile_all(
    entries: Sequence[PluginEntry],
    target: Target,
    cache: str,
    progress: Progress,
    force: bool = False,
    twins: bool = False,
) -> Libraries:
    """With `twins`, the -O0 builds of these entries."""
    found = [_compile(entry, twins, target, cache, progress, force) for entry in entries]
    plugins = [plugin for libraries in found for plugin in libraries.plugins]
    names = [plugin.record["file"] for plugin in plugins]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"two of the recipe's plugins would both be {name}", fix="rename one, or list it once")
    return Libraries(plugins, any(libraries.compiled for libraries in found))


def labelled_checks(plugins: Sequence[Plugin]) -> List[Json]:
    """Every library has the same checks, so each is named with its file."""
    return [{**check, "id": f"{check['id']}:{each.record['file']}"} for each in plugins for check in each.checks]


def _compile(entry: PluginEntry, twin: bool, target: Target, cache: str, progress: Progress, force: bool) -> Libraries:
    spec = unoptimised_twin(entry.spec) if twin else entry.spec
    try:
        key = json.dumps([__version__, entry.code, fingerprint(spec, target)], sort_keys=True)
        home = os.path.join(cache, "plugins", hashlib.sha256(key.encode()).hexdigest())
        os.makedirs(os.path.dirname(home), exist_ok=True)
        with locked(home + ".lock", lambda: progress("waiting for another build of the same plugin")):
            kept = None if force else _read(home)
            if kept is not None:
                return Libraries(kept, False)
            verb = "auditing" if spec.is_prebuilt else "compiling"
            progress(f"{verb} {entry.name}" + (" at -O0, to compare" if twin else ""))
            remove_tree(home)
            plugins = build_plugins(spec, target, home, True, progress)
            content = json.dumps([[os.path.basename(each.path), *each[1:]] for each in plugins]).encode()
            write_atomically(os.path.join(home, "record"), hashlib.sha256(content).digest() + content)
            return Libraries(plugins, True)
    except Error as error:  # the user knows the source by the recipe's name for it, not by where it was copied
        error.message = error.message.replace(spec.source, entry.name)
        raise


def _read(home: str) -> Optional[List[Plugin]]:
    with contextlib.suppress(OSError), open(os.path.join(home, "record"), "rb") as file:
        seal, content = file.read(32), file.read()
        if seal == hashlib.sha256(content).digest():
            plugins = [Plugin(os.path.join(home, name), *rest) for name, *rest in json.loads(content.decode())]
            if all(sha256_file(each.path) == each.record["sha256"] for each in plugins):
                return plugins
    return None
