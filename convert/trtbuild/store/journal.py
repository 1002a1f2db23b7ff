"""What each stage of a build did, and its progress while it runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ..board.base.redaction import without_secrets

SCORED = "scored "  # progress that starts so is always shown, as scoring can take many minutes
SEARCHING = "searching: "  # likewise


@dataclass
class Step:
    stage: str
    outcome: str = "done"  # built, reused, done, skipped, failed, or in a dry run pending
    reason: str = ""
    seconds: float = 0.0


class Pending(Exception):
    """Ends a dry run at the first stage that has work to do. Its text says why."""


class Listener:
    """Hears nothing. The command line overrides it."""

    def started(self, stage: str) -> None: ...

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None: ...

    def finished(self, step: Step) -> None: ...

    def warning(self, text: str) -> None: ...


@dataclass
class Journal:
    listener: Listener = field(default_factory=Listener)
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def step(self, stage: str) -> Iterator[Step]:
        step = Step(without_secrets(stage))
        start = time.perf_counter()
        self.listener.started(step.stage)
        try:
            yield step
        except Pending as pending:
            step.outcome = "pending"
            step.reason = str(pending)
            raise
        except BaseException:
            step.outcome = "failed"
            step.reason = ""
            raise
        finally:
            step.seconds = round(time.perf_counter() - start, 3)
            self.steps.append(step)
            self.listener.finished(step)

    def warn(self, text: str) -> None:
        text = without_secrets(text)
        if text not in self.warnings:
            self.warnings.append(text)
            self.listener.warning(text)

    @contextmanager
    def taking_notes(self) -> Iterator["Notes"]:
        """While it lasts, this module's `warn`, `progress` and `note_read` come here."""
        token = _NOTES.set(notes := Notes(self))
        try:
            yield notes
        finally:
            _NOTES.reset(token)


@dataclass
class Notes:
    """A running stage's warnings and the files that it read, which are cached with its result."""

    journal: Journal
    warnings: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    fixed_reads: list[str] = field(default_factory=list)


_NOTES: ContextVar[Notes | None] = ContextVar("notes", default=None)


def warn(text: str) -> None:
    """Every build that reuses the stage's result repeats it."""
    if notes := _NOTES.get():
        notes.warnings.append(without_secrets(text))
        notes.journal.warn(text)


def progress(text: str, done: int | None = None, total: int | None = None) -> None:
    if notes := _NOTES.get():
        notes.journal.listener.progress(without_secrets(text), done, total)


def note_read(path: str, is_fixed: bool = False) -> None:
    """The stage's result holds only while this file stays as it is, or absent. Unless fixed, it moves with a recipe."""
    if notes := _NOTES.get():
        (notes.fixed_reads if is_fixed else notes.reads).append(path)
