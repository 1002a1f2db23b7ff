"""`eval`: scores a recipe on the CPU or a bundle on a GPU. A miss is in the result, and is not raised."""

import contextlib
import functools
import os
from pathlib import Path

from ..accuracy.figures import ON_GPU, figures_of, judge, not_on_gpu
from ..accuracy.records import EvalSpec, make_spec
from ..board.base import cuda
from ..board.base.check import SKIPPED, Check
from ..board.base.errors import UsageError
from ..board.base.json_types import Json
from ..board.base.redaction import PRIVATE
from ..board.formats import manifest
from ..board.formats.samples_file import shipped_files
from ..board.verify import verify
from ..executors.board import Board
from ..executors.hosts import read_hosts
from ..stages.context import Context, Options
from ..stages.engine_score import EngineScoreInputs
from ..stages.export.step import export
from ..stages.runner import run_stage
from ..stages.score.step import baseline_of, on_cpu
from ..store.cache import Cache
from ..store.data_places import recall_data
from ..store.journal import Journal
from .prepare import convert
from .setup import make_setup

_UNTRAINED = "this model has UNTRAINED WEIGHTS, and its score means nothing"


def evaluate_recipe(context: Context, data: Path | None) -> tuple[Json, list[Check]]:
    """It runs none of the build's other checks, so that a model which fails them can be measured."""
    limits = context.recipe.accuracy
    if data is None and limits is None:
        raise UsageError(f"{context.loaded.path} names no labelled data", fix="give --data, or add `accuracy: DATA`")
    if data and limits and data.exists() and data.samefile(context.loaded.locate(limits.data)):
        data = None
    setup = make_setup(context, export(context))
    if setup.export.source_metadata.untrained:
        context.journal.warn(_UNTRAINED)
    baseline = baseline_of(context, setup, data)
    converted = convert(context, setup)
    figures = on_cpu(context, baseline, converted.graph, converted.model)
    return figures, judge(figures, limits.model_dump() if limits and not data else {}, context.journal.warn)


def evaluate_bundle(folder: str, data: Path | None, options: Options, journal: Journal) -> tuple[Json, list[Check]]:
    """A bundle holds no FP32 model, so `source` is known only for the data that its build was scored on."""
    if error := verify(folder, allow_untrained=True).error():
        raise error
    content = manifest.read(folder)
    if content["untrained"]:
        journal.warn(_UNTRAINED)
    cache = Cache(
        options.cache_folder, journal, os.path.realpath(folder), options.force, options.run, options.cache_url
    )
    recorded = content.get("accuracy") or {}
    data = data or _recorded_data(folder, recorded, options)
    spec = _spec(content, data, cache)
    host = read_hosts(options.hosts).find(content["target"].get("name"), content["target"].get("preset"))
    connect = functools.partial(Board, host, journal.listener.progress, options.offline) if host else None
    files = {name: cache.hash(Path(folder, name)) for name in shipped_files(content)}
    machine = [host.ssh] if host else list(cuda.current_gpu())
    inputs = EngineScoreInputs(spec, files, machine, content, connect or contextlib.nullcontext)
    score = run_stage(cache, inputs, "score").result
    is_same = recorded.get("data", {}).get("sha256") == spec.digest and recorded["metric"] == score.metric
    if not is_same:
        journal.warn("the bundle has no FP32 score for this data; `eval RECIPE` gives that")
    figures = figures_of(score, recorded if is_same else None, None, {"path": str(data), "sha256": spec.digest})
    if is_same and figures["metrics"] == recorded["metrics"]:
        figures["interval"] = recorded["interval"]
    return figures, judge(figures, content["recipe"]["accuracy"] if is_same else {}, journal.warn)


def make_up_for_build(folder: str, data: Path | None, options: Options, journal: Journal) -> list[Check]:
    """For a later `check`: the limits that the engine has yet to meet, on the very data that they were set for."""
    content = manifest.read(folder)
    if not any(check["id"] == ON_GPU and check["status"] == SKIPPED for check in content["checks"]):
        return []
    recorded = content["accuracy"]["data"]
    place = data or _find_data(recorded, options)
    if place is None:
        return [not_on_gpu("the labelled data is not here")]
    if _spec(content, place, Cache(options.cache_folder, journal, folder)).digest != recorded["sha256"]:
        return [not_on_gpu("the data here is not the labelled data that the bundle was built with")]
    return evaluate_bundle(folder, place, options, journal)[1]


def _recorded_data(folder: str, recorded: Json, options: Options) -> Path:
    if not recorded:
        raise UsageError(f"{folder} was built with no labelled data", fix="give --data")
    path = _find_data(recorded["data"], options)
    if path is None:
        raise UsageError(f"{folder} was scored on labelled data which is not here", fix="give --data")
    return path


def _find_data(data: Json, options: Options) -> Path | None:
    """The cache of the machine that built knows where it is. A stored bundle may state the path itself."""
    recorded = None if data["path"] == PRIVATE else Path(data["path"]).expanduser()
    places = filter(None, (recorded, recall_data(options.cache_folder, data["sha256"])))
    return next((place for place in places if place.exists()), None)


def _spec(content: Json, data: Path, cache: Cache) -> EvalSpec:
    tensors = content["engine"].get("tensors") or ()
    inputs, outputs = ([x for x in tensors if x["mode"] == mode] for mode in ("input", "output"))
    model = content.get("model") or {}
    profile = (content["engine"].get("profiles") or [{}])[0]
    spec = make_spec(data, model, inputs, outputs, profile, cache.root / "digests")
    for warning in spec.data.warnings:
        cache.journal.warn(warning)
    return spec
