"""Writes a kit: a build request with its files and the zipapp, for a board that cannot be reached from here."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from ..board.base.errors import Error
from ..board.formats import kit_index, manifest
from ..board.job.publish import claimed, refuse_foreign_files, replacing
from ..board.job.request import BuildRequest
from ..board.job.tuning.request import TuningRequest
from .executor import JobFiles
from .zipapp import zipapp

INSTRUCTION = f"Copy this folder to the board, and in it run: python3 {kit_index.PROGRAM} build"


def write_kit(
    folder: Path,
    request: BuildRequest,
    job_files: JobFiles,
    digest: Callable[[Path], str],
    tuning: TuningRequest | None = None,
) -> bool:
    """Whole or not at all. False if `folder` already was this kit. `digest` gives a file's SHA-256.

    With `tuning`, the kit times those variants, and builds no bundle.
    """
    files = {name: ref.to_json() for name, ref in job_files.items()}
    index = {"format": kit_index.FORMAT, "order": request.to_json(), "files": files}
    written = {
        kit_index.INDEX: manifest.encode(index | ({"tuning": tuning.to_json()} if tuning else {})),
        kit_index.PROGRAM: zipapp(),
        "README.txt": INSTRUCTION.encode() + b"\n",
    }

    def damaged(place: str, digest: Callable[[Path], str]) -> list[str]:
        return [name for name, ref in job_files.items() if digest(Path(place, name)) != ref.sha256]

    with claimed(str(folder)) as place:
        with contextlib.suppress(OSError):
            if all(Path(place, name).read_bytes() == data for name, data in written.items()):  # noqa: SIM102
                if not damaged(place, digest):
                    return False
        ours = {*written, *files, kit_index.TIMINGS} if Path(place, kit_index.INDEX).is_file() else set()
        with contextlib.suppress(Error):
            ours.update(kit_index.read_index(place)["files"])
        refuse_foreign_files(place, ours)
        with replacing(place, {name: str(ref.path) for name, ref in job_files.items()}, written) as staged:
            for name in damaged(staged, lambda path: manifest.sha256_file(str(path))):
                raise Error(f"{job_files[name].path} changed while it was copied", fix="build again with --force")
            for name in [kit_index.PROGRAM, *(name for name, ref in job_files.items() if ref.executable)]:
                with contextlib.suppress(PermissionError):  # a FAT stick has no such bit
                    os.chmod(Path(staged, name), 0o755)
    return True
