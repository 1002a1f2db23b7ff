import hashlib
import os
from pathlib import Path

import pytest

from trtbuild.board.base.sealed import read_record, read_sealed, write_record


def test_a_record_opens_only_for_its_owner():
    write_record("cache/record", ["stage", 1], {"size": 3})
    assert read_record("cache/record", ["stage", 1]) == {"size": 3}
    assert read_record("cache/record", ["stage", 2]) is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes().replace(b": 3}", b": 4}")),
        lambda path: path.write_text('{"size": 3, "seal": "of an earlier release"}'),
        lambda path: (path.unlink(), path.mkdir()),
        lambda path: (path.unlink(), os.mkfifo(path)),
        Path.unlink,
    ],
)
def test_anything_else_is_a_miss(damage):
    write_record("cache/record", "key", {"size": 3})
    damage(Path("cache/record"))
    assert read_record("cache/record", "key") is None


def test_the_timing_caches_of_earlier_releases_still_open():
    Path("old").write_bytes(hashlib.sha256(b'["8.5.2.2", "8.7"]timings').digest() + b"timings")
    assert read_sealed("old", ["8.5.2.2", "8.7"]) == b"timings"
