"""Is this file a whole, plain plan?"""

import json
import zlib
from typing import Iterator

from ..base.check import FAIL, PASS, UNKNOWN, Check
from ..base.files import open_regular
from ..formats.plan import Inspection, archive
from ..formats.plan.header import RECOPY
from ..formats.plan.locate import ULTRALYTICS
from ..formats.plan.window import Window


def check_integrity(plan: Inspection) -> Iterator[Check]:
    if plan.header is None:
        yield Check("format", FAIL, f"it is {plan.description}", "plan", plan.looks_like or plan.kind, plan.fix)
        return
    yield Check("format", PASS, plan.description, "plan", plan.kind)
    if plan.wrapper == ULTRALYTICS:
        metadata = json.dumps(plan.metadata)
        shown = metadata if len(metadata) <= 200 else metadata[:200] + "..."
        detail = f"Ultralytics put {plan.offset:,} bytes of metadata before the plan, which TensorRT refuses: {shown}"
        yield Check("wrapper", FAIL, detail, "none", plan.wrapper, plan.fix)
    elif plan.wrapper:
        detail = f"the plan follows {plan.offset:,} bytes that cannot be checked, such as DriveWorks' header"
        fix = f"load it only with the program that wrote it, or {plan.fix}"
        yield Check("wrapper", UNKNOWN, detail, "none", plan.wrapper, fix)
    yield from plan.checks
    if plan.header.crc is not None and not plan.problems:
        yield _check_crc(plan, plan.header.crc)


def _check_crc(plan: Inspection, recorded: int) -> Check:
    crc = 0
    with open_regular(plan.path) as file:
        for chunk in Window(file).part(plan.offset, plan.declared_size).part(archive.HEADER_SIZE).chunks():
            crc = zlib.crc32(chunk, crc)
    expected = f"{recorded:08x}"
    actual = f"{crc:08x}"
    if crc == recorded:
        return Check("crc", PASS, f"CRC-32 {actual}, as its header says", expected, actual)
    detail = f"its header says CRC-32 {expected}, its content has {actual}: bytes changed after the build"
    return Check("crc", FAIL, detail, expected, actual, RECOPY)
