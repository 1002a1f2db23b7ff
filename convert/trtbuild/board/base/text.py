"""Reads text files the way people save them, and suggests what a misspelt word meant."""

import codecs
import contextlib
import difflib
import os
import stat
from typing import Dict, Iterable, Iterator, List

from .errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # ahead of UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_piped: List[Dict[str, bytes]] = []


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
    try:
        text = _decode(data)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(
            "{} is not a text file, so it cannot be {}".format(path, what),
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


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A question to append to a message, or nothing when no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), list(by_lower), n=1)
    return "; did you mean '{}'?".format(by_lower[close[0]]) if close else ""
