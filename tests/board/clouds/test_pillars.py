"""Pillars against a loop over the points, and a cloud as an engine's inputs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trtbuild
from support.boards import board_python
from support.needs import need
from trtbuild import UsageError
from trtbuild.board.clouds.pillars import Voxelizer, voxelize
from trtbuild.board.clouds.sample import sample_of, seeded_sample
from trtbuild.board.runtime.signature import Signature

LIDAR = {
    "range": [0, -2, -3, 6, 2, 1],
    "cell": [0.5, 0.25],
    "grid": [12, 16],
    "columns": ["x", "y", "z", "intensity"],
    "centre_offsets": 3,
    "points": 4,
    "pillars": 60,
    "max_points": 500,
}
SETTINGS = Voxelizer.of(LIDAR)


def cloud_of(count):
    return np.random.default_rng(0).normal([3, 0, -1, 0], [1.2, 0.9, 1.2, 1], (count, 4)).astype(np.float32)


def pillars_of(cloud):
    return [each[0] for each in voxelize(*sample_of(cloud, LIDAR).values(), SETTINGS)]


@pytest.mark.parametrize("count", [1, 40, 500])
def test_pillars_are_those_of_a_loop_over_the_points(count):
    cells = {}
    for point in cloud_of(count):
        if 0 <= point[0] < 6 and -2 <= point[1] < 2 and -3 <= point[2] < 1:
            cells.setdefault((int((point[1] + 2) / 0.25), int(point[0] / 0.5)), []).append(point)
    expected = np.zeros((60, 4, 10))
    expected_map = np.full((16, 12), 60)
    for index, ((row, column), points) in enumerate(list(cells.items())[:60]):
        kept = np.array(points[:4])
        centre = ((column + 0.5) * 0.5, (row + 0.5) * 0.25 - 2, -1)
        expected[index, : len(kept)] = np.hstack([kept, kept[:, :3] - kept[:, :3].mean(axis=0), kept[:, :3] - centre])
        expected_map[row, column] = index

    features, pillar_map, counts = pillars_of(cloud_of(count))
    np.testing.assert_allclose(features, expected, atol=1e-5)
    assert pillar_map.tolist() == expected_map.tolist()
    sizes = [len(points) for points in cells.values()]
    assert counts.tolist() == [count, sum(sizes), len(sizes), sum(max(size - 4, 0) for size in sizes)]


@pytest.mark.parametrize("cloud", [[], np.zeros((0, 4)), np.full((9, 4), np.nan)])
def test_a_cloud_with_no_usable_point_has_no_pillar(cloud):
    features, pillar_map, counts = pillars_of(cloud)
    assert (features.any(), set(pillar_map.ravel()), counts.tolist()) == (False, {60}, [len(cloud), 0, 0, 0])


@pytest.mark.parametrize("copies", [1, 20], ids=["within the capacity", "past it"])
def test_points_that_are_not_finite_or_out_of_range_change_nothing(copies):
    clean = cloud_of(40)
    odd = np.array([[np.nan, 0, 0, 0], [1, np.inf, 0, 0], [1, 0, 0, np.nan], [1e300, 0, 0, 0], [6, 0, 0, 0]] * 10)
    mixed = np.concatenate([*[odd] * copies, clean[:20], odd, clean[20:]])
    for expected, actual in zip(pillars_of(clean)[:2], pillars_of(mixed)[:2], strict=True):
        assert np.array_equal(expected, actual)
    assert pillars_of(mixed)[2][0] <= LIDAR["max_points"]


def test_a_cloud_past_the_capacity_says_so_in_its_count():
    assert pillars_of(cloud_of(2000))[2][0] > LIDAR["max_points"]


@pytest.mark.parametrize("cloud", [np.zeros((5, 3)), np.zeros((4, 50)), np.zeros(8), np.full((2, 4), "1")])
def test_other_columns_are_refused(cloud):
    with pytest.raises(UsageError, match="does not have the model's columns"):
        sample_of(cloud, LIDAR)


def test_seeded_clouds_differ_and_reach_no_limit():
    first, second = (voxelize(*seeded_sample(seed, LIDAR).values(), SETTINGS) for seed in range(2))
    assert not np.array_equal(first[1], second[1])
    assert 0 < first[2][0, 2] <= LIDAR["pillars"]


def test_jetpack_4s_python_and_numpy_make_the_same_pillars():
    old_numpy = need(Path(sys.prefix, "share", "board-numpy"), "boards")
    shutil.make_archive("board", "zip", Path(trtbuild.__file__).parent, "board")
    script = """
import json, sys
sys.path[:0] = sys.argv[2:]
from board.clouds.sample import engine_inputs, seeded_sample
lidar = json.loads(sys.argv[1])
for given in ([], seeded_sample(0, lidar)):
    print([x.tolist() for _, x in sorted(engine_inputs(given, lidar, True).items())])
"""
    arguments = ["-c", script, json.dumps(LIDAR), "board.zip"]
    old = subprocess.check_output([board_python("3.6"), *arguments, old_numpy])
    assert old == subprocess.check_output([sys.executable, *arguments])


@pytest.mark.parametrize("names", [("points", "num_points"), ("pillars", "pillar_map", "pillar_counts")])
def test_the_runtime_takes_a_cloud_with_or_without_the_plugin(names):
    sample = sample_of(cloud_of(40), LIDAR)
    expected = dict(
        zip(names, sample.values() if len(names) == 2 else voxelize(*sample.values(), SETTINGS), strict=True)
    )
    tensors = [{"name": name, "dtype": x.dtype.name, "mode": "input"} for name, x in expected.items()]
    signature = Signature({"tensors": tensors, "profiles": []}, lidar=LIDAR)
    for given in (cloud_of(40), cloud_of(40).astype(float).tolist(), sample, expected):
        np.testing.assert_equal(signature.arrays(given), expected)
