"""The errors a user can meet, one class per exit code."""

import errno
import os
from typing import Any, Dict, Optional, Sequence, Tuple

from .redaction import without_secrets


class Error(Exception):
    """A build or a check failed. Says what is wrong, the values involved and the next step."""

    exit_code = 1

    def __init__(self, message: str, details: Sequence[Tuple[str, str]] = (), fix: Optional[str] = None) -> None:
        self.message = without_secrets(message)
        self.details = [(label, without_secrets(text)) for label, text in details]
        self.fix = fix and without_secrets(fix)
        super().__init__(self.message)

    def __str__(self) -> str:
        rows = self.details + ([("fix", self.fix)] if self.fix else [])
        width = max([8] + [len(label) for label, _ in rows]) + 2
        indent = "\n" + " " * (width + 2)
        return "\n".join([self.message] + ["  " + k.ljust(width) + v.replace("\n", indent) for k, v in rows])

    def to_json(self) -> Dict[str, Any]:
        return {"message": self.message, "details": self.details, "fix": self.fix, "exit_code": self.exit_code}


class UsageError(Error):
    """Wrong usage, or a wrong recipe."""

    exit_code = 2


class UnavailableError(Error):
    """Cannot be done or decided here: no GPU, board or toolchain, or a needed field is unreadable."""

    exit_code = 3


def from_json(data: Dict[str, Any]) -> Error:
    kind = {2: UsageError, 3: UnavailableError}.get(data["exit_code"], Error)
    return kind(data["message"], data["details"], data["fix"])


_OS_FIXES = {
    errno.ENOSPC: "free some space on that disk, or choose a folder on another one",
    errno.EDQUOT: "free some of your disk quota, or choose a folder on another disk",
    errno.EROFS: "choose a folder that can be written to",
    errno.EACCES: "change its permissions, or choose another path",
    errno.EPERM: "change its permissions, or choose another path",
    errno.ENOENT: "check the path",
    errno.ENOTDIR: "a part of that path is a file; choose another path",
    errno.EEXIST: "a file is in the way; move it, or choose another path",
    errno.EISDIR: "name a file, not a folder",
}


def from_os_error(error: OSError) -> Error:
    cause = error.strerror or str(error)
    where = "{}: ".format(error.filename) if error.filename else ""
    return Error(where + cause, fix=_OS_FIXES.get(error.errno or 0))


def as_error(error: Exception, what: str = "") -> Error:
    """`what` names work whose libraries may raise anything. Without it, an unforeseen exception is our own fault."""
    if isinstance(error, (Error, OSError)):
        return error if isinstance(error, Error) else from_os_error(error)
    cause = [("cause", "{}: {}".format(type(error).__name__, error))]
    if isinstance(error, MemoryError):
        return Error("there is not enough memory", cause, "use a smaller input or batch, or a machine with more memory")
    if what:
        return Error(what + " failed", cause)
    if os.environ.get("BUILD_ENGINE_DEBUG"):
        raise error
    fix = "report it, with what the same command prints under BUILD_ENGINE_DEBUG=1"
    return Error("build-engine met a fault of its own", cause, fix)


def worst_exit_code(codes: Sequence[int]) -> int:
    """The exit code of several results together: wrong usage, then a failure, then "undecided"."""
    return next((code for code in (2, 1, 3) if code in codes), 0)
