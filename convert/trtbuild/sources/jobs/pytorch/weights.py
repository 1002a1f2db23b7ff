"""Loads a state dict or safetensors into a model: weights only, all of them, and no others."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import pickle
import re
from collections.abc import Mapping
from typing import Any

import torch

from ....board.base.errors import UsageError
from ....recipe.formats import is_safetensors
from ..original import explained

_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")  # what DataParallel and torch.compile put before each name


def load_weights(model: Any, path: str) -> None:
    wanted = model.state_dict()
    candidates = {place: _unwrapped(state, wanted) for place, state in _state_dicts(_read(path), "").items()}
    if not candidates:
        raise UsageError(f"{path} holds no state dict", fix="save it with torch.save(model.state_dict(), FILE)")
    fitting = [place for place, state in candidates.items() if not _misfits(state, wanted)]
    if len(fitting) > 1:
        raise UsageError(
            f"{path} holds several sets of weights that fit: {', '.join(fitting)}",
            fix="save the one you mean in a file of its own",
        )
    if not fitting:
        closest = max(candidates.values(), key=lambda state: len(state.keys() & wanted.keys()))
        raise UsageError(
            f"{path} does not fit the model",
            _misfits(closest, wanted),
            "give the weights of this network, or the `source.arguments` that it was trained with",
        )
    model.load_state_dict(candidates[fitting[0]], strict=False)


def _read(path: str) -> Any:
    with open(path, "rb") as file:
        start = file.read(16)
    with explained(f"cannot read weights from {path}", "give a whole state dict or safetensors file"):
        if is_safetensors(start):
            from safetensors.torch import load_file

            return load_file(path)
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            found = re.search(r"GLOBAL (\S+)", str(error))
            raise UsageError(
                f"{path} is not plain weights" + (f": loading it would call {found[1]}" if found else ""),
                fix="if you trust it, load it yourself and save it with torch.save(model.state_dict(), FILE)",
            ) from None


def _state_dicts(value: Any, place: str) -> dict[str, Any]:
    """A training checkpoint keeps the weights under some key, beside the optimiser's state."""
    if not isinstance(value, Mapping):
        return {}
    found = {place or "the top level": value} if any(map(torch.is_tensor, value.values())) else {}
    for key, item in value.items():
        found.update(_state_dicts(item, f"{place}['{key}']"))
    return found


def _unwrapped(state: Any, wanted: Any) -> Any:
    if state.keys() <= wanted.keys():
        return state
    names = {_WRAPPERS.sub("", name): name for name in wanted}
    return {names.get(_WRAPPERS.sub("", str(name)), str(name)): value for name, value in state.items()}


def _misfits(state: Any, wanted: Any) -> list[tuple[str, str]]:
    tensors = {name: value for name, value in wanted.items() if torch.is_tensor(value)}
    loaded = {value.data_ptr() for name, value in tensors.items() if name in state}  # tied weights are saved once
    lists = {
        "missing": [
            name
            for name, value in tensors.items()
            if value.data_ptr() not in loaded and not name.endswith("num_batches_tracked")
        ],
        "extra": [name for name in state if name not in wanted],
        "shapes": [
            f"{name} is {list(state[name].shape)}, not {list(value.shape)}"
            for name, value in tensors.items()
            if name in state and state[name].shape != value.shape
        ],
    }
    return [(label, some(names)) for label, names in lists.items() if names]


def some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
