"""Which files are pictures and videos, and the files in a folder as people keep it. Needs no NumPy."""

import os
from pathlib import Path
from typing import List

PICTURES = (".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp")
VIDEOS = (".avi", ".h264", ".h265", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv")


def files_below(folder: Path) -> List[Path]:
    """Sorted. Links are followed, each folder is read once, and a link back to one above is not followed."""
    seen = {folder.resolve(), *folder.resolve().parents}
    found: List[Path] = []
    for parent, folders, names in os.walk(str(folder), followlinks=True):
        # Dot files are what macOS and editors leave beside the real ones.
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        below = sorted(Path(parent, name) for name in folders if not name.startswith("."))
        folders.clear()
        for path in sorted(below, key=Path.is_symlink):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                folders.append(path.name)
    return sorted(path for path in found if path.is_file())
