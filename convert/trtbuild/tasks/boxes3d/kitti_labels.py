"""KITTI's folders of clouds, labels and calibration. Its labels are in the camera's frame."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...board.base.errors import UsageError
from ...board.base.media import CLOUDS, files_below
from ...board.base.text import read_text, some
from ...board.tasks.boxes3d.geometry import ground_corners
from ...datasets.dataset import Dataset, Item
from ...datasets.kitti import KittiObject, read_objects
from ...pictures.files import open_stored
from .cloud_files import clouds_named

LABELS = "label_2"
CALIBRATION = "calib"

Array = NDArray[np.float64]

_USUAL_SIZE = (1242, 375)  # of the pictures
_NEAREST = 0.1  # metres in front of the camera, where a box that reaches behind it is cut
_MATRICES = {"P2": (3, 4), "R0_rect": (3, 3), "Tr_velo_to_cam": (3, 4)}


def find(place: Path) -> Dataset | None:
    """`place` is the folder with velodyne/, the one above training/, or a list of names in ImageSets/."""
    is_list = place.suffix.lower() == ".txt" and place.is_file()
    tops = [place.parent, place.absolute().parent.parent] if is_list else [place]
    folder = next((each for top in tops for each in (top, top / "training") if (each / LABELS).is_dir()), None)
    if folder is None:
        return None
    splits = [place] if is_list else [top / "ImageSets/val.txt" for top in (folder, folder.absolute().parent)]
    split = next(filter(Path.is_file, splits), None)
    names = read_text(str(split), "a list of samples").split() if split else _all_names(folder)
    clouds = clouds_named(folder / "velodyne", dict.fromkeys(names))
    items = [_item(folder, name, cloud) for name, cloud in sorted(clouds.items())]
    kinds = {each.name for item in items for each in read_objects(item.truth[LABELS]) if not each.is_dont_care}
    return Dataset(place, items, dict(enumerate(sorted(kinds))), has_own_numbers=False)


def _all_names(folder: Path) -> list[str]:
    """Of labels and of clouds, so that either one's absence shows."""
    labels = [path for path in files_below(folder / LABELS) if path.suffix == ".txt"]
    clouds = [path for path in files_below(folder / "velodyne") if path.suffix.lower() in CLOUDS]
    return [path.stem.removesuffix(".pcd") for path in labels + clouds]


def _item(folder: Path, name: str, cloud: Path) -> Item:
    truth = {kind: folder / kind / f"{name}.txt" for kind in (LABELS, CALIBRATION)}
    for path in truth.values():
        if not path.is_file():
            fix = f"each cloud needs a file in {LABELS}/, empty if it shows nothing, and one in {CALIBRATION}/"
            raise UsageError(f"{cloud} has no {path}", fix=fix)
    picture = folder / "image_2" / f"{name}.png"
    if not picture.is_file():
        return Item(cloud, truth, _USUAL_SIZE)
    with open_stored(picture, "picture") as stored:
        return Item(cloud, truth, stored.size)


@dataclass(frozen=True)
class Camera:
    from_lidar: Array  # (3, 4), into the rectified frame
    projection: Array  # (3, 4)
    size: tuple[int, int]

    @classmethod
    def of(cls, item: Item) -> "Camera":
        path = item.truth[CALIBRATION]
        lines = (line.replace(":", " ").split() for line in read_text(str(path), "a calibration").split("\n"))
        values = {words[0]: words[1:] for words in lines if words}
        try:
            projection, rectifying, to_camera = (
                np.array(values[name], float).reshape(shape) for name, shape in _MATRICES.items()
            )
        except (KeyError, ValueError) as error:
            fix = f"give each of {some(list(_MATRICES))} on a line, as KITTI's object data does"
            raise UsageError(f"{path} is no KITTI calibration", [("cause", repr(error))], fix) from error
        return cls(rectifying @ to_camera, projection, item.size or _USUAL_SIZE)

    def seen(self, box: Sequence[float]) -> KittiObject | None:
        """A box of the cloud's frame as KITTI would label it. None outside the picture, where nothing is labelled."""
        x, y, z, length, width, height, yaw = box
        location = self.from_lidar @ (x, y, z - height / 2, 1)
        found = KittiObject("", 0, 0, 0, (0, 0, 0, 0), (height, width, length), tuple(location), -yaw - math.pi / 2)
        levels = (location[1], location[1] - height)
        corners = np.array([(a, y, b, 1) for (a, b), y in itertools.product(ground_corners(upright(found)), levels)])
        if corners[:, 2].max() <= _NEAREST:
            return None
        corners[:, 2] = corners[:, 2].clip(_NEAREST)
        projected = corners @ self.projection.T
        pixels = (projected[:, :2] / projected[:, 2:]).clip(0, np.array(self.size) - 1)
        left, top = pixels.min(axis=0).tolist()
        right, bottom = pixels.max(axis=0).tolist()
        return found._replace(box=(left, top, right, bottom)) if left < right and top < bottom else None


def upright(label: KittiObject) -> list[float]:
    """Its box with the camera's x, z and minus y as the axes, which keeps every overlap."""
    height, width, length = label.dimensions
    x, y, z = label.location
    return [x, z, height / 2 - y, length, width, height, -label.rotation_y]
