"""Targets: a preset's name or a target file, and loose values on top of either."""

import contextlib
import functools
import importlib
import os
from typing import List, Optional, Sequence, Union

from ..base.errors import Error, UsageError
from ..base.text import did_you_mean
from ..base.trt import RTX
from ..base.versions import parse_version, parts
from .file import read_target
from .presets import presets
from .target import Target
from .values import as_text, parse_gpus

_Gpus = Union[str, Sequence[str]]


def preset_names() -> List[str]:
    return list(presets())


def is_file(name_or_path: str) -> bool:
    return "/" in name_or_path or name_or_path.lower().endswith((".json", ".yaml", ".yml"))


def resolve(name_or_path: str, base: str = ".") -> Target:
    """The preset of that name, or the target file at that path, relative to `base`."""
    if is_file(name_or_path):
        path = os.path.expanduser(name_or_path)
        return read_target(path if base == "." else os.path.join(base, path))
    target = presets().get(name_or_path.lower())
    if target is None:
        raise UsageError(
            f"'{name_or_path}' is not a known target{did_you_mean(name_or_path, presets())}",
            fix="`build-engine targets` lists the presets; a target file's path has a slash or ends in .json or .yaml",
        )
    return target


def search(text: str) -> List[Target]:
    """The presets with `text` in their name, or else what `resolve` makes of it."""
    return [target for name, target in presets().items() if text.lower() in name] or [resolve(text)]


def override(
    target: Optional[Target], tensorrt: Optional[str] = None, compute_capabilities: Optional[_Gpus] = None
) -> Target:
    """The target with these values in place of its own. With no target, one that states them and nothing else."""
    target = target or Target("custom")
    if tensorrt is not None:
        target = target._replace(tensorrt=parse_version(as_text(tensorrt)), installations=())
    if compute_capabilities not in (None, [], ()):
        gpus = parse_gpus(compute_capabilities)
        if gpus != target.compute_capabilities:  # what it stated of its chip no longer holds
            target = target._replace(compute_capabilities=gpus, gpu=None, multiprocessors=None, dla_cores=None)
    return target


def choose(name_or_path: Optional[str], tensorrt: Optional[str], gpus: Optional[_Gpus]) -> Optional[Target]:
    """The target that `verify`'s three options describe together, or None if none of them is given."""
    if name_or_path is None and tensorrt is None and gpus in (None, [], ()):
        return None
    return override(None if name_or_path is None else resolve(name_or_path), tensorrt, gpus)


def with_installed_version(target: Target) -> Target:
    """The preset `rtx` means the TensorRT-RTX that is installed here. Finds its version without importing it."""
    if target.preset != "rtx" or target.flavor != RTX or target.tensorrt:
        return target
    return target._replace(tensorrt=_installed(os.environ.get("BUILD_ENGINE_PYTHON", "")))


@functools.lru_cache(maxsize=None)
def _installed(other_python: str) -> Optional[str]:
    if not other_python:
        with contextlib.suppress(ImportError, Error):  # no such package, or a Python before 3.8
            version = parse_version(importlib.import_module("importlib.metadata").version(RTX))
            if len(parts(version)) == 4:
                return version
    from .probe import find_installations  # starting a process costs imports that nothing else here needs

    try:
        found = find_installations(RTX)
    except Error:
        return None
    return found[0].version if found else None
