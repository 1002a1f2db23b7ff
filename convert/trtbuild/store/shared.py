"""The cache that machines share, at any fsspec URL.

`blobs/SHA256` holds a file and `entries/STAGE/KEY` lists a stage's files. Each appears whole, and an entry only after
its blobs, so writers need no lock. Whatever is read is checked, and what fails moves to `damaged/`.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from ..board.base.errors import Error, UnavailableError, UsageError
from ..board.base.json_types import Json
from ..board.base.sealed import seal, unseal
from ..board.base.strict_json import parse_object
from ..board.commands.agent.store import inside
from .digests import FileRef

DAY = 86400
SHA256 = re.compile(r"[0-9a-f]{64}")

_CHUNK = 8 << 20
_LARGEST_RECORD = 64 << 20
_OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "az"}  # an upload appears whole by itself, and a rename is a copy


class Damaged(Exception):
    """It is missing or has been set aside, so the next writer replaces it."""


@functools.cache
def open_shared(url: str) -> "SharedCache":
    if re.search(r"://[^/]*:[^/]*@", url):
        raise UsageError(
            "the cache's URL holds a password, which would reach logs and workers",
            fix="give it to fsspec in the environment, as in FSSPEC_SFTP_PASSWORD",
        )
    try:
        import fsspec

        return SharedCache(url, *fsspec.url_to_fs(url, use_listings_cache=False))
    except ImportError as error:
        fix = "install build-engine's `cluster` extra, and the package that fsspec names for this kind of URL"
        raise UnavailableError(f"cannot open the cache {url}", [("cause", str(error))], fix) from error
    except ValueError as error:
        raise UsageError(f"cannot open the cache {url}", [("cause", str(error))], "check the URL") from error
    except Exception as error:  # some file systems connect at once
        raise _unreachable(url, error) from error


def _unreachable(url: str, error: Exception) -> UnavailableError:
    fix = "check the URL, the credentials and the free space there; --offline builds with this machine's cache alone"
    return UnavailableError(f"cannot use the cache {url}", [("cause", str(error) or type(error).__name__)], fix)


class SharedCache:
    def __init__(self, url: str, file_system: Any, root: str) -> None:
        self.url = url
        self._fs = file_system
        self._root = root.rstrip("/")
        protocols = [file_system.protocol] if isinstance(file_system.protocol, str) else file_system.protocol
        self._is_object_store = bool(_OBJECT_STORES & set(protocols))
        self._has_written = False

    def has(self, stage: str, key: str) -> bool:
        return self._size(f"entries/{stage}/{key}") is not None

    def pull(self, stage: str, key: str, folder: Path) -> Json | None:
        """Puts an entry's files in `folder` and returns its result. None if there is no such entry."""
        record = self.record(stage, key)
        if record is None:
            return None
        try:
            self.get_all(record["files"], folder)
        except Damaged:
            self._set_aside(f"entries/{stage}/{key}")
            raise
        return dict(record["result"])

    def record(self, stage: str, key: str) -> Json | None:
        name = f"entries/{stage}/{key}"
        try:
            data = b"".join(self._read(name, _LARGEST_RECORD))
        except FileNotFoundError:
            return None
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, Error):
            record = parse_object(unseal([stage, key], data) or b"")
            if _is_well_formed(record):
                return record
        self._set_aside(name)
        raise Damaged("its list of files does not match its digest")

    def push(self, stage: str, key: str, files: Mapping[str, FileRef], result: Json) -> None:
        record = {"files": self.put_all(files), "result": result}
        with tempfile.NamedTemporaryFile() as file:
            file.write(seal([stage, key], json.dumps(record).encode()))
            file.flush()
            self._write(f"entries/{stage}/{key}", file.name)

    def put_all(self, files: Mapping[str, FileRef]) -> Json:
        """Returns the list that `get_all` takes."""
        for file in files.values():
            if self._size(f"blobs/{file.sha256}") != file.size:
                self._write(f"blobs/{file.sha256}", str(file.path))
        return {name: file.to_json() for name, file in files.items()}

    def get_all(self, files: Json, folder: Path) -> dict[str, FileRef]:
        """Goes on past a damaged file, so that one rebuild replaces all that are."""
        found = {name: FileRef(Path(inside(str(folder), name)), **file) for name, file in files.items()}
        faults = [f"{name} {fault}" for name, file in found.items() if (fault := self._get(file))]
        if faults:
            raise Damaged(", ".join(faults[:3]))
        return found

    def listing(self, folder: str) -> dict[str, tuple[int, float]]:
        """The size and time of writing of our files in one of the cache's folders. Others' files are left out."""
        found = {}
        top = f"{self._root}/{folder}"
        with self._reaching():
            for path, info in self._fs.find(top, detail=True).items():
                if SHA256.fullmatch(path.rpartition("/")[2]):
                    when = info.get("mtime") or info.get("LastModified")
                    when = when if isinstance(when, float | datetime) else self._fs.modified(path)
                    name = folder + path.partition(top.lstrip("/"))[2]
                    found[name] = (info["size"], when if isinstance(when, float) else when.timestamp())
        return found

    def remove(self, name: str) -> None:
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            self._fs.rm_file(f"{self._root}/{name}")

    def _get(self, file: FileRef) -> str | None:
        digest = hashlib.sha256()
        file.path.parent.mkdir(parents=True, exist_ok=True)
        with file.path.open("wb") as copy:
            try:
                for chunk in self._read(f"blobs/{file.sha256}", file.size):
                    digest.update(chunk)
                    copy.write(chunk)
            except FileNotFoundError:
                return "is missing"
        if digest.hexdigest() != file.sha256:
            self._set_aside(f"blobs/{file.sha256}")
            return "does not match its digest"
        if file.executable:
            file.path.chmod(0o755)
        return None

    def _read(self, name: str, most: int) -> Iterator[bytes]:
        """Ends once it has given more than `most` bytes."""
        with self._reaching(FileNotFoundError), self._fs.open(f"{self._root}/{name}", "rb") as file:
            while most >= 0 and (chunk := file.read(_CHUNK)):
                most -= len(chunk)
                yield chunk

    def _size(self, name: str) -> int | None:
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            return int(self._fs.size(f"{self._root}/{name}"))
        return None

    def _write(self, name: str, source: str) -> None:
        with self._reaching():
            if self._is_object_store:
                self._fs.put_file(source, f"{self._root}/{name}")
                return
            self._fs.makedirs(f"{self._root}/partial", exist_ok=True)
            if not self._has_written:
                self._has_written = True
                self.clear_partials()
            partial = f"partial/{os.urandom(32).hex()}"
            try:
                self._fs.put_file(source, f"{self._root}/{partial}")
                self._move(partial, name)
            finally:
                self.remove(partial)

    def clear_partials(self) -> None:
        """No lock reaches across machines, so only age tells that a writer was killed."""
        for name, (_, written) in self.listing("partial").items():
            if time.time() - written > DAY:
                self.remove(name)

    def _move(self, name: str, to: str) -> None:
        if not self._is_object_store:
            self._fs.makedirs(f"{self._root}/{to}".rpartition("/")[0], exist_ok=True)
        self._fs.mv(f"{self._root}/{name}", f"{self._root}/{to}")

    def _set_aside(self, name: str) -> None:
        with contextlib.suppress(Error), self._reaching():  # another reader was first, or we may only read
            self._move(name, f"damaged/{name}")

    @contextlib.contextmanager
    def _reaching(self, *expected: type[Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each file system has exceptions of its own
            if isinstance(error, (Error, *expected)):
                raise
            raise _unreachable(self.url, error) from error


def _is_well_formed(record: Json) -> bool:
    return isinstance(record["result"], dict) and all(
        SHA256.fullmatch(FileRef(Path(inside("/files", name)), **file).sha256) and isinstance(file["size"], int)
        for name, file in record["files"].items()
    )
