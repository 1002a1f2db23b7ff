"""Reads text files the way people save them, and words parts of messages."""

import contextlib
import difflib
import json
import os
import stat
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Sequence

from .errors import UsageError

_piped: List[Dict[str, bytes]] = []
_detect_encoding: Callable[[bytes], Optional[str]] = json.detect_encoding


def detect_encodings_with(detect: Callable[[bytes], Optional[str]]) -> None:
    """A board takes Unicode, as JSON does. A host knows code pages too, also in the board's commands."""
    global _detect_encoding
    _detect_encoding = detect


@contextlib.contextmanager
def remembering_pipes() -> Iterator[None]:
    """Within it, a key or a target given as `<(command)` can be read again. It is for the length of one command."""
    _piped.append({})
    try:
        yield
    finally:
        _piped.pop()


def read_text(path: str, what: str, limit: int = 1 << 20) -> str:
    """The file's text with `\\n` line ends. `what` names it in messages: "a recipe"."""
    try:
        data = _read(path, limit + 1)
    except OSError as error:
        raise UsageError("cannot read {}: {}".format(path, error.strerror), fix="give the path of " + what) from error
    if len(data) > limit:
        raise UsageError(
            "{} is too large for {}: the limit is {:,} bytes".format(path, what, limit),
            fix="check that this is the file you meant",
        )
    encoding = _detect_encoding(data)
    try:
        text = data.decode(encoding) if encoding else None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise UsageError(
            "{} is not a text file in an encoding that is read here, so it cannot be {}".format(path, what),
            fix="check that this is the file you meant, and save it as UTF-8",
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read(path: str, size: int) -> bytes:
    known = _piped[-1] if _piped else {}
    if path in known:
        return known[path]
    with open(path, "rb") as file:
        data = file.read(size)
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            known[path] = data
    return data


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A question to append to a message, or nothing when no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), list(by_lower), n=1)
    return "; did you mean '{}'?".format(by_lower[close[0]]) if close else ""


def some(names: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
