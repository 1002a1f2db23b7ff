"""PyTorch models, in each form that `model` can take."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from typing import Any

import torch

from ....board.base.errors import UsageError
from ..factory import find_factory
from ..original import UNTRAINED, Original, explained, refuse
from . import huggingface, program, zoos
from .module import Network, as_original
from .weights import load_weights


def load(request: dict[str, Any]) -> Original:
    torch.manual_seed(0)
    if request["form"] == "pt2":
        return program.load(request)
    return as_original(_LOADERS[request["form"]](request), request)


def _from_factory(request: dict[str, Any]) -> Network:
    factory = find_factory(request["module"], request["function"])

    def make(seed: int) -> Any:
        torch.manual_seed(seed)
        with explained(f"{request['origin']} failed", "correct it, or `source.arguments`"):
            model = factory(**request["arguments"])
        if not isinstance(model, torch.nn.Module):
            raise UsageError(f"{request['origin']} returns a {type(model).__name__}", fix="return a torch.nn.Module")
        return model

    model = make(0)
    if request["weights"]:
        load_weights(model, request["weights"])
        return Network(model)
    # The factory may have loaded weights itself. Those that it did not load come out differently a second time.
    first, second = model.state_dict(), make(1).state_dict()
    random = [name for name, value in first.items() if torch.is_tensor(value) and not torch.equal(value, second[name])]
    if not random:
        return Network(model)
    warning = UNTRAINED.format(f"{request['origin']} leaves '{random[0]}' random", "Give `source.weights`")
    return Network(model, source_metadata={"untrained": True, "warnings": [warning]})


def _from_torchscript(request: dict[str, Any]) -> Network:
    refuse(request, "a TorchScript file", "weights", "arguments")
    return Network(torch.jit.load(request["model"], map_location="cpu"))


_LOADERS = {
    "factory": _from_factory,
    "torchscript": _from_torchscript,
    "torchvision": zoos.from_torchvision,
    "timm": zoos.from_timm,
    "transformers": huggingface.from_folder,
}
