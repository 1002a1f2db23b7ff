"""Lists a data set's pictures. One that cannot be scored is an error, as a figure for the rest would mislead."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.media import ARCHIVE_DEBRIS, PICTURES, VIDEOS, entries_below, is_result
from ..board.base.text import some

# What cameras and labelling tools write, and Pillow does not decode.
_UNDECODABLE = (".arw", ".cr2", ".cr3", ".dcm", ".dng", ".exr", ".hdr", ".heic", ".heif", ".jxl", ".nef", ".raf")
_NEVER_PICTURES = (".csv", ".json", ".npy", ".npz", ".txt", ".xml", ".yaml")


def is_picture(path: Path) -> bool:
    """By its suffix where that tells, and otherwise by its content."""
    suffix = path.suffix.lower()
    if suffix in PICTURES or suffix in _UNDECODABLE:
        return True
    if suffix in _NEVER_PICTURES:
        return False
    from PIL import Image

    try:
        Image.open(path).close()
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError, SyntaxError):
        return False
    return True


def data_files(folder: Path) -> list[Path]:
    """All the files below it. A broken link may have stood for a picture, a label or a whole folder."""
    files = entries_below(folder)
    if broken := [path for path in files if not path.exists()]:
        fix = "restore what they point to, or remove them"
        raise UsageError(f"{folder} holds links that lead nowhere", [("links", some(broken, 3))], fix)
    return [path for path in files if path.is_file()]


def pictures_in(folder: Path) -> list[Path]:
    pictures = list(filter(is_picture, data_files(folder)))
    _require_decodable(pictures, folder)
    return pictures


def folders_in(folder: Path) -> list[Path]:
    inner = (path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    return sorted(path for path in inner if path.name not in ARCHIVE_DEBRIS and not _holds_only_results(path))


def require_present(pictures: Sequence[Path], listed_in: Path) -> None:
    if missing := [picture for picture in pictures if not os.path.isfile(picture)]:
        raise UsageError(
            f"{len(missing):,} of the {len(pictures):,} pictures in {listed_in} are missing",
            [("missing", some(missing, 3))],
            "put them there, or take them out of that file",
        )
    _require_decodable(pictures, listed_in)


def refuse_videos(place: Path, folders: Sequence[Path]) -> None:
    """Where a file's folder or name labels it, a video would be labelled and yet not scored."""
    if videos := [path for folder in folders for path in data_files(folder) if path.suffix.lower() in VIDEOS]:
        fix = "save their frames as pictures, or move them away"
        raise UsageError(f"{place} has videos, and only pictures are scored", [("videos", some(videos, 3))], fix)


def _require_decodable(pictures: Sequence[Path], place: Path) -> None:
    if refused := [picture for picture in pictures if picture.suffix.lower() in _UNDECODABLE]:
        raise UsageError(
            f"{len(refused):,} of the {len(pictures):,} pictures in {place} are in a format that cannot be read",
            [("pictures", some(refused, 3))],
            "convert them to JPEG or PNG",
        )


def _holds_only_results(folder: Path) -> bool:
    """As the folder that `run --out` made. An empty one may be a class with no pictures."""
    files = [path for path in folder.glob("*") if not path.name.startswith(".")]
    return bool(files) and all(map(is_result, files))
