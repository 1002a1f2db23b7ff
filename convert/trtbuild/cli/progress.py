"""Shows a build's progress on stderr: a live line on a terminal, plain lines in a log."""

import sys
import time
from typing import TYPE_CHECKING

from ..store.journal import Listener, Step
from .output import print_table, print_warning, say

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_COUNTS = 5


def listener(job: str = "") -> Listener:
    """Jobs that run side by side put their name before each line."""
    return _Live() if sys.stderr.isatty() and not job else _Lines(job and f"{job}: ")


def print_steps(steps: list[Step]) -> None:
    if steps:
        rows = [(step.stage, step.outcome, f"{step.seconds:5.1f} s", step.reason) for step in steps]
        print_table([("stage", "result", "   time", "why"), *rows])


def _count(done: int, total: int | None) -> str:
    return f"{done / 1e6:.1f}" + (f" of {total / 1e6:.1f} MB" if total else " MB")


class _Lines(Listener):
    stage = ""
    last_count = float("-inf")

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def started(self, stage: str) -> None:
        self.stage = self.prefix + stage

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None:
        if done is None:
            say(f"{self.stage}: {text}", err=True)
        elif done == total or time.monotonic() - self.last_count > _SECONDS_BETWEEN_COUNTS:
            self.last_count = time.monotonic()
            say(f"{self.stage}: {text} {_count(done, total)}", err=True)

    def warning(self, text: str) -> None:
        print_warning(self.prefix + text)


class _Live(_Lines):
    """Rich is imported with the first thing to show, which an unchanged rebuild never has."""

    bar: "Progress | None" = None

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None:
        if self.bar is None:
            from rich import progress
            from rich.console import Console

            label = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.SpinnerColumn(), label, progress.BarColumn(), progress.TimeElapsedColumn())
            self.bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self.bar.add_task("", total=None)
            self.bar.start()
        text = f"{self.stage}: {text}" + ("" if done is None else " " + _count(done, total))
        self.bar.update(self.bar.task_ids[0], description=text, completed=done, total=total)

    def finished(self, step: Step) -> None:
        if self.bar:
            self.bar.stop()
            self.bar = None
