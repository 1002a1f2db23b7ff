"""Installs a bundle on the board that it is for, and goes back to the one before.

A model's folder has `releases/NUMBER` and the link `current`. That link is all the state there is, and moving it is
the last step, so nothing that fails or is killed before can touch the running version.
"""

import contextlib
import os
import shutil
from typing import List, Optional

from ..base.atomic import flush, locked, remove_tree
from ..base.child import Json, Progress
from ..base.errors import Error
from ..base.trt import RTX
from ..builders import trtexec
from ..formats import manifest
from ..targets.probe import probe, require_complete
from ..verify import verify
from .machine import has_bindings
from .record import describe_files, files_in

_KEPT = 4  # the current release and three to go back to


def deploy(bundle: str, home: str, policy: Json, progress: Progress) -> Json:
    """`policy` has `strict` and `allow_untrained`, as `verify` takes them."""
    releases, staged = os.path.join(home, "releases"), os.path.join(home, ".partial")
    os.makedirs(releases, exist_ok=True)
    with locked(home, lambda: progress("waiting for another deployment")):
        current = _current(home)
        remove_tree(staged)
        try:
            shutil.copytree(bundle, staged)
            for name in files_in(staged):
                flush(os.path.join(staged, name))
            _require_working(staged, "the bundle", policy, progress)
            if current is not None and _is_same(staged, _release(home, current)):
                return _state(home, current, False)
            for abandoned in [number for number in _numbers(home) if number > (current or 0)]:
                remove_tree(_release(home, abandoned))  # rolled back from, or never switched to
            number = (current or 0) + 1
            for folder, _, _ in os.walk(staged):
                flush(folder)
            os.rename(staged, _release(home, number))
            flush(releases)
        except shutil.Error as error:
            fix = "free some space on the board, or name another `deploy` folder in the hosts file"
            raise Error(f"cannot copy the bundle to {home}", [("cause", str(error.args[0][0][2]))], fix) from error
        finally:
            remove_tree(staged)
        _switch(home, number)
        for old in _numbers(home)[:-_KEPT]:
            remove_tree(_release(home, old))
        return _state(home, number, True)


def roll_back(home: str, policy: Json, progress: Progress) -> Json:
    """The older release is tried like a new one: the board's TensorRT may have changed since."""
    if not os.path.isdir(home):
        raise Error(f"nothing is deployed in {home}", fix="deploy a bundle first")
    with locked(home, lambda: progress("waiting for another deployment")):
        older = [number for number in _numbers(home) if number < (_current(home) or 0)]
        if not older:
            raise Error(f"{home} has no earlier release to go back to", fix="deploy the bundle that you want")
        _require_working(_release(home, older[-1]), "the earlier release", policy, progress)
        _switch(home, older[-1])
        return _state(home, older[-1], True)


def _require_working(bundle: str, shown_as: str, policy: Json, progress: Progress) -> None:
    content = manifest.read(bundle)
    flavor = content["engine"]["flavor"]
    progress("verifying it against the board's own TensorRT and GPU, and loading it")
    live = probe(None, flavor)._replace(unlisted_gpus=tuple(content["target"].get("unlisted_gpus") or ()))
    require_complete(live)
    in_python = flavor == RTX or has_bindings(live)
    error = verify(bundle, live, load=in_python, **policy)._replace(path=shown_as).error()
    if error:
        raise error
    if not in_python:
        plugins = [os.path.join(bundle, plugin["file"]) for plugin in content["plugins"]]
        engine = os.path.join(bundle, manifest.ENGINE)
        trtexec.trial_load(str(live.tensorrt), engine, plugins, content["engine"], progress)


def _release(home: str, number: int) -> str:
    return os.path.join(home, "releases", f"{number:04}")


def _numbers(home: str) -> List[int]:
    names = os.listdir(os.path.join(home, "releases")) if os.path.isdir(os.path.join(home, "releases")) else []
    return sorted(int(name) for name in names if name.isdecimal())


def _current(home: str) -> Optional[int]:
    link = os.path.join(home, "current")
    if not os.path.lexists(link):
        return max(_numbers(home), default=None)  # someone removed the link; what is there is still worth keeping
    folder, name = os.path.split(os.path.realpath(link))
    if not os.path.islink(link) or folder != os.path.realpath(os.path.join(home, "releases")) or not name.isdecimal():
        raise Error(
            f"{link} was not made by `deploy`", fix="move it, or name another `deploy` folder in the hosts file"
        )
    return int(name)


def _is_same(staged: str, release: str) -> bool:
    is_linked = os.path.islink(os.path.join(os.path.dirname(staged), "current"))
    return is_linked and describe_files(staged) == describe_files(release)


def _switch(home: str, number: int) -> None:
    link = os.path.join(home, ".next")
    with contextlib.suppress(FileNotFoundError):
        os.unlink(link)
    os.symlink(os.path.relpath(_release(home, number), home), link)
    os.replace(link, os.path.join(home, "current"))
    flush(home)


def _state(home: str, number: int, changed: bool) -> Json:
    digest = manifest.read_with_digest(_release(home, number))[1]
    return {"current": os.path.join(home, "current"), "release": number, "manifest_sha256": digest, "changed": changed}
