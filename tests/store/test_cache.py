import os
import shutil
from pathlib import Path

import pytest

from trtbuild import Error
from trtbuild.store import digests
from trtbuild.store.cache import Cache
from trtbuild.store.journal import Journal


def run(force=False, fail=False, **inputs):
    def make(folder):
        (folder / "out").write_text(str(inputs))
        if fail:
            raise Error("it failed")
        return {"warnings": ["mind this"]}

    cache = Cache(Path("cache"), Journal(), "recipe", force)
    entry = cache.stage("stage", inputs, make)
    assert (entry.folder / "out").read_text() == str(inputs)
    assert cache.journal.warnings == ["mind this"]
    return entry, (cache.journal.steps[0].outcome, cache.journal.steps[0].reason)


def test_it_says_what_it_reused_and_why_it_rebuilt():
    assert run(a=1, b=1)[1] == ("built", "first build")
    assert run(a=1, b=1)[1] == ("reused", "")
    assert run(a=1, b=2)[1] == ("built", "b changed")
    assert run(a=1, b=1)[1] == ("reused", "")
    entry, outcome = run(a=1, b=1, force=True)
    assert outcome == ("built", "--force")
    shutil.rmtree(entry.home)
    assert run(a=1, b=1)[1] == ("built", "no longer in the cache")


@pytest.mark.parametrize(
    "damage",
    [
        lambda home: (home / "files/out").write_text("{'a': 22}"),
        lambda home: (home / "files/out").unlink(),
        lambda home: (home / "entry.sealed").write_text("[1"),
        lambda home: (path := home / "entry.sealed").write_bytes(path.read_bytes().replace(b"mind", b"kind")),
    ],
)
def test_a_damaged_entry_is_rebuilt(damage):
    damage(run(a=1)[0].home)
    assert run(a=1)[1] == ("built", "the cached copy was damaged")


def test_a_failure_leaves_nothing():
    with pytest.raises(Error):
        run(a=1, fail=True)
    assert not list(Path("cache").rglob("out"))


def test_a_remembered_digest_does_not_survive_an_edit_that_keeps_size_and_time(monkeypatch):
    monkeypatch.setattr(digests, "_COARSEST_TIMESTAMP_NS", -(10**12))
    path = Path("weights")
    path.write_bytes(bytes(1 << 20))
    first, status = digests.hash_file(path, Path("memory")), path.stat()
    assert len(os.listdir("memory")) == 1
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"\1" * (1 << 20))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests.hash_file(path, Path("memory")).sha256 != first.sha256
    with pytest.raises(Error, match="changed during the build"):
        first.require_unchanged()
