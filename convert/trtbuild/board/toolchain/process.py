"""Runs build tools in an environment that holds nothing which could change their output."""

import os
import subprocess
from typing import Callable, Mapping, NamedTuple, Optional, Sequence

from ..base.errors import UnavailableError

# A list of what may pass, since the list of what must not (CXXFLAGS, NVCC_APPEND_FLAGS, CPATH...) has no end.
_INHERITED = ("PATH", "HOME", "TMPDIR")


class Ran(NamedTuple):
    status: int
    output: str


def run(
    command: Sequence[str],
    folder: Optional[str] = None,
    environment: Optional[Mapping[str, str]] = None,
    on_line: Optional[Callable[[str], None]] = None,
) -> Ran:
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    variables.update({"LC_ALL": "C", **(environment or {})})
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise UnavailableError(f"cannot run {command[0]}: {error.strerror}", fix="install it again") from error
    lines = []
    with process:
        try:
            for raw in process.stdout or ():
                lines.append(raw.decode(errors="replace").rstrip("\n"))
                if on_line:
                    on_line(lines[-1])
        except BaseException:
            process.terminate()  # unlike a kill, this lets Ninja stop its compilers
            raise
    return Ran(process.returncode, "\n".join(lines))
