"""Decides whether two sets of outputs are the same answers. Needs NumPy."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

import numpy as np

from .detections import ALL_OUTPUTS, OUTPUTS, Detection, detections, iou

Outputs = Mapping[str, Any]


class Tolerance(NamedTuple):
    error: float  # the largest difference, as a share of the expected tensor's range
    score: float  # of a detection
    overlap: float  # the least IoU of two boxes that count as one
    top1: float  # the share of clear-cut samples whose best class may change


TOLERANCES = {
    "fp32": Tolerance(1e-3, 0.005, 0.98, 0.0),
    "tf32": Tolerance(1e-2, 0.02, 0.95, 0.0),  # what TensorRT runs FP32 convolutions in, from Ampere on
    "fp16": Tolerance(3e-2, 0.05, 0.9, 0.0),
    "int8": Tolerance(0.25, 0.2, 0.7, 0.1),
    "fp8": Tolerance(0.25, 0.2, 0.7, 0.1),
}
_IOU_BORDER = 0.05


def relative_error(expected: Any, actual: Any) -> float:
    """Infinite for another shape, and for any NaN or infinity. For whole numbers, the share that differs."""
    if expected.shape != actual.shape:
        return float("inf")
    if not expected.size:
        return 0.0
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual))
    if not (np.isfinite(expected).all() and np.isfinite(actual).all()):
        return float("inf")
    expected = expected.astype(np.float64)
    difference, largest = float(np.abs(expected - actual).max()), float(np.abs(expected).max())
    # A tensor with next to no spread, such as a single number, is judged by its size.
    spread = float(np.ptp(expected))
    scale = spread if spread > largest / 100 and expected.size > 8 else max(spread, largest)
    return difference / scale if scale else (float("inf") if difference > 1e-6 else 0.0)


class Comparison:
    """Collects the differences over many runs. `problem` is the first that the tolerance does not allow."""

    def __init__(self, tolerance: Tolerance, detect: Optional[Mapping[str, Any]] = None) -> None:
        self.tolerance = tolerance
        self.detect = detect
        self.worst: Optional[float] = None
        self.matched = 0
        self.mismatch: Optional[str] = None  # unlike top-1, later runs cannot make up for it
        self._ranked = self._agreeing = self._clearly_changed = 0

    @property
    def problem(self) -> Optional[str]:
        if self.mismatch is None and self._clearly_changed > self.tolerance.top1 * self._ranked:
            return f"top-1 agrees on only {self._agreeing} of {self._ranked} rows"
        return self.mismatch

    @property
    def is_vacuous(self) -> bool:
        """A detector that finds nothing agrees with any other that finds nothing."""
        return self.worst is None and not self.matched

    def summary(self) -> str:
        parts = [] if self.worst is None else [f"largest error {self.worst:.2g} of the range"]
        parts += [f"top-1 agrees on {self._agreeing} of {self._ranked}"] if self._ranked else []
        parts += [f"{self.matched} detections match"] if self.detect else []
        return ", ".join(parts)

    def add(self, expected: Outputs, actual: Outputs, where: str) -> None:
        for name, wanted in expected.items():
            if name not in actual:
                self._note(f"'{name}' is missing", where)
            elif wanted.shape != actual[name].shape:
                self._note(f"'{name}' has shape {list(actual[name].shape)}, not {list(wanted.shape)}", where)
            elif not all(np.isfinite(values).all() for values in (wanted, actual[name])):
                self._note(f"'{name}' holds NaN or infinity", where)
            elif not (self.detect and name in ALL_OUTPUTS):
                self._add_tensor(name, wanted, actual[name], where)
        if self.detect and self.mismatch is None:
            for row in range(len(expected[OUTPUTS[0]])):
                if not 0 <= actual[OUTPUTS[0]][row][0] <= self.detect["max_detections"]:
                    self._note(f"'{OUTPUTS[0]}' is {actual[OUTPUTS[0]][row][0]}", where)
                self._add_detections(detections(expected, row), detections(actual, row), self.detect, where)

    def _note(self, problem: str, where: str) -> None:
        self.mismatch = self.mismatch or f"{problem} ({where})"

    def _add_tensor(self, name: str, expected: Any, actual: Any, where: str) -> None:
        error = relative_error(expected, actual)
        self.worst = max(self.worst or 0.0, error)
        if error > self.tolerance.error:
            self._note(f"'{name}' differs by {error:.2g} of its range", where)
        if expected.ndim == 2 and expected.shape[1] > 1 and expected.dtype.kind == "f":
            for wanted, found in zip(expected, actual):
                lead = float(wanted.max() - wanted[found.argmax()])
                self._ranked += 1
                self._agreeing += lead == 0
                self._clearly_changed += lead > self.tolerance.error / 4 * float(np.ptp(wanted))

    def _add_detections(
        self, expected: List[Detection], actual: List[Detection], detect: Mapping[str, Any], where: str
    ) -> None:
        lost, extra = list(expected), list(actual)
        self.matched += self._pair_off(lost, extra, self.tolerance.overlap, len(lost))
        # Of two rivals with nearly one score, rounding decides which suppresses the other. That is rare.
        self._pair_off(lost, extra, detect["iou"], (len(expected) + 3) // 5)
        for word, unpaired, others in (("is missing", lost, actual), ("is extra", extra, expected)):
            for found in unpaired:
                if not self._is_borderline(found, others, detect):
                    counts = f"{len(actual)} detections, expected {len(expected)}"
                    self._note(f"{counts}: class {found.category} with score {found.score:.3f} {word}", where)

    def _pair_off(self, first: List[Detection], second: List[Detection], overlap: float, most: int) -> int:
        count = 0
        for one in list(first):
            alike: Dict[Detection, float] = {
                other: iou(one.box, other.box)
                for other in second
                if other.category == one.category and abs(other.score - one.score) <= self.tolerance.score
            }
            best = max(alike, key=alike.__getitem__, default=None)
            if best is not None and alike[best] >= overlap and count < most:
                first.remove(one)
                second.remove(best)
                count += 1
        return count

    def _is_borderline(self, found: Detection, others: Sequence[Detection], detect: Mapping[str, Any]) -> bool:
        """Whether the other side may have dropped it for a score or an overlap just across a threshold."""
        cutoff = others[-1].score if len(others) == detect["max_detections"] else detect["score"]
        return bool(found.score <= cutoff + self.tolerance.score) or any(
            other.category == found.category
            and other.score > found.score - self.tolerance.score
            and abs(iou(other.box, found.box) - detect["iou"]) <= _IOU_BORDER
            for other in others
        )
