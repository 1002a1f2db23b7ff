"""Finds the pictures that a file of annotations names, as it does not say which folder they are in."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.text import some
from .picture_files import folders_in, require_present


def locate_pictures(path: Path, files: list[Path], usual: Sequence[Path] = ()) -> list[Path]:
    """`usual` are the folders where the file's format keeps its pictures, beyond those that all formats use.

    Some tools write paths of the machine that they ran on, so the bare names are tried too, if they differ.
    """
    bare = [Path(file.name) for file in files]
    spellings = [files, bare] if len(set(bare)) == len(set(files)) else [files]

    def holding(folders: list[Path]) -> dict[Path, list[Path]]:
        """The folders with most of the pictures. One with a few missing is still their folder."""
        found: dict[Path, list[Path]] = {}
        for folder, names in itertools.product(folders, spellings):
            tried = names[:: max(len(names) // 8, 1)]
            if 2 * sum((folder / name).is_file() for name in tried) >= len(tried):
                found.setdefault(folder.resolve(), [folder / name for name in names])
        return found

    found = holding([*_usual_folders(path), *usual])
    if not found:
        found = holding(_other_folders(path))
        named = {folder: pictures for folder, pictures in found.items() if folder.name in path.stem}
        found = named or found
        if len(found) > 1:
            fix = "put the file in the folder of its pictures"
            raise UsageError(f"several folders hold pictures that {path} names", [("folders", some(list(found)))], fix)
    pictures = next(iter(found.values()), [path.parent / file for file in files])
    require_present(pictures, path)
    return pictures


def _usual_folders(path: Path) -> list[Path]:
    """As COCO itself, Roboflow, CVAT and FiftyOne lay them out. `instances_val2017.json` is of `val2017`."""
    split = path.stem.rpartition("_")[2]
    homes = (path.parent, path.absolute().parent.parent)
    return [home / inner for home in homes for inner in (split, f"images/{split}", ".", "images", "data")]


def _other_folders(path: Path) -> list[Path]:
    """Those beside the file's folder count only if that is one for annotations. Else they are other data sets."""
    own = path.absolute().parent
    homes = [own, own / "images", own.parent / "images"]
    if own.name.lower().startswith(("ann", "label", "json")):
        homes.append(own.parent)
    return [folder for home in homes if home.is_dir() for folder in folders_in(home)]
