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
from trtbuild.store.code import code_key


def levels(pictures):
    return [np.asarray(picture).mean() for picture in pictures]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264", "12:30.mp4"])
def test_what_is_written_is_read(name):
    path = write_video(name, range(0, 200, 20))
    assert levels(video.read(path)) == pytest.approx(range(0, 200, 20), abs=3)
    numbers, seen = zip(*video.read_together([path], None, print, 5), strict=True)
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
    assert levels(take[0] for _, take in video.read_together([path], None, print, 3)) == pytest.approx(
        [0, 75, 150], abs=3
    )


def film(name, levels, *, codec="h264", rate=25, ticks=None, grain=0, muxing=None):
    """Grain gives every frame some weight in the file."""
    random = np.random.default_rng(0)
    form = "hevc" if name.endswith(".h265") else None
    with av.open(name, "w", format=form, container_options=muxing) as container:
        options = {"g": "8", "x265-params": "log-level=none"}
        stream = container.add_stream(codec, rate, width=96, height=64, pix_fmt="yuv420p", options=options)
        stream.bit_rate = 2_000_000
        for tick, level in zip(ticks or range(len(levels)), levels, strict=True):
            pixels = level + random.integers(-grain, grain + 1, (64, 96, 1)).repeat(3, 2)
            frame = av.VideoFrame.from_ndarray(pixels.astype(np.uint8), "rgb24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_all_eight_orientations_are_upright(name, mirrored, degrees):
    pixels = np.uint8([[20, 90], [160, 230]]).repeat(16, 0).repeat(32, 1)
    with av.open(name, "w") as container:
        stream = container.add_stream("h264", 25, width=64, height=32)
        stream.set_display_rotation(degrees, hflip=mirrored)  # counter-clockwise, and then mirrored
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")) + stream.encode())
    expected = np.rot90(pixels, degrees // 90)[:, :: -1 if mirrored else 1]
    np.testing.assert_allclose(np.asarray(next(video.read(Path(name))))[..., 1], expected, atol=12)


CONTAINERS = [
    ("a.mp4", "h264", {"movflags": "faststart"}),
    ("fragments.mp4", "h264", {"movflags": "frag_keyframe+empty_moov"}),
    ("a.mov", "h264", {}),
    ("a.mkv", "h264", {}),
    ("live.mkv", "h264", {"live": "1"}),
    ("a.webm", "libvpx", {}),
    ("a.avi", "h264", {}),
    ("a.wmv", "wmv2", {}),
    ("a.ts", "h264", {}),
    ("a.mts", "h264", {}),
    ("a.mpg", "mpeg2video", {}),
    ("a.h264", "h264", {}),
    ("a.h265", "hevc", {}),
]


@pytest.mark.parametrize(("name", "codec", "muxing"), CONTAINERS)
def test_a_cut_video_is_refused_before_its_first_frame(name, codec, muxing):
    path = film(name, range(40, 220, 9), codec=codec, grain=30, muxing=muxing)
    assert levels(video.read(path)) == pytest.approx(range(40, 220, 9), abs=3)
    whole = path.read_bytes()
    for kept in (len(whole) // 3, len(whole) // 2 + 1):
        for filler in (b"", bytes(len(whole) - kept)):
            path.write_bytes(whole[:kept] + filler)
            with pytest.raises(UsageError, match=f"cannot read the video {name}"):
                next(video.read(path))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_what_a_camera_appends_is_no_damage(name):
    path = film(name, range(40, 220, 9))
    whole = path.read_bytes()
    for trailer in (b"GPS log of the maker's own", bytes(20_000)):
        path.write_bytes(whole + trailer)
        assert len(list(video.read(path))) == 20


def together(*paths, most=None):
    warnings = []
    return [levels(seen) for _, seen in video.read_together(paths, None, warnings.append, most)], warnings


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("most", [None, 2])
def test_a_dropped_frame_shifts_no_other(suffix, most):
    kept = [0, 1, 2, 4, 5, 6, 7]
    left = film(f"left.{suffix}", range(0, 160, 20))
    right = film(f"right.{suffix}", [20 * n for n in kept], ticks=kept)
    seen, warnings = together(left, right, most=most)
    np.testing.assert_allclose(seen, [[20 * n] * 2 for n in ([0, 4] if most else kept)], atol=3)
    assert f"1 of the 8 frames of left.{suffix} are left out" in warnings[0]


@pytest.mark.parametrize("suffix", ["mp4", "avi"])
def test_a_slower_video_pairs_by_time(suffix):
    left = film(f"left.{suffix}", range(0, 180, 20), rate=30)
    right = film(f"right.{suffix}", range(0, 180, 60), rate=10)
    np.testing.assert_allclose(together(left, right)[0], [[0, 0], [60, 60], [120, 120]], atol=3)


def test_videos_with_no_common_clock_are_refused():
    with pytest.raises(UsageError, match="do not start at the same time"):
        together(film("left.mkv", [0] * 4), film("right.mkv", [0] * 4, ticks=range(2, 6)))
    with pytest.raises(UsageError, match="their lengths differ"):
        together(film("left.h264", [0] * 4), film("right.h264", [0] * 3))


def test_twelve_bits_in_a_16_bit_video():
    with av.open("a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=16, height=16, pix_fmt="gray16le")
        frame = av.VideoFrame.from_ndarray(np.full((16, 16), 2056, np.uint16), "gray16le")
        container.mux(stream.encode(frame) + stream.encode())
    with pytest.raises(UsageError, match="how many of its 16 bits"):
        list(video.read(Path("a.mkv")))
    assert levels(video.read(Path("a.mkv"), 12)) == [128]
    assert levels(video.read(Path("a.mkv"), 16)) == [8]


def test_frames_that_are_too_large_are_refused():
    with av.open("a.mov", "w") as container:
        stream = container.add_stream("png", 25, width=9500, height=9500, pix_fmt="monob")
        Image.new("1", (9500, 9500)).save("frame.png")
        packet = av.Packet(Path("frame.png").read_bytes())
        packet.stream = stream
        packet.pts = packet.dts = 0
        container.mux(packet)
    with pytest.raises(UsageError, match="80,000,000 pixels"):
        list(video.read(Path("a.mov")))


def test_bt709_keeps_its_colours():
    with av.open("a.mp4", "w") as container:
        stream = container.add_stream("h264", 25, width=32, height=32)
        stream.codec_context.colorspace = 1  # BT.709, in which these planes are red
        planes = np.uint8([63] * 1024 + [102] * 256 + [240] * 256).reshape(48, 32)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + stream.encode())
    assert next(video.read(Path("a.mp4"))).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


def test_pyavs_version_is_checked_and_is_in_the_cache_keys(monkeypatch):
    for stage in ("calibrate", "checks", "references"):
        assert code_key(f"trtbuild.stages.{stage}")["av"] == av.__version__
    path = write_video("a.mp4", [0])
    monkeypatch.setattr(av, "__version__", "16.1.0")
    with pytest.raises(UsageError, match=r"needs PyAV 17\.1"):
        list(video.read(path))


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
