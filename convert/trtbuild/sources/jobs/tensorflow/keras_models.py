"""Keras models: from a .keras or .h5 file of Keras 2 or 3, or from a factory."""

# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
import zipfile
from typing import Any

import numpy as np
import tensorflow as tf

from ....board.base.errors import UnavailableError, UsageError
from ..factory import find_factory
from ..original import UNTRAINED, explained, install_command
from .function import Function, sizes
from .names import plain


def from_file(request: dict[str, Any]) -> Function:
    keras = _keras_for(request)
    path = os.path.join(request["scratch"], f"model.{request['form']}")  # Keras goes by the suffix
    os.symlink(request["model"], path)
    fix = "for custom or Lambda layers, name a factory that loads it, or save it as a SavedModel with model.export()"
    with explained(f"cannot load {request['origin']}", fix):
        return _as_function(keras.models.load_model(path, compile=False), request)


def _keras_for(request: dict[str, Any]) -> Any:
    """Keras 3 reads only some of what Keras 2 wrote."""
    if request["form"] == "keras":
        with zipfile.ZipFile(request["model"]) as archive:
            version = json.loads(archive.read("metadata.json")).get("keras_version", "")
    else:
        with importlib.import_module("h5py").File(request["model"], "r") as file:
            if "model_config" not in file.attrs:
                fix = "save the whole model with model.save(), or name a factory that builds it and loads these"
                raise UsageError(f"{request['origin']} holds weights and no network", fix=fix)
            version = file.attrs.get("keras_version", "")
    version = version.decode() if isinstance(version, bytes) else version
    keras = importlib.import_module("keras")
    if version.startswith("3") or keras.__version__.startswith("2"):
        return keras
    if importlib.util.find_spec("tf_keras") is None:
        release = ".".join(tf.__version__.split(".")[:2])
        raise UnavailableError(
            f"{request['origin']} is from Keras {version} and needs tf-keras, which {sys.executable} does not have",
            fix=install_command(f"'tf-keras=={release}.*'"),
        )
    return importlib.import_module("tf_keras")


def from_factory(request: dict[str, Any]) -> Function:
    factory = find_factory(request["module"], request["function"])

    def make(seed: int) -> tuple[Any, Function]:
        for name in ("keras", "tf_keras"):
            if name == "keras" or name in sys.modules:
                importlib.import_module(name).utils.set_random_seed(seed)
        with explained(f"{request['origin']} failed", "correct it"):
            model = factory()
        if not hasattr(model, "get_weights"):
            raise UsageError(f"{request['origin']} returns a {type(model).__name__}", fix="return a Keras model")
        return model, _as_function(model, request)

    # The weights that the factory did not load or set come out differently a second time.
    model, function = make(0)
    other = make(1)[0].get_weights()
    random = [i for i, values in enumerate(model.get_weights()) if not np.array_equal(values, other[i])]
    if random:
        reason = f"{request['origin']} leaves '{model.weights[random[0]].name}' random"
        function.source_metadata.update(
            untrained=True, warnings=[UNTRAINED.format(reason, "Load weights in the factory")]
        )
    return function


def _as_function(model: Any, request: dict[str, Any]) -> Function:
    own = getattr(model, "inputs", None)
    if own:
        layout = model.input if isinstance(getattr(model, "input", None), dict) else list(own)
        specs = {plain(x.name): tf.TensorSpec(x.shape, x.dtype) for x in tf.nest.flatten(layout)}
    elif request["inputs"]:  # a subclass, which has no symbolic inputs
        given = request["inputs"].items()
        specs = {name: tf.TensorSpec(sizes(each["shape"]), each["dtype"] or "float32") for name, each in given}
        layout = list(specs)
    else:
        fix = "add to `source`, say, inputs: {images: [N, 224, 224, 3]}"
        raise UsageError(f"{request['origin']} does not say what shapes it takes", fix=fix)

    def call(tensors: list[Any]) -> Any:
        packed = tf.nest.pack_sequence_as(layout, tensors)
        result = model(packed[0] if isinstance(packed, list) and len(packed) == 1 else packed, training=False)
        flat = tf.nest.flatten(result)
        names = getattr(model, "output_names", None) or []
        if isinstance(result, dict) or len(set(names)) != len(flat):
            return result
        return {name: flat[index] for index, name in enumerate(names)}

    if not model.built:  # its weights are made by the first call
        call([tf.zeros([size or 1 for size in spec.shape], spec.dtype) for spec in specs.values()])
    return Function(call, specs)
