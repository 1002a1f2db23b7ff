"""Finds a recipe's file on this machine, in the cache, in a mirror or on the network, and checks its digest."""

import contextlib
import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..board.base.atomic import locked
from ..board.base.errors import Error, UnavailableError, UsageError
from ..board.base.workspace import run_folder
from ..board.formats.manifest import sha256_file
from ..recipe.fields import File, locate
from .cache import Cache
from .digests import Hashed
from .journal import Pending

_SHARED_NAME = "file"


class Unfetchable(UnavailableError):
    """The file cannot be had from here. A wrong digest is never this."""


@dataclass(frozen=True)
class Fetcher:
    cache: Cache
    folder: Path  # the recipe's
    offline: bool
    would_download: bool = False  # it is offline only because this is a dry run

    def fetch(self, file: File) -> Hashed:
        if file.path:
            path = locate(file.path, self.folder)
            if not path.is_file():
                raise UsageError(f"{path} is not a file", fix="name the file itself in the recipe")
            return _pinned(file, self.cache.hash(path))
        if file.sha256 is None:
            return self.cache.hash(self._from_hub(file))
        path = self.cache.root / "downloads" / file.sha256 / file.file_name
        if not (found := self._cached(file, path)):
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(str(path.parent)):
                found = self._cached(file, path) or self._obtain(file, path)
        with contextlib.suppress(OSError):
            os.utime(path.parent)  # pruning goes by last use
        self.cache.share("download", file.sha256, {_SHARED_NAME: found}, {})
        return found

    def _cached(self, file: File, path: Path) -> Hashed | None:
        found = self.cache.hash(path) if path.is_file() else None
        return found if found and found.sha256 == file.sha256 else None

    def _obtain(self, file: File, path: Path) -> Hashed:
        partial = path.with_name(path.name + ".partial")
        if mirrored := self._from_mirror(file):
            shutil.copyfile(mirrored, partial)
        elif self._from_shared(file, partial):
            pass
        elif file.origin.startswith("hf://"):
            shutil.copyfile(self._from_hub(file), partial)
        else:
            resumed = partial.exists() and partial.stat().st_size > 0
            self._download(file, partial)
            if resumed and sha256_file(str(partial)) != file.sha256:  # what an earlier run left may be the bad part
                partial.unlink()
                self._download(file, partial)
        try:
            _pinned(file, self.cache.hash(partial))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return _pinned(file, self.cache.hash(path))

    def _from_shared(self, file: File, partial: Path) -> bool:
        if not (self.cache.url and file.sha256):
            return False
        with run_folder(self.cache.root / "transit") as folder:
            if found := self.cache.take_shared("download", file.sha256, folder) is not None:
                (folder / _SHARED_NAME).replace(partial)
        return found

    def _from_mirror(self, file: File) -> Path | None:
        for folder in filter(None, os.environ.get("BUILD_ENGINE_MIRROR", "").split(os.pathsep)):
            path = Path(os.path.expanduser(folder), file.file_name)
            if path.is_file():
                if self.cache.hash(path).sha256 == file.sha256:
                    return path
                self.cache.journal.warn(f"{path} is not used: its SHA-256 is not the one in the recipe")
        return None

    def _download(self, file: File, partial: Path) -> None:
        if self.would_download:
            raise Pending(f"{file.file_name} has to be downloaded")
        if self.offline:
            raise _unfetchable(file, "it is not in the cache, and this build is offline")
        from .download import Unreachable, download

        try:
            download(str(file.url), partial, functools.partial(self.cache.journal.listener.progress, file.file_name))
        except Unreachable as error:
            raise _unfetchable(file, str(error)) from error

    def _from_hub(self, file: File) -> Path:
        from huggingface_hub import hf_hub_download

        parts = re.fullmatch(r"hf://([^/]+/[^/@]+)(?:@([^/]+))?/(.+)", file.origin)
        assert parts, "the schema has checked it"
        try:
            return Path(hf_hub_download(parts[1], parts[3], revision=parts[2], local_files_only=self.offline))
        except Exception as error:  # its HTTP library, and so its exceptions, differ between releases
            if self.would_download:
                raise Pending(f"{file.file_name} has to be downloaded") from error
            reason = str(error).split("\n")[0] or type(error).__name__  # a timeout may have no text
            cause = "it is not in the cache, and this build is offline" if self.offline else reason
            raise _unfetchable(file, cause) from error


def _unfetchable(file: File, cause: str) -> Unfetchable:
    mirror = f", or put {file.file_name} in a folder and name that in BUILD_ENGINE_MIRROR" if file.sha256 else ""
    return Unfetchable(f"cannot fetch {file.origin}", [("cause", cause)], f"check the URL and build online{mirror}")


def _pinned(file: File, found: Hashed) -> Hashed:
    if file.sha256 not in (None, found.sha256):
        raise Error(
            f"{file.origin} is not the file that the recipe pins",
            [("expected", f"SHA-256 {file.sha256}"), ("actual", f"SHA-256 {found.sha256}, {found.size:,} bytes")],
            "get the file from a source you trust; change `sha256` only if you mean to change the model",
        )
    return found
