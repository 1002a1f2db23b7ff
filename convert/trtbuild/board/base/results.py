"""A check's result, as the manifest records it."""

from typing import Any, Dict, Optional, Sequence

from .errors import Error

Result = Dict[str, Any]


def result(check: str, status: str, expected: Optional[str], actual: str, fix: Optional[str] = None) -> Result:
    return {"id": check, "status": status, "expected": expected, "actual": actual, "fix": fix}


def skipped(check: str, why: str, fix: Optional[str] = None) -> Result:
    return result(check, "skipped", None, why, fix)


def require_no_failure(results: Sequence[Result]) -> None:
    failed = [found for found in results if found["status"] == "fail"]
    if failed:
        details = [(found["id"], f"{found['actual']}\nexpected {found['expected']}") for found in failed]
        fixes = dict.fromkeys(found["fix"] for found in failed if found["fix"])
        names = " and ".join(found["id"] for found in failed)
        raise Error(f"the {names} check{'s' * (len(failed) > 1)} failed", details, "\n".join(fixes) or None)
