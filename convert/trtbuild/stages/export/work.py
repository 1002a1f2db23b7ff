"""The work of the stage `export`."""

import importlib
from pathlib import Path

from ...graph.types import describe
from ...sources import framework
from ...sources.exported import MODEL
from ...store.journal import warn
from . import ExportInputs, ExportResult


def run(inputs: ExportInputs, folder: Path) -> ExportResult:
    paths = {role: file.path for role, file in inputs.files.items()}
    if inputs.request:
        source_metadata = framework.export(inputs.request, paths, folder)
    else:
        kind = inputs.source.settings()["kind"]
        source_metadata = importlib.import_module(f"trtbuild.sources.{kind}").export(inputs.source, paths, folder)
    for warning in source_metadata.warnings:
        warn(warning)
    return ExportResult(describe(folder / MODEL), source_metadata)
