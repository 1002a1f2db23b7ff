"""TensorFlow models, in each form that `model` can take."""

from __future__ import annotations

from typing import Any

from ..original import Original, refuse
from . import graphs, keras_models, lite
from .function import as_original

_LOADERS = {
    "saved-model": graphs.from_saved_model,
    "frozen": graphs.from_frozen_graph,
    "keras": keras_models.from_file,
    "h5": keras_models.from_file,
    "factory": keras_models.from_factory,
}


def load(request: dict[str, Any]) -> Original:
    if request["form"] != "saved-model":
        refuse(request, "anything but a SavedModel", "signature")
    if request["form"] != "frozen":
        refuse(request, "anything but a frozen graph; the recipe's own `outputs` chooses among tensors", "outputs")
    if request["form"] == "tflite":
        return lite.load(request)
    return as_original(_LOADERS[request["form"]](request), request)
