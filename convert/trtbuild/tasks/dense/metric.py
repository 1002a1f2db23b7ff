"""The errors of depth, disparity and flow, over the labelled pixels of each picture at its own size."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...board.base.errors import Error, UsageError
from ...board.tasks.base import View
from ...board.tasks.dense.agreement import RANGES
from ...board.tasks.dense.decoding import DEPTH, FLOW, INVERSE_DEPTH, RELATIVE_DEPTH, Decoder, lengths
from ...datasets.dataset import Dataset
from ...metrics.figure import Figure, Subset
from ...metrics.measure import Array
from ...metrics.metric import Answer, Metric
from ...store.journal import warn
from .label_files import read_flow, read_scalars
from .labels import Truth

_MIN_DEPTH = 0.001
_EIGEN_ROWS = (0.40810811, 0.99189189)
_EIGEN_COLUMNS = (0.03594771, 0.96405229)
_DELTA = 1.25
_MILLIMETRES = (3.0, 5.0)  # about 1000 / 256: how much too far labels in millimetres seem, when read as KITTI's
_OUTLIER_PIXELS = 3
_OUTLIER_SHARE = 0.05
_BAD_PIXELS = (1, 2, 3)


class _MapErrors(Metric):
    has_classes = False
    fewest_pixels = 1

    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        self.decoder = Decoder(model["head"])
        self._ranges = RANGES[self.decoder.kind if self.decoder.is_in_pixels else DEPTH]
        self._has_told_of_unseen = False

    def read(self, truth: Truth) -> Array:
        """With NaN for each pixel that does not count."""
        raise NotImplementedError

    def add_pixels(self, answer: Answer, truth: Array, found: Array) -> None:
        raise NotImplementedError

    def add(self, answer: Answer) -> None:
        path = answer.item.truth.path
        truth = self.read(answer.item.truth)
        placed = answer.placement
        if truth.shape[1::-1] != placed.size:
            sizes = [("label", "{}x{}".format(*truth.shape[1::-1])), ("picture", "{}x{}".format(*placed.size))]
            raise UsageError(f"{path} has another size than its picture", sizes, "save it at that size")
        result = answer.results[self.decoder.kind][0]
        if not np.isfinite(result).all():
            fix = "build it, and the checks say where that arises"
            raise Error(f"the model gives NaN or infinity for {answer.item.file}", fix=fix)
        found = self.decoder.in_view(result, View(placed.size, placed.scale, placed.offset))
        is_labelled = np.isfinite(np.atleast_3d(truth)[..., 0])
        counts = is_labelled & np.isfinite(np.atleast_3d(found)[..., 0])
        if counts.sum() < is_labelled.sum() and not self._has_told_of_unseen:
            self._has_told_of_unseen = True
            share = 1 - counts.sum() / is_labelled.sum()
            warn(f"pixels outside the crop or region are not scored, such as {share:.0%} of those in {path}")
        if counts.sum() < self.fewest_pixels:
            warn(f"{path} has only {counts.sum()} labelled pixels that count, and is not scored")
        else:
            self.add_pixels(answer, truth[counts], found[counts].astype(np.float64))

    def note_value(self, name: str, answer: Answer, pixels: int, value: float) -> None:
        """For a figure that is the mean of each picture's own."""
        self.note_counts(name, [(answer.number, 0, pixels, value, 1)])

    def note_pixels(self, name: str, answer: Answer, values: Array) -> None:
        """For a figure that is the mean over the pixels of all pictures."""
        self.note_counts(name, [(answer.number, 0, len(values), values.sum(), len(values))])

    def note_ranges(self, answer: Answer, sizes: Array, errors: Array) -> None:
        bins = self._ranges.bins(sizes)
        for number in np.unique(bins).tolist():
            self.note_pixels(self._ranges.name(number, number), answer, errors[bins == number])

    def subsets(self) -> Iterator[Subset]:
        names = [self._ranges.name(number, number) for number in range(self._ranges.size)]
        return (Subset("range", name, self.ratio(name)) for name in names if len(self.counts(name)))


