"""What the pipeline asks of the place where a job runs, and that place when it is this machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from ..board.base.child import Progress
from ..board.job.machine import survey
from ..board.job.order import Built, Libraries, Order, PluginEntry
from ..board.targets import Target
from ..board.targets.machine import Machine
from ..store.digests import Cargo

Parcel = Mapping[str, Cargo]  # by the relative path that the order knows it by


class Site(Protocol):
    is_local: ClassVar[bool]  # if so, an order has absolute paths and its parcel is empty

    def survey(self, target: Target, builder: str | None) -> Machine: ...

    def plugins(self, entries: list[PluginEntry], target: Target, parcel: Parcel, force: bool) -> Libraries: ...

    def build(self, order: Order, machine: Machine, parcel: Parcel, out: Path) -> Built: ...


@dataclass(frozen=True)
class Here:
    is_local: ClassVar[bool] = True

    cache: Path
    progress: Progress

    def survey(self, target: Target, builder: str | None) -> Machine:
        return survey(target, builder)

    def plugins(self, entries: list[PluginEntry], target: Target, parcel: Parcel, force: bool) -> Libraries:
        from ..board.job.libraries import compile_all

        return compile_all(entries, target, str(self.cache), self.progress, force)

    def build(self, order: Order, machine: Machine, parcel: Parcel, out: Path) -> Built:
        from ..board.job.run import run

        return run(order, machine, str(out), str(self.cache), self.progress)
