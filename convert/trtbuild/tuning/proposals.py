"""Proposes rewrites for the places that cost most, and times each kind of place by itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..board.job.tuning.request import OUT_OF_TIME, Group
from ..passes.fold_constants import fold_constants
from . import editing
from .choices import Change
from .profiles import Shapes
from .regions import Regions
from .rewrites import REWRITES
from .speedup import milliseconds, speedup
from .timer import Timer, group_of

Key = tuple[str, str]  # a rewrite, and a kind of place


@dataclass
class Proposal:
    """One rewrite at all the sites of one kind."""

    rewrite: str
    kind: str
    example: list[gs.Node]  # the first site's nodes
    sites: dict[str, set[str]] = field(default_factory=dict)  # with the names of each one's nodes
    ms: float = 0.0  # that they take in the profile

    @property
    def key(self) -> Key:
        return self.rewrite, self.kind


class Proposals:
    """Those of one graph, with the dearest places first."""

    def __init__(self, graph: gs.Graph, shapes: Shapes, node_ms: Mapping[str, float]) -> None:
        fixed = graph.copy()
        editing.set_sizes(fixed, shapes)
        if any(node.op in ("Shape", "ConstantOfShape") for node in fixed.nodes):
            fold_constants(fixed)
        self._regions = Regions(fixed)
        self._total_ms = sum(node_ms.values())
        found: dict[Key, Proposal] = {}
        for name, rewrite in REWRITES.items():
            at_all_sizes = {site for site, _ in editing.matches(graph, rewrite)}
            for site, match in editing.matches(fixed, rewrite):
                if site in at_all_sizes:
                    kind = self._regions.kind(match.nodes)
                    proposal = found.setdefault((name, kind), Proposal(name, kind, match.nodes))
                    proposal.sites[site] = {node.name for node in match.nodes}
                    proposal.ms += sum(node_ms.get(node.name, 0) for node in match.nodes)
        self.all = sorted(found.values(), key=lambda each: -each.ms)

    def share(self, proposals: Iterable[Proposal]) -> float:
        """Of the engine's time. With no profile, anything may be all of it."""
        return sum(each.ms for each in proposals) / self._total_ms if self._total_ms else 1.0

    def time(self, proposals: Sequence[Proposal], timer: Timer, options: Json, seconds: float) -> dict[Key, float]:
        """The milliseconds that each saves in one site's region, for those that there is time for. 0 if it fails."""
        by_region: dict[str, list[tuple[Proposal, list[gs.Node]]]] = {}
        for proposal in proposals:
            nodes = self._regions.around(proposal.example)
            by_region.setdefault(self._regions.structure(nodes), []).append((proposal, nodes))
        planned = [each for key, rivals in by_region.items() if (each := self._plan(timer, key, rivals, options))]
        measured = timer.time([group for group, _ in planned], seconds) if planned else {}
        savings = {proposal.key: 0.0 for proposal in proposals}
        for group, timed in planned:
            before, *others = measured[group.key]
            for proposal, after in zip(timed, others, strict=True):
                if OUT_OF_TIME in (before.error, after.error):
                    del savings[proposal.key]
                elif speedup(before, after).is_real:
                    savings[proposal.key] = milliseconds(before) - milliseconds(after)
        return savings

    def _plan(
        self, timer: Timer, key: str, rivals: Sequence[tuple[Proposal, list[gs.Node]]], options: Json
    ) -> tuple[Group, list[Proposal]] | None:
        """The rivals' regions have one structure, so the first one's serves for them all."""
        region = rivals[0][1]
        plain = self._regions.cut_out(region)
        if plain is None:
            return None
        shapes = {x.name: list(x.shape) for x in plain.inputs}
        identity = [key, list(map(editing.site_of, region))]
        rewritten = {}
        for number, (proposal, nodes) in enumerate(rivals):
            place = list(map(editing.site_of, nodes)).index(next(iter(proposal.sites)))
            graph = plain.copy()
            if editing.apply(graph, REWRITES[proposal.rewrite], [editing.site_of(region[place])]):
                rewritten[number] = timer.region(graph, [identity, proposal.rewrite, place], options)
        if not rewritten:
            return None
        variants = [timer.region(plain, identity, options), *rewritten.values()]
        return group_of(variants, [shapes], is_region=True), [rivals[number][0] for number in rewritten]


def changes_of(proposals: Iterable[Proposal]) -> tuple[Change, ...]:
    sites: dict[str, list[str]] = {name: [] for name in REWRITES}
    for proposal in proposals:
        sites[proposal.rewrite] += proposal.sites
    return tuple(Change(name, tuple(found)) for name, found in sites.items() if found)


def without_overlaps(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Of sites that share a node, the first."""
    taken: set[str] = set()
    kept = []
    for proposal in proposals:
        free = {site: nodes for site, nodes in proposal.sites.items() if taken.isdisjoint(nodes)}
        taken.update(*free.values())
        kept.append(Proposal(proposal.rewrite, proposal.kind, proposal.example, free))
    return kept
