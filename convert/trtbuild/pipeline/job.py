"""Takes a prepared model through one target's stages, to a job and to its engine."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..board.base.json_types import Json
from ..board.builders import features
from ..board.builders.dla import require_possible
from ..board.formats import task_files
from ..board.formats.public_manifest import public_manifest
from ..board.formats.samples_file import REFERENCES
from ..board.job.request import BuildRequest, Built, Timing
from ..executors.destination import Destination
from ..recipe.profiles import Profiles
from ..recipe.schema import CheckName
from ..recipe.targets import BuilderOptions
from ..stages import Done
from ..stages.context import Context
from ..stages.dla.step import for_dla
from ..stages.engine.step import PreparedJob, make_engine
from ..stages.fit.step import fit
from ..stages.layers.step import describe_graph
from ..stages.pillars.step import for_runtime_pillars
from ..stages.plugins.step import plugin_entries
from ..stages.score.step import limits_of
from ..store.digests import FileRef
from .prepare import Prepared, known_manifest


def prepare_job(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    options: Json,
    timing: Timing | None = None,
) -> PreparedJob:
    target = destination.target
    profiles = prepared.setup.profiles
    checks = context.recipe.checks
    features.require(destination.builder, target, features.wanted(options, profiles))
    require_possible(target, options, context.recipe.precision, profiles)
    fitted = fit(context, prepared.setup, prepared.model, target)
    model, profiles = for_runtime_pillars(context, fitted.model, profiles, target)
    model, graph = describe_graph(context, model, destination, profiles, options)
    if "dla_core" in options:
        model, graph = for_dla(context, prepared.setup, target, options, model, graph)
    features.require(destination.builder, target, features.wanted(options, profiles, graph), graph)
    travels = not (destination.executor and destination.executor.is_local)
    if travels:
        prepared.setup.network.task.require_portable()
    task_folder, of_task = _task_files(prepared)
    plugins, plugin_files = plugin_entries(context, target, travels)
    references = None if destination.cannot_run else prepared.references
    files = {f"model/{name}": file for name, file in model.files.items()} | (
        {REFERENCES: references} if references else {}
    )
    is_checked = set(checks.skip) != set(get_args(CheckName))
    budgets = budgets_of(context)
    if not timing and (budgets or (is_checked and not destination.cannot_run)):
        timing = Timing(budgets)
    request = BuildRequest(
        target=destination.declared,
        builder=destination.entry.builder,
        onnx=f"model/{model.path.name}" if travels else str(model.path),
        graph=graph,
        profiles=profiles,
        options=options,
        plugins=plugins,
        checks=[name for name in ("run", "parity", "batch-invariance") if is_checked and name not in checks.skip],
        tolerance=limits_of(context, prepared.baseline),
        references=(REFERENCES if travels else str(references.path)) if references else None,
        timing=timing,
        manifest=public_manifest(known_manifest(context, prepared) | fitted.record),
        task_files=task_folder and (task_files.FOLDER if travels else task_folder),
    )
    job_files = {name: FileRef(file.path, file.sha256, file.size) for name, file in files.items()} if travels else {}
    job_files |= of_task if travels else {}
    return PreparedJob(request, model, job_files | plugin_files, plugin_files, fitted.record)


def _task_files(prepared: Prepared) -> tuple[str | None, dict[str, FileRef]]:
    """The folder that has the files of a user's task, and each by its name in a job."""
    listed = task_files.listed(prepared.setup.network.description)
    if not listed:
        return None, {}
    folder = Path(task_files.unpack(listed))
    return str(folder), {
        f"{task_files.FOLDER}/{name}": FileRef(folder / name, digest, (folder / name).stat().st_size)
        for name, digest in listed.items()
    }


def build_engine(
    context: Context,
    prepared: Prepared,
    destination: Destination,
    *,
    profiles: Profiles | None = None,
    options: BuilderOptions | None = None,
    timing: Timing | None = None,
    label: str = "",
) -> Done[Built]:
    """Builds one candidate, by default with the recipe's profiles and options. `publish_bundle` takes any of them."""
    if profiles is not None:
        prepared = replace(prepared, setup=replace(prepared.setup, profiles=profiles))
    job = prepare_job(context, prepared, destination, (options or destination.entry.options).given, timing)
    return make_engine(context, job, destination, [prepared.references, prepared.setup.network.description], label)


def budgets_of(context: Context) -> dict[str, float]:
    return {name: profile.budget_ms for name, profile in context.recipe.profiles.items() if profile.budget_ms}
