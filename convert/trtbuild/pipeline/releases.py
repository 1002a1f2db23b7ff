"""A model against the last release: `accuracy.baseline` in a build, and `compare`. Each is a recipe or a bundle."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..accuracy.comparison import BASELINE, COMPARED, COMPARISON, ReleaseComparison
from ..accuracy.evaluation import Evaluation, recorded_in
from ..accuracy.records import EvalSpec
from ..accuracy.sample_keys import keys_of
from ..board.base.check import skipped
from ..board.base.errors import Error, UnavailableError, UsageError
from ..board.base.json_types import Json
from ..board.formats import manifest
from ..recipe.load import load_recipe
from ..stages.compare import CompareInputs
from ..stages.context import Context, Options
from ..stages.runner import run_stage
from ..stages.score.step import places_of
from ..store.data_places import remember_pictures
from ..store.journal import Journal
from .evaluate import bundle_cache, bundle_spec, find_data, score_bundle, score_recipe, verified_manifest
from .prepare import Prepared

Places = Mapping[str, Path]
ClassMap = Mapping[str, str | None]


@dataclass(frozen=True)
class Bundle:
    folder: str
    content: Json
    recorded: Evaluation | None


Release = Context | Bundle


def open_release(path: Path, options: Options, journal: Journal) -> Release:
    if folder := manifest.bundle_of(str(path)):
        content = verified_manifest(folder)
        return Bundle(folder, content, recorded_in(folder, content))
    if not path.exists():
        raise UsageError(f"{path} does not exist", fix="name a recipe, or the folder of a bundle")
    return Context(load_recipe(path), options, journal)


def has_labels(release: Release) -> bool:
    return bool(release.recorded if isinstance(release, Bundle) else release.recipe.accuracy)


def compare(old: Release, new: Release, data: Path | None, options: Options, journal: Journal) -> ReleaseComparison:
    """On `data`, or else on the new one's labelled data, or else on the old one's. A regression is not raised."""
    limits = _limits(new) or _limits(old)
    class_map = limits.get("classes") or {}
    places = {"": data} if data else _places(new, options) or _places(old, options)
    after, spec = _evaluate(new, places, class_map, options, journal)
    before, _ = _evaluate(old, places, class_map, options, journal)
    if spec:
        _remember_pictures(options, after, spec)
    if isinstance(new, Bundle):
        cache = bundle_cache(new.folder, options, journal)
        head = (new.content.get("model") or {}).get("head") or {}
    else:
        assert spec
        cache = new.cache
        head = spec.task.head
    only = None
    if data and spec and after.figures.data.sha256 != spec.digest:
        only = tuple(keys_of(spec.data.items, class_map))
    return run_stage(cache, CompareInputs(before, after, head, limits.get("max_regression"), only), "compare").result


def against_baseline(context: Context, prepared: Prepared) -> Prepared:
    """Adds the comparison to the figures and its check to the others, or raises."""
    accuracy = context.recipe.accuracy
    if prepared.accuracy and prepared.fp32_score:
        _remember_pictures(context.options, prepared.accuracy, prepared.fp32_score.spec)
    if not (accuracy and accuracy.baseline):
        return prepared
    others = [check for check in prepared.checks if check.id != BASELINE]
    if not (prepared.accuracy and prepared.fp32_score):
        return replace(prepared, checks=[*others, skipped(BASELINE, "untrained weights are not scored")])
    old = _open_baseline(context, context.loaded.locate(accuracy.baseline))
    before, _ = _evaluate(old, places_of(context), accuracy.classes, context.options, context.journal)
    own = prepared.accuracy.figures
    after = replace(prepared.accuracy, figures=own.model_copy(update={"baseline": None}))
    done = context.run(CompareInputs(before, after, prepared.fp32_score.spec.task.head, accuracy.max_regression))
    if error := done.result.error():
        error.details.append((COMPARED, str(done.folder / COMPARISON)))
        raise error
    scored = replace(after, figures=own.model_copy(update={"baseline": done.result}))
    return replace(prepared, accuracy=scored, checks=[*others, done.result.check()])


def _open_baseline(context: Context, path: Path) -> Release:
    own_bundles = Path(os.path.realpath(context.options.out.expanduser() / context.recipe.name))
    if own_bundles in Path(os.path.realpath(path)).parents:
        raise UsageError(
            f"the baseline {path} lies where this build publishes, so each build would become the next one's baseline",
            fix="copy the released bundle aside, and name the copy in `accuracy.baseline`",
        )
    if path.exists() and path.samefile(context.loaded.path):
        raise UsageError("`accuracy.baseline` names this very recipe", fix="name the last release's recipe or bundle")
    return open_release(path, context.options, context.journal)


def _limits(release: Release) -> Json:
    """The recipe's `accuracy`."""
    recipe = release.content.get("recipe") if isinstance(release, Bundle) else release.recipe.model_dump()
    return (recipe or {}).get("accuracy") or {}


def _places(release: Release, options: Options) -> Places:
    if not isinstance(release, Bundle):
        return places_of(release)
    return find_data(release.recorded.figures.data, options) if release.recorded else {}


def _evaluate(
    release: Release, places: Places, class_map: ClassMap, options: Options, journal: Journal
) -> tuple[Evaluation, EvalSpec | None]:
    """A bundle's own figures serve where they can, as there may be no GPU."""
    if isinstance(release, Bundle) and release.recorded and not places:
        return release.recorded, None
    if not places:
        raise UsageError("the labelled data that the bundle was scored on is not here", fix="give --data")
    if not isinstance(release, Bundle):
        return score_recipe(release, places, class_map)
    spec = bundle_spec(release.content, places, bundle_cache(release.folder, options, journal), class_map)
    recorded = release.recorded
    if recorded and recorded.card and recorded.figures.data.sha256 == spec.digest:
        return recorded, spec
    try:
        return score_bundle(release.folder, release.content, spec, options, journal), spec
    except Error as error:
        if recorded:  # what it has may still pair up, and the comparison says how much did
            if not isinstance(error, UnavailableError):
                journal.warn(f"{release.folder} keeps the figures of its build: {error.message}")
            return recorded, spec
        message = f"{release.folder} was built with no labelled data, and its engine cannot be scored here"
        fix = "give its recipe in its place, or compare on a machine that can run it"
        raise UnavailableError(message, [("cause", error.message)], fix) from error


def _remember_pictures(options: Options, scored: Evaluation, spec: EvalSpec) -> None:
    remember_pictures(options.cache_folder, scored.figures.data.sha256, [item.file for item in spec.data.items])
