"""Pairs the frames of several cameras by when they were taken, whatever holds them."""

import bisect
import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

Stamp = int | Fraction  # exact, as a float cannot hold nanoseconds since 1970; any unit, the same for all cameras


@dataclass(frozen=True)
class Pairing:
    samples: list[tuple[int, ...]]  # in the order of time; each has the index of one frame of every camera
    unpaired: list[list[int]]  # for each camera, its frames that are in no sample


def usual_tolerance(cameras: Sequence[Sequence[Stamp]]) -> Fraction:
    """A quarter of the fastest camera's usual interval. With half of it, any frame would find a partner."""
    intervals = [[later - earlier for earlier, later in itertools.pairwise(sorted(set(each)))] for each in cameras]
    return Fraction(min((statistics.median_low(each) for each in intervals if each), default=0), 4)


def pair_by_time(cameras: Sequence[Sequence[Stamp]], tolerance: Stamp | None = None) -> Pairing:
    """No two frames of a sample are more than `tolerance` apart, and none is used twice. Stamps may be in any order."""
    tolerance = usual_tolerance(cameras) if tolerance is None else tolerance
    timelines = [sorted((stamp, index) for index, stamp in enumerate(stamps)) for stamps in cameras]
    candidates = []
    for moment, _ in min(timelines, key=len):
        stamps, indices = zip(*(_nearest(timeline, moment) for timeline in timelines), strict=True)
        if (spread := max(stamps) - min(stamps)) <= tolerance:
            candidates.append((spread, moment, indices))
    free = [set(range(len(stamps))) for stamps in cameras]
    chosen = []
    for _, moment, indices in sorted(candidates):  # where two want one frame, the closer gets it
        if all(index in frames for index, frames in zip(indices, free, strict=True)):
            chosen.append((moment, indices))
            for index, frames in zip(indices, free, strict=True):
                frames.remove(index)
    return Pairing([indices for _, indices in sorted(chosen)], [sorted(frames) for frames in free])


def _nearest(timeline: Sequence[tuple[Stamp, int]], moment: Stamp) -> tuple[Stamp, int]:
    after = bisect.bisect_left(timeline, (moment, 0))
    return min(timeline[max(after - 1, 0) : after + 1], key=lambda frame: abs(Fraction(frame[0] - moment)))
