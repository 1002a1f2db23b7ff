import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from trtbuild import UsageError
from trtbuild.pictures import open_picture
from trtbuild.pictures.files import PictureReader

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


def write_ramp(name, bits, channels=1):
    values = np.uint16(np.round(RAMP * ((1 << bits) - 1) / 255))
    Path(name).parent.mkdir(exist_ok=True)
    assert cv2.imwrite(name, np.dstack([values] * channels))
    return Path(name)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize(
    ("name", "channels"),
    [("a.png", 1), ("a.png", 3), ("a.png", 4), ("a.tif", 1), ("a.tif", 3), ("a.pgm", 1), ("a.ppm", 3)],
)
def test_fewer_bits_in_16_are_stated_or_refused(name, channels, bits):
    path = write_ramp(name, bits, channels)
    with pytest.raises(UsageError, match="how many of its 16 bits") as raised:
        open_picture(path)
    assert f"bits: {bits}" in raised.value.fix
    assert np.array_equal(np.asarray(open_picture(path, bits)), np.dstack([RAMP] * 3))
    assert np.asarray(open_picture(path, 16)).max() == (1 << bits - 8) - 1
    with pytest.raises(UsageError, match="more than the 9 bits"):
        open_picture(path, 9)
    assert np.array_equal(np.asarray(open_picture(write_ramp(name, 16, channels)))[..., 0], RAMP)


def test_a_file_that_states_its_white_needs_no_setting():
    Path("a.pgm").write_bytes(b"P5 3 1 4095\n" + struct.pack(">3H", 0, 100, 800))
    for bits in (None, 10):
        assert np.asarray(open_picture(Path("a.pgm"), bits))[0, :, 0].tolist() == [0, 6, 50]


def test_twelve_bits_in_a_32_bit_tiff():
    Image.fromarray(np.int32([[0, 2056, 4095]])).save("a.tiff")
    with pytest.raises(UsageError, match="how many of its 16 bits"):
        open_picture(Path("a.tiff"))
    assert np.asarray(open_picture(Path("a.tiff"), 12))[0, :, 0].tolist() == [0, 128, 255]


def test_a_dark_frame_among_16_bit_ones_stays_dark():
    files = [write_ramp("drive/1.png", 12), write_ramp("drive/2.png", 16), write_ramp("other/1.png", 12)]
    warnings = []
    reader = PictureReader(files, None, warnings.append)
    assert [np.asarray(reader.open(file)).max() for file in files[:2]] == [15, 255]
    assert "1.png is read as a dark 16-bit picture" in warnings[0]
    with pytest.raises(UsageError, match="how many of its 16 bits"):
        reader.open(files[2])


@pytest.mark.parametrize("size", [(13_000, 13_000), (100_000, 100_000), (1, 70_000)])
def test_a_huge_picture_is_refused_by_its_header(size):
    Image.new("L", (1, 1)).save("a.png")
    stored = Path("a.png").read_bytes()
    header = b"IHDR" + struct.pack(">2I", *size) + stored[24:29]
    Path("a.png").write_bytes(stored[:12] + header + struct.pack(">I", zlib.crc32(header)) + stored[33:])
    with pytest.raises(UsageError, match=r"(?s)a\.png is too large.*80,000,000 pixels"):
        open_picture(Path("a.png"))
