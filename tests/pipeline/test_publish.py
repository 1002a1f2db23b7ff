"""A new engine is hashed once, and its copies are compared with it. No damage may slip through that."""

import builtins
import hashlib
import io
import os
import shutil
from pathlib import Path

import pytest

from support.graphs import small_cnn, write_recipe
from trtbuild.board.base import hashing
from trtbuild.pipeline.matrix import build_matrix
from trtbuild.stages.context import Options
from trtbuild.store.digests import hash_file

CHUNK = hashing._CHUNK


def flip(path, at=-100):
    data = bytearray(Path(path).read_bytes())
    data[at] ^= 1
    Path(path).write_bytes(data)


@pytest.mark.parametrize("size", [1, CHUNK - 1, CHUNK, 2 * CHUNK + 1])
def test_only_the_very_same_bytes_are_a_copy(size):
    data = os.urandom(size)
    assert hashing.write_hashed("first", data) == hashlib.sha256(data).hexdigest()
    first, copy = hash_file(Path("first"), Path("memory")), Path("copy")
    assert not first.is_copied_at(copy)
    for other in (data, data[:-1], data + b"\0", data[:-1] + bytes([data[-1] ^ 1]), b""):
        copy.write_bytes(other)
        assert first.is_copied_at(copy) == (other == data)


def test_a_disk_that_keeps_other_bytes_is_an_error(monkeypatch):
    class Faulty(io.BytesIO):
        def write(self, data):
            return super().write(bytes(data)[:-1])

    with monkeypatch.context() as patch, pytest.raises(OSError, match="does not give back"):
        patch.setattr(builtins, "open", lambda *_: Faulty())
        hashing.write_hashed("engine", bytes(2 * CHUNK + 1))


@pytest.mark.parametrize("damaged", ["the copy", "the cached file"])
def test_a_new_engine_that_is_damaged_on_its_way_is_not_published(monkeypatch, damaged):
    copy = shutil.copyfile

    def faulty(source, destination):
        if source.endswith(".engine") and damaged == "the cached file":
            flip(source)
        copy(source, destination)
        if source.endswith(".engine") and damaged == "the copy":
            flip(destination)

    small_cnn()
    monkeypatch.setattr(shutil, "copyfile", faulty)
    (report,) = build_matrix([Path(write_recipe("checks: false"))], Options())
    assert report.exit_code == 1 and "bytes changed after the build" in str(report.targets[0].error)
    assert not Path("artifacts/net/rtx").exists()
