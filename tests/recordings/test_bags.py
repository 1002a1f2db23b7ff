import importlib.util
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support.bags import KINDS, MS, START, cloud, compressed, flat, image, join_bags, part_of, write_bag
from trtbuild import UsageError
from trtbuild.board.base.media import files_below
from trtbuild.recipe.topics import Topics
from trtbuild.recordings import Sensors, open_recording, read_frames, recordings_among

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
DEEP = RGB.astype(np.uint16) * 256 + 7
GREY = np.dstack([RGB[..., 0]] * 3)
ALPHA = np.full((6, 10, 1), 9, np.uint8)
STEREO = {"right": 1, "left": 1}


def files_of(bag):
    (files,) = recordings_among(files_below(bag) if bag.is_dir() else [bag], {"x": 1})
    return files


def read(bag, *topics, views=None, tolerance_ms=None, warn=pytest.fail, **settings):
    sensors = Sensors(views or {"x": 1}, topics=Topics.from_options(topics, tolerance_ms), **settings)
    return list(read_frames(files_of(bag), sensors, warn))


def levels(frames):
    return [[picture.getpixel((0, 0))[0] for picture in frame.pictures] for frame in frames]


def decoded(message, **settings):
    (frame,) = read(write_bag("drive", {"/cam": [message]}), **settings)
    return np.asarray(frame.pictures[0])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_its_frames_as_a_folder_and_as_a_bare_file(kind):
    bag = write_bag("drive", {"/cam": [flat(level) for level in range(40)]}, kind)
    assert levels(read(bag)) == [[level] for level in range(40)]
    bare = part_of(bag).rename(f"50%20 #1? {part_of(bag).name}")
    recording = open_recording([bare], Sensors({"x": 1}), pytest.fail)
    assert levels(recording.frames({1, 2, 30, 39})) == [[1], [2], [30], [39]] and recording.rate() == 10


@pytest.mark.parametrize("kind", ["mcap", "db3 file"])
def test_a_split_bag_is_one_drive_and_needs_all_its_parts(kind):
    parts = [
        write_bag(f"drive_{n}", {"/cam": [flat(n), flat(n + 100)]}, kind, {"/cam": [200 * n, 200 * n + 100]})
        for n in (9, 10)
    ]
    bag = join_bags("drive", parts)
    assert levels(read(bag)) == [[9], [109], [10], [110]]
    part_of(bag).unlink()
    with pytest.raises(UsageError, match=r"(?s)cut short or damaged.*it lacks drive_"):
        read(bag)


@pytest.mark.parametrize("kind", ["mcap", "db3", "ros1"])
def test_frames_recorded_at_one_time_are_told_apart(kind):
    bag = write_bag("drive", {"/cam": [flat(n) for n in range(60)]}, kind, {"/cam": [n // 20 for n in range(60)]})
    assert levels(open_recording(files_of(bag), Sensors({"x": 1}), print).frames({5, 33, 59})) == [[5], [33], [59]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_bag_is_refused_before_its_first_frame(kind):
    bag = write_bag("drive", {"/cam": [image(np.roll(RGB, n).repeat(8, 0)) for n in range(30)]}, kind)
    whole = part_of(bag).read_bytes()
    for share in (0, 0.3, 0.7, 0.99):
        part_of(bag).write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(UsageError, match="cut short or damaged") as refusal:
            open_recording(files_of(bag), Sensors({"x": 1}), print)
        assert "build-engine-bag" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["mcap", "mcap storage", "db3", "ros1", "ros1 bz2"])
def test_a_hole_in_a_bag_is_refused(kind):
    noise = np.random.default_rng(0).integers(0, 256, (60, 24, 40, 3), np.uint8)
    bag = write_bag("drive", {"/cam": list(map(image, noise))}, kind)
    whole = part_of(bag).read_bytes()
    part_of(bag).write_bytes(whole[:60_000] + bytes(90_000) + whole[150_000:])
    with pytest.raises(UsageError, match="cut short or damaged"):
        read(bag)


def test_a_bag_whose_last_messages_are_in_sqlites_log_is_refused():
    bag = write_bag("drive", {"/cam": [flat(1)]}, "db3")
    Path("drive/drive.db3-wal").write_bytes(b"pages")
    with pytest.raises(UsageError, match="was not closed"):
        read(bag)


def test_without_rosbags_the_extra_is_named(monkeypatch):
    bag = write_bag("drive", {"/cam": [flat(1)]})
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    with pytest.raises(UsageError, match=r"build-engine\[bags\]"):
        read(bag)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "stored", "expected"),
    [
        ("rgb8", RGB, RGB),
        ("bgr8", RGB[..., ::-1], RGB),
        ("8UC3", RGB[..., ::-1], RGB),
        ("rgba8", np.dstack([RGB, ALPHA]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA]), RGB),
        ("mono8", RGB[..., 0], GREY),
        ("mono16", DEEP[..., 0], GREY),
        ("mono16", DEEP[..., 0].astype(">u2"), GREY),
        ("bgr16", DEEP[..., ::-1].astype(">u2"), RGB),
    ],
)
def test_encodings(encoding, stored, expected, padding):
    np.testing.assert_array_equal(decoded(image(stored, encoding, padding=padding)), expected)


