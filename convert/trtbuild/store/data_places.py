"""Where this machine has the labelled data of a given digest. The path is private, so no manifest has it."""

from pathlib import Path

from ..board.base.sealed import read_record, write_record

_FOLDER = "data-places"


def remember_data(cache: Path, digest: str, place: Path) -> None:
    if recall_data(cache, digest) != place.absolute():
        write_record(str(cache / _FOLDER / digest), digest, str(place.absolute()))


def recall_data(cache: Path, digest: str) -> Path | None:
    place = read_record(str(cache / _FOLDER / Path(digest).name), digest)
    return Path(place) if place else None
