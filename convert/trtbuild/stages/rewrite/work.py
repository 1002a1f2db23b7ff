"""The work of the stage `rewrite`."""

from pathlib import Path

from ...board.base.check import FAIL, require_no_failure, to_records
from ...board.base.errors import UsageError
from ...board.base.text import some
from ...fitting.fit import Fitting
from ...fitting.releases import Parser
from ...graph import files, types
from ...sources.exported import MODEL
from ...tuning import editing
from ...tuning.choices import Change
from ...tuning.profiles import agreed_sizes
from ...tuning.rewrites import REWRITES
from ..fit.work import check_rewritten, refusal
from . import RewriteInputs, RewriteResult


def run(inputs: RewriteInputs, folder: Path) -> RewriteResult:
    fitted = inputs.fitted
    graph = files.load(fitted.final_model.path)
    declared = editing.declared_sizes(graph)
    editing.set_sizes(graph, agreed_sizes(fitted.profiles))
    editing.name_nodes(graph)
    editing.tidy(graph)
    for change in inputs.changes:
        done = editing.apply(graph, REWRITES[change.rewrite], change.sites) if change.rewrite in REWRITES else []
        if missed := [site for site in change.sites if site not in done]:
            raise _misfit(Change(change.rewrite, tuple(missed)))
    editing.restore_sizes(graph, declared)
    fitting = Fitting(graph, Parser.of(fitted.target), fitted.has_plugins, fitted.profiles)
    if obstacles := list(fitting.run()):
        raise refusal(fitted.target.name, obstacles)
    files.save(graph, folder / MODEL)
    check = check_rewritten(fitted, folder / MODEL)._replace(id="tuning")
    if check.status == FAIL:
        check = check._replace(fix="run --tune again, which passes over rewrites that fail; or build without tuning")
    require_no_failure([check])
    return RewriteResult(types.describe(folder / MODEL), to_records([check])[0], not fitting.rewrites)


def _misfit(change: Change) -> UsageError:
    cause = f"does not fit at {some(change.sites, 3)}" if change.rewrite in REWRITES else "is not known to this release"
    return UsageError(
        "the tuning file was written for another graph",
        [("rewrite", f"'{change.rewrite}' {cause}")],
        "run the build with --tune on the target again, or remove `tuning` from the recipe",
    )
