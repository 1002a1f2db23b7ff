"""Runs a recipe's stages in order. One target's failure does not stop the others."""

import contextlib
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..board.errors import Error, UsageError, from_os_error, worst_exit_code
from ..hosts.file import read_hosts
from ..recipe.load import load_recipe
from .cache import Json
from .check import check
from .context import Context, Options
from .destinations import Destination, chosen_targets, reach
from .engine import build_engine
from .export import export
from .finish import finish
from .journal import Journal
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


def build(path: Path, options: Options, journal: Journal) -> Report:
    report = Report(path, journal)
    try:
        context = Context(load_recipe(path), options, journal)
        report.name = context.recipe.name
        with contextlib.ExitStack() as connections:
            hosts, destinations = read_hosts(options.hosts), []
            for target, entry in chosen_targets(context):  # first, so that nobody waits to hear of a wrong board
                try:
                    destinations.append(reach(context, hosts, target, entry, connections))
                except (Error, OSError) as error:
                    report.outcomes.append(Outcome(target.name, error=_as_error(error)))
            if destinations:
                prepared = with_references(context, prepare(context))
                report.untrained = prepared.plan.export.untrained
                report.outcomes += [_build_target(context, prepared, destination) for destination in destinations]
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
    with context.journal.step("write"), tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        files.save(files.load(prepared.model.path), Path(folder, path.name), one_file=True)
        for name in sorted(os.listdir(folder), reverse=True):  # the data first
            os.replace(Path(folder, name), path.with_name(name))


def _build_target(context: Context, prepared: Prepared, destination: Destination) -> Outcome:
    name = destination.declared.name
    try:
        if destination.site is None:
            return Outcome(name, kit=publish_kit(context, prepared, destination))
        engine = build_engine(context, prepared, destination)
        return Outcome(name, publish_bundle(context, prepared, destination, engine))
    except (Error, OSError) as error:
        return Outcome(name, error=_as_error(error))


def _as_error(error: Error | OSError) -> Error:
    return error if isinstance(error, Error) else from_os_error(error)
