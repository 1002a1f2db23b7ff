"""Darknet cfg and weights to ONNX."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ...graph import files
from ...recipe.sources import DarknetSource
from ..exported import MODEL, Exported
from .convert import Converted, convert


def _convert(source: DarknetSource, cfg: Path) -> Converted:
    return convert(cfg, width=source.width, height=source.height, epsilon=source.batch_norm_epsilon)


def write_untrained(source: DarknetSource, cfg: Path, path: Path) -> None:
    _convert(source, cfg).weights.write_seeded(path)


def export(source: DarknetSource, paths: Mapping[str, Path], folder: Path) -> Exported:
    converted = _convert(source, paths["cfg"])
    converted.weights.bind(paths["weights"])
    files.save(converted.graph, folder / MODEL)
    classes = {head.classes for head in converted.heads}
    levels = [asdict(head) for head in converted.heads]
    return Exported(
        head={"name": "darknet", "levels": levels, "notes": converted.notes} if len(classes) == 1 else None,
        resize="letterbox" if converted.letterbox else None,
    )
