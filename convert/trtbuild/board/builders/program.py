"""Finds and runs NVIDIA's command-line builders. No shell is involved."""

import collections
import os
import re
import shutil
import signal
import subprocess
from typing import Deque, List, Optional, Sequence

from ..base.child import Progress, die_with_parent
from ..base.errors import Error, UnavailableError

_LOG_LINES = 8


def find(places: Sequence[str]) -> Optional[str]:
    return next(filter(None, map(shutil.which, places)), None)


def require(places: Sequence[str]) -> str:
    path = find(places)
    if path is None:
        name, *paths = places
        raise UnavailableError(
            f"{name} was not found", [("tried", ", ".join(["PATH", *paths]))], "install it, or add its folder to PATH"
        )
    return os.path.abspath(path)


def run(command: Sequence[str], folder: str, progress: Progress, fix: str) -> List[str]:
    """Passes on every line of its log, and returns its warnings."""
    name = os.path.basename(command[0])
    last: Deque[str] = collections.deque(maxlen=_LOG_LINES)
    errors: List[str] = []
    warnings: List[str] = []
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=die_with_parent,
    ) as process:
        try:
            for raw in process.stdout or ():
                line = re.sub(r"^\[[0-9/:-]+\] ", "", raw.decode(errors="replace").rstrip())
                if line:
                    progress(line)
                    {"[E]": errors, "[W]": warnings}.get(line[:3], []).append(line[4:])
                    last.append(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        ending = f"signal {-process.returncode}" if process.returncode < 0 else f"exit code {process.returncode}"
        if process.returncode == -signal.SIGKILL:
            fix = "the system probably ran out of memory: free some, or lower the largest profile"
        raise Error(f"{name} ended with {ending}", [("log", "\n".join(errors[:_LOG_LINES] or last))], fix)
    return list(dict.fromkeys(warnings))[:_LOG_LINES]


def require_output(command: Sequence[str], path: str) -> None:
    """Older releases report success although they could not save."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        name = os.path.basename(command[0])
        raise Error(f"{name} reported success and wrote no engine", fix="see its log, and check the free disk space")
