"""Sequences with the reference's answers over time, for the check of drift on the GPU."""

import itertools

from ...board.job.gpu_checks.references import Arrays, Timeline
from ...board.parity.drift import window_end
from ...checks.sequences import sequences
from ...graph.stream import CpuStream
from ...store.journal import progress
from ..reference import open_reference
from . import ReferencesInputs

_MOST_SEQUENCES = 4
_MOST_BYTES = 48 << 20  # of all frames, and as much again of all answers
_ANSWERS = 16  # at most, for each window of steps


def timelines(inputs: ReferencesInputs) -> list[Timeline]:
    """A sequence that is too large to travel is cut, and what is left of it is repeated."""
    samples = inputs.samples
    stream = CpuStream(open_reference(inputs.network, fast=True).run, samples.inputs, samples.state)
    found = (each for each in sequences(samples.open(), samples.usual_shapes) if next(iter(each), None))
    chosen = list(itertools.islice(found, _MOST_SEQUENCES))
    room = _MOST_BYTES // len(chosen)
    made = []
    for sequence in chosen:
        count = min(max(room // _size(next(iter(sequence)).feed), 2), inputs.steps)
        frames = [dict(sorted(frame.feed.items())) for frame in itertools.islice(sequence, count)]
        made.append(Timeline(frames, _answers(inputs, stream, frames, room), is_seeded=not samples.files))
    return made


def _answers(inputs: ReferencesInputs, stream: CpuStream, frames: list[Arrays], room: int) -> dict[int, Arrays]:
    names = [y["name"] for y in inputs.final_model.outputs if y["name"] not in inputs.samples.state.values()]
    answers: dict[int, Arrays] = {}
    marked: set[int] = set()
    stream.reset()
    for step, frame in zip(range(1, inputs.steps + 1), itertools.cycle(frames)):
        progress(f"reference for step {step:,}")
        outputs = stream.infer(frame)
        answer = {name: outputs[name] for name in names}
        marked = marked or _marked_steps(inputs.steps, room // _size(answer))
        if step in marked:
            answers[step] = answer
    return answers


def _marked_steps(steps: int, most: int) -> set[int]:
    """The last few of each window, which follow each other and so are of different frames."""
    ends = {min(window_end(step), steps) for step in range(1, steps + 1)}
    count = min(max(most // len(ends), 1), _ANSWERS)
    return {step for end in ends for step in range(max(end - count, 0) + 1, end + 1)}


def _size(arrays: Arrays) -> int:
    return max(sum(int(x.nbytes) for x in arrays.values()), 1)
