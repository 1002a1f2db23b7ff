"""The samples of a model with state, as sequences that can be repeated."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..graph.constants import Array
from ..pictures.time_order import in_sequences
from .samples import Sample, Samples, Shapes

_SEEDED = 8  # frames, where the recipe has none
_KEPT_BYTES = 256 << 20  # a sequence up to this size is read once, however often it is repeated
_FEWEST_STEPS = 128  # before anything counts as settled


class Sequence:
    """Its frames have all inputs but the state. It can be read again and again."""

    def __init__(self, samples: Samples, shapes: Shapes) -> None:
        self._samples = samples
        self._shapes = shapes
        self._kept: list[Sample] | None = None

    def __iter__(self) -> Iterator[Sample]:
        if self._kept is not None:
            yield from self._kept
            return
        kept = []
        size = 0
        for frame in self._samples.stream(self._shapes, _SEEDED):
            size += sum(x.nbytes for x in frame.feed.values())
            if size <= _KEPT_BYTES:
                kept.append(frame)
            yield frame
        self._kept = kept if size <= _KEPT_BYTES else None

    def repeated(self, horizon: int, has_settled: Callable[[], bool]) -> Iterator[Sample]:
        """Whole, and then again up to `horizon` steps. `has_settled` is asked after 1, 2, 4, 8... times through."""
        steps = 0
        rounds = 0
        while True:
            for frame in self:
                if rounds and steps >= horizon:
                    return
                steps += 1
                yield frame
            rounds += 1
            is_asked = rounds.bit_count() == 1
            if not 0 < steps < horizon or (is_asked and has_settled() and steps >= _FEWEST_STEPS):
                return


def sequences(samples: Samples, shapes: Shapes) -> Iterator[Sequence]:
    """Some are empty: those of a rig's other cameras, whose files go with the first's."""
    hidden = {*samples.state, *samples.state.values()}
    frames = replace(
        samples,
        inputs=[x for x in samples.inputs if x["name"] not in hidden],
        outputs=[y for y in samples.outputs if y["name"] not in hidden],
        state={},
        steps=(),
    )
    for paths in in_sequences(samples.files) or [[]]:
        yield Sequence(replace(frames, sequence=paths), shapes)


def is_same_state(earlier: Mapping[str, Array] | None, now: Mapping[str, Array]) -> bool:
    """Value by value, so that a small and slow one cannot hide beside large ones."""
    return earlier is not None and all(
        np.allclose(earlier[name], x, rtol=1e-3, atol=1e-5 * float(np.abs(x.astype(float)).max(initial=0)))
        for name, x in now.items()
    )
