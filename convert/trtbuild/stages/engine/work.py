"""The work of the stage `engine`."""

from pathlib import Path

from ...board.job.request import Built
from ...store.journal import warn
from . import EngineInputs


def run(inputs: EngineInputs, folder: Path) -> Built:
    built = inputs.executor.build(inputs.request, inputs.surveyed, inputs.job_files, folder)
    for warning in built.warnings:
        warn(warning)
    return built if inputs.executor.is_local else built._replace(digests={})  # what has travelled is hashed here
