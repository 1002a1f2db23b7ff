import os
import shutil
from pathlib import Path

import pytest

from trtbuild.board.builders.timing_cache import timing_cache
from trtbuild.board.targets.machine import Machine

ORIN = {"tensorrt": "8.6.13.3", "compute_capability": "8.7", "gpu": "Orin", "cuda": "11.4", "driver": None}


def use(machine, adding=b""):
    said = []
    with timing_cache("cache", Machine("tensorrt", **machine), said.append) as cache:
        cache.save(cache.data + adding)
    return cache, " ".join(said)


def test_a_cache_of_random_bytes_is_set_aside_and_replaced():
    path, noise = Path(use(ORIN, b"old")[0].path), os.urandom(999)
    path.write_bytes(noise)
    cache, said = use(ORIN, b"new")
    assert (cache.state, cache.data) == ("cold", b"") and "warning" in said
    assert Path(f"{path}.bad").read_bytes() == noise and use(ORIN)[0].data == b"new"


@pytest.mark.parametrize("change", [{"tensorrt": "8.6.12.4"}, {"compute_capability": "7.2"}, {"gpu": "Orin NX"}])
def test_caches_are_never_merged_across_gpus_or_versions(change):
    ours, theirs = use(ORIN, b"ours")[0], use(ORIN | change, b"theirs")[0]
    assert theirs.data == b"" and use(ORIN)[0].data == b"ours"
    shutil.copy(theirs.path, ours.path)
    assert use(ORIN)[0].data == b""
