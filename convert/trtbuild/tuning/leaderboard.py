"""The whole models that a search has timed. Only one that is faster beyond the noise takes the lead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import onnx_graphsurgeon as gs

from ..board.job.tuning.request import Measurement
from . import editing
from .choices import Choices
from .layer_times import node_times
from .speedup import Speedup, speedup
from .timer import Timer, group_of


@dataclass
class Candidate:
    choices: Choices
    graph: gs.Graph
    like: Sequence[Choices] = ()  # earlier ones that have most of its kernels
    measurement: Measurement = field(default_factory=lambda: Measurement([]))  # the latest
    lead: float = 1.0  # over the plain model, once it has been the best

    @property
    def node_ms(self) -> dict[str, float]:
        return node_times(self.graph, self.measurement.layers)


@dataclass(frozen=True)
class Tried:
    name: str
    choices: Choices
    measurement: Measurement
    speedup: Speedup  # over the leader at that time


class Leaderboard:
    def __init__(self, graph: gs.Graph, timer: Timer, progress: Callable[[str], None]) -> None:
        """`graph` has the sizes that all profiles agree on."""
        self._timer = timer
        self._progress = progress
        editing.name_nodes(graph)
        self.plain = Candidate(Choices(), graph)
        self._tidy = graph.copy()
        editing.tidy(self._tidy)
        self.leaders = [self.plain]
        self.tried: list[Tried] = []

    @property
    def best(self) -> Candidate:
        return self.leaders[-1]

    @property
    def lead(self) -> float:
        return self.best.lead

    def editable(self, candidate: Candidate) -> gs.Graph:
        """The plain model is timed as it came, and tidied only once it is rewritten."""
        return candidate.graph if candidate.choices.changes else self._tidy

    def extended(self, base: Candidate, more: Choices) -> Candidate:
        """Has only those of the changes that fit."""
        graph = self.editable(base).copy() if more.changes else base.graph
        applied = Choices(editing.apply_all(graph, more.changes), more.options, more.fixed_shapes)
        return Candidate(base.choices.then(applied), graph if applied.changes else base.graph, [base.choices])

    def without(self, part: str) -> Candidate:
        """The best, less that part and whatever was built on it."""
        candidate = self.extended(self.plain, self.best.choices.without(part))
        candidate.like = [self.plain.choices, self.best.choices]
        return candidate

    def challenge(self, candidates: Mapping[str, Candidate], seconds: float) -> dict[str, Speedup]:
        """Times them in turns with the best. Those at the end are left out if the time does not last."""
        leader = self.best
        distinct: dict[str, Candidate] = {}
        for name, candidate in candidates.items():
            if all(candidate.choices != other.choices for other in [leader, *distinct.values()]):
                distinct[name] = candidate
        if leader.measurement.times and not distinct:
            return {}
        news = f"{self.lead:.2f} times as fast so far; timing {len(distinct)} more"
        self._progress(news if distinct else "timing the model as it came")
        everyone = [leader, *distinct.values()]
        variants = [self._timer.whole(each.graph, each.choices, each.like) for each in everyone]
        group = group_of(variants, self._timer.points, required=1)
        for candidate, measurement in zip(everyone, self._timer.time([group], seconds)[group.key], strict=True):
            candidate.measurement = measurement
        gains = {name: speedup(leader.measurement, each.measurement) for name, each in distinct.items()}
        self.tried += [Tried(name, each.choices, each.measurement, gains[name]) for name, each in distinct.items()]
        if faster := [name for name, gain in gains.items() if gain.is_real]:
            winner = max(faster, key=lambda name: gains[name].factor)
            distinct[winner].lead = leader.lead * gains[winner].factor
            self.leaders.append(distinct[winner])
        return gains
