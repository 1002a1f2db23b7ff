"""What each layer of an engine really computes in, and which layers only change a tensor's type or layout."""

import json
import re
from typing import Any, Dict, List, Mapping, Optional

from ..base.json_types import Json

# TensorRT 8 writes a sentence about each tensor's format, and later releases a word. The narrowest type comes first.
_TYPES = (("int8", r"int8"), ("fp8", r"fp8"), ("fp16", r"fp16|half"), ("bf16", r"bf16"), ("fp32", r"fp32|float"))
_ONLY_MOVES = re.compile(r"__myl_(Tran|Cast|Move|Resh)+(_|$)")  # the graph compiler names a kernel for its operations


def inspect_layers(api: Any, engine: Any, context: Any) -> List[Any]:
    """Only their names, unless the engine was built with details. None before TensorRT 8.2."""
    if not hasattr(engine, "create_engine_inspector"):
        return []
    inspector = engine.create_engine_inspector()
    inspector.execution_context = context
    try:
        return list(json.loads(inspector.get_engine_information(api.LayerInformationFormat.JSON))["Layers"])
    except ValueError:  # TensorRT 8 does not escape what it quotes
        return []


def describe_layers(times: Mapping[str, float], inspected: List[Any]) -> Json:
    """`times` has each layer's milliseconds by name, in the order in which they run."""
    details = {layer["Name"]: layer for layer in inspected if isinstance(layer, dict)}
    rows = []
    totals: Dict[str, float] = {}
    for name, ms in times.items():
        layer = details.get(name, {})
        is_reformat = layer.get("LayerType") == "Reformat" or name.startswith("Reformatting") or _ONLY_MOVES.match(name)
        precision = _precision(layer)
        rows.append({"name": name, "ms": round(ms, 4), "precision": precision, "reformat": bool(is_reformat)})
        nodes = re.findall(r"\[ONNX Layer: (.*?)\]", layer.get("Metadata") or "")
        rows[-1].update({"nodes": nodes} if nodes else {})
        kind = "reformat" if is_reformat else precision or "unknown"
        totals[kind] = totals.get(kind, 0.0) + ms
    return {"layers": rows, "layer_ms": {kind: round(ms, 4) for kind, ms in {"reformat": 0.0, **totals}.items()}}


def _precision(layer: Json) -> Optional[str]:
    """That of what it reads. A part that TensorRT 8 hands to its graph compiler does not show its insides."""
    if layer.get("LayerType") == "Myelin":
        return None
    description = " ".join(str(x.get("Format/Datatype") or x.get("Datatype")) for x in layer.get("Inputs", ()))
    return next((name for name, pattern in _TYPES if re.search(pattern, description, re.IGNORECASE)), None)
