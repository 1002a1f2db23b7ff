"""`check --kit`: a later check, with the accuracy limits, on a board that cannot be reached from here."""

from pathlib import Path

from ..accuracy.figures import Data
from ..accuracy.scoring import feeds_of
from ..board.base.check import FAIL
from ..board.base.errors import UsageError
from ..board.formats import check_record, manifest, samples_file
from ..board.formats.enclosing import refuse_inside_bundle
from ..board.formats.scoring_kit import Index
from ..board.job.recording import Checked
from ..executors.scoring_kit import ReturnedKit, is_unmade, write_scoring_kit
from ..stages.context import Options
from ..store.cache import Cache
from ..store.journal import Journal
from .evaluate import bundle_spec, evaluate_bundle, find_data, has_unmet_limits, verified_manifest


def check_through_kit(
    path: str, kit: Path, data: Path | None, samples: str | None, strict: bool, options: Options, journal: Journal
) -> Checked:
    """Writes the kit if there is none. Raises UnavailableError until the board's results are in it."""
    folder = manifest.bundle_of(path)
    if folder is None:
        raise UsageError(f"{path} is not a bundle", fix="name artifacts/NAME/TARGET")
    refuse_inside_bundle(kit)
    subject = check_record.subject(*manifest.read_with_digest(folder))
    content = verified_manifest(folder)
    if not has_unmet_limits(content):
        fix = "for its other checks, run `python3 build-engine.pyz check BUNDLE --record` on the board"
        raise UsageError(f"{path} has no accuracy limit that its engine has yet to meet", fix=fix)
    recorded = Data.model_validate(content["accuracy"]["data"])
    places = {"": data} if data else find_data(recorded, options)
    spec = bundle_spec(content, places, Cache(options.cache_folder, journal, folder)) if places else None
    if spec is None or spec.digest != recorded.sha256:
        raise UsageError(f"the labelled data that {path} was built with is not here", fix="name it with --data")
    if is_unmade(kit):
        index = Index(subject, spec.digest, dict(spec.task.scoring_settings), ())
        write_scoring_kit(kit, folder, samples_file.find(folder, content, samples), index, feeds_of(spec))
    returned = ReturnedKit(kit, subject, spec.digest)
    checked = Checked.from_json(returned.results.checked, path, strict)
    if checked.found.verdict == FAIL:
        return checked
    _, scored = evaluate_bundle(folder, data, options, journal, returned)
    return checked._replace(found=checked.found._replace(checks=(*checked.found.checks, *scored)))
