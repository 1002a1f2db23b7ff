"""Saves the sample on which parity fails most, for Polygraphy and for the report."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from ..board.job.gpu_checks import references
from ..graph import files
from ..graph.rounding import round_explicitly
from .points import Batch
from .samples import Feed
from .subject import Subject

DESCRIPTION = "failure.json"
RESULTS = "results.npz"
_MODEL = "model.onnx"
_INPUTS = "inputs.json"
_EXPECTED = "expected.json"


@dataclass(frozen=True)
class Case:
    loss: float
    batch: Batch
    expected: Feed
    actual: Feed


def save_failure(subject: Subject, case: Case, problem: str) -> None:
    from polygraphy.comparator import IterationResult, RunResults
    from polygraphy.json import to_json

    folder = subject.failures
    feed = case.batch.feed
    folder.mkdir(parents=True, exist_ok=True)
    graph = subject.final_graph(()) if subject.final_graph else subject.fp32_graph()
    names = [output.name for output in graph.outputs]
    round_explicitly(graph)  # or ONNX Runtime would compute in FP32, and show nothing
    files.save(graph, folder / _MODEL)
    expected, actual = ({name: answer[name] for name in names} for answer in (case.expected, case.actual))
    results = RunResults()
    results["fp32"] = [IterationResult(expected, runner_name="fp32")]
    (folder / _INPUTS).write_text(to_json([feed]), encoding="utf-8")
    (folder / _EXPECTED).write_text(to_json(results), encoding="utf-8")
    sides = [references.Case("expected", feed, expected), references.Case("actual", feed, actual)]
    references.References((), [sides]).write(str(folder / RESULTS))
    description = {"check": "parity", "sample": case.batch.name, "problem": problem, "model": subject.model}
    (folder / DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


def how_to_see(folder: Path) -> list[tuple[str, str]]:
    """An error's details, if a sample was saved there."""
    if not (folder / DESCRIPTION).exists():
        return []
    command = f"polygraphy run {_MODEL} --onnxrt --load-inputs {_INPUTS} --load-outputs {_EXPECTED}"
    return [("saved", str(folder)), ("see it", f"cd {shlex.quote(str(folder))} && {command}")]
