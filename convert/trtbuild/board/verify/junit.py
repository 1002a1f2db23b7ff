"""Verifications as a JUnit report: a suite for each input, a case for each check."""

import os
import re
from typing import Sequence
from xml.etree import ElementTree

from ..base.check import FAIL, SKIPPED, Check
from ..base.errors import UsageError
from ..base.files import open_regular
from .result import Verification

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def check_destination(path: str) -> None:
    """`--junit *.engine` must not cost the first engine, so only an earlier report is replaced."""
    if os.path.isfile(path) and os.path.getsize(path):
        with open_regular(path) as file:
            if b"<testsuite" not in file.read(4096):
                raise UsageError(f"{path} exists and is not a JUnit report", fix="give --junit a name for the report")


def junit_report(results: Sequence[Verification]) -> bytes:
    """The report is green exactly where the exit code is 0: what leaves the answer open is an error in it."""
    root = ElementTree.Element("testsuites", name="build-engine verify")
    for result in results:
        suite = ElementTree.SubElement(root, "testsuite", name=_clean(result.path))
        for check in result.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=_clean(result.path), name=_clean(check.id))
            if check in result.obstacles:
                _add_outcome(case, "failure" if check.status == FAIL else "error", check)
            elif check.status == SKIPPED:
                _add_outcome(case, "skipped", check)
    for element in (root, *root):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    return ('<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n").encode()


def _add_outcome(case: ElementTree.Element, tag: str, check: Check) -> None:
    outcome = ElementTree.SubElement(case, tag, message=_clean(check.detail))
    values = {"expected": check.expected, "actual": check.actual, "tensorrt": check.tensorrt_error, "fix": check.fix}
    outcome.text = _clean("\n".join(f"{label}: {value}" for label, value in values.items() if value))
