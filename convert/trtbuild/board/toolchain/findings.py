"""What an audit found, as checks."""

from typing import List, Optional, Sequence

from ..base.check import Check, result
from ..base.errors import Error

_SHOWN = 6


def judge(name: str, expected: str, faults: Sequence[str], fix: str, actual: str = "") -> Check:
    """A pass if there are no faults."""
    if not faults:
        return result("plugin-" + name, "pass", expected, actual or expected)
    return result("plugin-" + name, "fail", expected, "\n".join(abridge(faults)), fix)


def skipped(name: str, expected: str, reason: str, fix: Optional[str]) -> Check:
    return result("plugin-" + name, "skipped", expected, reason, fix)


def abridge(lines: Sequence[str]) -> List[str]:
    unique = list(dict.fromkeys(lines))
    return unique[:_SHOWN] + ([f"and {len(unique) - _SHOWN} more"] if len(unique) > _SHOWN else [])


def require_passed(findings: Sequence[Check], what: str) -> None:
    failed = [finding for finding in findings if finding.status == "fail"]
    if failed:
        raise Error(
            f"{what} failed the plugin audit",
            [(each.id[len("plugin-") :], f"{each.actual}\nexpected: {each.expected}") for each in failed],
            "\n".join(dict.fromkeys(str(each.fix) for each in failed)),
        )
