"""Where this machine has the labelled data of a given digest. The path is private, so no manifest has it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..board.base.sealed import read_record, write_record

_FOLDER = "data-places"


def remember_data(cache: Path, digest: str, places: Mapping[str, Path]) -> None:
    """`places` has each slice's by its name, or a single one under the empty name."""
    absolute = {name: place.absolute() for name, place in places.items()}
    if recall_data(cache, digest) != absolute:
        write_record(str(cache / _FOLDER / digest), digest, [[name, str(place)] for name, place in absolute.items()])


def recall_data(cache: Path, digest: str) -> dict[str, Path]:
    """Empty if it is not known."""
    places = read_record(str(cache / _FOLDER / Path(digest).name), digest)
    return {name: Path(place) for name, place in places} if isinstance(places, list) else {}


def remember_pictures(cache: Path, digest: str, pictures: Sequence[Path]) -> None:
    """So that a report can draw some."""
    absolute = [path.absolute() for path in pictures]
    if recall_pictures(cache, digest) != absolute:
        write_record(str(cache / _FOLDER / f"{digest}.pictures"), digest, list(map(str, absolute)))


def recall_pictures(cache: Path, digest: str) -> list[Path]:
    return list(map(Path, read_record(str(cache / _FOLDER / f"{Path(digest).name}.pictures"), digest) or ()))
