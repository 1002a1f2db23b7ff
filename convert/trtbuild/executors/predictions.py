"""Has a bundle's engine answer a stream of feeds, here or on a board, a part at a time."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..board.base.child import Progress
from ..board.base.json_types import Json
from ..board.formats.manifest import sha256_file
from ..board.job.predict import BUNDLE, FEEDS, RESULTS, append_arrays, predict, read_arrays
from ..store.digests import FileRef
from .board import Board
from .executor import JobFiles

Arrays = Mapping[str, Any]

_PART_BYTES = 512 << 20  # on disk at a time. The engine is loaded again for each part.


@dataclass
class Predictor:
    bundle: JobFiles
    board: Board | None  # None: this machine
    decoding: Json
    progress: Progress
    gpu: str = ""  # once it has run

    def __call__(self, feeds: Iterator[Arrays]) -> Iterator[Arrays]:
        with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
            folder = Path(scratch)
            for name, ref in () if self.board else self.bundle.items():
                (folder / BUNDLE / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(ref.path, folder / BUNDLE / name)
            while _write_part(feeds, folder / FEEDS):
                self.gpu = self._run(folder)
                yield from read_arrays(str(folder / RESULTS))

    def _run(self, folder: Path) -> str:
        feeds = folder / FEEDS
        results = folder / RESULTS
        if self.board is None:
            return predict(str(folder / BUNDLE), str(feeds), str(results), self.decoding, self.progress)
        job_files = {f"{BUNDLE}/{name}": ref for name, ref in self.bundle.items()}
        job_files[FEEDS] = FileRef(feeds, sha256_file(str(feeds)), feeds.stat().st_size)
        return self.board.predict(job_files, self.decoding, results)


def _write_part(feeds: Iterator[Arrays], path: Path) -> bool:
    with path.open("wb") as file:
        for feed in feeds:
            append_arrays(file, feed)
            if file.tell() >= _PART_BYTES:
                break
        return file.tell() > 0
