"""Searches for the fastest way to write and build one model.

Each round starts from the profile of the best engine so far. Where whole models build quickly, each rewrite is first
timed at all of its sites, and the gains are combined. Regions then decide site by site; on a board they come first.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import onnx_graphsurgeon as gs

from . import editing
from .choices import UNFLATTENED_SOFTMAX, Change, Choices
from .leaderboard import Candidate, Leaderboard
from .proposals import Key, Proposal, Proposals, changes_of, without_overlaps
from .rewrites import REWRITES
from .speedup import Speedup
from .timer import Timer

_LEAST_SHARE = 0.005  # of the engine's time, below which a place is not worth a build
_LEAST_SAVING_MS = 0.0005  # at one site
_WORTH_COMBINING = 1.003
_WORTH_ANOTHER_ROUND = 1.01
_SHARES_TO_COMBINE = (1, 0.85, 0.7, 0.5)  # of the rewrites that gain, the best first
_REGIONS_SHARE = 0.4  # of the time that is left
_LAST_STEPS_SHARE = 0.15  # of all the time, which is kept for the settings and for leaving things out
_MOST_ROUTES = 48
_WARM_SHARE = 1 / 3  # of a cold build's time, that one with a full timing cache takes


@dataclass(frozen=True)
class Plan:
    """What a search may try."""

    seconds: float
    rounds: int  # of rewrites, at most
    fixes_shapes: bool
    settings: Sequence[Choices]  # of the builder
    tries_routes: bool
    prunes: bool


class Search:
    def __init__(self, graph: gs.Graph, timer: Timer, plan: Plan, progress: Callable[[str], None]) -> None:
        self._timer = timer
        self._plan = plan
        self._progress = progress
        self._end = timer.now() + plan.seconds
        self.board = Leaderboard(graph, timer, progress)
        self.gains: dict[str, Speedup] = {}  # of parts of the best: the time without each, over the time with it
        self.savings: dict[str, float] = {}  # by rewrite: the milliseconds that its regions promised
        self._settled: set[Key] = set()  # as whole models
        self._region_ms: dict[Key, float] = {}
        self._has_untimed_regions = False  # the last round's share of the time did not reach them

    def run(self) -> None:
        """The plain model goes first and alone, since every other build starts from its kernels and timings."""
        board = self.board
        board.challenge({}, 0)
        if not board.plain.measurement.times:
            return
        if self._plan.fixes_shapes:
            self._try_alone(Choices(fixed_shapes=True))
        rounds = self._plan.rounds
        if rounds and editing.flattens_softmax(board.plain.graph):  # no region shows this gain, as all are tidy
            self._try_alone(Choices((Change(UNFLATTENED_SOFTMAX, ()),)))
        reserve = self._plan.seconds * _LAST_STEPS_SHARE * self._timer.builds_quickly
        if self._timer.builds_quickly:
            self._repeat(self._try_everywhere, rounds, reserve)
        self._repeat(self._try_regions, min(rounds, 1) if self._timer.builds_quickly else rounds, reserve)
        self._try_settings({", ".join(each.parts): each for each in self._plan.settings})
        if self._plan.prunes:
            self._prune()
        if self._plan.tries_routes:
            routes = board.plain.measurement.routes[:_MOST_ROUTES]
            self._try_settings({route: Choices(options={"build_route": route}) for route in routes})

    @property
    def is_out_of_time(self) -> bool:
        return self._left() <= 0

    def _left(self, reserve: float = 0) -> float:
        """The seconds in which a build may start and still end in time. One like the last tells how long it takes.

        The plain model's build tells little, since it compiled or timed every kernel, and no later one will.
        """
        longest = max(
            [self.board.best.measurement.seconds, *(each.measurement.seconds for each in self.board.tried[-1:])]
        )
        if self._timer.builds_quickly:
            expected = longest / 2 if self.board.tried else 0
        else:
            expected = longest if self.board.tried else longest * _WARM_SHARE
        return self._end - self._timer.now() - reserve - expected

    def _repeat(self, one_round: Callable[[float], None], rounds: int, reserve: float) -> None:
        for _ in range(rounds):
            before = self.board.lead
            if self._left(reserve) <= 0:
                return
            one_round(reserve)
            if self.board.lead < before * _WORTH_ANOTHER_ROUND and not self._has_untimed_regions:
                return

    def _on_best(self, moves: Mapping[str, Choices]) -> dict[str, Candidate]:
        return {name: self.board.extended(self.board.best, more) for name, more in moves.items()}

    def _proposals(self) -> Proposals:
        best = self.board.best
        return Proposals(self.board.editable(best), self._timer.points[0], best.node_ms)

    def _note(self, gains: Mapping[str, Speedup]) -> None:
        """What a part gained when it was tried alone, until leaving it out tells better."""
        self.gains = {name: gain for name, gain in gains.items() if gain.is_real} | self.gains

    def _try_alone(self, part: Choices) -> None:
        self._note(self.board.challenge(self._on_best(dict.fromkeys(part.parts, part)), self._left()))

    def _try_everywhere(self, reserve: float) -> None:
        board = self.board
        base = board.best
        proposals = self._proposals()
        by_rewrite: dict[str, list[Proposal]] = {}
        for proposal in proposals.all:
            if proposal.key not in self._settled:
                by_rewrite.setdefault(proposal.rewrite, []).append(proposal)
        shares = {name: proposals.share(own) for name, own in by_rewrite.items()}
        names = sorted((name for name in shares if shares[name] >= _LEAST_SHARE), key=lambda name: -shares[name])
        alone = self._on_best({name: Choices(changes_of(by_rewrite[name])) for name in names})
        gains = board.challenge(alone, self._left(reserve) * 0.75)
        self._note(gains)
        gaining = sorted((name for name in gains if gains[name].factor > _WORTH_COMBINING), key=gains.__getitem__)[::-1]
        losing = [name for name in gains if 0 < gains[name].factor <= _WORTH_COMBINING]
        self._settled.update(each.key for name in losing for each in by_rewrite[name])
        combinations = self._combinations(base, gaining, alone, {each.rewrite for each in proposals.all})
        fullest = next(iter(combinations.values()), board.best)
        in_places = [each for name in losing for each in _paying_in_profile(by_rewrite[name], base, alone[name])]
        combinations["also where the profile shows a gain"] = board.extended(fullest, Choices(changes_of(in_places)))
        if self._left(reserve) > 0:
            board.challenge(combinations, self._left(reserve))

    def _combinations(
        self, base: Candidate, gaining: Sequence[str], alone: Mapping[str, Candidate], known: set[str]
    ) -> dict[str, Candidate]:
        """All that gain, and fewer and fewer of them. Then all with those that only now fit."""
        if not gaining:
            return {}
        found = {}
        for count in dict.fromkeys(math.ceil(len(gaining) * share) for share in _SHARES_TO_COMBINE):
            names = gaining[:count]
            found[", ".join(names)] = self._together(base, names, alone)
        new = [name for name in REWRITES if name not in known]
        return found | {"also where those make a place": self._together(base, [*gaining, *new], alone)}

    def _together(self, base: Candidate, names: Sequence[str], alone: Mapping[str, Candidate]) -> Candidate:
        """In the order of `REWRITES`, whatever each gained: a broad one would take the places of a finer one."""
        candidate = functools.reduce(self._everywhere, (name for name in REWRITES if name in names), base)
        return replace(candidate, like=[alone[name].choices for name in reversed(names) if name in alone])

    def _everywhere(self, base: Candidate, name: str) -> Candidate:
        sites = tuple(site for site, _ in editing.matches(self.board.editable(base), REWRITES[name]))
        return self.board.extended(base, Choices((Change(name, sites),))) if sites else base

    def _try_regions(self, reserve: float) -> None:
        proposals = self._proposals()
        dear = [each for each in proposals.all if proposals.share([each]) >= _LEAST_SHARE]
        new = [each for each in dear if each.key not in self._region_ms]
        new.sort(key=lambda each: -each.ms / len(each.example))  # a region's build takes longer with each node
        self._progress(f"timing rewrites in {len(new)} regions")
        options = self.board.best.choices.options
        self._region_ms |= proposals.time(new, self._timer, options, self._left(reserve) * _REGIONS_SHARE)
        self._has_untimed_regions = any(each.key not in self._region_ms for each in new)
        paying = [each for each in dear if self._region_ms.get(each.key, 0) > _LEAST_SAVING_MS]
        paying.sort(key=lambda each: -self._region_ms[each.key])
        apart = without_overlaps(paying)
        moves = {"the regions that gain": apart, "the regions that gain, also where they overlap": paying}
        if self._timer.builds_quickly:
            for name in dict.fromkeys(each.rewrite for each in paying):
                moves[f"{name}, where regions gain"] = [each for each in paying if each.rewrite == name]
        else:  # in case a small promise is false
            moves["the regions that gain most"] = apart[: (len(apart) + 1) // 2]
        before = self.board.best
        candidates = self._on_best({name: Choices(changes_of(own)) for name, own in moves.items()})
        self.board.challenge(candidates, self._left(reserve))
        if self.board.best is before:  # their promise was false, and would spoil the next round's
            self._region_ms |= {each.key: 0.0 for each in paying}
            return
        for proposal in apart:
            promised = self._region_ms[proposal.key] * len(proposal.sites)
            self.savings[proposal.rewrite] = self.savings.get(proposal.rewrite, 0) + promised

    def _try_settings(self, settings: Mapping[str, Choices]) -> None:
        """Each by itself, and then again those that gained and do not clash with the one that gained most."""
        while settings and self._left() > 0:
            gains = self.board.challenge(self._on_best(settings), self._left())
            self._note(gains)
            taken = self.board.best.choices.options.keys()
            settings = {
                name: settings[name]
                for name, gain in gains.items()
                if gain.is_real and not taken & settings[name].options
            }

    def _prune(self) -> None:
        """Leaves each part out in turn. That measures its gain, and shows up one that only came along with others."""
        board = self.board
        while board.best.choices.parts[1:] and self._left() > 0:
            leader = board.best
            parts = [part for part in leader.choices.parts if part != UNFLATTENED_SOFTMAX]  # any rewrite brings that
            found = board.challenge({f"without {part}": board.without(part) for part in parts}, self._left())
            for part in parts:
                if (loss := found.get(f"without {part}")) and loss.factor:
                    self.gains[part] = Speedup(1 / loss.factor, loss.noise)
            if board.best is leader:
                return


def _paying_in_profile(proposals: Sequence[Proposal], before: Candidate, after: Candidate) -> list[Proposal]:
    """Of a rewrite that gains nothing over all, the kinds of place whose own layers got faster."""
    old = before.node_ms
    new = after.node_ms
    paying = []
    for proposal in proposals:
        scopes = tuple(editing.scope_of(site, proposal.rewrite) + "/" for site in proposal.sites)
        replaced = set().union(*proposal.sites.values())
        saved = sum(old.get(name, 0) - new.get(name, 0) for name in replaced)
        added = sum(ms for name, ms in new.items() if name.startswith(scopes))
        if added and saved - added > 2 * _LEAST_SAVING_MS * len(scopes):
            paying.append(proposal)
    return paying
