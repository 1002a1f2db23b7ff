"""Runs a recipe's stages in order, for one target."""

import contextlib
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..board.base.errors import Error, UsageError, from_os_error, worst_exit_code
from ..board.base.workspace import run_folder
from ..board.targets import Target
from ..recipe.targets import TargetEntry
from ..sites.file import read_hosts
from ..store.cache import Json
from ..store.journal import Journal, Pending
from .check import check
from .context import Context
from .destinations import Destination, reach
from .engine import build_engine
from .export import export
from .finish import finish
from .plan import make_plan
from .prepared import Prepared
from .publish import publish_bundle, publish_kit
from .references import with_references


@dataclass(frozen=True)
class Outcome:
    target: str | None  # None: the recipe failed before any target was reached
    bundle: Path | None = None
    error: Error | None = None
    kit: Path | None = None

    def to_json(self) -> Json:
        bundle, error = self.bundle and str(self.bundle), self.error and self.error.to_json()
        return {"target": self.target, "bundle": bundle, "kit": self.kit and str(self.kit), "error": error}


@dataclass
class Report:
    recipe: Path
    journal: Journal
    name: str | None = None
    untrained: bool = False
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return worst_exit_code([outcome.error.exit_code for outcome in self.outcomes if outcome.error])

    def to_json(self) -> Json:
        error = next((outcome.error for outcome in self.outcomes if outcome.target is None), None)
        return {
            "recipe": str(self.recipe),
            "name": self.name,
            "exit_code": self.exit_code,
            "error": error and error.to_json(),
            "untrained": self.untrained,
            "targets": [outcome.to_json() for outcome in self.outcomes if outcome.target],
            "stages": [asdict(step) for step in self.journal.steps],
            "warnings": self.journal.warnings,
        }


def build(context: Context, target: Target, entry: TargetEntry) -> Report:
    """One job. `matrix.build_matrix` runs them all."""
    report = Report(context.loaded.path, context.journal, context.recipe.name)
    try:
        with contextlib.ExitStack() as connections:
            hosts = read_hosts(context.options.hosts)
            try:  # first, so that nobody waits to hear of a wrong board
                destination = reach(context, hosts, target, entry, connections)
            except (Error, OSError) as error:
                report.outcomes.append(Outcome(target.name, error=_as_error(error)))
                return report
            prepared = with_references(context, prepare(context))
            report.untrained = prepared.plan.export.untrained
            report.outcomes.append(_build_target(context, prepared, destination))
    except Pending:
        report.outcomes.append(Outcome(target.name))
    except (Error, OSError) as error:
        report.outcomes.append(Outcome(None, error=_as_error(error)))
    return report


def prepare(context: Context) -> Prepared:
    plan = make_plan(context, export(context))
    model, decisions = finish(context, plan)
    return Prepared(plan, model, decisions, check(context, plan, model))


def write_onnx(context: Context, path: Path) -> None:
    """One file, or past 2 GB that file and `path`.data."""
    from ..graph import files

    prepared = prepare(context)
    sources = [*prepared.plan.export.model.files.values(), *prepared.model.files.values()]
    if path.exists() and any(path.samefile(source.path) for source in sources):
        raise UsageError(f"{path} is the recipe's own model", fix="choose another name with -o")
    if path.is_dir():
        raise UsageError(f"{path} is a folder", fix="name a file with -o")
    path.parent.mkdir(parents=True, exist_ok=True)
    with context.journal.step("write"), run_folder(path.parent) as partial:
        (folder := partial / "model").mkdir()
        files.save(files.load(prepared.model.path), folder / path.name, one_file=True)
        for name in sorted(os.listdir(folder), reverse=True):  # the data first
            os.replace(folder / name, path.with_name(name))


def _build_target(context: Context, prepared: Prepared, destination: Destination) -> Outcome:
    name = destination.declared.name
    try:
        if context.options.tune:
            from .tune import tune

            tuned = tune(context, prepared, destination, lambda own: with_references(own, prepare(own)))
            return Outcome(name, publish_bundle(tuned.context, tuned.prepared, destination, tuned.engine))
        if destination.site is None:
            return Outcome(name, kit=publish_kit(context, prepared, destination))
        engine = build_engine(context, prepared, destination)
        return Outcome(name, publish_bundle(context, prepared, destination, engine))
    except (Error, OSError) as error:
        return Outcome(name, error=_as_error(error))


def _as_error(error: Error | OSError) -> Error:
    return error if isinstance(error, Error) else from_os_error(error)
