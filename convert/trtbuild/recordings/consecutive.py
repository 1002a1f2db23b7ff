"""Joins one camera's frames for a model that takes several in a row."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..board.base.errors import UsageError
from .recording import Frame


def in_runs(frames: Iterator[Frame], count: int, firsts: Collection[int] | None = None) -> Iterator[Frame]:
    """Each frame, or those numbered `firsts`, with the pictures of those that follow it. No run skips a frame."""
    if count == 1:
        yield from frames
        return
    run: deque[Frame] = deque(maxlen=count)
    has_any = False
    for frame in frames:
        run.append(frame)
        is_whole = len(run) == count and frame.number - run[0].number == count - 1
        if is_whole and (firsts is None or run[0].number in firsts):
            has_any = True
            pictures = [picture for each in run for picture in each.pictures]
            yield replace(run[0], pictures=pictures, camera_frames=[x for each in run for x in each.camera_frames])
    if run and not has_any:
        raise UsageError(f"no frame follows {run[0].name}", fix=f"give a recording with {count} or more frames")
