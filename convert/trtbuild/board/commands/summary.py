"""The last lines of a build: the engine, its accuracy, and which checks did not run."""

import os
from typing import Iterator, List, Tuple

from ..base.check import PASS, SKIPPED, Check, from_records
from ..base.json_types import Json
from ..builders import dla
from ..formats import kit_index, manifest, quantization
from ..formats.accuracy import describe
from .output import print_table, say

_AGAINST_THE_MODEL = ("baseline", "source-parity", "parity", "fit", "gpu-parity", "gpu-detections")


def print_bundle(folder: str) -> None:
    content = manifest.read(folder)
    checks = from_records(content["checks"])
    say(f"done: {folder}" + (" (UNTRAINED WEIGHTS)" if content["untrained"] else ""))
    others = ", ".join(check.id for check in checks if check.status == PASS and check.id not in _AGAINST_THE_MODEL)
    sections: List[Tuple[str, List[str]]] = [
        ("engine", list(_engine(folder, content))),
        ("accuracy", list(_accuracy(content, checks))),
        ("rounding", _quantization(content)),
        ("tuning", _tuning(content)),
        ("dla", list(dla.describe(content["engine"]["dla"])) if content["engine"].get("dla") else []),
        ("passed", [others] if others else []),
        ("unknown", [f"{check.id}: {check.detail}" for check in checks if check.status not in (PASS, SKIPPED)]),
        ("not run", list(_not_run(content, checks))),
    ]
    _print_sections(sections)


def print_kit(folder: str) -> None:
    if "tuning" in kit_index.read_index(folder):
        say(f"kit: {folder} (it times variants: run `python3 {kit_index.PROGRAM} build` in it on the board,")
        say(f"  copy the {kit_index.TIMINGS} that it writes back into this folder, and run --tune again)")
        return
    say(f"kit: {folder} (no engine yet: run `python3 {kit_index.PROGRAM} build` in it on the board)")
    content = kit_index.read_index(folder)["order"]["manifest"]
    scored = [describe(content["accuracy"])] if content.get("accuracy") else []
    _print_sections([("accuracy", scored), ("rounding", _quantization(content))])
    found = dla.of_kit(folder)
    if found:
        _print_sections([("dla", list(dla.describe(found)))])


def _print_sections(sections: List[Tuple[str, List[str]]]) -> None:
    print_table([("" if at else label, line) for label, lines in sections for at, line in enumerate(lines)], "  ")


def _engine(folder: str, content: Json) -> Iterator[str]:
    engine = content["engine"]
    size = content["files"][manifest.ENGINE]["size"]
    yield f"{os.path.join(folder, manifest.ENGINE)}, {size / 1e6:.1f} MB, {engine['precision']}"
    yield f"for {engine['flavor']} {engine['version']} on GPU {', '.join(engine['compute_capabilities'])}"


def _quantization(content: Json) -> List[str]:
    record = (content.get("model") or {}).get("quantization")
    return list(quantization.describe(record, content["engine"]["precision"])) if record else []


def _tuning(content: Json) -> List[str]:
    record = content.get("tuning")
    if not record:
        return []
    lines = [record["chosen"] + " (replayed)" * bool(record.get("replayed"))]
    if record.get("speedup"):
        lines.append(f"timed at {record['speedup']:.2f} times the speed of the model as it came")
    return lines + ([record["advice"]] if record.get("advice") else [])


def _accuracy(content: Json, checks: List[Check]) -> Iterator[str]:
    if content["untrained"]:
        yield "none: untrained weights give meaningless answers"
    else:
        yield describe(content["accuracy"]) if content.get("accuracy") else "not scored on labelled data"
    yield from (f"{c.id}: {c.detail}" for c in checks if c.status == PASS and c.id in _AGAINST_THE_MODEL)


def _not_run(content: Json, checks: List[Check]) -> Iterator[str]:
    unasked = ((content.get("recipe") or {}).get("checks") or {}).get("skip")
    if unasked:
        yield f"{', '.join(unasked)}: turned off in the recipe"
    skipped = [check for check in checks if check.status == SKIPPED]
    for fix in dict.fromkeys(check.fix for check in skipped):
        yield from (f"{check.id}: {check.detail}" for check in skipped if check.fix == fix)
        if fix:
            yield fix
