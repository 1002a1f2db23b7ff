"""What a cache holds, and pruning it. Only names that a build gives are touched, wherever --cache points."""

import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..board.base.atomic import remove_tree
from ..board.base.json_types import Json
from .debris import cache_lock, clear_partial_entries
from .shared import DAY, SHA256, Damaged, SharedCache

_DAMAGED = "damaged"
_KINDS = ("downloads", "plugins", "kernels", "failures")


@dataclass(frozen=True)
class Item:
    kind: str
    place: str
    used: float
    files: dict[str, int]  # sizes. Two entries of a shared cache may have a file in common


@dataclass(frozen=True)
class Limits:
    days: float | None = None
    size: int | None = None


@dataclass
class Contents:
    kept: list[Item]
    removed: list[Item] = field(default_factory=list)

    def to_json(self) -> Json:
        kinds = {
            kind: [item for item in self.kept if item.kind == kind] for kind in sorted({i.kind for i in self.kept})
        }
        return {
            "entries": len(self.kept),
            "size": _size(self.kept),
            "kinds": {kind: {"entries": len(items), "size": _size(items)} for kind, items in kinds.items()},
            "removed": {"entries": len(self.removed), "size": _size(self.kept + self.removed) - _size(self.kept)},
        }


def _size(items: list[Item]) -> int:
    return sum({name: size for item in items for name, size in item.files.items()}.values())


def _select(items: list[Item], limits: Limits | None) -> Contents:
    """What is damaged goes, then what is too old, then the oldest until the rest fits."""
    if limits is None:
        return Contents(items)
    contents = Contents([])
    size = _size(items)
    users = Counter(name for item in items for name in item.files)
    for item in sorted(items, key=lambda item: (item.kind != _DAMAGED, item.used)):
        is_old = limits.days is not None and time.time() - item.used >= limits.days * DAY
        if item.kind == _DAMAGED or is_old or (limits.size is not None and (size > limits.size or not limits.size)):
            contents.removed.append(item)
            users.subtract(item.files.keys())
            size -= sum(each for name, each in item.files.items() if not users[name])
        else:
            contents.kept.append(item)
    return contents


def tend_folder(root: Path, limits: Limits | None) -> Contents:
    """With `limits` it prunes, once the builds that use the folder have ended."""
    if limits is None or not root.is_dir():
        return Contents(_local_items(root))
    with cache_lock(root, alone=True):
        clear_partial_entries(root)
        contents = _select(_local_items(root), limits)
        for item in contents.removed:
            _remove(Path(item.place))
        for lock in root.glob("stages/*/*.lock"):
            if SHA256.fullmatch(lock.stem) and not lock.with_suffix("").exists():
                _remove(lock)
        for note in [*root.glob("history/*"), *root.glob("digests/*")]:
            is_stale = not contents.kept or time.time() - note.stat().st_mtime > 90 * DAY
            if (SHA256.fullmatch(note.name) and is_stale) or note.match("." + "[0-9a-f]" * 16 + ".partial"):
                _remove(note)
    return contents


def _local_items(root: Path) -> list[Item]:
    places = [(path.parent.name, path) for path in root.glob("stages/*/*")]
    places += [(_DAMAGED, path) for path in root.glob(f"{_DAMAGED}/*/*")]
    places += [(kind, path) for kind in _KINDS for path in root.glob(f"{kind}/*")]
    items = []
    for kind, path in places:
        if SHA256.fullmatch(path.name) and not path.is_symlink():
            with contextlib.suppress(FileNotFoundError):  # a build has just replaced it
                size = sum(file.lstat().st_size for file in [path, *path.rglob("*")] if not file.is_dir())
                items.append(Item(kind, str(path), path.stat().st_mtime, {str(path): size}))
    return items


def _remove(path: Path) -> None:
    remove_tree(str(path))
    if os.path.lexists(path):  # a file, or a folder that cannot be removed, which this then reports
        (os.rmdir if path.is_dir() else os.unlink)(path)


def tend_shared(shared: SharedCache, limits: Limits | None) -> Contents:
    """An entry's age is that of its writing. A file that no entry lists may be on its way to one, and gets a day."""
    blobs = shared.listing("blobs")
    items = []
    for name, (size, written) in shared.listing("entries").items():
        stage, key = name.split("/")[-2:]
        try:
            listed = [f"blobs/{file['sha256']}" for file in (shared.record(stage, key) or {}).get("files", {}).values()]
        except Damaged:
            continue
        items.append(
            Item(stage, name, written, {name: size} | {blob: blobs[blob][0] for blob in listed if blob in blobs})
        )
    listed_files = {name for item in items for name in item.files}
    loose = [Item("in transit", n, when, {n: size}) for n, (size, when) in blobs.items() if n not in listed_files]
    damaged = [Item(_DAMAGED, name, when, {name: size}) for name, (size, when) in shared.listing(_DAMAGED).items()]
    if limits is None:
        return Contents(items + loose + damaged)
    shared.clear_partials()
    parts = _select(items + damaged, limits), _select(loose, Limits(min(1, 1 if limits.days is None else limits.days)))
    contents = Contents(parts[0].kept + parts[1].kept, parts[0].removed + parts[1].removed)
    needed = {name for item in contents.kept for name in item.files}
    for name in dict.fromkeys(name for item in contents.removed for name in item.files if name not in needed):
        shared.remove(name)
    return contents
