"""Writes a scoring kit, and stands for its board once the results have come back."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..board.base.errors import Error, UnavailableError, UsageError
from ..board.base.json_types import Json
from ..board.base.workspace import run_folder
from ..board.formats import manifest, samples_file, scoring_kit
from ..board.formats.kit_index import PROGRAM
from ..board.job.predict import BUNDLE, FEEDS
from .executor import JobFiles
from .predictions import Arrays, write_parts
from .zipapp import zipapp

MOST_INPUT_BYTES = 16 << 30

_ON_BOARD = f"python3 {PROGRAM} predict"
_MAKE_ANOTHER = "remove that folder or name a new one, and take the new kit to the board"


def write_scoring_kit(
    folder: Path, bundle: str, samples: str | None, index: scoring_kit.Index, feeds: Iterator[Arrays]
) -> None:
    """Whole or not at all. `index` gets its `parts` here."""
    with run_folder(folder.absolute().parent) as work:
        staged = work / "kit"
        (staged / scoring_kit.INPUTS).mkdir(parents=True)
        parts = []
        size = 0
        for _ in write_parts(feeds, work / FEEDS):
            size += (work / FEEDS).stat().st_size
            if size > MOST_INPUT_BYTES:
                raise UsageError(
                    f"the prepared inputs take more than the {MOST_INPUT_BYTES / 2**30:g} GiB that a kit carries",
                    fix="build with less `accuracy.data`, or check the bundle over SSH, which has no limit",
                )
            parts.append(manifest.sha256_file(str(work / FEEDS)))
            (work / FEEDS).replace(staged / scoring_kit.INPUTS / parts[-1])
        for name in [manifest.MANIFEST, *samples_file.shipped_files(manifest.read(bundle))]:
            (staged / BUNDLE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(bundle, name), staged / BUNDLE / name)
        if samples:
            shutil.copyfile(samples, samples_file.beside(str(staged / BUNDLE)))
        (staged / scoring_kit.INDEX).write_bytes(scoring_kit.encode(index._replace(parts=tuple(parts))._asdict()))
        (staged / PROGRAM).write_bytes(zipapp())
        (staged / "README.txt").write_text(f"Copy this folder to the board, and in it run: {_ON_BOARD}\n")
        staged.rename(folder)


def is_unmade(folder: Path) -> bool:
    with contextlib.suppress(NotADirectoryError):
        return not (os.path.lexists(folder) and os.listdir(folder))
    return False


class ReturnedKit:
    """Has the results of the bundle `subject` for the labelled data `data_sha256`, or raises."""

    def __init__(self, folder: Path, subject: dict[str, str], data_sha256: str) -> None:
        index, index_sha256 = scoring_kit.read_index(str(folder))
        if (index.subject, index.data_sha256) != (subject, data_sha256):
            raise UsageError(f"the kit {folder} was made for another bundle", fix=_MAKE_ANOTHER)
        if not (folder / scoring_kit.RESULTS_INDEX).exists():
            raise UnavailableError(
                f"the kit {folder} waits for the board's results",
                fix=f"copy it to the board, and in it run: {_ON_BOARD}\n"
                f"then copy its `{scoring_kit.RESULTS}` folder back into {folder}, and repeat this command",
            )
        self._folder = folder
        self.results = scoring_kit.read_results(str(folder))
        if self.results.index_sha256 != index_sha256 or self.results.checked["ran"]["subject"] != subject:
            fix = f"copy the `{scoring_kit.RESULTS}` folder that this very kit wrote on the board"
            raise Error(f"the results in {folder} are those of another kit", fix=fix)

    def predict(self, job_files: JobFiles, _decoding: Json, out: Path) -> str:
        """As `Board.predict`. The inputs were prepared again, so results count only for the very same bytes."""
        part = job_files[FEEDS].sha256
        if part not in self.results.digests:
            raise Error(f"the kit {self._folder} has other inputs than this machine prepares now", fix=_MAKE_ANOTHER)
        returned = self._folder / scoring_kit.RESULTS / part
        scoring_kit.require_whole(str(returned), self.results.digests[part])
        shutil.copyfile(returned, out)
        return str(self.results.checked["ran"]["machine"]["gpu"])
