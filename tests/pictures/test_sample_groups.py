"""Which files, and which times, make one sample of a rig."""

from pathlib import Path

import pytest

from trtbuild import UsageError
from trtbuild.pictures import sample_groups
from trtbuild.pictures.names import in_natural_order
from trtbuild.pictures.timestamps import Pairing, pair_by_time


def grouped(names, inputs):
    files = in_natural_order(Path(f"in/{name}.png") for name in names)
    views = dict.fromkeys(inputs.split(), 1) if isinstance(inputs, str) else inputs
    return [[str(file)[3:-4] for file in sample_files] for sample_files in sample_groups.group(files, views)]


LAYOUTS = [
    ("left right", "left/{:04}", "right/{:04}"),
    ("right_image left_image", "right_{:04}", "left_{:04}"),
    ("imgR imgL", "{}_R", "{}_L"),
    ("front_left front", "CAM_FRONT_LEFT/{}", "CAM_FRONT/{}"),
    ("left right", "leftImg8bit/ulm_{:06}_000019_leftImg8bit", "rightImg8bit/ulm_{:06}_000019_rightImg8bit"),
    ("left right", "left/{}", "right/frame_{:03}"),
    ("x y", "left_{:04}", "right_{:04}"),
    ("x y", "left/{}", "right/{}"),
    ("x y", "cam0_{}", "cam1_{}"),
    ("x y", "image_2/{:06}", "image_3/{:06}"),
    ("x y", "scene{}/im0", "scene{}/im1"),
    ("x y", "{:04}_0", "{:04}_1"),
    ("x y", "drive/cam0/data/{:04}", "drive/cam1/data/{:04}"),
    ({"views": 2}, "north_{:04}", "south_{:04}"),
]


@pytest.mark.parametrize("frames", [2, 12])
@pytest.mark.parametrize(("inputs", "first", "second"), LAYOUTS)
def test_frames_pair_by_their_numbers(inputs, first, second, frames):
    expected = [[first.format(n), second.format(n)] for n in range(1, frames + 1)]
    assert grouped([name for sample_files in expected for name in sample_files], inputs) == expected


@pytest.mark.parametrize("numbers", [(1, 3, 4, 5), (1, 3, 4)])
@pytest.mark.parametrize(("inputs", "first", "second"), LAYOUTS)
def test_a_dropped_frame_is_named(inputs, first, second, numbers):
    with pytest.raises(UsageError, match="do not pair up") as raised:
        grouped([*map(first.format, (1, 2, 3, 4)), *map(second.format, numbers)], inputs)
    assert first.format(2) in str(raised.value)


@pytest.mark.parametrize(
    ("names", "inputs"),
    [
        ("left_1 left_2 left_3 left_4", "left_image right_image"),
        ("left/1 left/2 right/1 right/2 middle/1 middle/2", "left right"),
        ("a/1 a/2 a/3 a/4 b/1 b/2 b/3 b/4 c/1 c/2 c/3 c/4", "x y"),
        ("left/1 left/01 left/2 right/1 right/2", "left right"),
        ("a/dog a/cat b/owl c/hen c/fox d/ant", "x y"),
        ("1 2 3 5 6 7 8 9", "x y"),
        ("left/0001 right/0002", "left right"),
    ],
)
def test_what_cannot_be_paired_is_refused(names, inputs):
    with pytest.raises(UsageError, match="do not pair up"):
        grouped(names.split(), inputs)


def test_files_that_are_numbered_through_follow_each_other():
    assert grouped(map(str, range(1, 13)), "x y") == [[str(n), str(n + 1)] for n in range(1, 13, 2)]


@pytest.mark.parametrize("form", ["{}/1700000000{:03}000000", "{}_1700000000.{:03}"])
def test_names_that_are_times_pair_within_a_tolerance(form):
    expected = [[form.format("left", ms), form.format("right", ms + 3)] for ms in (100, 200, 300)]
    names = [name for sample_files in expected for name in sample_files]
    assert grouped(names, "left right") == expected
    with pytest.raises(UsageError, match="no file of that time"):
        grouped([*names[:-1], form.format("right", 350)], "left right")


def test_pairing_by_time_uses_each_frame_once_and_lists_the_rest():
    epoch = 1_700_000_000 * 10**9
    cameras = [[epoch + n for n in each] for each in ([0, 100, 200, 300], [302, 1, 199], [0, 50, 100, 205, 340])]
    assert pair_by_time(cameras) == Pairing([(0, 1, 0), (2, 2, 3)], [[1, 3], [0], [1, 2, 4]])
    assert pair_by_time([[0, 3], [2, 50, 90]], 5).samples == [(1, 0)]
    assert pair_by_time([[], [1]]) == Pairing([], [[], [0]])


def test_a_labelled_picture_finds_the_other_cameras():
    views = {"left_image": 1, "right_image": 1}
    files = [Path(f"left/{side}Img8bit/1_{side}Img8bit.png") for side in ("left", "right")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    assert sample_groups.with_partners(files[0], views) == files
    with pytest.raises(UsageError, match="comes alone"):
        sample_groups.with_partners(files[1], views)
