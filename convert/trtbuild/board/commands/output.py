"""What every command prints the same way: results on stdout; errors, warnings and the log on stderr."""

import contextlib
import io
import json
import os
import re
import sys
from typing import Any, Iterable, Iterator, Optional, Sequence

from ..base.check import Check
from ..base.child import Progress
from ..base.errors import Error, as_error
from ..base.redaction import map_text, without_secrets
from ..base.text import remembering_pipes

WARNING = "warning: "  # a job's progress that starts so is always shown

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@contextlib.contextmanager
def as_command() -> Iterator[None]:
    """Turns whatever is raised within it into a message and an exit code."""
    _outlive_readers()
    try:
        with remembering_pipes():
            yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as caught:
        sys.exit(print_error(as_error(caught)))


class _Unread(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlive_readers() -> None:
    """After `| head` or `>&-` the work goes on, so that files are still written and the exit code is the verdict."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:  # else the next file to be opened would take its number, and a library's printing
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
        if descriptor and stream is getattr(sys, f"__{name}__"):
            if stream is not None:
                stream.flush()  # what a calling program has printed comes first
            file = io.BufferedWriter(_Unread(descriptor, "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(file, stream and stream.encoding, "backslashreplace", None, True))


def say(text: str, *, err: bool = False) -> None:
    """Prints a line. Names come from other people's files, so they must not steer the terminal."""
    text = without_secrets(text)
    print(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), file=sys.stderr if err else sys.stdout, flush=True)


def log(verbose: bool) -> Progress:
    def progress(text: str, done: Optional[int] = None, total: Optional[int] = None) -> None:
        if (verbose and done == total) or text.startswith(WARNING):
            say(text, err=True)

    return progress


def print_error(error: Optional[Error]) -> int:
    """Returns its exit code, or 0 for no error."""
    if error:
        say(f"error: {error}", err=True)
    return error.exit_code if error else 0


def print_warning(text: str) -> None:
    say(WARNING + text, err=True)


def print_json(value: Any) -> None:
    line = json.dumps(value)
    if ":/" in line:  # spares a walk through the many numbers of a result
        line = json.dumps(map_text(value, without_secrets))
    print(line, flush=True)


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def print_checks(heading: str, checks: Iterable[Check]) -> None:
    say(heading)
    print_table([(check.status, check.id, check.detail) for check in checks], "  ")
