"""A Transformers model from a folder. Code in that folder is never run."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import json
import os
from typing import Any

from ....board.base.errors import UsageError
from ..original import refuse
from .module import Network, parameters
from .weights import some

_SEQUENCE = 128
_SOFTMAX_DETECTORS = ("detr", "table-transformer", "yolos")
_CLASSIFIERS = ("ImageClassification", "ImageClassificationWithTeacher", "SequenceClassification")


def from_folder(request: dict[str, Any]) -> Network:
    import transformers

    refuse(request, "a Transformers model, which has its own", "weights")
    folder = request["model"]
    origin = request["origin"]
    architecture = (_read(folder, "config.json").get("architectures") or ["AutoModel"])[0]
    if not hasattr(transformers, architecture):
        raise UsageError(
            f"{origin} is a {architecture}, which Transformers {transformers.__version__} does not have",
            fix="upgrade transformers; a model that brings its own code needs a factory: FILE.py:FUNCTION",
        )
    settings = {"attn_implementation": "eager", **request["arguments"], "trust_remote_code": False}
    model, report = getattr(transformers, architecture).from_pretrained(
        folder, local_files_only=True, output_loading_info=True, **settings
    )
    random = sorted(map(str, [*report["missing_keys"], *report["mismatched_keys"]]))
    if random:  # Transformers only logs this, and goes on with random weights
        raise UsageError(
            f"{origin} lacks weights of its {architecture}",
            [("missing", some(random))],
            "save the trained model again with save_pretrained",
        )
    config = model.config
    config.use_cache = False
    labels = [label for _, label in sorted((config.id2label or {}).items())]
    has_labels = any(not label.startswith("LABEL_") for label in labels)
    source_metadata: dict[str, Any] = {"labels": labels if has_labels else None}
    inputs = {}
    if model.main_input_name == "input_ids":
        names = ["input_ids", "attention_mask"] + ["token_type_ids"] * (getattr(config, "type_vocab_size", 0) > 1)
        length = min(_SEQUENCE, getattr(config, "max_position_embeddings", None) or _SEQUENCE)
        inputs = {name: {"shape": [1, length], "dtype": "int64"} for name in names if name in parameters(model)}
    elif model.main_input_name == "pixel_values":
        processor = _read(folder, "preprocessor_config.json")
        source_metadata["image"] = _image(processor)
        size = _picture_size(processor) or _picture_size({"size": getattr(config, "image_size", None)})
        inputs = {"pixel_values": {"shape": [1, getattr(config, "num_channels", 3), *size]}} if size else {}
    if name := _head(architecture, config):
        # A processor that names no mean subtracts none, whatever the family usually does.
        source_metadata["head"] = {
            "name": name,
            "classes": config.num_labels,
            "image": {"mean": [0], "std": [1], **source_metadata["image"]} if source_metadata.get("image") else {},
        }
    return Network(model, inputs, source_metadata)


def _head(architecture: str, config: Any) -> str | None:
    task = architecture.rpartition("For")[2]
    if task == "ObjectDetection":
        if config.model_type in _SOFTMAX_DETECTORS:
            return "detr"
        return "rt-detr" if "detr" in config.model_type or config.model_type in ("d_fine", "deimv2") else None
    is_one_of_many = config.num_labels > 1 and getattr(config, "problem_type", None) in (
        None,
        "single_label_classification",
    )
    return (
        "classifier"
        if task in _CLASSIFIERS and is_one_of_many
        else "semantic"
        if task == "SemanticSegmentation"
        else None
    )


def _read(folder: str, name: str) -> dict[str, Any]:
    if not os.path.isfile(os.path.join(folder, name)):
        return {}
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return dict(json.load(file))


def _picture_size(processor: dict[str, Any]) -> list[int]:
    size = (processor.get("do_center_crop") and processor.get("crop_size")) or processor.get("size")
    if isinstance(size, dict):
        size = [size["height"], size["width"]] if "height" in size else size.get("shortest_edge")
    return [size, size] if isinstance(size, int) else list(size or [])


def _image(processor: dict[str, Any]) -> dict[str, Any] | None:
    if not processor:
        return None
    image = {
        "scale": processor.get("rescale_factor", 1 / 255) if processor.get("do_rescale", True) else 1.0,
        "resize": "crop" if processor.get("do_center_crop") or processor.get("crop_pct") else "stretch",
        "channels": "bgr" if processor.get("do_flip_channel_order") else "rgb",
    }
    for key in ("mean", "std") if processor.get("do_normalize", True) else ():
        value = processor.get(f"image_{key}")
        if value is not None:
            image[key] = value if isinstance(value, list) else [value]
    return image
