"""A plugin project's files: which they are, their digest, and a private copy to build from."""

import hashlib
import os
import shutil
import tempfile
from typing import Iterator, List, Tuple

from ..base.errors import Error, UnavailableError, UsageError
from ..formats.manifest import sha256_file
from .process import run
from .spec import PluginSpec, validate

_NOT_SOURCE = (".git", "CMakeCache.txt", "CMakeFiles", "__pycache__")
_MARKS_GENERATED_FOLDER = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG")


def source_digest(spec: PluginSpec) -> str:
    """Of names, contents and execute bits, so it is the same wherever the folder is."""
    if spec.commit:
        return "git:" + spec.commit.lower()
    if spec.is_prebuilt:
        return sha256_file(spec.source)
    digest = hashlib.sha256()
    for name in _project_files(spec.source, spec):
        path = os.path.join(spec.source, name)
        digest.update(os.fsencode(f"{name}\0{sha256_file(path)}{os.stat(path).st_mode & 0o100}\0"))
    return digest.hexdigest()


def stage_sources(spec: PluginSpec, folder: str, offline: bool = False) -> PluginSpec:
    """Copies or fetches the source into `folder`, and returns the spec that builds it from there.

    A build sees this copy alone. So it cannot write into the original, and a relative path cannot lead it to a
    file that the digest leaves out.
    """
    validate(spec)
    if spec.is_prebuilt:
        os.makedirs(folder, exist_ok=True)
        return spec._replace(source=shutil.copy(spec.source, folder))
    with tempfile.TemporaryDirectory(prefix="build-engine-") as checkout:
        if spec.commit:
            _fetch(spec.source, spec.commit.lower(), checkout, offline)
        origin = checkout if spec.commit else spec.source
        for name in _project_files(origin, spec):
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            copy = shutil.copy(os.path.join(origin, name), os.path.join(folder, name))
            os.chmod(copy, os.stat(copy).st_mode | 0o200)
    return spec._replace(source=folder, commit=None)


def _project_files(folder: str, spec: PluginSpec) -> List[str]:
    if not os.path.isdir(folder):
        raise UsageError(f"the plugin source {folder} does not exist", fix="name a CMake project's folder, or a .so")
    if not os.path.isfile(os.path.join(folder, spec.subdirectory, "CMakeLists.txt")):
        raise UsageError(
            f"{os.path.join(spec.source, spec.subdirectory)} holds no CMakeLists.txt",
            fix="name the CMake project's own folder, or set `subdirectory` to where it is within the source",
        )
    return list(_walk(folder, "", ()))


def _walk(root: str, inside: str, parents: Tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(os.path.join(root, inside))
    if real in parents:  # a link back to a folder above
        return
    for entry in sorted(set(os.listdir(real)).difference(_NOT_SOURCE)):
        path = os.path.join(real, entry)
        if os.path.isfile(path):
            yield os.path.join(inside, entry)
        elif os.path.isdir(path) and not any(os.path.exists(os.path.join(path, m)) for m in _MARKS_GENERATED_FOLDER):
            yield from _walk(root, os.path.join(inside, entry), (*parents, real))


def _fetch(url: str, commit: str, folder: str, offline: bool) -> None:
    if not shutil.which("git"):
        raise UnavailableError(f"git is needed to fetch {url}", fix="`apt install git`")
    if os.path.isdir(url):
        url = os.path.abspath(url)
    elif offline and not url.startswith("file://"):
        raise UnavailableError(f"{url} cannot be fetched offline", fix="build once online, or name a local clone")
    # The user's proxies, SSH agent and credentials apply. Variables that point git at another repository do not.
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in elsewhere}
    protocols = "file" if offline else "file:git:http:https:ssh"
    environment.update(GIT_TERMINAL_PROMPT="0", GIT_ALLOW_PROTOCOL=protocols, LC_ALL="C")

    def git(*arguments: str) -> str:
        """What went wrong, if anything."""
        ran = run(["git", "-c", "core.autocrlf=false", *arguments], folder, environment)
        return (ran.output.strip() or "git failed") if ran.status else ""

    trouble = git("init", "-q") or git("remote", "add", "--", "origin", url)
    if not trouble and git("fetch", "-q", "--depth=1", "origin", commit):  # not every server serves a lone commit
        trouble = git("fetch", "-q", "--tags", "origin")
    if trouble:
        raise UnavailableError(f"cannot fetch {url}", [("git", trouble)], "check the URL and your access to it")
    if git("checkout", "-q", "--detach", commit):
        raise UsageError(f"{url} has no commit {commit}", fix="pin a commit that has been pushed there")
    trouble = git("submodule", "-q", "update", "--init", "--recursive")
    if trouble:
        raise Error(f"cannot fetch the submodules of {url}", [("git", trouble)], "check your access to them")
