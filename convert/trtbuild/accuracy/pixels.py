"""A semantic model's mIoU, over the pixels of all pictures at their own size."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ..board.base.errors import UsageError
from ..store.journal import warn
from .data.mask_files import IGNORED, are_black_and_white, read_mask
from .records import Trial
from .tally import Answer, Metric, Tally, at_picture_size

_UNSEEN = 255  # in a mask of bytes


class Pixels(Tally):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        head, data = trial.model["head"], trial.data
        masks = [cast(Path, item.truth) for item in data.items]
        named = [index for index, name in enumerate(head["outputs"]) if name in masks[0].parts[-3:-1]]
        chosen = named[0] if named else 0
        self._output, count = head["outputs"][chosen], head["forms"][chosen]["classes"] or head["classes"]
        if len(head["outputs"]) > 1 and not named:
            warn(f"the masks are taken for '{self._output}'; for another output, name their folder as it is named")
        self._mapping = data.mapping or ({255: 1} if count == 2 and are_black_and_white(masks) else {})
        used = {int(value) for path in masks for value in np.bincount(self._read(path).ravel() + 1).nonzero()[0]}
        if used <= {0}:
            raise UsageError(f"no labels found in {data.place}: every pixel is 255, which is ignored")
        self.line_up({value - 1 for value in used - {0}}, count)
        self._table = np.full(max(self.classes) + 2, IGNORED, np.int32)
        self._table[list(self.classes)] = list(self.classes.values())

    def _read(self, path: Path) -> np.ndarray:
        return read_mask(path, self._mapping)

    def add(self, answer: Answer) -> None:
        truth, size = self._table[self._read(cast(Path, answer.item.truth))], answer.placement.size
        if truth.shape[::-1] != size:
            sizes = [("mask", "{}x{}".format(*truth.shape[::-1])), ("picture", "{}x{}".format(*size))]
            raise UsageError(f"{answer.item.truth} has another size than its picture", sizes, "save it at that size")
        mask = answer.results[self._output][0]
        mask = np.where(mask == _UNSEEN, np.int32(IGNORED), mask) if mask.dtype == np.uint8 else mask
        counted = truth != IGNORED
        truth, found = truth[counted], at_picture_size(mask.astype(np.int32), answer.placement, IGNORED)[counted]
        length = int(max(truth.max(initial=0), found.max(initial=0))) + 1
        parts = (truth, truth[truth == found], found[found >= 0])
        labelled, right, said = (np.bincount(part, minlength=length) for part in parts)
        present = np.flatnonzero(labelled + said).tolist()
        self.note_counts(
            "IoU", [(answer.number, n, labelled[n], right[n], (labelled + said - right)[n]) for n in present]
        )
        self.note_counts("pixels", [(answer.number, 0, len(truth), right.sum(), len(truth))])

    def metrics(self) -> Iterator[Metric]:
        yield Metric("mIoU", self.measure("IoU"))
        yield Metric("pixel accuracy", self.measure("pixels", pooled=True))
