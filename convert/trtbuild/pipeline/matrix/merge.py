"""Joins the reports of a recipe's jobs into one."""

from collections.abc import Mapping
from dataclasses import replace

from ...store.journal import Journal, Step
from ..build import Outcome, Report
from .jobs import Job, Row

_FOLLOW_OVERRIDES = ("calibrate", "graph", "checks", "references")
_RANKS = {"failed": 3, "pending": 2, "built": 1}


def merge(row: Row, done: Mapping[Job, Report]) -> Report:
    if row.error:
        return Report(row.path, Journal(), row.name, outcomes=[Outcome(None, error=row.error)])
    parts = [(job, job.failed(job.conflict) if job.conflict else done[job]) for job in row.jobs]
    warnings = list(dict.fromkeys(text for _, part in parts for text in part.journal.warnings))
    journal = Journal(steps=_steps(parts), warnings=warnings)
    return Report(row.path, journal, row.name, any(part.untrained for _, part in parts), _outcomes(parts))


def _steps(parts: list[tuple[Job, Report]]) -> list[Step]:
    """A stage that the jobs shared is listed once, as the job that did the work saw it."""
    steps: dict[tuple[str, int], Step] = {}
    for job, part in parts:
        counts: dict[str, int] = {}
        for step in part.journal.steps:
            if job.loaded.variant and step.stage in _FOLLOW_OVERRIDES:
                step = replace(step, stage=f"{step.stage} {job.target.name}")
            counts[step.stage] = counts.get(step.stage, 0) + 1
            key = (step.stage, counts[step.stage])
            if key not in steps or _rank(step) > _rank(steps[key]):
                steps[key] = step
    return list(steps.values())


def _rank(step: Step) -> tuple[int, bool]:
    return _RANKS.get(step.outcome, 0), bool(step.reason)


def _outcomes(parts: list[tuple[Job, Report]]) -> list[Outcome]:
    """A failure before the targets part ways is the recipe's only if it struck them all alike."""
    outcomes = [(job, outcome) for job, part in parts for outcome in part.outcomes]
    if all(outcome.target is None for _, outcome in outcomes) and len({str(o.error) for _, o in outcomes}) == 1:
        return [outcomes[0][1]]
    return [replace(outcome, target=job.target.name) for job, outcome in outcomes]
