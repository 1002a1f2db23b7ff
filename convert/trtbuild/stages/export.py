"""From a source to ONNX. The kind `NAME` is exported by `sources/NAME`, unless it takes a framework."""

import importlib
from pathlib import Path

from ..graph.types import describe
from ..sources import framework
from ..sources.exported import MODEL
from ..store.journal import warn
from .records import ExportInputs, ExportResult


def run(inputs: ExportInputs, folder: Path) -> ExportResult:
    paths = {role: file.path for role, file in inputs.files.items()}
    if inputs.request:
        facts = framework.export(inputs.request, paths, folder)
    else:
        kind = inputs.source.settings()["kind"]
        facts = importlib.import_module(f"trtbuild.sources.{kind}").export(inputs.source, paths, folder)
    for warning in facts.warnings:
        warn(warning)
    return ExportResult(describe(folder / MODEL), facts)