# OpenCV names a pattern by its second row, from the second column.
@pytest.mark.parametrize(("tile", "opencv"), [("rggb", "BG"), ("bggr", "RG"), ("gbrg", "GR"), ("grbg", "GB")])
@pytest.mark.parametrize("form", ["8", "16", "png"])
def test_bayer_is_what_opencv_makes_of_it(tile, opencv, form):
    mosaic = np.ascontiguousarray((DEEP if form == "16" else RGB)[..., 0])
    expected = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{opencv}2RGB"))
    message = image(mosaic, f"bayer_{tile}{form}", padding=2)
    if form == "png":
        message = compressed(mosaic, stated=f"bayer_{tile}8; png compressed ")
    np.testing.assert_array_equal(decoded(message), expected >> 8 if form == "16" else expected)


@pytest.mark.parametrize(
    ("encoding", "opencv"), [("yuv422", "UYVY"), ("yuv422_yuy2", "YUY2"), ("nv12", "NV12"), ("nv21", "NV21")]
)
def test_yuv_is_what_opencv_makes_of_it(encoding, opencv):
    stored = np.random.default_rng(0).integers(16, 236, (9, 10) if "nv" in encoding else (6, 10, 2), np.uint8)
    expected = cv2.cvtColor(stored, getattr(cv2, f"COLOR_YUV2RGB_{opencv}"))
    found = decoded(image(stored, encoding, padding=4, size=(10, 6)))
    np.testing.assert_allclose(found.astype(int), expected, atol=1)


@pytest.mark.parametrize(("kind", "pixels"), [("jpeg", RGB), ("png", RGB), ("png", RGB[..., 0])])
def test_a_compressed_picture_is_its_file(kind, pixels):
    Image.fromarray(pixels).save(f"picture.{kind}")
    message = compressed(pixels, kind, f"rgb8; {kind} compressed bgr8")
    np.testing.assert_array_equal(decoded(message), Image.open(f"picture.{kind}").convert("RGB"))


