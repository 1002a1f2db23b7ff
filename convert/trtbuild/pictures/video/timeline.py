"""When each frame of a video is shown, and whether the video is whole."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from .containers import ends_in_zeros, missing_end
from .streams import DECODER_OPTIONS, USUAL_RATE, import_av, open_stream

_NO_TIMES = ("h264", "hevc")  # bare streams, whose times FFmpeg makes up
NO_INDEX = ("mpeg", "mpegts", *_NO_TIMES)
_DECODING_ORDER = ("avi", "asf", "mpeg", *_NO_TIMES)  # these do not say of every frame when it is shown
_NEVER_PADDED = ("h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mjpeg", "wmv2", "wmv3")  # with zeros


@dataclass(frozen=True)
class Timeline:
    path: Path
    demuxer: str
    ticks: list[int]  # of each frame, in order
    tick: Fraction  # in seconds
    is_timed: bool  # otherwise the ticks only count frames
    frames_have_ticks: bool  # otherwise a decoded frame is known by its place


def read_timeline(path: Path) -> Timeline:
    """Reads through the file with next to no decoding, and refuses one that is not whole."""
    with open_stream(path) as stream:
        demuxer = stream.container.format.name
        if cause := missing_end(path, demuxer):
            raise not_whole(path, cause)
        shown = demuxer not in _DECODING_ORDER
        ticks: list[Any] = []
        since_keyframe: list[bytes] = []
        last = None
        end = Fraction(0)
        for packet in stream.container.demux():
            if packet.pts is not None:
                end = max(end, (packet.pts + (packet.duration or 0)) * packet.time_base)
            if packet.stream.index != stream.index or not packet.size:
                continue
            if packet.is_corrupt:
                raise not_whole(path, f"a part of it is missing after {len(ticks):,} frames")
            last = packet
            if packet.is_keyframe:
                since_keyframe = []
            if demuxer in NO_INDEX and (packet.is_keyframe or since_keyframe):
                since_keyframe.append(bytes(packet))
            if not packet.is_discard and (ticks or shown or packet.is_keyframe):
                ticks.append(packet.pts if shown or demuxer == "mpeg" else packet.dts)
        if not ticks:
            raise UsageError(f"the video {path} has no frames", fix="give a whole video")
        _require_written(path, stream, last, end)
        if since_keyframe:
            _require_whole_frames(path, stream, since_keyframe)
        if demuxer in _NO_TIMES or None in ticks:
            return Timeline(path, demuxer, list(range(len(ticks))), Fraction(1), False, False)
        return Timeline(path, demuxer, sorted(ticks), stream.time_base, True, shown)


def _require_written(path: Path, stream: Any, last: Any, end: Fraction) -> None:
    """A download sets the file's full size aside first, so one that was broken off has the size that it states."""
    if not ends_in_zeros(path):
        return
    if stream.codec_context.codec.canonical_name in _NEVER_PADDED and not any(bytes(last)[-16:]):
        raise not_whole(path, "it ends in zeros, where its content was never written")
    stated = (stream.container.duration or 0) / 1e6
    if stated - end > 2 / (stream.guessed_rate or USUAL_RATE):
        raise not_whole(path, f"it ends after {float(end):.2f} of {stated:.2f} seconds")


def _require_whole_frames(path: Path, stream: Any, packets: Sequence[bytes]) -> None:
    """An MPEG stream states no length, so only its last frame shows that it was cut. `packets` start at a keyframe."""
    checksums = _checksums(path, stream, packets)
    is_whole = None not in checksums
    # The H.265 decoder may read past the end unawares. A whole frame does not depend on what follows it.
    if is_whole and stream.codec_context.name == "hevc":
        is_whole = checksums == _checksums(path, stream, [*packets[:-1], packets[-1] + b"\xaa" * 64])
    if not is_whole:
        raise not_whole(path, "its last frames are incomplete")


def _checksums(path: Path, stream: Any, packets: Sequence[bytes]) -> list[int | None]:
    """Of each decoded frame, and None for one that the decoder had to patch up."""
    av = import_av(path)
    decoder = av.CodecContext.create(stream.codec_context.name, "r")
    decoder.extradata = stream.codec_context.extradata
    # The H.265 decoder marks no frame as corrupt, and drops one unless it is told to stop.
    decoder.options = DECODER_OPTIONS | ({"err_detect": "explode"} if decoder.name == "hevc" else {})
    frames = (frame for packet in [*map(av.Packet, packets), None] for frame in decoder.decode(packet))
    try:
        return [None if each.is_corrupt else zlib.crc32(each.to_ndarray(format="gray").tobytes()) for each in frames]
    except av.InvalidDataError:
        return [None]


def not_whole(path: Path, cause: str) -> UsageError:
    fix = "copy it again; or, to use what is left, encode that anew: ffmpeg -i VIDEO whole.mp4"
    return UsageError(f"cannot read the video {path}, which is cut short or damaged", [("cause", cause)], fix)
