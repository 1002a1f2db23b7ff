"""The Markdown summary of a CI job."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ..accuracy.comparison import describe_change
from ..board.base.check import PASS
from ..board.builders.dla import describe
from . import wording
from .accuracy import accuracy_of
from .overview import Entry, Overview
from .quantization import quantization_of

MARK = "<!-- build-engine summary -->"

_SPECIAL = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LONGEST = 400
_LIMIT = 900_000  # GitHub drops a summary of more than 1 MiB
_COLUMNS = ("Verdict", "Model", "Target", "Precision", "Engine", "Median latency", "Against the baseline")


def render_summary(overview: Overview) -> str:
    lines = []
    total = 0
    for line in _lines(overview, overview.worst_first):
        total += len(line.encode()) + 1
        if total > _LIMIT:
            lines += ["", "The rest does not fit here; see the HTML report."]
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _lines(overview: Overview, entries: list[Entry]) -> Iterator[str]:
    width = len(_COLUMNS) - (not any(entry.changes for entry in entries))
    yield from (MARK, f"## {overview.verdict.sign} build-engine: {overview.headline}", "")
    for entry, comparison in overview.regressed:
        yield from (f"### Regressions in {_text(entry.job.title)}", "")
        yield from (f"- {_text(describe_change(each, comparison.unit))}" for each in comparison.worse_parts)
        yield ""
    yield from (_row(_COLUMNS[:width]), _row(["---"] * width))
    for entry in entries:
        verdict = entry.job.verdict
        yield _row([f"{verdict.sign} **{verdict.word}**", *map(_text, _cells(entry))][:width])
    if scored := [(entry.job.title, found.line) for entry in entries if (found := accuracy_of(entry.job))]:
        yield from ("", "### Accuracy", "")
        yield from (f"- {_text(title)}: {_text(line)}" for title, line in scored)
        for entry in entries:
            if (found_against := entry.against_release) and not found_against.regressions:
                yield f"- {_text(entry.job.title)}, against the baseline: {_text(found_against.check().detail)}"
    if quantized := [(entry, mix) for entry in entries if (mix := quantization_of(entry.job))]:
        yield from ("", "### Quantization", "")
        yield from (f"- {_text(entry.job.title)}: {_text(mix.headline(_precision(entry)))}" for entry, mix in quantized)
    for entry in entries:
        if entry.job.open_checks:
            yield from ("", f"### {_text(entry.job.title)}: {entry.job.verdict.word}", "")
        for check in entry.job.open_checks:
            yield f"- **{check.status}** {_text(check.id)}: {_text(check.detail)}"
            yield from _causes_and_fixes(entry.job.causes, check.fix)
        if entry.job.kit and (passed := [check.id for check in entry.job.checks if check.status == PASS]):
            yield f"- **pass** on the CPU: {_text(', '.join(passed))}"
    for entry in entries:
        if placement := entry.job.placement:
            yield from ("", f"### {_text(entry.job.title)}: DLA", "")
            yield from (f"- {_text(line)}" for line in describe(placement))
    warnings = [f"{run.name or run.recipe}: {text}" for run in overview.runs for text in run.warnings]
    if warnings or overview.notes:
        yield from ("", "### Warnings", "")
        yield from (f"- ⚠ {_text(text)}" for text in [*overview.notes, *warnings])


def _causes_and_fixes(details: Sequence[tuple[str, str]], fix: str | None) -> Iterator[str]:
    """Where several checks stopped a build, each fix starts with its check's name."""
    fixes = (fix or "").splitlines()
    for label, text in details:
        yield f"  - cause, {_text(label)}: {_text(text)}"
        for own in [line for line in fixes if line.startswith(f"{label}: ")]:
            fixes.remove(own)
            yield f"    - fix: {_text(own.removeprefix(f'{label}: '))}"
    yield from (f"  - fix: {_text(line)}" for line in fixes)


def _cells(entry: Entry) -> list[str]:
    job = entry.job
    changes = entry.changes
    times = ", ".join(
        f"{bar.timing.profile} {wording.milliseconds(bar.timing.ms.p50)}{bar.caveat}" for bar in entry.latency.own
    )
    changed = ""
    if changes and changes.obstacle:
        changed = f"not compared: {changes.obstacle}"
    elif changes:
        changed = ", ".join(dict.fromkeys(found.key.split(".")[0] for found in changes.differences)) or "no change"
    precision = _precision(entry)
    return [job.name, job.target, precision, wording.engine_size(entry), times or "not measured", changed]


def _precision(entry: Entry) -> str:
    return str(entry.job.recorded.get("engine", {}).get("precision") or "")


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _text(text: str) -> str:
    """One line that Markdown shows as it is. Tables have their own rule for `\\|`, so those two become entities."""
    text = " ".join(wording.visible(text).split())
    text = text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};" if found[0] in "\\|" else "\\" + found[0], text)
