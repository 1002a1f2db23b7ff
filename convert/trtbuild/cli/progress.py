"""Logs a line a stage on stderr. What a stage is doing is a live line on a terminal, and is logged under --verbose."""

import sys
import time
from typing import TYPE_CHECKING

from ..board.commands.output import WARNING, print_warning, say
from ..store.journal import SCORED, SEARCHING, Listener, Step

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_COUNTS = 5


def listener(verbose: bool, job: str = "", shown: set[tuple[str, str]] | None = None) -> Listener:
    """Jobs that run side by side put their name, RECIPE/TARGET, before each line, and have `shown` in common."""
    kind = _Live if sys.stderr.isatty() and not verbose and not job else _Lines
    return kind(verbose, job, set() if shown is None else shown)


def describe(step: Step, prefix: str = "") -> str:
    return f"{step.outcome:7} {step.seconds:6.1f} s  {prefix}{step.stage}" + (step.reason and f": {step.reason}")


def _count(done: int, total: int | None) -> str:
    return f"{done / 1e6:.1f}" + (f" of {total / 1e6:.1f} MB" if total else " MB")


class _Lines(Listener):
    stage = ""
    last_count = float("-inf")

    def __init__(self, verbose: bool, job: str, shown: set[tuple[str, str]]) -> None:
        self.verbose = verbose
        self.shown = shown
        self.prefix = job and f"{job}: "
        self.recipe = job.partition("/")[0]

    def started(self, stage: str) -> None:
        self.stage = self.prefix + stage

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None:
        if text.startswith(WARNING):
            self.warning(text.removeprefix(WARNING))
        else:
            self.show(f"{self.stage}: {text}" + ("" if done is None else " " + _count(done, total)), done, total)

    def show(self, text: str, done: int | None, total: int | None) -> None:
        is_wanted = self.verbose or text.startswith((f"{self.stage}: {SCORED}", f"{self.stage}: {SEARCHING}"))
        if is_wanted and (done in (None, total) or time.monotonic() - self.last_count > _SECONDS_BETWEEN_COUNTS):
            self.last_count = time.monotonic()
            say(text, err=True)

    def finished(self, step: Step) -> None:
        """A stage that a recipe's targets share is logged once, and again only if it has more work."""
        is_news = step.outcome in ("built", "failed") or (self.recipe, step.stage) not in self.shown
        if step.outcome != "pending" and (is_news or self.verbose):
            say(describe(step, self.prefix), err=True)
        self.shown.add((self.recipe, step.stage))

    def warning(self, text: str) -> None:
        print_warning(self.prefix + text)


class _Live(_Lines):
    """Rich is imported with the first thing to show, which an unchanged rebuild never has."""

    bar: "Progress | None" = None

    def show(self, text: str, done: int | None, total: int | None) -> None:
        if self.bar is None:
            from rich import progress
            from rich.console import Console

            label = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.SpinnerColumn(), label, progress.BarColumn(), progress.TimeElapsedColumn())
            self.bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self.bar.add_task("", total=None)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], description=text, completed=done, total=total)

    def finished(self, step: Step) -> None:
        if self.bar:
            self.bar.stop()
            self.bar = None
        super().finished(step)
