"""Reads and writes videos with PyAV, which is an extra."""

import contextlib
import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image

from ..board.base.errors import UsageError

_SEEK_BEYOND = 250  # frames; a nearer one is reached sooner by decoding on
_USUAL_RATE = Fraction(25)


def _av(path: Path) -> Any:
    try:
        return importlib.import_module("av")
    except ImportError as error:
        raise UsageError(f"the video {path} needs PyAV", fix="pip install 'build-engine[video]'") from error


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The video's first stream."""
    av, fix = _av(path), "give a whole video, such as H.264 in MP4"
    # Before 19, PyAV refuses a file whose metadata is not UTF-8, unless told otherwise.
    options = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(str(path.absolute()), **options) as container:
            if not container.streams.video:
                raise UsageError(f"{path} holds no video", fix=fix)
            yield container.streams.video[0]
    except av.FFmpegError as error:
        raise UsageError(f"cannot read the video {path}", [("cause", error.strerror)], fix) from error


def _upright(frame: Any) -> Image.Image:
    picture: Image.Image = frame.to_image()
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def rate(path: Path) -> Fraction:
    """Frames a second."""
    with _opened(path) as stream:
        return Fraction(stream.average_rate or stream.guessed_rate or _USUAL_RATE)


def read(path: Path) -> Iterator[Image.Image]:
    """Every frame, upright and in RGB."""
    with _opened(path) as stream:
        yield from map(_upright, stream.container.decode(stream))


def spread(paths: Sequence[Path], most: int) -> Iterator[tuple[int, tuple[Image.Image, ...]]]:
    """Up to `most` evenly spaced frame numbers, each with that frame of every video."""
    times = list(map(_times, paths))
    length = min(map(len, times))
    numbers = [n * length // min(most, length) for n in range(min(most, length))]
    readers = [_chosen(path, stamps, numbers) for path, stamps in zip(paths, times, strict=True)]
    return zip(numbers, zip(*readers, strict=False), strict=False)


def _times(path: Path) -> list[int | None]:
    """Of each frame, without decoding any. None where it cannot be sought: MPEG streams have no index."""
    with _opened(path) as stream:
        has_index = stream.container.format.name not in ("mpeg", "mpegts")
        packets = (packet for packet in stream.container.demux(stream) if packet.size and not packet.is_discard)
        times: list[Any] = [packet.pts if has_index else None for packet in packets]
    if not times:
        raise UsageError(f"the video {path} has no frames", fix="give a whole video")
    return times if None in times else sorted(times)


def _chosen(path: Path, times: Sequence[int | None], numbers: Sequence[int]) -> Iterator[Image.Image]:
    with _opened(path) as stream:
        decoded = stream.container.decode(stream)
        for last, number in itertools.pairwise([-1, *numbers]):
            if number - last > _SEEK_BEYOND and None not in times:
                stream.container.seek(times[number], stream=stream)
                decoded = stream.container.decode(stream)
                frame = next((each for each in decoded if each.pts >= times[number]), None)
            else:
                frame = next(itertools.islice(decoded, number - last - 1, None), None)
            if frame is None and last < 0:
                raise UsageError(f"no frame of the video {path} can be decoded", fix="give a whole video")
            if frame is None:
                return
            yield _upright(frame)


@contextlib.contextmanager
def writing(path: Path, frames_a_second: Fraction) -> Iterator[Callable[[Image.Image], None]]:
    """Gives a function that adds a frame to an H.264 video, which has the first frame's size made even."""
    av = _av(path)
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
