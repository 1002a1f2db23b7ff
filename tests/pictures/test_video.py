import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from support.rigs import write_video
from trtbuild import UsageError
from trtbuild.pictures import video


def levels(pictures):
    return [np.asarray(picture).mean() for picture in pictures]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264", "12:30.mp4"])
def test_what_is_written_is_read(name):
    path = write_video(name, range(0, 200, 20))
    assert levels(video.read(path)) == pytest.approx(range(0, 200, 20), abs=3)
    numbers, seen = zip(*video.spread([path], 5), strict=True)
    assert numbers == (0, 2, 4, 6, 8)
    assert levels(take[0] for take in seen) == pytest.approx(range(0, 200, 40), abs=3)


def test_colours_rate_and_an_odd_size():
    with video.writing(Path("a.mp4"), Fraction(30000, 1001)) as add:
        for _ in range(3):
            add(Image.new("RGB", (33, 21), (200, 40, 90)))
    first = next(video.read(Path("a.mp4")))
    assert first.size == (34, 22) and first.getpixel((5, 5)) == pytest.approx((200, 40, 90), abs=4)
    assert video.rate(Path("a.mp4")) == Fraction(30000, 1001)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_frames_far_apart_are_sought(name):
    path = write_video(name, [n // 100 * 25 for n in range(960)])
    assert levels(take[0] for _, take in video.spread([path], 3)) == pytest.approx([0, 75, 150], abs=3)


def test_a_phones_video_is_upright():
    with av.open("a.mp4", "w") as container:
        stream = container.add_stream("h264", 25, width=64, height=32)
        stream.set_display_rotation(-90)  # clockwise, which brings the left edge to the top
        pixels = np.zeros((32, 64, 3), np.uint8)
        pixels[:, :16] = 255
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")) + stream.encode())
    upright = np.asarray(next(video.read(Path("a.mp4"))))
    assert upright.shape == (64, 32, 3) and upright[:12].min() > 200


def test_errors_name_the_cause(monkeypatch):
    Path("cut.mp4").write_bytes(write_video("a.mp4", range(9)).read_bytes()[:300])
    with pytest.raises(UsageError, match=r"cannot read the video cut\.mp4"):
        list(video.read(Path("cut.mp4")))
    with pytest.raises(UsageError, match="cannot write the video"):
        write_video("absent/a.mp4", range(9))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UsageError, match="needs PyAV") as raised:
        list(video.read(Path("a.mp4")))
    assert "build-engine[video]" in raised.value.fix
