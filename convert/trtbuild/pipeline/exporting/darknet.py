"""Darknet, which is converted in this process."""

from dataclasses import asdict, replace
from pathlib import Path

from ...recipe.sources import DarknetSource
from ...sources.exported import MODEL, Exported
from ...store.cache import Json
from ...store.digests import Hashed, code_digest, versions
from ..context import Context
from ..model import Model, describe
from .converted import Converted

_UNTRAINED = "untrained.weights"


def convert(context: Context, source: DarknetSource, files: dict[str, Hashed]) -> Converted:
    if "weights" in files:
        return Converted(*_convert_darknet(context, source, files["cfg"], files["weights"]))
    weights = _seed_weights(context, source, files["cfg"])
    model, facts = _convert_darknet(context, source, files["cfg"], weights)
    return Converted(model, replace(facts, untrained=True), {"weights": ("untrained", weights)})


def _darknet_inputs(source: DarknetSource, cfg: Hashed) -> Json:
    code = code_digest("sources/darknet", "graph", "passes/yolo_decode.py")
    return {"cfg": cfg.sha256, "source": source.settings(), "build-engine": code, **versions("numpy")}


def _seed_weights(context: Context, source: DarknetSource, cfg: Hashed) -> Hashed:
    def make(folder: Path) -> Json:
        from ...sources import darknet

        darknet.write_untrained(source, cfg.path, folder / _UNTRAINED)
        cfg.require_unchanged()
        return {}

    return context.cache.stage("weights", _darknet_inputs(source, cfg), make).files[_UNTRAINED]


def _convert_darknet(context: Context, source: DarknetSource, cfg: Hashed, weights: Hashed) -> tuple[Model, Exported]:
    def make(folder: Path) -> Json:
        from ...sources import darknet

        facts = darknet.export(source, cfg.path, weights.path, folder)
        cfg.require_unchanged()
        weights.require_unchanged()
        return {"facts": asdict(facts), **describe(folder / MODEL)}

    inputs = {**_darknet_inputs(source, cfg), "weights": weights.sha256, **versions("onnx", "onnx-graphsurgeon")}
    entry = context.cache.stage("export", inputs, make)
    return Model.of(entry), Exported(**entry.result["facts"])
