import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.needs import need
from support.plugin_projects import RTX, write_project
from trtbuild import UnavailableError, UsageError
from trtbuild.board.toolchain.build import build_plugins
from trtbuild.board.toolchain.sources import source_digest, stage_sources
from trtbuild.board.toolchain.spec import PluginSpec


@pytest.fixture
def repository(tmp_path):
    """Pinned at its first commit, which has a project in `trt/`. The second one breaks it."""
    write_project(tmp_path / "repository" / "trt")

    program = need("git", "compilers")

    def git(*arguments):
        command = [program, "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    git("add", ".")
    git("commit", "-m", "good")
    pinned = git("rev-parse", "HEAD")
    Path("repository/trt/tiny.cpp").write_text("broken")
    git("commit", "-am", "broken")
    return PluginSpec((tmp_path / "repository").as_uri(), commit=pinned, subdirectory="trt")


def test_a_git_source_is_built_at_its_pinned_commit(repository, headers):
    (plugin,) = build_plugins(repository._replace(headers=headers), RTX, "out", offline=True)
    assert plugin.record["creators"] == [{"name": "Tiny", "version": "2"}]


@pytest.mark.parametrize(
    ("change", "kind", "complaint"),
    [
        ({"commit": "1" * 40}, UsageError, "has no commit 1111"),
        ({"source": "file:///no/such/repository"}, UnavailableError, "cannot fetch"),
        ({"source": "https://example.invalid/plugins.git"}, UnavailableError, "cannot be fetched offline"),
        ({"subdirectory": ""}, UsageError, "holds no CMakeLists.txt"),
        ({"source": "nowhere", "commit": None}, UsageError, "nowhere does not exist"),
    ],
)
def test_a_source_that_cannot_be_had(repository, change, kind, complaint):
    with pytest.raises(kind, match=complaint):
        stage_sources(repository._replace(**change), "copy", offline=True)


def test_the_digest_covers_exactly_what_is_staged(tmp_path):
    spec = PluginSpec(write_project(tmp_path / "project"))
    first = source_digest(spec)
    for clutter in (".git/HEAD", "build/CMakeCache.txt", "build/libtiny.so"):
        Path("project", clutter).parent.mkdir(exist_ok=True)
        Path("project", clutter).write_text("x")
    os.symlink(".", "project/loop")
    os.mkfifo("project/pipe")
    assert source_digest(spec) == source_digest(stage_sources(spec, "copy")) == first
    assert sorted(os.listdir("copy")) == ["CMakeLists.txt", "tiny.cpp"]

    Path("outside.h").write_text("1")
    os.symlink("../outside.h", "project/linked.h")
    linked = source_digest(spec)
    Path("outside.h").write_text("2")
    edited = source_digest(spec)
    shutil.move("project/tiny.cpp", "project/tiny2.cpp")
    assert len({first, linked, edited, source_digest(spec)}) == 4
