"""Ultralytics' data.yaml: `path`, `val`, `names`, and what a task adds to them. Its `download` is never run."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.media import PICTURES
from ...board.base.text import read_text
from ...board.base.yaml_text import Loaded, Mistake
from . import folders
from .dataset import Dataset, Wanted, require_present

_SPLITS = ("val", "valid", "validation", "test")
_WHAT = "a data set's YAML file"
_LONGEST_LIST = 256 << 20


def describes_data(path: Path) -> bool:
    return re.search(rf"^\W*({'|'.join(_SPLITS)})\W*:", read_text(str(path), _WHAT), re.MULTILINE) is not None


def read(path: Path, wanted: Wanted) -> Dataset:
    keys = _load(path)
    split = next((name for name in _SPLITS if keys.get(name)), None)
    if split is None:
        raise UsageError(f"{path} has no `val`", fix="add `val: FOLDER`, with the pictures to score on")
    entries = keys[split] if isinstance(keys[split], list) else [keys[split]]
    places = [_locate(path, keys.get("path"), split, str(entry)) for entry in entries]
    if wanted.task == "classify":
        return folders.by_class(path, [place for _, place in places if place.is_dir()])
    pictures = list(dict.fromkeys(picture for root, place in places for picture in _pictures(root, place)))
    found = folders.beside_pictures(path, pictures, wanted, keys.get("masks_dir") and str(keys["masks_dir"]))
    try:
        return _described(found, keys)
    except (ValueError, TypeError, AttributeError) as error:
        fix = "write `names` as a list, and `nc`, `kpt_shape` and the keys of `names` and `label_mapping` as numbers"
        raise UsageError(f"{path} is not a valid data set file", [("cause", str(error))], fix) from error


def _load(path: Path) -> dict[str, Any]:
    try:
        loaded = Loaded(read_text(str(path), _WHAT))
        if loaded.mistakes:
            raise loaded.mistakes[0]
    except Mistake as mistake:
        raise UsageError(f"{path}:{mistake.line}: {mistake.message}") from mistake
    if not isinstance(loaded.data, dict):
        raise UsageError(f"{path} holds no keys and values", fix="give Ultralytics' data.yaml, with `val` and `names`")
    return loaded.data


def _described(found: Dataset, keys: dict[str, Any]) -> Dataset:
    listed, count = keys.get("names") or {}, int(keys["nc"]) if keys.get("nc") else None
    pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
    names = {int(number): str(name) for number, name in pairs}
    if names and count not in (None, len(names)):
        raise ValueError(f"`nc` is {count}, and there are {len(names)} names")
    mapping = (keys.get("label_mapping") or {}).items()
    points, values = map(int, keys.get("kpt_shape") or (0, 0))
    return replace(
        found,
        names=names or found.names,
        count=count,
        keypoints=(points, values) if points else None,
        sigmas=[float(sigma) for sigma in keys.get("kpt_oks_sigmas") or ()] or None,
        mapping={int(old): -1 if new in (None, "ignore_label") else int(new) for old, new in mapping},
    )


def _as_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip().replace("\\", "/")))


def _roots(file: Path, stated: Any) -> Iterator[Path]:
    """Ultralytics looks for `path` in a folder from its own settings, so the usual places are tried in turn."""
    home = file.parent
    if stated:
        root, above = _as_path(str(stated)), file.absolute().parent.parent
        yield from (home / root, home / "datasets" / root, above / root, above / "datasets" / root)
    yield home  # also where `path` is of the machine that the data came from
    if stated:
        yield root


def _locate(file: Path, stated: Any, split: str, entry: str) -> tuple[Path, Path]:
    """The data's root, and the entry in it. Roboflow writes `../valid/images` for a folder beside the file."""
    place = _as_path(entry)
    spellings = [place, Path(*place.parts[1:])] if place.parts[:1] == ("..",) else [place]
    tried = [(root, root / spelling) for root in _roots(file, stated) for spelling in spellings]
    if found := next((pair for pair in tried if pair[1].exists()), None):
        return found
    shown = "\n".join(dict.fromkeys(os.path.normpath(path) for _, path in tried))
    raise UsageError(f"{file}: {split}: '{entry}' is not there", [("tried", shown)], f"correct `path` or `{split}`")


def _pictures(root: Path, place: Path) -> list[Path]:
    if place.is_dir():
        return folders.pictures_of(place)
    return [place] if place.suffix.lower() in PICTURES else listed_in(place, root)


def listed_in(file: Path, root: Path) -> list[Path]:
    """A file with a picture on each line, from its own folder, the data's root or, as in Darknet, one above."""
    lines = [line for line in read_text(str(file), "a list of pictures", _LONGEST_LIST).split("\n") if line.strip()]
    places = [place for place in map(_as_path, lines) if place.suffix.lower() in PICTURES]
    if not places:
        raise UsageError(f"{file} lists no pictures", fix="write the path of a JPEG or PNG file on each line")
    homes = (file.parent, root, file.absolute().parent.parent, Path())
    home = next((home for home in homes if (home / places[0]).is_file()), homes[0])
    pictures = list(dict.fromkeys(home / place for place in places))
    require_present(pictures, file)
    return pictures
