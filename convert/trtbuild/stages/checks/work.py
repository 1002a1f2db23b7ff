"""The work of the stage `checks`."""

import functools
import importlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import onnx_graphsurgeon as gs

from ...board.base.check import Check, require_no_failure
from ...board.base.errors import Error
from ...checks.failure import how_to_see
from ...checks.samples import Feed
from ...checks.subject import Subject
from ...graph import files
from ...recipe.schema import CheckName
from ...sources.framework import run_original
from ..assembly import final_graph, fp16_ranges, load_model, reference_graph
from . import ChecksInputs


def run(inputs: ChecksInputs, folder: Path) -> list[Check]:
    subject = subject_of(inputs)
    results = []
    shutil.rmtree(inputs.failures, ignore_errors=True)
    for name in get_args(CheckName):
        if name not in inputs.checks.skip:
            results += importlib.import_module(f"trtbuild.checks.{name.replace('-', '_')}").check(subject)
        if name == "source-parity":  # the others would compare with a reference that is itself wrong
            require_no_failure(results)
    try:
        require_no_failure(results)
    except Error as error:
        error.details += how_to_see(inputs.failures)
        raise
    return results


def subject_of(inputs: ChecksInputs) -> Subject:
    network = inputs.graph.network
    original = inputs.original
    exported = inputs.original.exported_model

    ranges = functools.cache(lambda: fp16_ranges(inputs.graph) if inputs.graph.floats == "fp16" else {})

    def final(keep: Sequence[str]) -> gs.Graph:
        if keep or inputs.graph.passes:  # the CPU cannot run a user's plugin, so the subgraph stays
            return final_graph(replace(inputs.graph, passes={}, keep_fp32=[*inputs.graph.keep_fp32, *keep]), ranges())[
                0
            ]
        return files.load(inputs.final_model.path)

    def in_framework(feeds: list[Feed]) -> list[Feed]:
        assert original.request
        return run_original(original.request, exported.inputs, exported.outputs, feeds)

    return Subject(
        bare_graph=lambda: load_model(network),
        edited_graph=lambda: reference_graph(network.undecoded),
        reference_graph=lambda: reference_graph(network),
        final_graph=None if inputs.final_model is network.model else final,
        raw_outputs=network.raw_outputs,
        exported=exported.path,
        exported_inputs=exported.inputs,
        exported_outputs=exported.outputs,
        lineage=original.lineage,
        run_in_framework=in_framework if original.request else None,
        samples=inputs.check_samples.open(),
        calibration=inputs.calibration_samples.open() if inputs.calibration_samples else None,
        usual_shapes=inputs.check_samples.usual_shapes,
        profiles=inputs.profiles,
        precision=network.precision,
        keep_fp32=inputs.graph.keep_fp32,
        model={**network.description, "labels": inputs.labels},
        tolerance=inputs.limits,
        failures=inputs.failures,
    )
