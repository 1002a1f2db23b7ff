"""A semantic model's labels: a mask for each picture, and for each output."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.text import some
from ...datasets.dataset import Dataset, Item
from ...datasets.folders import LABEL_FOLDERS, label_homes, names_near, no_labels, truth_files
from ...datasets.label_format import LabelFormat
from ...datasets.orphans import orphan_masks, refuse_orphans

_MASK_FOLDERS = ("masks", "Masks", "mask", *LABEL_FOLDERS, "Annotations", "ann_dir", "SegmentationClass", "gtFine")
_MASK_ENDINGS = (".png", ".PNG", "_mask.png", "_label.png", "_gtFine_labelTrainIds.png", "_gtFine_labelIds.png")


class MaskLabels(LabelFormat):
    """An item's truth has its masks by the name of their output, which is "" where their folder names none."""

    def __init__(self, outputs: Sequence[str]) -> None:
        super().__init__("semantic", "give a folder with images/ and masks/")
        self._outputs = outputs

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        homes = (str(keys["masks_dir"]),) if keys.get("masks_dir") else _MASK_FOLDERS
        return _with_masks(place, pictures, whole, self._outputs, homes)


def _with_masks(
    place: Path, pictures: Sequence[Path], whole: Sequence[Path], outputs: Sequence[str], homes: Sequence[str]
) -> Dataset:
    """The masks of the output `lanes` are in `lanes/` or `masks/lanes/`."""
    folders = {name: [name, *(f"{home}/{name}" for home in homes)] for name in outputs}
    found = {name: masks for name in outputs if (masks := truth_files(pictures, folders[name], _MASK_ENDINGS))}
    found = found or {"": truth_files(pictures, homes, _MASK_ENDINGS, ("_mask.png",))}
    labelled = dict.fromkeys(picture for picture in pictures if any(picture in masks for masks in found.values()))
    if not labelled:
        raise no_labels(place, pictures, "masks/a.png, with a class number in each pixel")
    for name, masks in found.items():
        if lacking := [picture for picture in labelled if picture not in masks]:
            message = f"{place} has pictures with a mask for another output, and none for '{name}'"
            raise UsageError(message, [("pictures", some(lacking, 3))], "add one, with 255 where nothing is labelled")
        used = {path.absolute() for path in masks.values()}
        searched = label_homes(whole, folders.get(name, homes), used)
        orphans = (path for home in searched for path in orphan_masks(home, used, home in whole))
        refuse_orphans(place, orphans, "masks", "masks/a.png")
    bare = [picture.name for picture in pictures if picture not in labelled]
    warnings = [f"these pictures have no mask, and are not scored: {some(bare, 3)}"] * bool(bare)
    items = [Item(picture, {name: masks[picture] for name, masks in found.items()}) for picture in labelled]
    first = next(iter(found.values()))[items[0].file]
    return Dataset(place, items, names_near(place, first), warnings=warnings)
