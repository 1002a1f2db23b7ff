"""Point clouds as people save them."""

from pathlib import Path

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from trtbuild import UsageError
from trtbuild.clouds.files import read_cloud

XYZI = ["x", "y", "z", "intensity"]
CLOUD = np.random.default_rng(0).uniform([-40, -40, -2, 0], [60, 40, 1, 1], (1200, 4)).round(3).astype(np.float32)
WITH_RING = np.column_stack([CLOUD, np.arange(len(CLOUD)) % 32]).astype(np.float32)


def read(name, columns=XYZI, file_columns=None):
    return read_cloud(Path(name), {"columns": columns, "file_columns": file_columns})


def save_pcd(encoding, points=WITH_RING):
    """With the fields in another order, and of several types."""
    fields = ("ring", "x", "y", "z", "Intensity")
    types = (np.uint16, np.float32, np.float32, np.float64, np.float32)
    PointCloud.from_points(points[:, [4, 0, 1, 2, 3]], fields, types).save("a.pcd", encoding)
    return Path("a.pcd")


def test_bins_and_arrays_give_the_same_cloud():
    CLOUD.tofile("kitti.bin")
    WITH_RING.tofile("sweep.pcd.bin")
    WITH_RING[:, ::-1].tofile("own.BIN")
    np.save("plain.npy", CLOUD.astype(float))
    np.save("named.npy", np.rec.fromarrays(WITH_RING.T, names="x,y,z,reflectance,ring"))
    for name in ("kitti.bin", "sweep.pcd.bin", "plain.npy", "named.npy"):
        assert np.array_equal(read(name), CLOUD), name
    assert np.array_equal(read("own.BIN", file_columns=["ring", *XYZI[::-1]]), CLOUD)


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
@pytest.mark.parametrize("count", [0, 1, len(CLOUD)])
def test_each_kind_of_pcd(encoding, count):
    np.testing.assert_allclose(read(save_pcd(encoding, WITH_RING[:count])), CLOUD[:count], atol=1e-6)


def test_a_pcd_saved_on_windows():
    path = save_pcd(Encoding.ASCII)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    np.testing.assert_allclose(read(path), CLOUD, atol=1e-6)


def test_a_single_sweep_has_no_time_lag():
    CLOUD.tofile("a.bin")
    assert np.array_equal(read("a.bin", ["x", "y", "z", "time_lag"]), CLOUD * [1, 1, 1, 0])


def test_an_empty_file_is_an_empty_cloud():
    Path("a.bin").touch()
    assert read("a.bin").shape == (0, 4)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", WITH_RING, "every 5 columns, not every 4"),
        ("a.bin", CLOUD[:, :3], "every 3 columns, not every 4"),
        ("a.pcd.bin", CLOUD, "every 4 columns, not every 5"),
        ("a.bin", WITH_RING[:-1], "no whole number of points"),
        ("a.bin", CLOUD.astype(float), "float64"),
    ],
)
def test_a_bin_with_other_columns_is_refused(name, content, cause):
    content.tofile(name)
    with pytest.raises(UsageError, match="is no point cloud of float32") as refusal:
        read(name)
    assert cause in dict(refusal.value.details)["cause"]


def test_missing_columns_are_refused():
    np.save("a.npy", WITH_RING)
    with pytest.raises(UsageError, match="no point cloud with the columns x, y, z, intensity"):
        read("a.npy")
    PointCloud.from_xyz_points(CLOUD[:, :3]).save("a.pcd")
    with pytest.raises(UsageError, match="has no 'intensity'"):
        read("a.pcd")


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_a_pcd_that_is_cut_short_is_refused(encoding):
    whole = save_pcd(encoding).read_bytes()
    header = whole.index(b"\n", whole.index(b"DATA")) + 1
    for size in (0, 30, header, header + 4, header + 22 * 10, len(whole) // 2):
        Path("a.pcd").write_bytes(whole[:size])
        with pytest.raises(UsageError, match=r"a\.pcd"):
            read("a.pcd")
