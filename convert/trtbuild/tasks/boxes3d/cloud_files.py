"""The clouds of a labelled set, by the names that its labels have for them."""

from collections.abc import Collection
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.media import CLOUDS, files_below
from ...board.base.text import some


def clouds_named(folder: Path, names: Collection[str]) -> dict[str, Path]:
    """A name is a file's, without its suffix. Scoring only those that are there would give a figure for other data."""
    found: dict[str, Path] = {}
    for path in files_below(folder):
        name = path.stem.removesuffix(".pcd")
        if path.suffix.lower() in CLOUDS and name in names and found.setdefault(name, path) != path:
            raise UsageError(f"{found[name]} and {path} have one name, and so the same labels", fix="keep one of them")
    if missing := sorted(set(names) - found.keys()):
        raise UsageError(
            f"{len(missing)} of the {len(names)} labelled clouds are not in {folder}",
            [("missing", some(missing, 3))],
            f"restore them as NAME{', NAME'.join(CLOUDS)}, or remove their labels",
        )
    return found