@pytest.mark.parametrize("message", [image, compressed])
def test_twelve_bits_have_to_be_stated(message):
    dark = np.full((6, 10), 2056, np.uint16)
    bag = write_bag("drive", {"/cam": [message(dark, "mono16" if message is image else "png")]})
    with pytest.raises(UsageError, match="how many of its 16 bits"):
        read(bag)
    assert levels(read(bag, bits=12)) == [[128]]
    assert levels(read(write_bag("dawn", {"/cam": [image(dark, "mono16"), image(dark * 16, "mono16")]}))) == [
        [8],
        [128],
    ]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(RGB, height=7), "180 bytes are not 10x7 rgb8"),
        (image(RGB, height=60_000, width=60_000), "too large"),
        (image(RGB, "hsv8"), "encoding 'hsv8'"),
        (compressed(RGB, stated="h264"), "compressed as 'h264'"),
        (("CompressedImage", "", {"format": "jpeg", "data": RGB.ravel()}), "cannot read the picture"),
    ],
)
def test_a_message_that_is_no_picture_is_named(message, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        decoded(message)
    assert "drive:/cam[0]" in str(refusal.value)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_clouds_fields(order, kind):
    formats = [f"{order}f4", f"{order}f8", f"{order}u2"]
    dtype = np.dtype({"names": ["x", "y", "intensity"], "formats": formats, "offsets": [8, 0, 17], "itemsize": 22})
    points = np.zeros((2, 3), dtype)
    for number, name in enumerate(dtype.names):
        points[name] = np.arange(6).reshape(2, 3) + 300 * number
    bag = write_bag("drive", {"/points": [cloud(points, padding=5)], "/cam": [flat(1)]}, kind)
    (frame,) = read(bag, takes_clouds=True)
    assert {name: x.tolist() for name, x in frame.cloud.items()} == {n: points[n].ravel().tolist() for n in dtype.names}


def test_the_only_fitting_topic_is_taken_or_the_choices_are_listed():
    depth = image(np.ones((6, 10), np.float32), "32FC1")
    assert levels(read(write_bag("one", {"/depth": [depth], "/cam": [flat(1)]}))) == [[1]]
    bag = write_bag("two", {"/front": [flat(1)], "/rear": [flat(2)] * 2})
    with pytest.raises(UsageError, match=r"(?s)several topics.*/front: 1 of.*/rear: 2 of.*topics: \{x: TOPIC\}"):
        read(bag)
    assert levels(read(bag, "front")) == levels(read(bag, "x=/front")) == [[1]]
    with pytest.raises(UsageError, match="no topic /fornt"):
        read(bag, "/fornt")
    with pytest.raises(UsageError, match="takes 1 for 'x'"):
        read(bag, "y=/front")
    with pytest.raises(UsageError, match="has no point clouds"):
        read(bag, takes_clouds=True)
    with pytest.raises(UsageError, match="several topics"):
        read(bag, views=STEREO)


def test_a_rig_is_paired_by_stamps_and_not_by_arrival():
    kept = [0, 1, 3, 4, 5]
    topics = {"/cam/left/raw": [flat(n) for n in range(6)], "/cam/right/raw": [flat(100 + n) for n in kept]}
    stamps = {"/cam/right/raw": [100 * n + 4 for n in kept]}
    bag = write_bag("drive", topics, stamps=stamps, logged={"/cam/right/raw": [100 * n + 95 for n in kept]})
    warnings = []
    assert levels(read(bag, views=STEREO, warn=warnings.append)) == [[100 + n, n] for n in kept]
    assert warnings == ["1 of the 6 frames of /cam/left/raw are left out, as they have no partner within 25 ms"]
    swapped = read(bag, "left=/cam/right/raw", "right=/cam/left/raw", views=STEREO, warn=print)
    assert levels(swapped) == [[n, 100 + n] for n in kept]
    with pytest.raises(UsageError, match=r"(?s)do not pair up.*within 3 ms"):
        read(bag, views=STEREO, tolerance_ms=3)


def test_cameras_with_no_stamps_are_paired_by_arrival():
    topics = {"/cam10": [flat(10), flat(11)], "/cam2": [flat(2), flat(3)]}
    bag = write_bag("drive", topics, stamps={"/cam2": [-START // MS] * 2}, logged={"/cam2": [1, 101]})
    warnings = []
    assert levels(read(bag, views={"views": 2}, warn=warnings.append)) == [[2, 10], [3, 11]]
    assert "in the order /cam2, /cam10" in warnings[0] and "sets no stamps" in warnings[1]
