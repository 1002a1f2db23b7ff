"""The work of the stage `checks`."""

import contextlib
import functools
import importlib
import itertools
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import onnx_graphsurgeon as gs

from ...board.base.check import Check, require_no_failure
from ...board.base.errors import Error
from ...checks.failure import how_to_see
from ...checks.samples import Feed
from ...checks.subject import Origin, Subject
from ...graph import files
from ...graph.lineage import Lineage
from ...graph.session import CannotRun
from ...recipe.schema import CheckName
from ...sources.framework import run_original
from ..assembly import final_graph, fp16_ranges, fp32_graph, load_model
from ..reference import open_reference
from . import ChecksInputs

_TESTED_FOR_SENSE = 4  # samples


def run(inputs: ChecksInputs, folder: Path) -> list[Check]:
    subject = subject_of(inputs)
    results = []
    shutil.rmtree(inputs.failures, ignore_errors=True)
    for name in get_args(CheckName):
        if name not in inputs.checks.skip:
            results += importlib.import_module(f"trtbuild.checks.{name.replace('-', '_')}").check(subject)
        if name == "source-parity":  # the others would compare a model that is known to be wrong
            require_no_failure(results)
            _require_sense(inputs, subject)
    try:
        require_no_failure(results)
    except Error as error:
        error.details += how_to_see(inputs.failures)
        raise
    return results


def _require_sense(inputs: ChecksInputs, subject: Subject) -> None:
    """Parity would compare a wrong decoding with itself."""
    task = inputs.graph.network.task
    if not task.tests_sense:
        return
    samples = subject.best_samples
    with contextlib.suppress(CannotRun):  # the checks report that
        for sample in itertools.islice(samples.stream(subject.usual_shapes, 0), _TESTED_FOR_SENSE):
            task.require_sense(subject.reference.run(samples.alone(sample)), sample.name)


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

    def origins() -> Iterator[Origin]:
        framework = in_framework if original.request else None
        given = original.given
        if original.amended and framework:  # the edits change the answers, and the export still must not
            yield Origin(
                exported.path, exported.inputs, exported.outputs, Lineage(original.amended.inputs, {}), framework
            )
        if given:
            model = given.model
            yield Origin(
                model.path, model.inputs, model.outputs, given.lineage, None if original.amended else framework
            )
        elif framework:
            same = [{x["name"]: x["name"] for x in tensors} for tensors in (exported.inputs, exported.outputs)]
            yield Origin(exported.path, exported.inputs, exported.outputs, Lineage(same[0], same[1]), framework)

    return Subject(
        bare_graph=lambda: load_model(network),
        undecoded_graph=lambda: fp32_graph(network.undecoded),
        fp32_graph=lambda: fp32_graph(network),
        final_graph=None if inputs.final_model is network.model else final,
        open_reference=(lambda: open_reference(network, network.raw_outputs)) if network.given else None,
        raw_outputs=network.raw_outputs,
        origins=list(origins()),
        has_user_passes=inputs.has_user_passes,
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
