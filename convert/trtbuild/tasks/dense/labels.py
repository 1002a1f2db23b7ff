"""Finds each sample's true map, and the second picture of a pair."""

import fnmatch
import functools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from ...board.base.errors import UsageError
from ...board.base.json_types import Json
from ...board.base.media import PICTURES
from ...board.base.text import some
from ...board.tasks.dense.decoding import DISPARITY, FLOW
from ...datasets.dataset import Dataset, Item
from ...datasets.label_format import LabelFormat
from ...datasets.orphans import refuse_orphans
from ...datasets.picture_files import data_files
from ...pictures.names import in_natural_order
from ...pictures.sequences import consecutive
from . import data_layouts
from .data_layouts import DataLayout

_SUFFIXES = (".flo", ".pfm", ".npy", ".png")  # where a label comes in several, the most exact counts
_KITTI_SCALE = 256.0
_KITTI_MAX_DEPTH = 80.0
_EXAMPLES = {
    DISPARITY: "disparity/a.png, for left/a.png and right/a.png",
    FLOW: "flow/1.flo, for images/1.png and 2.png",
}


class Truth(NamedTuple):
    path: Path
    png_scale: float = _KITTI_SCALE
    is_scale_assumed: bool = False
    max_depth: float = math.inf
    has_eigen_crop: bool = False


class _Keys(BaseModel):
    """Of a data set's YAML file."""

    depth_scale: float | None = Field(None, gt=0)
    disparity_scale: float = Field(_KITTI_SCALE, gt=0)
    max_depth: float | None = Field(None, gt=0)
    crop: Literal["eigen"] | None = None


class _Match(NamedTuple):
    layout: DataLayout
    template: str  # of the label
    label: Path
    groups: dict[str, str]


class MapLabels(LabelFormat):
    def __init__(self, head: Json) -> None:
        self._kind = head["kind"]
        self._is_right_first = head.get("right_first", False)
        self._example = _EXAMPLES.get(self._kind, "depth/a.png, for images/a.jpg")
        self._layouts = {DISPARITY: data_layouts.STEREO, FLOW: data_layouts.FLOW}.get(self._kind, data_layouts.DEPTH)
        self._files_in = functools.cache(_files_by_stem)
        self._next_frames = functools.cache(_next_frames)
        super().__init__(head["name"], f"give a folder with labels such as {self._example}")

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        stated = _read_keys(place, keys)
        pictures = in_natural_order(picture.absolute() for picture in pictures)
        found = {picture: match for picture in pictures if (match := next(self._matches(picture), None))}
        if not found:
            details = [("pictures", f"{len(pictures):,}, such as {pictures[0]}")]
            fix = f"keep each as in {self._example}; docs/tasks/dense.md has the other layouts"
            raise UsageError(f"no labels found in {place}", details, fix)
        refuse_orphans(place, _orphans(found, [folder.absolute() for folder in whole]), "labels", self._example)
        has_several_folders = len({match.groups.get("folder") for match in found.values()}) > 1
        items = []
        for picture, match in found.items():
            files = [picture, *self._second(picture, match)]
            first, *partners = files[::-1] if self._is_right_first else files
            slices = (match.groups["folder"],) if has_several_folders and "folder" in match.groups else ()
            items.append(Item(first, self._truth(match.label, stated), None, slices, tuple(partners), match.label))
        warnings = _unlabelled(pictures, items, {match.layout for match in found.values()})
        if any(item.truth.is_scale_assumed for item in items):
            warnings.append(
                f"the PNG labels in {place} are read as KITTI's, with 256 to a metre and up to 80 m; "
                "for others, state `depth_scale` in a data.yaml"
            )
        return Dataset(place, items, warnings=warnings, labels_digest=stated.model_dump_json())

    def _matches(self, picture: Path) -> Iterator[_Match]:
        for layout in self._layouts:
            if (groups := _groups(layout, picture)) is not None:
                for template in layout.labels:
                    labels = self._files(template, groups, _SUFFIXES)
                    # A PNG with the picture's own name and place is a picture too.
                    own = picture.with_suffix(".png")
                    yield from (_Match(layout, template, label, groups) for label in labels if label != own)

    def _files(self, template: str, groups: Mapping[str, str], suffixes: Sequence[str]) -> list[Path]:
        path = Path(groups["top"] + template.format_map(groups))
        there = self._files_in(path.parent).get(path.name, {})
        return [there[suffix] for suffix in suffixes if suffix in there]

    def _second(self, picture: Path, match: _Match) -> list[Path]:
        if match.layout.second:
            second = next(iter(self._files(match.layout.second, match.groups, PICTURES)), None)
        elif self._kind == FLOW:
            second = self._next_frames(picture.parent).get(picture)
        else:
            return []
        if second is None:
            wanted = match.layout.second.format_map(match.groups) or "the frame that follows it"
            details = [("label", str(match.label)), ("missing", wanted)]
            raise UsageError(f"{picture} has a label and no second picture", details, "restore it, or remove the label")
        return [second]

    def _truth(self, path: Path, stated: _Keys) -> Truth:
        if self._kind in (DISPARITY, FLOW):
            return Truth(path, stated.disparity_scale)
        is_assumed = path.suffix.lower() == ".png" and not stated.depth_scale
        max_depth = stated.max_depth or (_KITTI_MAX_DEPTH if is_assumed else math.inf)
        return Truth(path, stated.depth_scale or _KITTI_SCALE, is_assumed, max_depth, bool(stated.crop))


