"""All that is known of a run, ready for any of the three formats."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..accuracy.comparison import ReleaseComparison
from ..board.base.errors import Error, worst_exit_code
from ..board.base.redaction import public_prose
from ..pipeline.report import Report
from .baseline import Changes, compare, find_baselines, left_out
from .jobs import ANY_TARGET, Judgement, Verdict, judge, judge_bundle
from .latency import Latency, latency_of
from .records import Bench
from .regressions import recorded_comparison


@dataclass(frozen=True)
class Entry:
    anchor: str
    job: Judgement
    latency: Latency
    changes: Changes | None  # None: no baseline was given

    @functools.cached_property
    def against_release(self) -> ReleaseComparison | None:
        """By `--baseline` or by `accuracy.baseline`; of the two, one that shows a regression."""
        found = filter(None, (self.changes.accuracy if self.changes else None, recorded_comparison(self.job)))
        return max(found, key=lambda each: bool(each.regressions), default=None)


@dataclass(frozen=True)
class Overview:
    runs: Sequence[Report]
    entries: Sequence[Entry]
    notes: Sequence[str]

    @property
    def worst_first(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: list(Verdict).index(entry.job.verdict))

    @property
    def regressed(self) -> list[tuple[Entry, ReleaseComparison]]:
        found = [(entry, entry.against_release) for entry in self.worst_first]
        return [(entry, comparison) for entry, comparison in found if comparison and comparison.regressions]

    @property
    def errors_against_baseline(self) -> Iterator[Error]:
        """Of bundles that were built, and that `--baseline` then found to be worse."""
        for entry in self.entries:
            if entry.changes and entry.changes.accuracy and entry.changes.accuracy.regressions:
                check = entry.changes.accuracy.check()
                yield Error(f"{entry.job.bundle} is worse than its baseline", [(check.id, check.detail)], check.fix)

    @property
    def undecided_against_baseline(self) -> Iterator[str]:
        for entry in self.entries:
            found = entry.changes.accuracy if entry.changes else None
            if found and found.obstacle and not found.regressions:
                yield f"{entry.job.bundle} is not judged against its baseline: {found.obstacle}"

    @property
    def counts(self) -> dict[Verdict, int]:
        """Worst first."""
        found = Counter(entry.job.verdict for entry in self.entries)
        return {verdict: found[verdict] for verdict in Verdict if found[verdict]}

    @property
    def verdict(self) -> Verdict:
        return next(iter(self.counts), Verdict.UNKNOWN)

    @property
    def exit_code(self) -> int:
        return worst_exit_code([verdict.exit_code for verdict in (self.verdict, *self.counts)])

    @property
    def headline(self) -> str:
        return ", ".join(f"{count} {verdict.word}" for verdict, count in self.counts.items()) or "nothing to report"

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(entry.job.target for entry in self.entries if entry.job.target != ANY_TARGET))

    @property
    def matrix(self) -> dict[str, dict[str, list[Entry]]]:
        """By name and target. A cell holds a list, so that a second result never hides the first."""
        rows: dict[str, dict[str, list[Entry]]] = {}
        for entry in self.entries:
            rows.setdefault(entry.job.name, {}).setdefault(entry.job.target, []).append(entry)
        return rows


def overview_of(results: Sequence[Report | Bench], baseline: Path | None, key: str | None) -> Overview:
    runs = [r for r in results if isinstance(r, Report)]
    benches = [r for r in results if isinstance(r, Bench)]
    jobs = [job for run in runs for job in judge(run, key)]
    baselines = [judge_bundle(path) for path in find_baselines(baseline)] if baseline else []
    entries = []
    for number, job in enumerate(jobs, 1):
        changes = compare(job, baselines, len(jobs) == 1) if baseline else None
        entries.append(
            Entry(
                f"job-{number}",
                _with_regressions(job, changes),
                latency_of(job, benches, changes.baseline if changes else None),
                changes,
            )
        )
    notes = [f"{title} is in the baseline and not in this run" for title in left_out(jobs, baselines)]
    return Overview(list(map(_public, runs)), entries, [*_differing_types(jobs), *notes])


def _with_regressions(job: Judgement, changes: Changes | None) -> Judgement:
    if not (changes and changes.accuracy and changes.accuracy.regressions):
        return job
    return replace(job, verdict=Verdict.FAILED, checks=(changes.accuracy.check(), *job.checks))


def _public(run: Report) -> Report:
    """Reports are handed on, and warnings and the names of stages may hold paths."""
    stages = [replace(step, stage=public_prose(step.stage)) for step in run.stages]
    return run.model_copy(update={"warnings": list(map(public_prose, run.warnings)), "stages": stages})


def _differing_types(jobs: Sequence[Judgement]) -> Iterator[str]:
    """TensorRT before 10 narrows INT64, so one model's clients may need other types from target to target."""
    types: dict[tuple[str, str], dict[str, str]] = {}
    for job in jobs:
        for tensor in (job.content["engine"].get("tensors") or ()) if job.content else ():
            types.setdefault((job.name, tensor["name"]), {})[job.target] = str(tensor.get("dtype"))
    for (name, tensor), by_target in types.items():
        if len(set(by_target.values())) > 1:
            yield f"{name}: the tensor {tensor} is " + ", ".join(f"{t} on {target}" for target, t in by_target.items())
