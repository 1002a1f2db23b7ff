"""Turns what a Python caller holds in memory into files and text. It imports no framework that the caller has not."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..board.base.json_types import Json

_LARGEST_PROTO = (2 << 30) - (1 << 20)
_FORMS = "give a recipe's path, a dict with a recipe's keys, a torch.nn.Module or an onnx.ModelProto"


def recipe_of(subject: Any, example_inputs: Any, scratch: Path) -> Json:
    """Its `path`, and for a recipe that is no file, its `text`."""
    if _is_module(subject) or _is_proto(subject):
        name = type(subject).__name__ if _is_module(subject) else subject.graph.name
        subject = {"name": re.sub(r"\W+", "-", name).strip("-_").lower()[:100] or "model", "source": {"model": subject}}
    source = subject.get("source") if isinstance(subject, Mapping) else None
    model = source.get("model") if isinstance(source, Mapping) else None
    if example_inputs is not None and not _is_module(model):
        raise UsageError("`example_inputs` are for a live torch.nn.Module, and this model is none", fix="drop them")
    if isinstance(subject, str | os.PathLike):
        return {"path": os.path.expanduser(subject), "text": None}
    if not isinstance(subject, Mapping):
        raise UsageError(f"a {type(subject).__name__} is no recipe", fix=_FORMS)
    recipe = {"schema": 1, **subject}
    if isinstance(source, Mapping) and _is_module(model):
        from .live_module import source_of

        _require_kind(source, "pytorch", "a torch.nn.Module")
        recipe["source"] = source_of(source, example_inputs, scratch)
    elif isinstance(source, Mapping) and _is_proto(model):
        _require_kind(source, "onnx", "an onnx.ModelProto")
        recipe["source"] = {"kind": "onnx", **source, "model": _saved(model, scratch / "model.onnx")}
    name = re.sub(r"[^\w.+-]", "", str(recipe.get("name", "")))[:100]  # the cache explains a rebuild by it
    return {"path": f"<recipe {name}>", "text": json.dumps(_plain(recipe, ""), ensure_ascii=False)}


def sample_files(samples: Any, scratch: Path) -> list[str]:
    is_one = isinstance(samples, str | os.PathLike | Mapping) or _is_array(samples) or not isinstance(samples, Iterable)
    files = []
    for number, sample in enumerate([samples] if is_one else samples):
        if isinstance(sample, str | os.PathLike):
            files.append(os.path.expanduser(sample))
        elif isinstance(sample, Mapping):
            files.append(str(scratch / f"sample-{number}.npz"))
            np.savez(files[-1], **{name: _as_numpy(value) for name, value in sample.items()})
        else:
            files.append(str(scratch / f"sample-{number}.npy"))
            np.save(files[-1], _as_numpy(sample))
    if not files:
        raise UsageError("there are no samples to run", fix="give at least one")
    return files


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _as_numpy(value: Any) -> Any:
    if not _is_array(value):
        raise UsageError(
            f"a {type(value).__name__} is no sample", fix="give paths, arrays, or dicts of arrays by input"
        )
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _is_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _is_proto(value: Any) -> bool:
    return "onnx" in sys.modules and isinstance(value, sys.modules["onnx"].ModelProto)


def _require_kind(source: Mapping[str, Any], kind: str, what: str) -> None:
    if str(source.get("kind", kind)).lower() != kind:
        raise UsageError(f"source.kind is '{source['kind']}', and the model is {what}", fix="leave `kind` out")


def _saved(model: Any, path: Path) -> str:
    import onnx

    if sum(len(tensor.raw_data) for tensor in model.graph.initializer) < _LARGEST_PROTO:
        onnx.save(model, path)
    else:  # saving the weights apart takes them out of the message, which is the caller's
        copy = onnx.ModelProto()
        copy.CopyFrom(model)
        onnx.save(copy, path, save_as_external_data=True, location=f"{path.name}.data")
    return str(path)


def _plain(value: Any, key: str) -> Any:
    """As a YAML file would have it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    what = f"the class {value.__name__}" if isinstance(value, type) else f"a {type(value).__name__}"
    fix = "give text, numbers, paths, lists and dicts; code is named as FILE.py:NAME, so that it can travel"
    raise UsageError(f"{key}: a recipe cannot hold {what}", fix=fix)
