"""Takes a prepared model through one target's stages, to a job and to its engine."""

from pathlib import Path
from typing import get_args

from ..board.builders import features
from ..board.builders.dla import require_possible
from ..board.formats import task_files
from ..board.formats.public_manifest import public_manifest
from ..board.formats.samples_file import REFERENCES
from ..board.job.request import BuildRequest, Built, Timing
from ..executors.destination import Destination
from ..recipe.schema import CheckName
from ..stages import Done
from ..stages.context import Context
from ..stages.dla.step import for_dla
from ..stages.engine.step import PreparedJob, make_engine
from ..stages.fit.step import fit
from ..stages.layers.step import describe_graph
from ..stages.pillars.step import for_runtime_pillars
from ..stages.plugins.step import plugin_entries
from ..stages.rewrite.step import rewrite
from ..stages.score.step import limits_of
from ..store.digests import FileRef
from ..tuning.profiles import shapes_in_use, with_fixed_profiles
from .prepare import Prepared, known_manifest


def prepare_job(context: Context, prepared: Prepared, destination: Destination) -> PreparedJob:
    target = destination.target
    tuned = context.tuned
    options = destination.entry.options.given | tuned.choices.options
    profiles = prepared.setup.profiles
    if tuned.choices.fixed_shapes:
        profiles = with_fixed_profiles(profiles, shapes_in_use(profiles, context.recipe.tune.batches))
    checks = context.recipe.checks
    features.require(destination.builder, target, features.wanted(options, profiles))
    require_possible(target, options, context.recipe.precision, profiles)
    fitted = fit(context, prepared.setup, prepared.model, target)
    rewritten = rewrite(context, prepared.setup, fitted.model, target)
    records = fitted.record | rewritten.record
    model, profiles = for_runtime_pillars(context, rewritten.model, profiles, target)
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
    is_checked = not set(checks.skip) >= set(get_args(CheckName))
    budgets = budgets_of(context)
    request = BuildRequest(
        target=destination.declared,
        builder=destination.entry.builder,
        onnx=f"model/{model.path.name}" if travels else str(model.path),
        graph=graph,
        profiles=profiles,
        options=options,
        plugins=plugins,
        checks=[name for name in ("run", "parity", "batch-invariance") if is_checked and name not in checks.skip],
        tolerance=limits_of(context, prepared.fp32_score),
        references=(REFERENCES if travels else str(references.path)) if references else None,
        timing=Timing(budgets) if budgets or (is_checked and not destination.cannot_run) else None,
        timed_as=tuned.timed_as if rewritten.is_as_timed else None,
        manifest=public_manifest(known_manifest(context, prepared) | records),
        task_files=task_folder and (task_files.FOLDER if travels else task_folder),
    )
    job_files = {name: FileRef(file.path, file.sha256, file.size) for name, file in files.items()} if travels else {}
    job_files |= of_task if travels else {}
    return PreparedJob(request, model, job_files | plugin_files, plugin_files, records)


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


def build_engine(context: Context, prepared: Prepared, destination: Destination) -> Done[Built]:
    job = prepare_job(context, prepared, destination)
    return make_engine(context, job, destination, [prepared.references, prepared.setup.network.description])


def budgets_of(context: Context) -> dict[str, float]:
    return {name: profile.budget_ms for name, profile in context.recipe.profiles.items() if profile.budget_ms}
