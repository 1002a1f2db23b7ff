"""Writes what a later `check` found into its bundle. The manifest and its signature stay as they are."""

import contextlib
import hashlib
import os
import time
from typing import Any, NamedTuple, Optional

from ..base.atomic import write_atomically
from ..base.check import to_records
from ..base.child import Json
from ..base.errors import Error
from ..formats import check_record, dsse, manifest
from ..verify import Verification


class Checked(NamedTuple):
    found: Verification
    ran: Optional[Json] = None  # a record's `subject` and `machine`; None if the bundle was refused before it ran


def record(folder: str, checked: Checked, key: Any = None) -> None:
    """Replaces any earlier record. A crash between the two files leaves a record that is not signed."""
    assert checked.ran
    if check_record.subject(*manifest.read_with_digest(folder)) != checked.ran["subject"]:
        raise Error(f"{folder} changed while it was being checked", fix="try again when its build has ended")
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    content = {"format": check_record.FORMAT, "created": created, "checks": to_records(checked.found.checks)}
    data = manifest.encode({**content, **checked.ran})
    _remove(folder, manifest.RECORD_SIGNATURE)
    write_atomically(os.path.join(folder, manifest.RECORD), data)
    if key is not None:
        sign_record(folder, hashlib.sha256(data).hexdigest(), key)


def sign_record(folder: str, digest: str, key: Any) -> None:
    envelope = dsse.attest(check_record.covered(digest), check_record.PREDICATE_TYPE, {}, key)
    write_atomically(os.path.join(folder, manifest.RECORD_SIGNATURE), envelope)


def withdraw(folder: str) -> bool:
    """Removes the record, and tells whether there was one."""
    _remove(folder, manifest.RECORD_SIGNATURE)
    return _remove(folder, manifest.RECORD)


def _remove(folder: str, name: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(folder, name))
        return True
    return False
