"""The files of a user's task. A bundle has them under `task/`, and `model.head.files` gives their digests.

Nothing imports them from a bundle or a project. They are first read into memory, by a build or by a verification that
has found the bundle whole. So a manifest alone can never make this process run code.
"""

import atexit
import contextlib
import hashlib
import os
import tempfile
import threading
from pathlib import Path
from typing import Any, Dict, Mapping, Optional

from ..base.errors import Error
from ..base.files import open_regular

FOLDER = "task"
MOST_BYTES = 64 << 20  # of one task

_trusted: Dict[str, bytes] = {}  # by SHA-256
_unpacked: Dict[str, str] = {}  # folders, by `identity`
_folders = contextlib.ExitStack()
_lock = threading.Lock()
atexit.register(_folders.close)


def listed(model: Optional[Mapping[str, Any]]) -> Dict[str, str]:
    """The SHA-256 of each, by its name in the task's folder."""
    return dict(((model or {}).get("head") or {}).get("files") or {})


def identity(files: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()


def trust(path: str) -> str:
    """Keeps the content of a file of the user's own project. Returns its SHA-256."""
    data = _read(path)
    digest = hashlib.sha256(data).hexdigest()
    _trusted[digest] = data
    return digest


def trust_folder(files: Mapping[str, str], folder: str) -> None:
    """Keeps those contents that still have their digests. `contents` raises for any other."""
    for name, digest in files.items():
        with contextlib.suppress(OSError):
            data = _read(os.path.join(folder, name))
            if hashlib.sha256(data).hexdigest() == digest:
                _trusted[digest] = data


def trust_bundle(folder: str, content: Mapping[str, Any]) -> None:
    """For `verify` alone, once the bundle has proved whole and its signature, if asked for, good."""
    names = [name for name in content["files"] if name.startswith(FOLDER + "/")]
    trust_folder({name: content["files"][name]["sha256"] for name in names}, folder)


def contents(files: Mapping[str, str]) -> Dict[str, bytes]:
    for name, digest in files.items():
        if digest not in _trusted or {"", ".", ".."} & set(name.split("/")):
            raise Error(
                f"the task's file {name} has not been verified, so its code is not run",
                fix="verify the bundle to see what is wrong with it; if a build was under way, build again",
            )
    return {name: _trusted[digest] for name, digest in files.items()}


def write(files: Mapping[str, str], folder: str) -> None:
    for name, data in contents(files).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def unpack(files: Mapping[str, str]) -> str:
    """A private folder with these files, in which a task finds its data beside its modules."""
    from ..base.workspace import run_folder  # which needs POSIX, while `import trtbuild` has to work on Windows too

    key = identity(files)
    with _lock:
        if not os.path.isdir(_unpacked.get(key, "")):  # a command clears its temporary files away as it ends
            folder = str(_folders.enter_context(run_folder(Path(tempfile.gettempdir()))) / FOLDER)
            write(files, folder)
            _unpacked[key] = folder
        return _unpacked[key]


def _read(path: str) -> bytes:
    with open_regular(path) as file:
        return file.read(min(os.fstat(file.fileno()).st_size, MOST_BYTES) + 1)
