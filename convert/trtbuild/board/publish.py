"""Puts a bundle in its place whole or not at all, and only once it has been verified."""

import contextlib
import os
import shutil
from typing import Any, Callable, Dict, Mapping, Optional, Set

from . import manifest
from .atomic import exchange, flush, locked, remove_tree
from .errors import Error

Step = Callable[[str], None]


def publish(
    folder: str, content: Dict[str, Any], files: Mapping[str, str], check: Step, sign: Optional[Step] = None
) -> bool:
    """Makes `folder` the bundle with this manifest and these files (name: source). False if it already was.

    `check` raises Error for a bundle that must not be published; `sign` adds the signature.
    """
    parent, name = os.path.split(os.path.realpath(folder))
    folder, staged, retired = (os.path.join(parent, part) for part in (name, f".{name}.partial", f".{name}.previous"))
    os.makedirs(parent, exist_ok=True)
    with locked(parent):
        if os.path.isdir(retired) and not os.path.lexists(folder):  # killed between the two renames below
            os.rename(retired, folder)
        remove_tree(staged)
        remove_tree(retired)
        _refuse_foreign_files(folder, set(files))
        if _is_current(folder, content, check):
            if sign:
                sign(folder)
            return False
        try:
            _stage(staged, content, files)
            if sign:
                sign(staged)
            check(staged)
            if not os.path.exists(folder):
                os.rename(staged, folder)
            elif not exchange(staged, folder):
                os.rename(folder, retired)
                os.rename(staged, folder)
            flush(parent)
        finally:
            remove_tree(staged)
        remove_tree(retired)
    return True


def _stage(folder: str, content: Dict[str, Any], files: Mapping[str, str]) -> None:
    os.mkdir(folder)
    try:
        for name, source in files.items():
            path = os.path.join(folder, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.copyfile(source, path)  # not a link: damage to one copy must not reach the other
            flush(path)
        with open(os.path.join(folder, manifest.MANIFEST), "wb") as file:
            file.write(manifest.encode(content))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.path.dirname(folder)) from error
    flush(os.path.join(folder, manifest.MANIFEST))
    flush(folder)


def _is_current(folder: str, content: Dict[str, Any], check: Step) -> bool:
    with contextlib.suppress(Error):
        if manifest.read(folder) == content:
            check(folder)
            return True
    return False


def _refuse_foreign_files(folder: str, names: Set[str]) -> None:
    """Publishing replaces the whole folder, and would take with it whatever someone else has put there."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise Error(f"{folder} is a file, and the bundle belongs there", fix="move it, or choose another --out")
    ours = {manifest.MANIFEST, manifest.SIGNATURE, *names} if manifest.is_in(folder) else set()
    with contextlib.suppress(Error):
        ours.update(manifest.read(folder)["files"])
    present = [os.path.relpath(os.path.join(at, name), folder) for at, _, found in os.walk(folder) for name in found]
    foreign = sorted(set(present) - ours)
    if foreign:
        raise Error(
            f"{folder} holds files that no build put there, and publishing would delete them",
            [("files", ", ".join(foreign[:5]) + (", ..." if foreign[5:] else ""))],
            "move them out of it, or choose another --out",
        )