class DepthErrors(_MapErrors):
    fewest_pixels = 10

    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        self._ratios: list[float] = []  # of labels whose scale is assumed, to a metric model's answers

    def read(self, truth: Truth) -> Array:
        values = read_scalars(truth.path, truth.png_scale)
        counts = (values > _MIN_DEPTH) & (values < truth.max_depth)
        if truth.has_eigen_crop:
            top, bottom = (int(share * values.shape[0]) for share in _EIGEN_ROWS)
            left, right = (int(share * values.shape[1]) for share in _EIGEN_COLUMNS)
            is_inside = np.zeros_like(counts)
            is_inside[top:bottom, left:right] = True
            counts &= is_inside
        return np.where(counts, values, np.nan)

    def add_pixels(self, answer: Answer, truth: Array, found: Array) -> None:
        found = self._in_metres(found, truth, answer.item.truth.max_depth)
        if self.decoder.kind == DEPTH and answer.item.truth.is_scale_assumed:
            self._ratios.append(float(np.median(truth / found)))
        errors = np.abs(found - truth) / truth
        ratios = np.maximum(found / truth, truth / found)
        values = {
            "AbsRel": errors.mean(),
            **{f"delta{power}": (ratios < _DELTA**power).mean() for power in (1, 2, 3)},
            "RMSE": np.sqrt(np.square(found - truth).mean()),
            "SILog": 100 * np.log(found / truth).std(),
        }
        for name, value in values.items():
            self.note_value(name, answer, len(truth), value)
        self.note_ranges(answer, truth, errors)

    def _in_metres(self, found: Array, truth: Array, max_depth: float) -> Array:
        if self.decoder.kind == RELATIVE_DEPTH:
            found = found * np.median(truth) / max(float(np.median(found)), 1e-12)
        elif self.decoder.kind == INVERSE_DEPTH:
            terms = np.stack([found, np.ones_like(found)], axis=1)
            fitted = terms @ np.linalg.lstsq(terms, 1 / truth, rcond=None)[0]
            # The fit may reach zero, which is infinitely far.
            found = 1 / np.maximum(fitted, 1 / (max_depth if np.isfinite(max_depth) else truth.max()))
        return np.asarray(found.clip(_MIN_DEPTH, max_depth))

    def figures(self) -> Iterator[Figure]:
        if self._ratios and _MILLIMETRES[0] < (ratio := np.median(self._ratios)) < _MILLIMETRES[1]:
            raise UsageError(
                f"the labels in {self.data.place} seem to be in millimetres",
                [("cause", f"read as KITTI's, they are {ratio:.1f} times as far as the model says")],
                "add a data.yaml with `val: FOLDER` and `depth_scale: 1000`, or `depth_scale: 256` if they are KITTI's",
            )
        yield Figure("AbsRel", self.ratio("AbsRel"), higher_is_better=False)
        yield Figure("delta1", self.ratio("delta1"), role="shown")
        yield Figure("delta2", self.ratio("delta2"))
        yield Figure("delta3", self.ratio("delta3"))
        yield Figure("RMSE", self.ratio("RMSE"), "m", higher_is_better=False)
        yield Figure("SILog", self.ratio("SILog"), "%", higher_is_better=False)


class EndPointErrors(_MapErrors):
    def read(self, truth: Truth) -> Array:
        return read_flow(truth.path) if self.decoder.kind == FLOW else read_scalars(truth.path, truth.png_scale)

    def add_pixels(self, answer: Answer, truth: Array, found: Array) -> None:
        sizes = lengths(truth.reshape(len(truth), -1))
        errors = lengths((found - truth).reshape(len(truth), -1))
        self.note_value("EPE", answer, len(errors), errors.mean())
        self.note_pixels("outliers", answer, (errors > _OUTLIER_PIXELS) & (errors > _OUTLIER_SHARE * sizes))
        for limit in _BAD_PIXELS:
            self.note_pixels(f"bad-{limit}", answer, errors > limit)
        self.note_ranges(answer, sizes, errors)

    def figures(self) -> Iterator[Figure]:
        yield Figure("EPE", self.ratio("EPE"), "px", higher_is_better=False)
        name = "Fl-all" if self.decoder.kind == FLOW else "D1"
        yield Figure(name, self.ratio("outliers"), higher_is_better=False, role="shown")
        for limit in _BAD_PIXELS:
            yield Figure(f"bad-{limit}", self.ratio(f"bad-{limit}"), higher_is_better=False)
