"""Ultralytics' data.yaml: `path`, `val`, `names`, and what a task adds to them. Its `download` is never run."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..board.base.errors import UsageError
from ..board.base.media import is_result
from ..board.base.text import read_text
from ..board.base.yaml_text import Loaded, Mistake
from . import folders
from .dataset import Dataset
from .label_format import LabelFormat
from .picture_files import is_picture, require_present

_SPLITS = ("val", "valid", "validation", "test")
_WHAT = "a data set's YAML file"
_LONGEST_LIST = 256 << 20
_ROBOFLOW_ENTRY = re.compile(r"\.\./(train|valid|val|test)(/images)?")


def describes_data(path: Path) -> bool:
    return re.search(rf"^\W*({'|'.join(_SPLITS)})\W*:", read_text(str(path), _WHAT), re.MULTILINE) is not None


def read(path: Path, labels: LabelFormat) -> Dataset:
    keys = _load(path)
    split = next((name for name in _SPLITS if keys.get(name)), None)
    if split is None:
        raise UsageError(f"{path} has no `val`", fix="add `val: FOLDER`, with the pictures to score on")
    entries = keys[split] if isinstance(keys[split], list) else [keys[split]]
    places = [_locate(path, keys, split, str(entry)) for entry in entries]
    whole = [place for _, place in places if place.is_dir()]
    if len(whole) == len(places) and (by_folder := labels.in_whole_folders(path, whole)):
        return by_folder
    pictures = list(dict.fromkeys(picture for root, place in places for picture in _pictures(root, place)))
    found = labels.beside_pictures(path, pictures, whole, keys)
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
    listed = keys.get("names") or {}
    count = int(keys["nc"]) if keys.get("nc") else None
    pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
    names = {int(number): str(name) for number, name in pairs}
    if names and count not in (None, len(names)):
        raise ValueError(f"`nc` is {count}, and there are {len(names)} names")
    mapping = (keys.get("label_mapping") or {}).items()
    points, values = map(int, keys.get("kpt_shape") or (0, 0))
    return replace(
        found,
        names=names if names and found.has_own_numbers else found.names,
        count=count,
        keypoints=(points, values) if points else None,
        sigmas=[float(sigma) for sigma in keys.get("kpt_oks_sigmas") or ()] or None,
        mapping={int(old): -1 if new in (None, "ignore_label") else int(new) for old, new in mapping},
    )


def _as_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip().replace("\\", "/")))


def _roots(file: Path, stated: object) -> list[Path]:
    """Ultralytics looks for `path` in a folder from its own settings, so the usual places are tried in turn.

    Only the first that exists counts, as a later one would be another data set.
    """
    home = file.parent
    if not stated:
        return [home]
    root = _as_path(str(stated))
    above = file.absolute().parent.parent
    usual = [home / root, home / "datasets" / root, above / root, above / "datasets" / root]
    # The file's own folder serves where `path` is of the machine that the data came from.
    return next(([place, home] for place in usual if place.is_dir()), [*usual, home, root])


def _spellings(root: Path, place: Path, keys: dict[str, Any]) -> list[Path]:
    """Roboflow writes `../valid/images` for a folder beside the file. What really lies there is another export's."""
    if place.parts[:1] != ("..",):
        return [place]
    beside = Path(*place.parts[1:])
    has_splits = any((root / split).is_dir() for split in ("train", *_SPLITS))
    if "roboflow" in keys or (has_splits and _ROBOFLOW_ENTRY.fullmatch(place.as_posix())):
        return [beside]
    return [place, beside]


def _locate(file: Path, keys: dict[str, Any], split: str, entry: str) -> tuple[Path, Path]:
    """The data's root, and the entry in it."""
    roots = _roots(file, keys.get("path"))
    tried = [(root, root / spelling) for root in roots for spelling in _spellings(root, _as_path(entry), keys)]
    if found := next((pair for pair in tried if pair[1].exists()), None):
        return found
    shown = "\n".join(dict.fromkeys(os.path.normpath(path) for _, path in tried))
    raise UsageError(f"{file}: {split}: '{entry}' is not there", [("tried", shown)], f"correct `path` or `{split}`")


def _pictures(root: Path, place: Path) -> list[Path]:
    if place.is_dir():
        return folders.pictures_of(place)
    return [place] if is_picture(place) else listed_in(place, root)


def listed_in(file: Path, root: Path) -> list[Path]:
    """A file with a picture on each line, from its own folder, the data's root or, as in Darknet, one above."""
    lines = map(str.strip, read_text(str(file), "a list of pictures", _LONGEST_LIST).split("\n"))
    places = [_as_path(line.strip('"')) for line in lines if line and not line.startswith("#")]
    places = [place for place in places if not is_result(place) and not place.name.startswith("._")]
    homes = (file.parent, root, file.absolute().parent.parent, Path())
    home = next((home for home in homes if any(os.path.isfile(home / place) for place in places)), homes[0])
    listed = list(dict.fromkeys(home / place for place in places))
    # A list that a shell made may name the label files too. A line that names nothing may have meant a picture.
    pictures = [path for path in listed if is_picture(path) or not os.path.isfile(path)]
    if not any(map(is_picture, pictures)):
        raise UsageError(f"{file} lists no pictures", fix="write the path of a JPEG or PNG file on each line")
    require_present(pictures, file)
    return pictures
