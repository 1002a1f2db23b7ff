"""An Ultralytics checkpoint or model YAML.

Its own exporter is left aside: that installs packages, writes beside the model, and makes the picture's size dynamic
along with the batch.
"""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import copy
import os
from typing import Any

import onnx
import torch
from ultralytics import YOLO
from ultralytics.nn import tasks

from ....board.base.errors import UsageError
from ...metadata import source_metadata_of
from ..original import UNTRAINED, Original, refuse
from ..pytorch.module import BATCH, Network, as_original
from ..pytorch.weights import load_weights
from .seeded import enliven

_SIZE = 640
_GREY = 114  # around a letterboxed picture


class _Outputs(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Names the outputs as Ultralytics' own exports do."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Any) -> dict[str, Any]:
        result = self.model(images)
        return {f"output{index}": x for index, x in enumerate([result] if torch.is_tensor(result) else result)}


def load(request: dict[str, Any]) -> Original:
    torch.manual_seed(0)
    from_yaml = request["form"] == "ultralytics-yaml"
    if not from_yaml:
        refuse(request, "a checkpoint, which has its own", "weights")
    loaded = YOLO(_under_plain_name(request, from_yaml))
    model = loaded.model.float().eval()
    height, width = _size(model, request, from_yaml)
    channels = model.yaml.get("channels", 3)
    names = [str(name) for _, name in sorted(getattr(model, "names", {}).items())]
    source_metadata: dict[str, Any] = {
        "resize": "crop" if loaded.task == "classify" else "letterbox",
        "image": {"fill": _GREY},
        "labels": None if all(name.isdigit() for name in names) else names,
    }
    if request["weights"]:
        load_weights(model, request["weights"])
    elif from_yaml:
        enliven(model, height, width)
        source_metadata.update(
            untrained=True, warnings=[UNTRAINED.format(f"{request['origin']} has no weights", "Give `source.weights`")]
        )
    head = model.model[-1]
    suppressed = bool(getattr(head, "end2end", False))
    said = {"task": loaded.task, "head": type(head).__name__, "stride": int(max(model.stride)), "end2end": suppressed}
    said.update(names=dict(enumerate(names)), **({"kpt_shape": list(head.kpt_shape)} if loaded.task == "pose" else {}))
    metadata = {key: str(value) for key, value in said.items()}
    source_metadata["head"] = source_metadata_of(metadata).head
    if source_metadata["head"] and isinstance(head, tasks.Detect):
        cells = sum((height // int(stride)) * (width // int(stride)) for stride in head.stride)
        source_metadata["head"].update(cells=cells, normalized=False)

    def original(network: Any) -> Original:
        _set_to_export(network.model[-1], suppressed)
        return as_original(Network(_Outputs(network), {"images": {"shape": [1, channels, height, width]}}), request)

    def export(path: str) -> list[str]:
        fused = original(copy.deepcopy(model).fuse(verbose=False))
        warnings = fused.export(path)
        _describe(path, fused.run({"images": torch.zeros(1, channels, height, width).numpy()}), metadata)
        return warnings

    return Original(original(model).run, export, source_metadata)


def _under_plain_name(request: dict[str, Any], from_yaml: bool) -> str:
    """Given a name like one of its own, Ultralytics may take a neighbour, a download or its own file instead."""
    path = os.path.join(request["scratch"], "network.yaml" if from_yaml else "network.pt")
    if not from_yaml:
        os.symlink(request["model"], path)
        return path
    import yaml

    with open(request["model"], encoding="utf-8") as file:
        description = yaml.safe_load(file)
    if not (isinstance(description, dict) and {"backbone", "head"} <= description.keys()):
        raise UsageError(
            f"{request['origin']} is not an Ultralytics model YAML: it lacks `backbone` or `head`",
            fix="name the file that describes the network, not that of a data set or a training run",
        )
    scales = description.get("scales") or {}
    scale = description.get("scale") or tasks.guess_model_scale(request["model"])
    if len(scales) > 1 and scale not in scales:
        raise UsageError(
            f"{request['origin']} has the scales {', '.join(scales)}, and names none of them",
            fix=f"add a line to it such as `scale: {next(iter(scales))}`",
        )
    if scale in scales:  # Ultralytics takes the scale from the name alone, and some blocks depend on its letter
        description["scales"] = {scale: scales[scale]}
    with open(path, "w", encoding="utf-8") as file:
        yaml.safe_dump(description, file)
    return path


def _size(model: Any, request: dict[str, Any], from_yaml: bool) -> tuple[int, int]:
    settings = {} if from_yaml else getattr(model, "args", {})
    trained = (settings if isinstance(settings, dict) else vars(settings)).get("imgsz") or _SIZE
    usual = [trained] if isinstance(trained, int) else trained
    stride = int(max(model.stride))
    size = {"height": request["height"] or usual[0], "width": request["width"] or usual[-1]}
    for key, value in size.items():
        if value % stride:
            raise UsageError(
                f"the {key}, {value}, is not a multiple of the model's stride, {stride}",
                fix=f"set `source.{key}: {value + -value % stride}`",
            )
    return size["height"], size["width"]


def _set_to_export(head: Any, suppressed: bool) -> None:
    head.export = True
    head.format = "onnx"
    head.dynamic = False
    head.xyxy = False
    head.shape = None
    if suppressed:  # its own top-k swaps rows that nearly tie, which no comparison of tensors survives
        head.postprocess = lambda rows, *_: rows.permute(0, 2, 1)


def _describe(path: str, outputs: dict[str, Any], metadata: dict[str, str]) -> None:
    """The exporter leaves every size of an output open once the batch is."""
    model = onnx.load(path, load_external_data=False)
    for value in model.graph.output:
        shape = [BATCH, *outputs[value.name].shape[1:]]
        value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, value.type.tensor_type.elem_type, shape))
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
