"""Which files make one bag. A ROS 2 bag is a folder whose metadata.yaml lists its parts, or one such part alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from ...board.base.errors import UsageError
from ...board.base.media import BAG_METADATA, is_bag
from ..recording import identity_of


@dataclass(frozen=True)
class Bag:
    path: Path  # its folder, or its only file
    parts: tuple[Path, ...]  # in the order of time
    identity: object

    @property
    def is_ros1(self) -> bool:
        return self.parts[0].suffix.lower() == ".bag"


def bags_among(files: Sequence[Path]) -> list[list[Path]]:
    """The files of each bag, its metadata first."""
    found = list(filter(is_bag, files))
    folders = [[file, *_listed_parts(file)] for file in found if file.name == BAG_METADATA]
    listed = {file for folder in folders for file in folder}
    return sorted(folders + [[file] for file in found if file not in listed])


def find_bag(file: Path) -> Bag:
    """`file` is a bag's metadata, or its only file."""
    parts = _listed_parts(file) if file.name == BAG_METADATA else [file]
    return Bag(bag_path(file), tuple(parts), identity_of(parts))


def bag_path(file: Path) -> Path:
    """What people call the bag: its folder, where the file is its metadata."""
    return file.parent if file.name == BAG_METADATA else file


def _listed_parts(metadata: Path) -> list[Path]:
    folder = metadata.parent
    fix = "copy the whole folder again; or, to use the parts that are there: ros2 bag reindex FOLDER"
    try:
        names = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        parts = [folder / Path(name).name for name in names]  # early releases put the folder's name before each
    except (yaml.YAMLError, KeyError, TypeError):
        parts = []
    if not parts:
        raise not_whole(folder, f"its {BAG_METADATA} lists no files", fix)
    if missing := [part.name for part in parts if not part.is_file()]:
        raise not_whole(folder, f"it lacks {', '.join(missing)}", fix)
    return parts


def not_whole(path: Path, cause: str, fix: str) -> UsageError:
    return UsageError(f"cannot read the bag {path}, which is cut short or damaged", [("cause", cause)], fix)
