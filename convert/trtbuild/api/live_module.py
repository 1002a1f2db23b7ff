"""Hands a live torch.nn.Module to the export. It is only read: its mode, device and hooks stay as they are."""

# mypy: disable-error-code="import-not-found"
import inspect
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import torch

from ..board.base.errors import UsageError
from ..board.base.json_types import Json

_LOADER = "trtbuild.sources.jobs.pytorch.live:load"


def source_of(source: Mapping[str, Any], example_inputs: Any, scratch: Path) -> Json:
    """The recipe's `source`, with the module in a file."""
    for key in source.keys() & {"arguments", "python"}:
        raise UsageError(f"`source.{key}` does not apply to a live module", fix="remove it")
    if example_inputs is not None and "inputs" in source:
        raise UsageError("both `example_inputs` and `source.inputs` give the inputs", fix="keep one")
    module = _unwrapped(source["model"])
    inputs = _inputs(module, source.get("inputs", example_inputs))
    saved = {**source, "kind": "pytorch", "python": sys.executable, "inputs": inputs}
    path = scratch / "module.pt"
    if isinstance(module, torch.jit.ScriptModule):
        torch.jit.save(module, str(path))
        return {**saved, "model": str(path)}
    try:
        torch.save(module, path, pickle_module=cloudpickle)  # which takes a notebook's classes too
    except OSError:
        raise
    except Exception as error:  # whatever an attribute of the user's raises when it is pickled
        raise UsageError(
            f"the {type(module).__name__} cannot be copied for the export",
            [("cause", f"{type(error).__name__}: {error}")],
            "pass one without that attribute or hook, or name a function that makes it: FILE.py:FUNCTION",
        ) from error
    path.with_suffix(".json").write_text(json.dumps([os.path.abspath(entry) for entry in sys.path]))
    return {**saved, "model": _LOADER, "arguments": {"path": str(path)}}


def _unwrapped(module: Any) -> Any:
    """What `torch.compile` and the parallel wrappers add serves training on a GPU."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return _unwrapped(module.module)
    return _unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


def _inputs(module: Any, given: Any) -> Json:
    if given is None:
        fix = "pass `example_inputs=`: a tensor, or a tuple or dict of tensors"
        raise UsageError(f"nothing says what shapes the {type(module).__name__} takes", fix=fix)
    if not isinstance(given, Mapping):
        examples = list(given) if isinstance(given, tuple | list) else [given]
        if not all(hasattr(example, "dtype") for example in examples):
            raise UsageError("an example input is no tensor", fix="give a tensor, or a tuple or dict of tensors")
        known = _parameters(module)
        names = known if len(known) >= len(examples) else [f"input{number}" for number in range(len(examples))]
        given = dict(zip(names, examples, strict=False))
    return {name: _described(value) if hasattr(value, "dtype") else value for name, value in given.items()}


def _parameters(module: Any) -> list[str]:
    if isinstance(module, torch.jit.ScriptModule):
        return [argument.name for argument in module.forward.schema.arguments[1:]]
    found = inspect.signature(module.forward).parameters.values()
    return [each.name for each in found if each.kind == each.POSITIONAL_OR_KEYWORD]


def _described(example: Any) -> Json:
    """The reference is FP32, whatever precision the model was trained in."""
    dtype = str(example.dtype).removeprefix("torch.")
    return {"shape": list(example.shape), "dtype": "float32" if "float" in dtype else dtype}
