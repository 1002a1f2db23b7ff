"""Finds labels whose picture is gone. Scoring the rest would give a figure for other data."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.text import some
from .picture_files import data_files, is_picture

_COMPANION = re.compile(r"[_.-]\D*$")  # such as the `_gtFine_color` of Cityscapes, after a picture's name


def orphan_masks(folder: Path, used: Collection[Path], is_shared: bool) -> list[Path]:
    """Other renderings of a mask that is used, such as one in colours, are not orphans."""
    known = set(map(_subject, used))
    unused = (path.absolute() for path in data_files(folder) if path.absolute() not in used)
    masks = (path for path in unused if (path.name.endswith("_mask.png") if is_shared else is_picture(path)))
    return [path for path in masks if not _is_companion(path, known)]


def refuse_orphans(place: Path, orphans: Iterable[Path], what: str, example: str) -> None:
    if found := sorted(set(orphans)):
        raise UsageError(
            f"{place} has {what} that belong to no picture",
            [("files", some(found, 3))],
            f"restore their pictures, or remove them; the labels of images/a.jpg are in {example}",
        )


def _subject(mask: Path) -> Path:
    """The mask's path, less what follows its picture's name."""
    return mask.with_name(re.sub(r"_(mask|label|gtFine_label(Train)?Ids)$", "", mask.stem))


def _is_companion(path: Path, subjects: Collection[Path]) -> bool:
    ends = [at for at in range(1, len(path.name)) if _COMPANION.match(path.name, at)]
    return any(path.with_name(path.name[:at]) in subjects for at in ends)
