import concurrent.futures
import json
import os
import time
from pathlib import Path

import pytest

from trtbuild.board.base.workspace import run_folder
from trtbuild.store.cache import Cache
from trtbuild.store.debris import tidy_run
from trtbuild.store.journal import Journal
from trtbuild.store.upkeep import Limits, tend_folder


def use(name, days_ago=0):
    entry = Cache(Path("cache"), Journal(), "").stage(
        "export", {"name": name}, lambda f: {"n": (f / "x").write_text("x" * 10**5)}
    )
    if days_ago:
        os.utime(entry.home, (time.time() - days_ago * 86400,) * 2)
    return entry.home


def test_it_shows_and_prunes_by_last_use(cli):
    def cache(*arguments):
        return json.loads(cli("cache", "--json", *arguments).stdout)

    homes = [use(name, days) for name, days in enumerate((40, 30, 5, 1))]
    use(0)
    Path("cache/stages/export/notes.txt").write_text("mine")
    assert cache()["kinds"]["export"]["entries"] == 4 == cache("--prune")["entries"]
    assert cache("--prune", "--older-than", 10)["removed"]["entries"] == 1
    assert 2e5 < cache("--prune", "--max-size", "250K")["size"] < 25e4
    assert [home.exists() for home in homes] == [True, False, False, True]
    assert "removed" in cli("cache", "--prune", "--older-than", 0).stdout
    assert sorted(path.name for path in Path("cache").rglob("*") if path.is_file()) == ["notes.txt", "use.lock"]


@pytest.mark.parametrize("arguments", [("--older-than", 1), ("--prune", "--max-size", "lots")])
def test_wrong_usage_removes_nothing(cli, arguments):
    home = use("old", 9)
    assert "fix" in cli("cache", *arguments, code=2).stderr and home.exists()


def test_pruning_waits_for_the_builds():
    home = use("old", 9)
    with concurrent.futures.ThreadPoolExecutor() as threads:
        with tidy_run(Path("cache")):
            pruning = threads.submit(tend_folder, Path("cache"), Limits(days=0))
            assert concurrent.futures.wait([pruning], 0.3).not_done and home.exists()
        assert pruning.result().removed and not home.exists()


def test_only_the_folders_of_dead_runs_are_cleared():
    for name in ("build-engine-run-my-notes/a.txt", "build-engine-run-deadbeef/build-engine.lock"):
        Path("tmp", name).parent.mkdir(parents=True)
        Path("tmp", name).touch()
    with run_folder(Path("tmp")) as first, run_folder(Path("tmp")) as second:
        assert set(os.listdir("tmp")) == {first.name, second.name, "build-engine-run-my-notes"}
    assert os.listdir("tmp") == ["build-engine-run-my-notes"]
