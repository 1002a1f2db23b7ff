"""Which files are pictures, videos and bags, and the files in a folder as people keep it. Needs no NumPy."""

import os
from pathlib import Path
from typing import List

from .errors import UsageError

PICTURES = (".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp")
VIDEOS = (".avi", ".h264", ".h265", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv")
BAGS = (".bag", ".db3", ".db3.zstd", ".mcap", ".mcap.zstd")
ARRAYS = (".npy", ".npz")
BAG_METADATA = "metadata.yaml"
CLOUDS = (".bin", ".pcd", ".npy")  # for a model with `lidar`

# What `run` writes ends so. It often lies among the pictures that it was made from.
DRAWN = ".drawn"
OBJECTS_DRAWN = ".detections"
CLASSES_DRAWN = ".classes"
SAVED_OUTPUTS = ".outputs.npz"
SAVED_RESULTS = ".results.jsonl"
RESULTS = (
    SAVED_OUTPUTS,
    SAVED_RESULTS,
    *(kind + suffix for kind in (DRAWN, OBJECTS_DRAWN, CLASSES_DRAWN) for suffix in (".jpg", ".mp4")),
)

ARCHIVE_DEBRIS = ("__MACOSX", "__pycache__", "@eaDir")


def is_result(path: Path) -> bool:
    return path.name.endswith(RESULTS)


def is_bag(path: Path) -> bool:
    """Whether it is a ROS bag, one of a bag's parts, or the file that lists those."""
    if path.name != BAG_METADATA or not path.is_file():
        return path.name.lower().endswith(BAGS)
    with path.open("rb") as file:
        return b"rosbag2_bagfile_information" in file.read(4096)


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS or is_bag(path)


def files_below(folder: Path) -> List[Path]:
    return [path for path in entries_below(folder) if path.is_file()]


def entries_below(folder: Path) -> List[Path]:
    """All but folders and our own results, sorted. Broken links are among them.

    Links are followed, each folder is read once, and a link back to one above is not followed.
    """
    seen = {folder.resolve(), *folder.resolve().parents}
    found: List[Path] = []
    for parent, folders, names in os.walk(str(folder), onerror=_refuse_unreadable, followlinks=True):
        # Dot files are what macOS and editors leave beside the real ones.
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        below = sorted(
            Path(parent, name) for name in folders if not name.startswith(".") and name not in ARCHIVE_DEBRIS
        )
        folders.clear()
        for path in sorted(below, key=Path.is_symlink):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                folders.append(path.name)
    return sorted(path for path in found if not is_result(path))


def _refuse_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError) and Path(error.filename).name != "lost+found":
        raise UsageError(f"cannot read the folder {error.filename}", fix="make it readable, or move it away") from error
