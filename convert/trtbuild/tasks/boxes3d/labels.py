"""Tells which form a set of labelled point clouds has."""

from pathlib import Path

from ...board.base.errors import UsageError
from ...datasets.dataset import Dataset
from . import kitti_labels, nuscenes_labels

_ADVICE = (
    "give KITTI's folders velodyne/, label_2/ and calib/; "
    "or a JSON file in nuScenes' result format, beside or above the clouds that it names"
)


def read_data(place: Path) -> Dataset:
    if not place.exists():
        raise UsageError(f"{place} does not exist", fix=_ADVICE)
    data = kitti_labels.find(place) or nuscenes_labels.find(place)
    if data is None:
        raise UsageError(f"{place} is no set of labelled point clouds", fix=_ADVICE)
    if not data.names:
        raise UsageError(f"no labels found in {place}", fix=_ADVICE)
    return data
