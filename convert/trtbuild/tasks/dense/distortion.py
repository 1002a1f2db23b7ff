"""What the search for INT8 ranks layers by: each pixel's error as a share of its own value, as in the verdict."""

import numpy as np

from ...board.tasks.dense.agreement import error_scales
from ...board.tasks.dense.decoding import Decoder, lengths
from ...quantize.distortion import Errors, Outputs


def of_maps(expected: Outputs, actual: Outputs, decoder: Decoder) -> Errors:
    name = decoder.head["outputs"][0]
    total = 0.0
    for rows in zip(expected[name], actual[name], strict=True):
        wanted, found = (decoder.own_map(row) * decoder.factors for row in rows)
        total += np.square(np.minimum(lengths(found - wanted) / error_scales(wanted, decoder), 1)).mean()
    return np.array([total]), np.array([float(len(expected[name]))])
