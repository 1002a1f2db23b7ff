"""Keeps each stage's files under a key made of the content of all its inputs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..board.atomic import locked, remove_tree, write_atomically
from ..board.manifest import sha256_file
from ..board.places import cache_folder
from .digests import Hashed, digest_of, hash_file, stamp
from .journal import Journal

Json = dict[str, Any]
Make = Callable[[Path], Json]

_RECORD = "entry.json"


def default_folder() -> Path:
    return Path(cache_folder())


@dataclass(frozen=True)
class Entry:
    """What a stage left: files in `folder`, and a JSON result."""

    home: Path
    files: dict[str, Hashed]
    result: Json

    @property
    def folder(self) -> Path:
        return self.home / "files"

    @property
    def digest(self) -> str:
        return digest_of({name: file.sha256 for name, file in self.files.items()})

    def discard(self) -> None:
        remove_tree(str(self.home))


@dataclass(frozen=True)
class Cache:
    root: Path
    journal: Journal
    scope: str  # whose last build a rebuild is explained against
    force: bool = False

    def hash(self, path: Path) -> Hashed:
        return hash_file(path, self.root / "digests")

    def stage(self, stage: str, inputs: Mapping[str, Any], make: Make, label: str = "") -> Entry:
        """The entry for these inputs. If there is none, `make` fills a new folder and returns the result."""
        label = label or stage
        digests = {name: digest_of(value) for name, value in inputs.items()}
        home = self.root / "stages" / stage / digest_of(digests)
        history = self.root / "history" / digest_of([self.scope, label])
        with self.journal.step(label) as step:
            last = _read_json(history)
            entry = None if self.force else _read_entry(home)
            step.outcome = "reused"
            if entry is None:
                home.parent.mkdir(parents=True, exist_ok=True)
                waiting = "waiting for another build of the same thing"
                with locked(f"{home}.lock", lambda: self.journal.listener.progress(waiting)):
                    entry = None if self.force else _read_entry(home)
                    if entry is None:
                        step.outcome, step.reason = "built", self._reason(home, last, digests)
                        self.journal.listener.progress(step.reason)
                        entry = _make_entry(home, make)
            if last != digests:
                history.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(str(history), json.dumps(digests).encode())
        for note in entry.result.get("warnings", []):
            self.journal.warn(note)
        return entry

    def _reason(self, home: Path, last: Json, digests: Json) -> str:
        if self.force:
            return "--force"
        if home.exists():
            return "the cached copy was damaged"
        if not last:
            return "first build"
        changed = [name for name in {**last, **digests} if last.get(name) != digests.get(name)]
        return f"{', '.join(changed)} changed" if changed else "no longer in the cache"


def _read_json(path: Path) -> Json:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _read_entry(home: Path) -> Entry | None:
    record = _read_json(home / _RECORD)
    if record.pop("seal", None) != digest_of([home.name, record]):
        return None
    files = {}
    for name, (sha256, known) in record["files"].items():
        path = home / "files" / name
        try:
            files[name] = Hashed(path, sha256, stamp(path))
            if files[name].stamp != known and sha256_file(str(path)) != sha256:
                return None
        except OSError:
            return None
    return Entry(home, files, record["result"])


def _make_entry(home: Path, make: Make) -> Entry:
    partial = home.with_suffix(".partial")
    remove_tree(str(partial))
    (partial / "files").mkdir(parents=True)
    try:
        result = json.loads(json.dumps(make(partial / "files")))
        paths = {
            str(p.relative_to(partial / "files")): p for p in sorted((partial / "files").rglob("*")) if p.is_file()
        }
        files = {name: (sha256_file(str(path)), stamp(path)) for name, path in paths.items()}
        record = {"files": files, "result": result}
        (partial / _RECORD).write_text(json.dumps({**record, "seal": digest_of([home.name, record])}))
        remove_tree(str(home))
        partial.rename(home)
    except OSError as error:
        if error.filename is None:  # a full disk names no file
            error.filename = str(home.parent)
        raise
    finally:
        remove_tree(str(partial))
    return Entry(home, {name: Hashed(home / "files" / name, *file) for name, file in files.items()}, result)
