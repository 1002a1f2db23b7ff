"""Gives a torch.nn.Module named inputs and flat, named outputs, and exports it."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import Any

import torch

from ....board.base.errors import UsageError
from ..original import Original, explained, named_leaves
from . import exporters

BATCH = "N"
_EXAMPLE_BATCH = 2  # exporters take a size of 1 for a constant
_EXAMPLE_SIZE = 64


@dataclass
class Network:
    model: Any
    inputs: dict[str, Any] = field(default_factory=dict)  # as in the recipe, which goes first
    source_metadata: dict[str, Any] = field(default_factory=dict)


class _Flat(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names
        self.by_keyword = _takes_keywords(model, names)

    def named(self, *tensors: Any) -> dict[str, Any]:
        if self.by_keyword:
            result = self.model(**{name: tensors[index] for index, name in enumerate(self.names)})
        else:
            result = self.model(*tensors)
        return named_leaves(result, torch.is_tensor, self.names)

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.named(*tensors).values())


def parameters(model: Any) -> list[str]:
    if hasattr(model.forward, "schema"):
        return [argument.name for argument in model.forward.schema.arguments[1:]]
    found = inspect.signature(model.forward).parameters.values()
    return [each.name for each in found if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def _takes_keywords(model: Any, names: list[str]) -> bool:
    known = parameters(model)
    if set(names) <= set(known):
        return True
    for index, name in enumerate(names):
        if name in known and known.index(name) != index:  # by position, it would silently feed another argument
            raise UsageError(
                f"`source.inputs` has {', '.join(names)}, and the model takes {', '.join(known)}",
                fix="use the model's names for all inputs, or list them in its order",
            )
    return False


def as_original(network: Network, request: dict[str, Any]) -> Original:
    inputs = request.get("inputs") or network.inputs
    if not inputs:
        example = ", ".join(f"{name}: [N, 3, 224, 224]" for name in parameters(network.model)[:1] or ["images"])
        raise UsageError(
            f"{request['origin']} does not say what shapes it takes", fix=f"add to `source`, say, inputs: {{{example}}}"
        )
    names = list(inputs)
    dtypes = [inputs[name].get("dtype") or network.inputs.get(name, {}).get("dtype") or "float32" for name in names]
    model = network.model if "float16" in dtypes else network.model.float()
    flat = _Flat(model.eval(), names).eval()

    def run(feed: dict[str, Any]) -> dict[str, Any]:
        with torch.no_grad():
            return as_arrays(flat.named(*(torch.from_numpy(feed[name]) for name in names)))

    def export(path: str) -> list[str]:
        shapes = _with_batch([inputs[name]["shape"] for name in names], request.get("dynamic_batch", True))
        examples = tuple(_example(sizes, dtypes[index]) for index, sizes in enumerate(_example_shapes(shapes)))
        dynamic = {
            name: {axis: size.split("=")[0] for axis, size in enumerate(shapes[index]) if isinstance(size, str)}
            for index, name in enumerate(names)
        }
        shown = ", ".join(f"{name} {dtypes[i]} {list(examples[i].shape)}" for i, name in enumerate(names))
        fix = "correct `source.inputs`; for a model that takes one batch size only, set `source.dynamic_batch: false`"
        with explained(f"the model does not run on {shown}", fix), torch.no_grad():
            outputs = list(flat.named(*(example.clone() for example in examples)))
        return exporters.export(flat, examples, dynamic, outputs, path, request)

    return Original(run, export, network.source_metadata)


def as_arrays(tensors: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def _with_batch(shapes: list[list[Any]], dynamic: bool) -> list[list[Any]]:
    """Unless the recipe names a first size itself, the batch is the first input's, and any that equals it."""
    firsts = [shape[0] for shape in shapes if shape]
    if not dynamic or any(isinstance(size, str) for size in firsts):
        return shapes
    return [
        [f"{BATCH}={max(shape[0], _EXAMPLE_BATCH)}", *shape[1:]] if shape and shape[0] == firsts[0] else shape
        for shape in shapes
    ]


def _example_shapes(shapes: list[list[Any]]) -> list[list[int]]:
    sizes = {shape[0]: _EXAMPLE_BATCH for shape in shapes if shape and isinstance(shape[0], str)}
    for size in (size for shape in shapes for size in shape if "=" in str(size)):
        sizes[size.split("=")[0]] = int(size.split("=")[1])
    return [
        [sizes.get(size.split("=")[0], _EXAMPLE_SIZE) if isinstance(size, str) else size for size in shape]
        for shape in shapes
    ]


def _example(shape: list[int], dtype: str) -> Any:
    if dtype.startswith("float"):
        return torch.rand(shape).to(getattr(torch, dtype))
    # Ones are valid as ids and masks. A mask of nothing else can be optimised out of the trace, so it gets a zero.
    values = torch.ones(shape, dtype=getattr(torch, dtype))
    if len(shape) > 1 and shape[-1] > 1:
        values[-1, ..., -1] = 0
    return values
