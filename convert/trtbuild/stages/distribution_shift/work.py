"""The work of the stage `distribution-shift`."""

import itertools
from pathlib import Path

import numpy as np

from ...graph.constants import Array
from ...store.journal import warn
from ..network import SampleSet
from . import DistributionShiftInputs

_MOST_SAMPLES = 32
_GROSS = 1.6  # times the spread


def run(inputs: DistributionShiftInputs, folder: Path) -> None:
    calibration = _moments(inputs.calibration_samples)
    checked = _moments(inputs.check_samples)
    for name in calibration:
        (mean, spread) = calibration[name]
        (other_mean, other_spread) = checked[name]
        narrow, wide = sorted((spread, other_spread))
        if wide > _GROSS * narrow or abs(mean - other_mean) > wide:
            warn(
                f"the calibration samples differ grossly from the check samples: '{name}' has mean {mean:.3g} and "
                f"spread {spread:.3g} in those, and {other_mean:.3g} and {other_spread:.3g} in these; "
                "calibrate on samples like the ones that the model will see"
            )


def _moments(samples: SampleSet) -> dict[str, Array]:
    """The mean and standard deviation of each input that holds measurements, not indices."""
    sums: dict[str, list[tuple[float, float]]] = {}
    for feed in itertools.islice(samples.feeds(0), _MOST_SAMPLES):
        for name, x in feed.items():
            if x.size and (x.dtype.kind == "f" or x.dtype == np.uint8):
                sums.setdefault(name, []).append((x.mean(dtype=np.float64), np.square(x, dtype=np.float64).mean()))
    means = {name: np.mean(rows, 0) for name, rows in sums.items()}
    return {name: np.array([mean, max(square - mean**2, 0) ** 0.5]) for name, (mean, square) in means.items()}