def _read_keys(place: Path, keys: Mapping[str, Any]) -> _Keys:
    try:
        return _Keys.model_validate({key: keys[key] for key in _Keys.model_fields if key in keys})
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"`{first['loc'][0]}`: {first['msg']}"
        raise UsageError(f"{place} is not a valid data set file", [("cause", cause)], "correct that key") from error


def _groups(layout: DataLayout, picture: Path) -> dict[str, str] | None:
    match = re.fullmatch(f"(?P<top>.*/)(?:{layout.picture})", picture.with_suffix("").as_posix())
    return match.groupdict() if match else None


def _files_by_stem(folder: Path) -> dict[str, dict[str, Path]]:
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in folder.iterdir() if folder.is_dir() else ():
        found[path.stem][path.suffix.lower()] = path
    return found


def _next_frames(folder: Path) -> dict[Path, Path]:
    frames = [path for path in data_files(folder) if path.parent == folder and path.suffix.lower() in PICTURES]
    return {pair[0]: pair[1] for pair in consecutive(in_natural_order(frames), 2) if pair[1:]}


def _orphans(found: Mapping[Path, _Match], whole: Sequence[Path]) -> Iterator[Path]:
    """Files that are named as the labels are, and lie where those of the `whole` folders do."""
    searches = set()
    for picture, match in found.items():
        pattern = "*/" + match.template.format_map(defaultdict(lambda: "*")) + match.label.suffix
        above = match.label.parents
        for folder in filter(picture.is_relative_to, whole):
            searches.add((above[min(len(picture.relative_to(folder).parts), len(above)) - 1], pattern))
    used = {match.label for match in found.values()}
    files_below = functools.cache(data_files)
    for home, pattern in searches:
        unused = (path for path in files_below(home) if path not in used and fnmatch.fnmatchcase(str(path), pattern))
        yield from (path for path in unused if path.parent.name != "right")  # which is the other camera's


def _unlabelled(pictures: Sequence[Path], items: Sequence[Item], layouts: Collection[DataLayout]) -> list[str]:
    """A warning that names the first pictures that have no label."""
    used = {path for item in items for path in (item.file, *item.partners, item.label_file)}
    bare = [x.name for x in pictures if x not in used and any(_groups(layout, x) is not None for layout in layouts)]
    return [f"these pictures have no label, and are not scored: {some(bare, 3)}"] if bare else []
