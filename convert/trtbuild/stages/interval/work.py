"""The work of the stage `interval`."""

from pathlib import Path

import numpy as np

from ...metrics.measure import Measure, drop_interval
from . import IntervalInputs


def run(inputs: IntervalInputs, folder: Path) -> tuple[float, float]:
    with np.load(inputs.source.path) as source, np.load(inputs.final.path) as final:
        return drop_interval(Measure.from_arrays(source), Measure.from_arrays(final), inputs.pictures)
