"""Which files make one sample of a model that takes several pictures, or arrays beside a picture."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..board.base.errors import UsageError

SHARED_ARRAYS = "inputs.npz"


def group(files: Sequence[Path], views: Mapping[str, int]) -> list[list[Path]]:
    """Each sample's files, in the order of `views`, which is a rig's. The last sample may be short."""
    count = sum(views.values())
    if count > 1 and files and (cameras := _by_input(files, views) or _by_folder(files, count)):
        return [list(take) for take in zip(*cameras, strict=True)]
    return [list(files[start : start + count]) for start in range(0, len(files), count)]


def _by_input(files: Sequence[Path], views: Mapping[str, int]) -> list[list[Path]]:
    """Where each file's name or folder says which input it is for."""
    top = os.path.commonpath([file.absolute().parent for file in files])
    named: dict[str, list[Path]] = {name: [] for name in views}
    for file in files:
        below = os.path.relpath(file, top)
        said = [name for name in views if re.search(f"(?<![a-z]){re.escape(name)}(?![a-z])", below, re.IGNORECASE)]
        if len(said) != 1 or len(views) == 1:
            return []
        named[said[0]].append(file)
    cameras = [named[name][view::count] for name, count in views.items() for view in range(count)]
    if len(set(map(len, cameras))) > 1:
        counts = ", ".join(f"{len(found)} for '{name}'" for name, found in named.items())
        raise UsageError(f"the pictures in {top} do not pair up", [("found", counts)], "give each camera as many")
    return cameras


def _by_folder(files: Sequence[Path], count: int) -> list[list[Path]]:
    """Where there is a folder for each camera. A folder of `count` files is one sample instead."""
    folders: dict[Path, list[Path]] = {}
    for file in files:
        folders.setdefault(file.parent, []).append(file)
    sizes = set(map(len, folders.values()))
    return list(folders.values()) if len(folders) == count and len(sizes) == 1 and sizes != {count} else []


def arrays_beside(take: Sequence[Path], exists: Callable[[Path], bool]) -> Path | None:
    """The file with a sample's other inputs: its own, or else the one that its folder, or the one above, shares."""
    shared = [folder / SHARED_ARRAYS for folder in take[0].parents[:2]]
    return next(filter(exists, [*(file.with_suffix(".npz") for file in take), *shared]), None)
