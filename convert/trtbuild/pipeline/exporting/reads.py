"""Keys an export by the files that the model's code read, which are known only once it has run.

Each export records those files' digests. If they no longer hold, the same files' present digests extend the key, and
so on until an export fits or there is none. No entry is ever replaced, so checkouts can share one cache.
"""

from dataclasses import replace
from pathlib import Path

from ...store.cache import Cache, Json
from ...store.digests import digest_of
from ...store.journal import Journal

KEY = "a file that the model's code reads"


class _Absent(Exception):
    pass


def present_digests(cache: Cache, folder: Path, names: list[str]) -> dict[str, str | None]:
    return {name: cache.hash(folder / name).sha256 if (folder / name).is_file() else None for name in names}


def fitting_key(cache: Cache, stage: str, inputs: Json, folder: Path) -> Json:
    """`inputs`, extended to the key of an entry whose `reads` still hold, or else to one that is free."""

    def absent(_folder: Path) -> Json:
        raise _Absent

    quiet = replace(cache, journal=Journal(), force=False, dry_run=False, scope=f"{cache.scope} reads")
    key = {**inputs, KEY: ""}
    while True:
        try:
            recorded = quiet.stage(stage, key, absent).result["reads"]
        except _Absent:
            return key
        present = present_digests(cache, folder, list(recorded))
        if present == recorded:
            return key
        key = {**inputs, KEY: digest_of([key[KEY], present])}
