"""The board's part of a scoring kit."""

import contextlib
import os

from ..base.atomic import flush, write_atomically
from ..base.check import FAIL
from ..base.child import Progress
from ..formats import manifest, scoring_kit
from .gpu_checks.later import check_bundle
from .predict import BUNDLE, predict
from .recording import Checked


def answer_kit(folder: str, progress: Progress) -> Checked:
    """Runs the GPU checks, and unless they fail, the inputs. Writes results if the engine ran at all."""
    index, index_sha256 = scoring_kit.read_index(folder)
    for part in index.parts:
        scoring_kit.require_whole(os.path.join(folder, scoring_kit.INPUTS, part), part)
    bundle = os.path.join(folder, BUNDLE)
    os.makedirs(os.path.join(folder, scoring_kit.RESULTS), exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(folder, scoring_kit.RESULTS_INDEX))
    checked = check_bundle(bundle, False, progress, timed=True)
    if checked.ran is None:
        return checked
    digests = {}
    for number, part in enumerate(() if checked.found.verdict == FAIL else index.parts, 1):
        progress(f"running part {number} of {len(index.parts)}")
        results = os.path.join(folder, scoring_kit.RESULTS, part)
        predict(bundle, os.path.join(folder, scoring_kit.INPUTS, part), results, index.decoding, progress)
        flush(results)
        digests[part] = manifest.sha256_file(results)
    found = scoring_kit.Results(index_sha256, checked.to_json(), digests)
    write_atomically(os.path.join(folder, scoring_kit.RESULTS_INDEX), scoring_kit.encode(found._asdict()))
    return checked
