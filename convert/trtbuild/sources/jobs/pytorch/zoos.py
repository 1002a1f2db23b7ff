"""torchvision's and timm's models by name."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import inspect
import os
from typing import Any

import torch

from ....board.base.errors import UnavailableError, UsageError
from ....board.base.text import did_you_mean
from ..original import refuse
from .module import Network
from .weights import load_weights


def from_torchvision(request: dict[str, Any]) -> Network:
    from torchvision import models

    name = request["name"]
    arguments = request["arguments"]
    _require_known(name, models.list_models(), "torchvision has no model")
    builder = models.get_model_builder(name)
    if request["weights"]:
        bare = {"weights_backbone": None} if "weights_backbone" in inspect.signature(builder).parameters else {}
        model = builder(**{**bare, **arguments, "weights": None})
        load_weights(model, request["weights"])
        return Network(model)

    refuse(request, "torchvision's own weights", "arguments")
    choices = models.get_model_weights(name).__members__
    tag = request["version"] or "DEFAULT"
    _require_known(tag, list(choices), f"torchvision's {name} has no weights")
    weights = choices[tag]
    try:
        model = builder(weights=weights, progress=False)
    except OSError as error:
        folder = os.path.join(torch.hub.get_dir(), "checkpoints")
        raise UnavailableError(
            f"cannot fetch {weights.url}",
            [("cause", str(getattr(error, "reason", error)))],
            f"build online, put that file in {folder}, or give `source.weights`",
        ) from None
    source_metadata: dict[str, Any] = {"labels": weights.meta.get("categories")}
    transforms = weights.transforms()
    size = getattr(transforms, "crop_size", None)
    if hasattr(transforms, "mean"):
        source_metadata["image"] = _image(transforms.mean, transforms.std, "crop" if size else "stretch")
    is_classifier = type(transforms).__name__ == "ImageClassification"
    if is_classifier or type(transforms).__name__ == "SemanticSegmentation":
        source_metadata["head"] = {
            "name": "classifier" if is_classifier else "semantic",
            "classes": len(source_metadata["labels"] or []),
        }
    return Network(
        model, {"images": {"shape": [1, 3, size[0], size[-1]]}} if size and is_classifier else {}, source_metadata
    )


def from_timm(request: dict[str, Any]) -> Network:
    import timm

    _require_known(request["name"].split(".")[0], timm.list_models(), "timm has no model")
    model = timm.create_model(request["name"], pretrained=False, **request["arguments"])
    load_weights(model, request["weights"])
    data = timm.data.resolve_model_data_config(model)
    count = getattr(model, "num_classes", 0)
    source_metadata: dict[str, Any] = {"head": {"name": "classifier", "classes": count}} if count > 1 else {}
    if request["published"]:  # the user's own weights may have been trained on anything
        source_metadata["image"] = _image(
            data["mean"], data["std"], "stretch" if data["crop_mode"] == "squash" else "crop"
        )
        subset = timm.data.infer_imagenet_subset(model)
        if subset:
            classes = timm.data.ImageNetInfo(subset)
            source_metadata["labels"] = [classes.index_to_description(index) for index in range(classes.num_classes())]
    channels = request["arguments"].get("in_chans", data["input_size"][0])
    return Network(model, {"images": {"shape": [1, channels, *data["input_size"][1:]]}}, source_metadata)


def _image(mean: Any, std: Any, resize: str) -> dict[str, Any]:
    return {"scale": 1 / 255, "mean": list(mean), "std": list(std), "resize": resize}


def _require_known(name: str, known: list[str], message: str) -> None:
    if name not in known:
        raise UsageError(f"{message} '{name}'{did_you_mean(name, known)}", fix="correct `source.model`")
