"""The work of the stage `compare`."""

from pathlib import Path

from ...accuracy.comparison import COMPARISON, ReleaseComparison
from ...accuracy.regression import compare_releases
from ...tasks.registry import host_task
from . import CompareInputs


def run(inputs: CompareInputs, folder: Path) -> ReleaseComparison:
    task = host_task({"head": inputs.head})
    found = compare_releases(inputs.old, inputs.new, task, inputs.max_regression, inputs.only)
    (folder / COMPARISON).write_text(found.model_dump_json(), encoding="utf-8")
    return found
