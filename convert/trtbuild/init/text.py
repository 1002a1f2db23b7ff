"""The words of a first recipe."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..recipe.flow import flow
from ..recipe.profiles import show_shape
from ..stages.export.step import Export
from ..tasks.base import Warn
from .draft import Draft
from .head import head_lines
from .lidar import lidar_lines
from .profiles import profile_lines
from .trial import Guesses, tried_guesses


def opening(draft: Draft) -> str:
    source = [f"  {key}: {flow(value)}" for key, value in draft.source.items()]
    return "\n".join(
        ["schema: 1", f"name: {flow(draft.name)}", "source: # paths are relative to this file", *source, ""]
    )


def rest(draft: Draft, export: Export, pictures: Sequence[Path], camera_lines: Sequence[str], warn: Warn) -> str:
    model = export.model
    lines = [
        f"# {side} {tensor['name']!r}: {tensor['dtype']} {show_shape(tensor['shape'])}"
        for side, tensors in (("takes", model.inputs), ("gives", model.outputs))
        for tensor in tensors
    ]
    if export.source_metadata.untrained:
        lines.append("# The weights are seeded, not trained, so `verify` fails the bundle until you give real ones.")
    of_lidar = lidar_lines(export)
    guesses = Guesses({}, {}, {}) if of_lidar else tried_guesses(draft, export)
    lines += guesses.lines()
    results = [y for y in model.outputs if y["name"] not in guesses.state.values()] or model.outputs
    lines += of_lidar or head_lines(
        replace(export, model=replace(model, outputs=results)), guesses.shapes, pictures, warn
    )
    lines += camera_lines
    lines += [
        "precision: fp32 # fp16 is usually faster, and is checked against fp32",
        *([] if of_lidar else profile_lines(draft, export, guesses.shapes, guesses.values, guesses.state)),
        "targets: # `build-engine targets` lists them",
        "  - rtx",
    ]
    if draft.samples:
        lines.append(f"checks: {flow({'samples': draft.samples})}")
    else:
        lines.append("# checks: {samples: samples/} # real inputs prove more than the seeded ones")
    return "\n".join([*lines, ""])
