"""Installs a bundle on the board that it is for, and goes back to the one before.

A model's folder has `releases/NUMBER` and the link `current`. That link is all the state there is, and moving it is
the last step, so nothing that fails or is killed before can touch the running version. What the GPU checks
found during a deployment is kept as `releases/NUMBER.check.json`, since no samples stay to repeat them with.
"""

import contextlib
import filecmp
import os
import shutil
from typing import List, Optional

from ..base.atomic import flush, locked, remove_tree, write_atomically
from ..base.check import PASS
from ..base.child import Progress
from ..base.errors import Error, UnavailableError
from ..base.json_types import Json
from ..formats import check_record, manifest, samples_file
from ..verify.record import GPU_PARITY
from . import recording
from .admission import Admitted, ChecksFailedError, Policy, admit
from .record import describe_files, files_in

_KEPT = 4  # the current release and three to go back to
_ELSEWHERE = "name another folder: `deploy` in the hosts file, or --into on the board itself"


def deploy(bundle: str, home: str, policy: Policy, progress: Progress) -> Json:
    """The bundle's samples are used if they lie beside it, and are not installed."""
    releases = os.path.join(home, "releases")
    staged = os.path.join(home, ".partial")
    os.makedirs(releases, exist_ok=True)
    with locked(home, lambda: progress("waiting for another deployment")):
        current = _current(home)
        remove_tree(staged)
        try:
            shutil.copytree(bundle, staged)
            for name in files_in(staged):
                flush(os.path.join(staged, name))
            admitted = admit(staged, "the bundle", _samples(bundle), policy, progress)
            if current is not None and _is_same(staged, _release(home, current)):
                _keep_checks(home, current, admitted)
                return _state(home, current, False, admitted)
            for abandoned in [number for number in _numbers(home) if number > (current or 0)]:
                _remove(home, abandoned)  # rolled back from, or never switched to
            number = (current or 0) + 1
            for folder, _, _ in os.walk(staged):
                flush(folder)
            os.rename(staged, _release(home, number))
            _keep_checks(home, number, admitted)
            flush(releases)
        except shutil.Error as error:
            fix = f"free some space on the board, or {_ELSEWHERE}"
            raise Error(f"cannot copy the bundle to {home}", [("cause", str(error.args[0][0][2]))], fix) from error
        finally:
            remove_tree(staged)
        _switch(home, number)
        for old in _numbers(home)[:-_KEPT]:
            _remove(home, old)
        return _state(home, number, True, admitted)


def roll_back(home: str, policy: Policy, progress: Progress) -> Json:
    """The older release is tried like a new one: the board's TensorRT may have changed since."""
    if not os.path.isdir(home):
        raise Error(f"nothing is deployed in {home}", fix="deploy a bundle first")
    with locked(home, lambda: progress("waiting for another deployment")):
        older = [number for number in _numbers(home) if number < (_current(home) or 0)]
        if not older:
            raise Error(f"{home} has no earlier release to go back to", fix="deploy the bundle that you want")
        number = older[-1]
        release = _release(home, number)
        try:
            admitted = admit(release, "the earlier release", _samples(release), policy, progress, _was_checked(release))
        except ChecksFailedError as failure:
            recording.record(release, failure.checked)
            raise
        _keep_checks(home, number, admitted)
        _switch(home, number)
        return _state(home, number, True, admitted)


def _samples(bundle: str) -> Optional[str]:
    try:
        return samples_file.find(bundle, manifest.read(bundle))
    except UnavailableError:
        return None


def _checks_of(release: str) -> str:
    return f"{release}.{manifest.RECORD}"


def _keep_checks(home: str, number: int, admitted: Admitted) -> None:
    """A signed bundle gets no record of its own: the board has no key, and `--key` fails a record that is unsigned."""
    if not (admitted.checked and admitted.answers_checked):
        return
    release = _release(home, number)
    data = recording.encode(admitted.checked)
    write_atomically(_checks_of(release), data)
    if not any(os.path.exists(os.path.join(release, name)) for name in manifest.UNLISTED if name != manifest.MANIFEST):
        write_atomically(os.path.join(release, manifest.RECORD), data)


def _was_checked(release: str) -> bool:
    try:
        record, _ = check_record.read(_checks_of(release), check_record.subject(*manifest.read_with_digest(release)))
    except Error:
        return False
    return any(check["id"] == GPU_PARITY and check["status"] == PASS for check in record["checks"])


def _remove(home: str, number: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_checks_of(_release(home, number)))
    remove_tree(_release(home, number))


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
        raise Error(f"{link} was not made by `deploy`", fix=f"move it, or {_ELSEWHERE}")
    return int(name)


def _is_same(staged: str, release: str) -> bool:
    if not os.path.islink(os.path.join(os.path.dirname(staged), "current")):
        return False
    new = describe_files(staged)
    present = describe_files(release)
    if manifest.RECORD not in new and _is_own_record(release):
        del present[manifest.RECORD]
    return new == present


def _is_own_record(release: str) -> bool:
    try:
        return filecmp.cmp(os.path.join(release, manifest.RECORD), _checks_of(release), shallow=False)
    except FileNotFoundError:
        return False


def _switch(home: str, number: int) -> None:
    link = os.path.join(home, ".next")
    with contextlib.suppress(FileNotFoundError):
        os.unlink(link)
    os.symlink(os.path.relpath(_release(home, number), home), link)
    os.replace(link, os.path.join(home, "current"))
    flush(home)


def _state(home: str, number: int, changed: bool, admitted: Admitted) -> Json:
    return {
        "current": os.path.join(home, "current"),
        "release": number,
        "manifest_sha256": manifest.read_with_digest(_release(home, number))[1],
        "changed": changed,
        "answers_checked": admitted.answers_checked,
    }
