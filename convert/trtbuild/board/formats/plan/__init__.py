"""Reads serialized TensorRT engines ("plans") without TensorRT. NVIDIA does not document their format."""

from ...base.check import FAIL
from ...base.errors import Error, UsageError
from ...base.files import open_regular, write_whole
from .inspection import Inspection, inspect
from .window import Window

__all__ = ["Inspection", "extract", "inspect"]


def extract(plan: Inspection, destination: str) -> None:
    """Copies the plain plan out of its wrapper."""
    if plan.kind != "plan" or not plan.wrapper:
        raise UsageError(f"there is nothing to extract: {plan.path} is {plan.description}, in no wrapper", fix=plan.fix)
    damage = [check for check in plan.problems if check.status == FAIL]
    if damage:
        raise Error(f"the plan in {plan.path} is damaged", [(c.id, c.detail) for c in damage], damage[0].fix)
    with open_regular(plan.path) as source, write_whole(destination, replace=False) as copy:
        for chunk in Window(source).part(plan.offset, plan.declared_size).chunks():
            copy.write(chunk)
