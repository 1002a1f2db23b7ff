"""Recovers what quantization loses, on the calibration samples alone, and measures what each site costs."""

import itertools
import time
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..store.journal import SEARCHING, progress
from . import layers
from .distortion import Distortion
from .scheme import Site
from .simulator import Simulator, State
from .weights import fit_layer

_MOST_SAMPLES = 32
_FEWEST_SAMPLES = 2
_MOST_BYTES = 600 << 20  # of all samples' tensors at one time; a trial holds as much again
_MACS_A_SECOND, _BYTES_A_SECOND = 3e10, 2e9  # so that the samples used do not depend on the machine
_RETRIED = 0.8  # other calibrators are tried on the sites that make up this share of the distortion
_MOST_RETRIED = 24
_CLEARLY_BETTER = 0.8
_SECONDS_BETWEEN_NEWS = 5


class Search:
    def __init__(self, simulator: Simulator, distortion: Distortion, feeds: Iterable[State], seconds: float) -> None:
        self.simulator = simulator
        self.scheme = simulator.scheme
        self.distortion = distortion
        self._seconds = seconds
        self._began = time.monotonic()
        self.is_cut_short = False
        self._last_progress = self._began
        stream = iter(feeds)
        self.feeds = [next(stream)]
        states = list(self.feeds)
        sizes = [sum(getattr(x, "nbytes", 0) for x in states[0].values()) for _ in simulator.walk(states)]
        most = min(max(_MOST_BYTES // max(*sizes, 1), _FEWEST_SAMPLES), _MOST_SAMPLES)
        self.feeds += itertools.islice(stream, most - 1)
        self._run_seconds = self.scheme.macs / _MACS_A_SECOND + sum(sizes) / _BYTES_A_SECOND
        self.expected: list[State] = []

    def has_time(self, share: float) -> bool:
        """Whether that share of the budget is still to run out."""
        is_left = time.monotonic() - self._began < self._seconds * share
        self.is_cut_short |= not is_left
        return is_left

    def affordable(self, runs: float, share: float) -> int:
        """How many samples that many runs of the model can have, in that share of the budget."""
        return min(max(int(self._seconds * share / (runs * self._run_seconds)), _FEWEST_SAMPLES), len(self.feeds))

    def fit(self) -> None:
        """Also keeps the FP32 model's answers."""
        quantized = {node for site in self.scheme.sites if site.nodes for node, _, _ in site.reads}
        self.expected = states = list(self.feeds)
        for at in self.simulator.walk(states):
            node = self.simulator.pieces[at][0]
            suits = self.scheme.precision == "int8" and node.op != "ConvTranspose" and layers.key(node) in quantized
            if suits and layers.has_weights(node) and self.has_time(0.3):
                self._progress(f"the weights' rounding, layer {at + 1} of {len(self.simulator.pieces)}")
                fit_layer(node, [state[node.inputs[0].name] for state in states], self.scheme)

    def measure(self) -> dict[str, float]:
        """Each site's distortion when it alone is quantized. Those that there was no time for are left out."""
        sites = self.scheme.sites
        found = {}
        count = self.affordable(len(sites) / 2 + 1, 0.05)
        for (site,), start, states in self._at_each([[site] for site in sites], count, "sensitivity", 0.7):
            found[site.name] = self._trial(states, [site], start)
        return found

    def choose_calibrators(self, sensitivity: dict[str, float]) -> None:
        """For the sites that matter most, by what each calibrator does to the model's answers."""
        worst = sorted(sensitivity, key=sensitivity.__getitem__, reverse=True)[:_MOST_RETRIED]
        before = itertools.accumulate((sensitivity[name] for name in worst), initial=0.0)
        names = {name for name, done in zip(worst, before, strict=False) if done < _RETRIED * sum(sensitivity.values())}
        scheme = self.scheme
        sharing = {name: group for group in self.scheme.groups for name in group}
        tensors = dict.fromkeys(x for site in scheme.sites if site.name in names for x in site.tensors)
        groups = list({tuple(sharing.get(x, [x])): None for x in tensors})
        readers = [[site for site in scheme.sites if set(site.tensors) & set(group)] for group in groups]
        count = self.affordable(len(scheme.sites) / 2 + 1, 0.05)
        for sites, start, states in self._at_each(readers, count, "calibrators", 0.85):
            group = next(group for group, own in zip(groups, readers, strict=True) if own is sites)
            first = scheme.calibrators[group[0]]
            limits = scheme.limits[group[0]]
            found = {first: self._trial(states, sites, start)}
            for method in limits:
                if all(abs(limits[method] / limits[tried] - 1) > 0.1 for tried in found):
                    scheme.calibrators.update(dict.fromkeys(group, method))
                    found[method] = self._trial(states, sites, start)
            best = min(found, key=lambda method: found[method] * (_CLEARLY_BETTER if method == first else 1))
            scheme.calibrators.update(dict.fromkeys(group, best))
            if best != first:
                sensitivity.update(
                    {s.name: self._trial(states, [s], start) if sites[1:] else found[best] for s in sites}
                )

    def answers(self, left_out: Collection[str], runs: int) -> Iterator[tuple[State, State]]:
        """Those of the FP32 model and of the quantized one, on as many samples as that many such calls can have."""
        feeds = self.feeds[: self.affordable(runs, 0.02)]
        return zip(self.expected, self.simulator.finish(feeds, self.scheme.without(left_out)), strict=False)

    def _at_each(
        self, trials: Sequence[list[Site]], count: int, what: str, share: float
    ) -> Iterator[tuple[list[Site], int, list[State]]]:
        """Each trial, with the first piece that it changes and the samples' states before that piece."""
        waiting = sorted(trials, key=self.simulator.start_of, reverse=True)
        states = self.feeds[:count]
        for at in self.simulator.walk(states):
            while waiting and self.simulator.start_of(waiting[-1]) == at:
                if not self.has_time(share):
                    return
                self._progress(f"{what}, {len(trials) - len(waiting) + 1} of {len(trials)}")
                yield waiting.pop(), at, states
            if not waiting:
                return

    def _progress(self, text: str) -> None:
        if time.monotonic() - self._last_progress > _SECONDS_BETWEEN_NEWS:
            self._last_progress = time.monotonic()
            progress(SEARCHING + text)

    def _trial(self, states: list[State], sites: list[Site], start: int) -> float:
        return self.distortion(self.expected[: len(states)], self.simulator.finish(states, sites, start))
