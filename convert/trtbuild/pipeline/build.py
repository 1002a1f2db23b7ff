"""Runs a recipe's stages in order, for one target."""

import contextlib
import os
from pathlib import Path

from ..board.base.errors import Error, UsageError, as_error
from ..board.base.workspace import run_folder
from ..board.job.request import Built
from ..board.targets import Target
from ..executors.destination import Destination
from ..executors.hosts import read_hosts
from ..recipe.targets import TargetEntry
from ..stages import Done
from ..stages.context import Context
from ..stages.layers.step import is_strongly_typed
from ..store.journal import Pending
from .destinations import reach
from .job import build_engine
from .prepare import Prepared, checked, prepare, scored, with_references
from .publish import publish_bundle, publish_kit, with_engine_score
from .releases import against_baseline
from .report import Outcome, Report
from .tuning.awaits_board import AwaitsBoard
from .tuning.replay import as_first_target, for_target, needs_timing, require_same_model


def build(context: Context, target: Target, entry: TargetEntry) -> Report:
    """One job. `matrix.build_matrix` runs them all."""
    untrained = False

    def report(result: Error | list[Outcome]) -> Report:
        journaled = {"stages": context.journal.steps, "warnings": context.journal.warnings}
        return Report.of(context.loaded.path, result, name=context.recipe.name, untrained=untrained, **journaled)

    try:
        with contextlib.ExitStack() as connections:
            hosts = read_hosts(context.options.hosts)
            try:  # first, so that nobody waits to hear of a wrong board
                destination = reach(context, hosts, target, entry, connections)
            except (Error, OSError) as error:
                return report([Outcome(target=target.name, error=as_error(error))])
            asked = context
            context, prepared = prepare_for(asked, destination)
            untrained = prepared.setup.export.source_metadata.untrained
            timed = asked if needs_timing(asked, destination) else None
            return report([_build_target(context, prepared, destination, timed)])
    except Pending:
        return report([Outcome(target=target.name)])
    except (Error, OSError) as error:
        return report(as_error(error))


def write_onnx(context: Context, path: Path) -> None:
    """One file, or past 2 GB that file and `path`.data."""
    from ..graph import files
    from ..passes.kernels import drop_once_for_all_pairs
    from ..stages.precision import adapt_qdq

    context = as_first_target(context)
    prepared = prepare(context)
    sources = [*prepared.setup.export.model.files.values(), *prepared.model.files.values()]
    if path.exists() and any(path.samefile(source.path) for source in sources):
        raise UsageError(f"{path} is the recipe's own model", fix="choose another name with -o")
    if path.is_dir():
        raise UsageError(f"{path} is a folder", fix="name a file with -o")
    path.parent.mkdir(parents=True, exist_ok=True)
    with context.journal.step("write"), run_folder(path.parent) as partial:
        (folder := partial / "model").mkdir()
        graph = files.load(prepared.model.path)
        drop_once_for_all_pairs(graph)  # as the file may go to any TensorRT
        entry = context.recipe.targets[0]
        if prepared.model.quantized:
            options = entry.options.given
            is_strong = is_strongly_typed(context.loaded.target(entry), options)
            with context.journal.taking_notes():
                adapt_qdq(graph, is_strongly_typed=is_strong, is_for_dla="dla_core" in options)
        files.save(graph, folder / path.name, one_file=True)
        for name in sorted(os.listdir(folder), reverse=True):  # the data first
            os.replace(folder / name, path.with_name(name))


def prepare_for(asked: Context, destination: Destination) -> tuple[Context, Prepared]:
    """All that comes before the engine. The context is in the precision that was prepared."""
    context, recorded = for_target(asked, destination)
    prepared = checked(context)
    if recorded:
        require_same_model(asked, recorded, prepared.setup)
    if not needs_timing(asked, destination):  # else only the engine that wins is scored
        prepared = against_baseline(context, scored(context, prepared))
    return context, with_references(context, prepared)


def ship(
    context: Context, prepared: Prepared, destination: Destination, timed: Context | None = None
) -> tuple[Context, Prepared, Done[Built] | None]:
    """With the engine, unless a kit builds it. `timed` has the recipe as written, if the target is to time engines."""
    engine = None
    if timed:
        from .tuning.tune import tune

        context, prepared, engine = tune(timed, context, prepared, destination)
    elif destination.executor:
        engine = build_engine(context, prepared, destination)
        prepared = with_engine_score(context, prepared, destination, engine)
    if timed or engine:  # the figures are now an engine's, or the winner's
        prepared = against_baseline(context, prepared)
    return context, prepared, engine


def _build_target(context: Context, prepared: Prepared, destination: Destination, timed: Context | None) -> Outcome:
    name = destination.declared.name
    try:
        context, prepared, engine = ship(context, prepared, destination, timed)
        if engine is None:
            return Outcome(target=name, kit=publish_kit(context, prepared, destination))
        return Outcome(target=name, bundle=publish_bundle(context, prepared, destination, engine))
    except AwaitsBoard as awaited:
        return Outcome(target=name, kit=str(awaited.folder))
    except (Error, OSError) as error:
        return Outcome(target=name, error=as_error(error))
