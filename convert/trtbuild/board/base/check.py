"""The result of one check."""

from typing import Any, Dict, Iterable, List, NamedTuple, Optional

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


def result(check: str, status: str, expected: Optional[str], actual: str, fix: Optional[str] = None) -> Check:
    """A check of the build. What it found needs no other wording."""
    return Check(check, status, actual, expected, actual, fix)


def skipped(check: str, why: str, fix: Optional[str] = None) -> Check:
    return result(check, SKIPPED, None, why, fix)


def to_records(checks: Iterable[Check]) -> List[Dict[str, Any]]:
    """As a manifest lists them, and as they pass between processes."""
    return [{key: getattr(check, key) for key in ("id", "status", "expected", "actual", "fix")} for check in checks]


def from_records(records: Iterable[Dict[str, Any]]) -> List[Check]:
    return [result(r["id"], r["status"], r.get("expected"), r.get("actual") or "", r.get("fix")) for r in records]


def require_no_failure(checks: Iterable[Check]) -> None:
    failed = [check for check in checks if check.status == FAIL]
    if failed:
        details = [(check.id, f"{check.actual}\nexpected {check.expected}") for check in failed]
        fixes = dict.fromkeys(check.fix for check in failed if check.fix)
        if len(fixes) > 1:
            fixes = dict.fromkeys(f"{check.id}: {check.fix}" for check in failed if check.fix)
        names = " and ".join(check.id for check in failed)
        raise Error(f"the {names} check{'s' * (len(failed) > 1)} failed", details, "\n".join(fixes) or None)
