"""What a manifest says of its build: does it describe this engine, was the model trained, did the checks pass?"""

from typing import Any, Dict, Iterator

from ..base.check import FAIL, PASS, SKIPPED, UNKNOWN, Check
from ..formats.manifest import RECOPY
from ..formats.plan import Inspection

_GPU_RUN = "gpu-run"
_OUTCOMES = {PASS: "passed at build time", FAIL: "failed at build time", SKIPPED: "never ran"}


def check_header(manifest: Dict[str, Any], plan: Inspection) -> Check:
    engine, gpus = manifest["engine"], plan.compute_capabilities
    said = (engine["flavor"], engine["version"], ", ".join(sorted(engine["compute_capabilities"])))
    found = (plan.flavor, plan.version, None if gpus is None else ", ".join(sorted(gpus)))
    expected, actual = ("{} {} for {}".format(*(v or "unknown" for v in values)) for values in (said, found))
    detail = f"the manifest says {expected}, the plan {actual}"
    if any(value not in (None, claim) for claim, value in zip(said, found)):
        return Check("header", FAIL, detail, expected, actual, RECOPY)
    if None in found:
        return Check("header", UNKNOWN, detail, expected, actual)
    return Check("header", PASS, "the manifest describes this plan", expected, actual)


def check_weights(manifest: Dict[str, Any], allow_untrained: bool) -> Check:
    if not manifest["untrained"]:
        return Check("weights", PASS, "the model's own", "trained", "trained")
    detail = "UNTRAINED: the real weights could not be had, so this engine's answers mean nothing"
    if allow_untrained:
        return Check("weights", PASS, detail + " (allowed)", "any", "untrained")
    fix = "rebuild with the real weights; --allow-untrained accepts it for a test of the pipeline"
    return Check("weights", FAIL, detail, "trained", "untrained", fix)


def recorded_checks(manifest: Dict[str, Any]) -> Iterator[Check]:
    records = manifest["checks"]
    if not any(record["id"] == _GPU_RUN for record in records):
        records = [*records, {"id": _GPU_RUN, "status": SKIPPED}]
    for record in records:
        status, expected, actual = record["status"], record.get("expected"), record.get("actual")
        detail = _OUTCOMES.get(status, f"recorded as '{status}'") + (f": {actual}" if actual else "")
        detail += f" (expected: {expected})" if expected and status == FAIL else ""
        fix = record.get("fix") or ("rebuild where this check can run" if status == SKIPPED else None)
        yield Check(record["id"], status if status in _OUTCOMES else UNKNOWN, detail, expected, actual, fix)
