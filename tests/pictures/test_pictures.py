from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from trtbuild.pictures import open_picture

RAMP = np.tile(np.arange(256), (4, 1))


@pytest.mark.parametrize(
    "stored",
    [
        np.float32(RAMP / 255),
        np.float32(RAMP),
        np.float32(RAMP * 257),
        np.float32(RAMP / 127.5 - 1),
        np.int32(RAMP),
        np.uint16(RAMP * 257),
    ],
)
def test_a_tiff_of_any_depth_keeps_its_greys(stored):
    Image.fromarray(stored).save("a.tiff")
    assert np.array_equal(np.asarray(open_picture(Path("a.tiff")))[..., 1], RAMP)


def test_overshoot_and_nan_do_not_darken_a_float_tiff():
    Image.fromarray(np.float32([[0.2, 1.04, np.nan, -0.01, np.inf]])).save("a.tiff")
    assert np.asarray(open_picture(Path("a.tiff")))[0, :, 0].tolist() == [51, 255, 0, 0, 0]
