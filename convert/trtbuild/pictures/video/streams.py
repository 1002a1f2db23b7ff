"""Opens a video with PyAV, which is an extra."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ..files import MOST_PIXELS, require_sound_size

USUAL_RATE = Fraction(25)
DECODER_OPTIONS = {"max_pixels": str(MOST_PIXELS)}

_OLDEST_PYAV = (17, 1)  # earlier ones decode BT.709 as BT.601


def import_av(path: Path) -> Any:
    fix = "pip install --upgrade 'build-engine[video]'"
    try:
        import av  # a statement, which is how the cache finds the libraries whose versions belong in its keys
    except ImportError as error:
        raise UsageError(f"the video {path} needs PyAV", fix=fix) from error
    if _version(av) < _OLDEST_PYAV:
        cause = f"PyAV {av.__version__} gives the wrong colours for BT.709"
        raise UsageError(f"the video {path} needs PyAV 17.1 or later", [("cause", cause)], fix)
    return av


def _version(av: Any) -> tuple[int, ...]:
    return tuple(map(int, av.__version__.split(".")[:2]))


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[Any]:
    """The video's first stream."""
    av = import_av(path)
    fix = "give a whole video, such as H.264 in MP4"
    # Before 19, PyAV refuses a file whose metadata is not UTF-8, unless told otherwise.
    options = {"metadata_errors": "ignore"} if _version(av) < (19,) else {}
    try:
        with av.open(str(path.absolute()), options=dict(DECODER_OPTIONS), **options) as container:
            if not container.streams.video:
                raise UsageError(f"{path} holds no video", fix=fix)
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise UsageError(f"cannot read the video {path}", [("cause", "PyAV lacks its codec")], fix)
            if not stream.width:
                cause = f"it has no whole frame, or its frames have over {MOST_PIXELS:,} pixels"
                raise UsageError(f"cannot read the video {path}", [("cause", cause)], fix)
            require_sound_size(path, stream.width, stream.height)
            stream.codec_context.options = dict(DECODER_OPTIONS)
            yield stream
    except av.FFmpegError as error:
        raise UsageError(f"cannot read the video {path}", [("cause", error.strerror)], fix) from error
