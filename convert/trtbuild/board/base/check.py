"""The result of one check."""

from typing import Any, Dict, NamedTuple, Optional

from .errors import Error, UnavailableError

PASS = "pass"
FAIL = "fail"
UNKNOWN = "unknown"  # an answer is needed and cannot be had
SKIPPED = "skipped"  # there is nothing to go on, or it was not asked for


class Check(NamedTuple):
    id: str
    status: str
    detail: str  # what was found, as a phrase that stands alone
    expected: Optional[str] = None
    actual: Optional[str] = None
    fix: Optional[str] = None
    tensorrt_error: Optional[str] = None  # what TensorRT would probably have said instead

    def to_json(self) -> Dict[str, Any]:
        return dict(self._asdict())


def from_error(check: str, error: Error) -> Check:
    status = UNKNOWN if isinstance(error, UnavailableError) else FAIL
    return Check(check, status, error.message + "".join(f": {text}" for _, text in error.details), fix=error.fix)
