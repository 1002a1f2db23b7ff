"""Writes a kit: an order with its files and the zipapp, for a board that cannot be reached from here."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from ..board.base.errors import Error
from ..board.formats import manifest
from ..board.job import kit
from ..board.job.order import Order
from ..board.job.publish import claimed, refuse_foreign_files, replacing
from .site import Parcel
from .zipapp import zipapp

INSTRUCTION = f"Copy this folder to the board, and in it run: python3 {kit.PROGRAM} build"


def write_kit(folder: Path, order: Order, parcel: Parcel, digest: Callable[[Path], str]) -> bool:
    """Whole or not at all. False if `folder` already was this kit. `digest` gives a file's SHA-256."""
    files = {name: cargo.to_json() for name, cargo in parcel.items()}
    written = {
        kit.INDEX: manifest.encode({"format": kit.FORMAT, "order": order.to_json(), "files": files}),
        kit.PROGRAM: zipapp(),
        "README.txt": INSTRUCTION.encode() + b"\n",
    }

    def damaged(place: str, digest: Callable[[Path], str]) -> list[str]:
        return [name for name, cargo in parcel.items() if digest(Path(place, name)) != cargo.sha256]

    with claimed(str(folder)) as place:
        with contextlib.suppress(OSError):
            if all(Path(place, name).read_bytes() == data for name, data in written.items()):  # noqa: SIM102
                if not damaged(place, digest):
                    return False
        ours = {*written, *files} if Path(place, kit.INDEX).is_file() else set()
        with contextlib.suppress(Error):
            ours.update(kit.read_index(place)["files"])
        refuse_foreign_files(place, ours)
        with replacing(place, {name: str(cargo.path) for name, cargo in parcel.items()}, written) as staged:
            for name in damaged(staged, lambda path: manifest.sha256_file(str(path))):
                raise Error(f"{parcel[name].path} changed while it was copied", fix="build again with --force")
            for name in [kit.PROGRAM, *(name for name, cargo in parcel.items() if cargo.executable)]:
                with contextlib.suppress(PermissionError):  # a FAT stick has no such bit
                    os.chmod(Path(staged, name), 0o755)
    return True
