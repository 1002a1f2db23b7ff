"""Has a bundle's engine answer a stream of feeds, here or on a board, a part at a time."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..board.base.child import Progress
from ..board.base.json_types import Json
from ..board.formats.manifest import sha256_file
from ..board.formats.state import STARTS_SEQUENCE
from ..board.job.predict import BUNDLE, FEEDS, RESULTS, append_arrays, predict, read_arrays
from ..store.digests import FileRef
from .executor import JobFiles

Arrays = Mapping[str, Any]

_PART_BYTES = 512 << 20  # on disk at a time. The engine is loaded again for each part.


class Predicting(Protocol):
    """A board over SSH, or a kit that has come back from one."""

    def predict(self, job_files: JobFiles, decoding: Json, out: Path, /) -> str: ...


@dataclass
class Predictor:
    bundle: JobFiles
    board: Predicting | None  # None: this machine
    decoding: Json
    progress: Progress
    gpu: str = ""  # once it has run

    def __call__(self, feeds: Iterator[Arrays]) -> Iterator[Arrays]:
        with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
            folder = Path(scratch)
            for name, ref in () if self.board else self.bundle.items():
                (folder / BUNDLE / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(ref.path, folder / BUNDLE / name)
            for _ in write_parts(feeds, folder / FEEDS):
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


def write_parts(feeds: Iterator[Arrays], path: Path) -> Iterator[None]:
    """Writes one part after the other. A state ends with its part, so none ends within a sequence."""
    feed = next(feeds, None)
    has_state = feed is not None and STARTS_SEQUENCE in feed
    while feed is not None:
        with path.open("wb") as file:
            while feed is not None and (file.tell() < _PART_BYTES or (has_state and STARTS_SEQUENCE not in feed)):
                append_arrays(file, feed)
                feed = next(feeds, None)
        yield
