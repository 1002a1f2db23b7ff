"""The work of the stage `rollout`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...checks.samples import Feed, Sample
from ...checks.sequences import Sequence, is_same_state, sequences
from ...graph.stream import CpuStream
from ...store.journal import progress
from ..reference import open_reference
from . import RolloutInputs

_MOST_STEPS = 128  # that are kept of the sequences themselves, and a quarter as many of their repetitions
_FEWEST_STEPS = 8
_MOST_BYTES = 512 << 20


@dataclass
class _Spread:
    """Keeps up to `most` of the steps that it is offered, spread over all of them, as files in `folder`."""

    folder: Path
    most: int
    kept: dict[str, Path] = field(default_factory=dict)  # each file's name, and where its frame came from
    _offered: int = 0
    _stride: int = 1

    def offer(self, name: str, feed: Feed, origin: Path) -> None:
        if self._offered % self._stride == 0:
            np.savez(self.folder / name, **feed)  # type: ignore[arg-type]
            self.kept[name] = origin
        self._offered += 1
        if len(self.kept) > self.most:
            for dropped in list(self.kept)[1::2]:
                (self.folder / dropped).unlink()
                del self.kept[dropped]
            self._stride = 2 * self._stride + 1  # an odd one, or it would meet the same frames of a short loop


def run(inputs: RolloutInputs, folder: Path) -> dict[str, str]:
    """A state may reach its usual size only long after a short sequence ends, so those are repeated."""
    samples = inputs.samples
    stream = CpuStream(open_reference(inputs.network, fast=True).run, samples.inputs, samples.state)
    size = sum(np.prod(samples.usual_shapes[x["name"]]) * np.dtype(x["dtype"]).itemsize for x in samples.inputs)
    most = int(np.clip(_MOST_BYTES // max(size, 1), _FEWEST_STEPS, _MOST_STEPS))
    own = _Spread(folder, most)
    repeated = _Spread(folder, most // 4)
    for number, sequence in enumerate(sequences(samples.open(), samples.usual_shapes), 1):
        for step, (frame, is_repeated) in enumerate(_frames(sequence, stream, inputs.horizon), 1):
            progress(f"sequence {number}, step {step:,}")
            assert frame.file
            name = f"sequence {number} step {step}.npz"
            (repeated if is_repeated else own).offer(name, frame.feed | stream.state, frame.file)
            stream.infer(frame.feed)
    digests = {file.path: file.sha256 for file in samples.files}
    return {name: digests[origin] for name, origin in (own.kept | repeated.kept).items()}


def _frames(sequence: Sequence, stream: CpuStream, horizon: int) -> Iterator[tuple[Sample, bool]]:
    """Each with whether it is a repetition. The caller steps the stream."""
    states: list[Feed] = []

    def has_settled() -> bool:
        earlier = states.pop() if states else None
        states.append(stream.state)
        return is_same_state(earlier, stream.state)

    stream.reset()
    return ((frame, bool(states)) for frame in sequence.repeated(horizon, has_settled))
