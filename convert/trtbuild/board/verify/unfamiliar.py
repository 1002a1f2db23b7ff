"""A plan whose header is not laid out as those that we know. NVIDIA documents none, so that need not be damage.

A build that meets one has TensorRT load it, and says so in the manifest as `engine.loaded_on`. The digest binds that
to the very bytes, and it outweighs our reading of them. A version or a GPU that can be read is never overruled.
"""

from typing import Any, List, Mapping

from ..base.check import PASS, UNKNOWN, Check
from ..formats.plan import Inspection


def doubts(plan: Inspection, is_hardware_compatible: bool) -> List[str]:
    """What is unexpected in the header, of all that a trial load can settle."""
    if plan.header is None:
        return []
    found = [check.detail for check in plan.checks if _is_of_layout(check)]
    if plan.version is None:
        found.append("its TensorRT version cannot be read")
    if plan.compute_capabilities is None:
        found.append("its compute capability cannot be read")
    if plan.header.hardware_level and not is_hardware_compatible:
        found.append("it seems to be marked hardware-compatible")
    return found


def as_loaded(plan: Inspection, engine: Mapping[str, Any]) -> Inspection:
    """The plan with its doubts settled, if the manifest's `engine` records a trial load."""
    if engine.get("loaded_on") is None or plan.header is None:
        return plan
    gpus = plan.compute_capabilities
    header = plan.header if engine.get("hardware_compatibility") else plan.header._replace(hardware_level=0)
    return plan._replace(
        version=plan.version or engine["version"],
        compute_capabilities=tuple(engine["compute_capabilities"]) if gpus is None else gpus,
        header=header,
        checks=tuple(_settled(check) if _is_of_layout(check) else check for check in plan.checks),
    )


def _is_of_layout(check: Check) -> bool:
    if check.id == "size":
        return check.status == UNKNOWN
    return check.status != PASS and check.id in ("sections", "end-marker")


def _settled(check: Check) -> Check:
    return check._replace(status=PASS, detail=f"{check.detail}; but TensorRT loaded it where it was built", fix=None)
