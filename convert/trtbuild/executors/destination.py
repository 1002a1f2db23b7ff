"""A target, and the executor that builds for it."""

from dataclasses import dataclass

from ..board.job.machine import as_built, choose_builder
from ..board.targets import Target
from ..board.targets.machine import Machine
from ..recipe.targets import TargetEntry
from .executor import Executor


@dataclass(frozen=True)
class Destination:
    declared: Target
    entry: TargetEntry
    executor: Executor | None = None  # None: it gets a kit
    machine: Machine | None = None  # as the executor found it

    @property
    def target(self) -> Target:
        return as_built(self.declared, self.machine) if self.machine else self.declared

    @property
    def cannot_run(self) -> str | None:
        return self.machine.cannot_run if self.machine else None

    @property
    def builder(self) -> str:
        """For a kit, the one that is expected."""
        return self.machine.builder if self.machine else choose_builder(self.declared, self.entry.builder)
