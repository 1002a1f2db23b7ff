"""A semantic model's mIoU, over the pixels of all pictures at their own size, and over every output with masks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from ...board.base.errors import UsageError
from ...datasets.classes import IGNORED, line_up
from ...datasets.dataset import Dataset, Item
from ...metrics.figure import Figure
from ...metrics.measure import Array
from ...metrics.metric import Answer, Metric, at_picture_size
from ...metrics.ratio import Ratio
from ...store.journal import warn
from .mask_files import Masks

_UNSEEN = 255  # in a mask of bytes
_FOUND_IOU = 0.25  # above which a class counts as found in a picture


class _Output(NamedTuple):
    name: str
    folder: str  # the key of its masks in an item
    masks: Masks
    table: Array  # the output's class for each of the data's, and last for IGNORED
    first: int  # the number of its class 0 among the classes of all outputs


def _masks(item: Item) -> dict[str, Path]:
    return cast(dict[str, Path], item.truth)


class MeanIoU(Metric):
    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        head = model["head"]
        folders = list(_masks(data.items[0]))
        self._outputs: list[_Output] = []
        first = 0
        for folder in folders:
            name = folder or head["outputs"][0]
            count = head["forms"][head["outputs"].index(name)]["classes"]
            self._outputs.append(self._output(name, folder, count or head["classes"], first, len(folders) == 1))
            first += count or head["classes"] or _UNSEEN
        self.unscored = [name for name in head["outputs"] if name not in (each.name for each in self._outputs)]
        if self.unscored:
            warn(f"the output '{self.unscored[0]}' is not scored; give each output its masks, in masks/OUTPUT/")

    def _output(self, name: str, folder: str, count: int | None, first: int, is_alone: bool) -> _Output:
        """One list of names cannot serve several outputs, so their masks hold the model's own numbers."""
        data = self.data if is_alone else replace(self.data, names={}, count=None)
        masks = Masks([_masks(item)[folder] for item in data.items], data.mapping, count)
        if not masks.used:
            raise UsageError(f"no labels found in {data.place}: every pixel is 255, which is ignored")
        if masks.used == {0}:
            raise UsageError(
                f"the masks of '{name}' in {data.place} show only class 0, so a model that finds nothing would score 1",
                [("cause", "white is ignored, unless the model has two classes and every mask is black and white")],
                "put a class number in each pixel, or give white one in a data.yaml, as in `label_mapping: {255: 1}`",
            )
        self.classes = line_up(data, masks.used, self.model.get("labels") if is_alone else None, count)
        table = np.full(max(self.classes) + 2, IGNORED, np.int32)
        table[list(self.classes)] = list(self.classes.values())
        return _Output(name, folder, masks, table, first)

    def name_of(self, index: int) -> str:
        if len(self._outputs) == 1:
            return super().name_of(index)
        output = [each for each in self._outputs if each.first <= index][-1]
        return f"{output.name} {index - output.first}"

    def add(self, answer: Answer) -> None:
        for output in self._outputs:
            truth, found = _labelled_pixels(answer, output)
            length = int(max(truth.max(initial=0), found.max(initial=0))) + 1
            parts = (truth, truth[truth == found], found[found >= 0])
            labelled, right, said = (np.bincount(part, minlength=length) for part in parts)
            either = labelled + said - right
            rows = [(answer.number, output.first + n, labelled[n], right[n], either[n]) for n in np.flatnonzero(either)]
            self.note_counts("IoU", rows)
            self.note_counts("pixels", [(answer.number, 0, len(truth), right.sum(), len(truth))])

    def figures(self) -> Iterator[Figure]:
        yield Figure("mIoU", Ratio(self.counts("IoU"), hit_above=_FOUND_IOU))
        yield Figure("pixel accuracy", self.ratio("pixels", pooled=True))


def _labelled_pixels(answer: Answer, output: _Output) -> tuple[Array, Array]:
    """Their classes in the labels, and in the answer."""
    path = _masks(answer.item)[output.folder]
    size = answer.placement.size
    truth = output.table[output.masks.read(path)]
    mask = answer.results[output.name][0]
    if truth.shape[::-1] != size:
        sizes = [("mask", "{}x{}".format(*truth.shape[::-1])), ("picture", "{}x{}".format(*size))]
        raise UsageError(f"{path} has another size than its picture", sizes, "save it at that size")
    classes = np.where(mask == _UNSEEN, IGNORED, mask.astype(np.int32)) if mask.dtype == np.uint8 else mask
    return truth[truth != IGNORED], at_picture_size(classes.astype(np.int32), answer.placement, IGNORED)[
        truth != IGNORED
    ]
