"""Reads and writes videos with PyAV, which is an extra."""

import contextlib
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...board.base.errors import UsageError
from .. import bit_depth
from ..timestamps import pair_by_time, usual_tolerance
from .streams import USUAL_RATE, import_av, open_stream
from .timeline import NO_INDEX, Timeline, not_whole, read_timeline

Warn = Callable[[str], None]

_SEEK_BEYOND = 250  # frames; a nearer one is reached sooner by decoding on


def rate(path: Path) -> Fraction:
    """Frames a second."""
    with open_stream(path) as stream:
        return Fraction(stream.average_rate or stream.guessed_rate or USUAL_RATE)


def read(path: Path, bits: int | None = None) -> Iterator[Image.Image]:
    """Every frame, upright and in RGB. `bits` is the recipe's `image.bits`."""
    return (seen[0] for _, seen in read_together([path], bits, lambda _text: None))


def read_together(
    paths: Sequence[Path], bits: int | None, warn: Warn, most: int | None = None, only: Collection[int] | None = None
) -> Iterator[tuple[int, tuple[Image.Image, ...]]]:
    """The frames that all the videos took at one time, with the first's frame number.

    `most` spaces them evenly, and `only` picks them by that number.
    """
    timelines = [read_timeline(path) for path in paths]
    samples = [numbers for numbers in _paired(timelines, warn) if only is None or numbers[0] in only]
    if most and most < len(samples):
        samples = [samples[n * len(samples) // most] for n in range(most)]
    readers = [_pictures(each, [numbers[n] for numbers in samples], bits) for n, each in enumerate(timelines)]
    count = 0
    for numbers, *seen in zip(samples, *readers, strict=True):
        if all(picture is not None for picture in seen):
            count += 1
            yield numbers[0], tuple(seen)
    if not count:
        raise UsageError(f"no frame of the video {paths[0]} can be decoded", fix="give a whole video")
    if count < len(samples):
        warn(
            f"{len(samples) - count:,} of {len(samples):,} frames of {paths[0].name} give no picture, and are left out"
        )


def _paired(timelines: Sequence[Timeline], warn: Warn) -> list[tuple[int, ...]]:
    """Each sample's frame number in every video."""
    lengths = [len(each.ticks) for each in timelines]
    if len(timelines) == 1 or not all(each.is_timed for each in timelines):
        if len(set(lengths)) > 1:
            found = [f"{length:,} frames" for length in lengths]
            raise _unpaired(timelines, "their lengths differ, and not all their frames have times", found)
        return [(number,) * len(timelines) for number in range(lengths[0])]
    times = [[tick * each.tick for tick in each.ticks] for each in timelines]
    starts = [each[0] for each in times]
    # The later start is a camera that began late, or as likely a clock with another zero.
    if max(starts) - min(starts) > usual_tolerance(times):
        found = [f"starts at {float(start):.3f} s" for start in starts]
        raise _unpaired(timelines, "they do not start at the same time", found)
    pairing = pair_by_time(times)
    for timeline, unpaired in zip(timelines, pairing.unpaired, strict=True):
        if unpaired:
            share = f"{len(unpaired):,} of the {len(timeline.ticks):,} frames of {timeline.path.name}"
            warn(f"{share} are left out, as another camera has no frame at their time")
    return pairing.samples


def _unpaired(timelines: Sequence[Timeline], cause: str, found: Sequence[str]) -> UsageError:
    names = ", ".join(str(each.path) for each in timelines)
    details = [("found", f"{each.path.name}: {text}") for each, text in zip(timelines, found, strict=True)]
    fix = "cut them to start at the same moment, and save each as MP4 or MKV"
    return UsageError(f"the videos {names} do not pair up", [("cause", cause), *details], fix)


def _pictures(timeline: Timeline, numbers: Sequence[int], bits: int | None) -> Iterator[Image.Image | None]:
    """None for a frame that cannot be decoded by design, such as one before a recording's first keyframe."""
    path = timeline.path
    with open_stream(path) as stream:
        first = next(stream.container.decode(stream), None)
        orientation = _orientation(first) if first else _Orientation()
        is_deep = first is not None and first.format.components[0].bits == 16
    if is_deep and not bits:
        _require_16_bits(timeline)
    for frame in _frames(timeline, numbers):
        if frame is None:
            yield None
        elif is_deep:
            yield orientation.upright(Image.fromarray(bit_depth.to_8_bits(path, _deep_values(frame), bits or 16)))
        else:
            yield orientation.upright(frame.to_image())


def _deep_values(frame: Any) -> Any:
    if frame.format.name.startswith("gray"):
        return np.dstack([frame.to_ndarray(format="gray16le")] * 3)
    return frame.to_ndarray(format="rgb48le")


def _require_16_bits(timeline: Timeline) -> None:
    largest = 0
    for frame in filter(None, _frames(timeline, range(0, len(timeline.ticks), len(timeline.ticks) // 64 + 1))):
        largest = max(largest, int(_deep_values(frame).max()))
        if largest > bit_depth.LARGEST_OF_14_BITS:
            return
    if bit_depth.is_ambiguous(largest):
        raise bit_depth.unknown_depth(timeline.path, largest)


def _frames(timeline: Timeline, numbers: Sequence[int]) -> Iterator[Any]:
    with open_stream(timeline.path) as stream:
        decoded = stream.container.decode(stream)
        frame = None
        for last, number in itertools.pairwise([-1, *numbers]):
            tick = timeline.ticks[number]
            if timeline.frames_have_ticks:
                if number - last > _SEEK_BEYOND and timeline.demuxer not in NO_INDEX:
                    stream.container.seek(tick, stream=stream)
                    decoded = stream.container.decode(stream)
                if frame is None or frame.pts <= timeline.ticks[last] or frame.pts < tick:
                    frame = next((each for each in decoded if each.pts is not None and each.pts >= tick), None)
                is_found = frame is not None and frame.pts == tick
            else:
                frame = next(itertools.islice(decoded, number - last - 1, None), None)
                is_found = frame is not None
            if is_found and frame and frame.is_corrupt:
                raise not_whole(timeline.path, f"frame {number:,} is incomplete")
            yield frame if is_found else None


@dataclass(frozen=True)
class _Orientation:
    is_mirrored: bool = False  # left to right, before it is turned
    degrees: int = 0  # counter-clockwise

    def upright(self, picture: Image.Image) -> Image.Image:
        if self.is_mirrored:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return picture.rotate(self.degrees, expand=True) if self.degrees else picture


def _orientation(frame: Any) -> _Orientation:
    """The display matrix takes (x, y) to (ax + cy, bx + dy). PyAV's `rotation` takes a mirror for half a turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return _Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return _Orientation(a * d < b * c, round(math.degrees(math.atan2(c, d))))


@contextlib.contextmanager
def writing(path: Path, frames_a_second: Fraction) -> Iterator[Callable[[Image.Image], None]]:
    """Gives a function that adds a frame to an H.264 video, which has the first frame's size made even."""
    av = import_av(path)
    try:
        with av.open(str(path.absolute()), "w") as container:
            stream = container.add_stream("h264", frames_a_second.limit_denominator(1001), pix_fmt="yuv420p")
            count = itertools.count()

            def add(picture: Image.Image) -> None:
                frame = av.VideoFrame.from_image(picture)
                frame.pts = next(count)
                if not frame.pts:
                    codec = stream.codec_context
                    codec.width, codec.height = (side + side % 2 for side in picture.size)
                container.mux(stream.encode(frame))

            yield add
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise UsageError(f"cannot write the video {path}", [("cause", error.strerror)], "name an .mp4 file") from error
