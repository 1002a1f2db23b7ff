"""Which TensorRT counts on a machine that has more than one."""

from ..base.versions import agree
from .target import Target

_OF_PROGRAMS = "on the library path"  # the other roles are Python's


def with_tensorrt_of(target: Target, version: str) -> Target:
    """The target with only the TensorRT that an engine of this version is for. If it has none, with its first."""
    if not target.disagreement():
        return target
    in_python = [one for one in target.installations if one.role != _OF_PROGRAMS]
    of_programs = [one for one in target.installations if one.role == _OF_PROGRAMS]
    for wanted in (version, target.tensorrt or version):
        kept = in_python if all(agree(one.version, wanted) for one in in_python) else []
        kept = kept + [one for one in of_programs if agree(one.version, wanted)]
        if kept:
            return target._replace(tensorrt=kept[0].version, installations=tuple(kept))
    return target._replace(installations=())
