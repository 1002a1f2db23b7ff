"""What each stage of a build did, and who is told while it happens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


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
        step, start = Step(stage), time.perf_counter()
        self.listener.started(stage)
        try:
            yield step
        except Pending as pending:
            step.outcome, step.reason = "pending", str(pending)
            raise
        except BaseException:
            step.outcome, step.reason = "failed", ""
            raise
        finally:
            step.seconds = round(time.perf_counter() - start, 3)
            self.steps.append(step)
            self.listener.finished(step)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self.listener.warning(text)
