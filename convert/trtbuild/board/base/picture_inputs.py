"""Which of a model's inputs are pictures, and which have a batch axis. Needs no NumPy."""

import re
from typing import Any, List, Mapping, Optional, Sequence

Tensors = Sequence[Mapping[str, Any]]  # name, dtype, shape

_STATE = re.compile("state|cache|hidden|memory", re.IGNORECASE)
_SMALLEST_SIDE = 5  # up to 4 by 4, it is a camera's matrix


def is_picture(shape: Optional[Sequence[int]]) -> bool:
    """One or more leading axes, then CHW or HWC."""
    return shape is not None and len(shape) >= 4 and bool({1, 3} & {shape[-3], shape[-1]})


def frame_inputs(camera: Optional[Mapping[str, Any]]) -> List[str]:
    """The engine's inputs that take frames. A manifest's `camera` without `inputs` has one, `frame`."""
    return list(camera.get("inputs") or ["frame"]) if camera else []


def picture_inputs(inputs: Tensors, outputs: Tensors, model: Mapping[str, Any]) -> List[str]:
    """In the order of `inputs`. `model` is the manifest's; where it names none, they are told by their shapes."""
    named = frame_inputs(model.get("camera")) or (model.get("image") or {}).get("inputs")
    if named:
        return [x["name"] for x in inputs if x["name"] in named]
    inputs = [x for x in inputs if x["name"] not in (model.get("state") or ())]
    found = [x for x in inputs if is_picture(x["shape"])]
    if len(inputs) > 1:
        found = [x for x in found if _could_be_seen(x) and not is_state(x, inputs, outputs)]
        # Beside a colour picture, one channel is a mask or a depth.
        found = [x for x in found if _channels_last(x["shape"])[2] == 3] or found
    return [x["name"] for x in found]


def is_state(tensor: Mapping[str, Any], inputs: Tensors, outputs: Tensors) -> bool:
    """By its name, or because the model gives back one of its shape for each that it takes."""
    taken, given = (sum(x["shape"] == tensor["shape"] for x in side) for side in (inputs, outputs))
    return bool(_STATE.search(tensor["name"])) or (given >= taken and tensor["shape"] != inputs[0]["shape"])


def fixed_batch(inputs: Tensors, outputs: Tensors) -> Optional[int]:
    """A first dimension of 1, or one that every input and output shares."""
    firsts = [x["shape"][0] if x["shape"] else -1 for x in inputs]
    if len(set(firsts)) != 1 or firsts[0] < 1:
        return None
    return firsts[0] if firsts[0] == 1 or all(x["shape"] and x["shape"][0] == firsts[0] for x in outputs) else None


def batched_inputs(inputs: Tensors, outputs: Tensors) -> List[str]:
    """Those whose first axis counts samples."""
    dynamic = [x["name"] for x in inputs if x["shape"] is None or list(x["shape"][:1]) == [-1]]
    return dynamic or ([x["name"] for x in inputs] if fixed_batch(inputs, outputs) else [])


def _channels_last(shape: Sequence[int]) -> Sequence[int]:
    return [shape[-2], shape[-1], shape[-3]] if shape[-3] in (1, 3) else shape[-3:]


def _could_be_seen(tensor: Mapping[str, Any]) -> bool:
    is_large = all(side < 0 or side >= _SMALLEST_SIDE for side in _channels_last(tensor["shape"])[:2])
    return is_large and tensor["dtype"].startswith(("float", "uint8"))
