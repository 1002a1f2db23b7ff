"""The work of the stage `engine-score`."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ...accuracy.records import Score
from ...accuracy.scoring import score_results
from ...board.formats import manifest
from ...executors.predictions import Predictor
from ...store.digests import FileRef
from ...store.journal import progress
from . import EngineScoreInputs


def run(inputs: EngineScoreInputs, folder: Path) -> Score:
    with tempfile.NamedTemporaryFile(prefix="build-engine-") as file, inputs.connect() as board:
        file.write(manifest.encode(inputs.manifest))
        file.flush()
        bundle = {name: each.ref for name, each in inputs.files.items()}
        bundle[manifest.MANIFEST] = FileRef(Path(file.name), manifest.sha256_file(file.name), file.tell())
        predictor = Predictor(bundle, board, dict(inputs.labelled_data.task.scoring_settings), progress)
        scored = score_results(inputs.labelled_data, predictor)
    return replace(scored.save(folder), gpu=predictor.gpu)
