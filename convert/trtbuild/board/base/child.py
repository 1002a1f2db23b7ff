"""Runs one job in a child process, so that an abort inside TensorRT becomes an error and not our own end."""

import contextlib
import ctypes
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from typing import IO, Any, Callable, Optional, Sequence

from . import errors
from .json_types import Json

Progress = Callable[[str], None]

# Mounts this package alone, so that the child may be any interpreter and sees none of our dependencies. The
# working folder leaves the path, or a user's own `tensorrt.py` would be imported.
_BOOTSTRAP = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
package = type(sys)("trtbuild")
package.__path__ = [sys.argv[1]]
sys.modules["trtbuild"] = package
from trtbuild.board.base.child import serve
serve(int(sys.argv[2]))
"""
_LOG_LINES = 12
_PR_SET_PDEATHSIG = 1


def tensorrt_python() -> str:
    """The interpreter whose TensorRT builds, loads and runs engines."""
    return os.path.expanduser(os.environ.get("BUILD_ENGINE_PYTHON") or sys.executable)


def run_job(
    job: str,
    request: Json,
    what: str,
    progress: Optional[Progress] = None,
    python: str = "",
    shared: Sequence[int] = (),
) -> Json:
    """Calls `job` ("module:function") as `function(request, progress)` in a new process and returns its result.

    `what` names the work in messages: "the TensorRT build". `shared` are descriptors that the child gets too.
    """
    python = python or tensorrt_python()
    package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8") as events, tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as sent:
        sent.write(json.dumps({"job": job, "request": request, "what": what}).encode())
        sent.seek(0)
        try:
            command = [python, "-c", _BOOTSTRAP, package, str(writing)]
            environment = dict(os.environ, PYTHONHASHSEED="0")  # so that a set's order, and so the result, repeats
            process = subprocess.Popen(
                command, stdin=sent, stdout=log, stderr=log, pass_fds=[writing, *shared], env=environment
            )
        except OSError as error:
            raise errors.UnavailableError(
                "cannot start {} for {}: {}".format(python, what, error.strerror), fix="name a Python that exists"
            ) from error
        finally:
            os.close(writing)
        try:
            outcome = _follow(events, progress)
            status = process.wait()
        except BaseException:
            process.kill()
            process.wait()
            raise
        if "error" in outcome:
            raise errors.from_json(outcome["error"])
        if status != 0 or "result" not in outcome:
            raise _crash(what, status, log)
        return dict(outcome["result"])


def _follow(events: IO[str], progress: Optional[Progress]) -> Json:
    for line in events:
        if not line.endswith("\n"):
            break
        event = json.loads(line)
        if "progress" not in event:
            return dict(event)
        if progress:
            progress(event["progress"])
    return {}


def _crash(what: str, status: int, log: IO[bytes]) -> errors.Error:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 8192))
    lines = [line for line in log.read().decode(errors="replace").splitlines() if line.strip()]
    cause = "it ended with exit code {} and no result".format(status)
    if status < 0:
        names = {int(number): number.name for number in signal.Signals}
        cause = "it was ended by {}".format(names.get(-status, "signal {}".format(-status)))
    details = [("cause", cause)] + ([("log", "\n".join(lines[-_LOG_LINES:]))] if lines else [])
    if status == -signal.SIGKILL:
        fix = "the system probably ran out of memory: free some, or lower the largest profile"
    else:
        fix = "try again; if it repeats, try another release of the library and report the crash to its makers"
    return errors.Error("{} crashed".format(what), details, fix)


def die_with_parent() -> None:
    """Linux only: a killed command leaves no build running, and none holding the GPU."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def serve(descriptor: int) -> None:
    """The child's side of `run_job`."""
    die_with_parent()
    os.set_inheritable(descriptor, False)
    message = json.load(sys.stdin)
    with open(descriptor, "w", encoding="utf-8") as events:

        def send(**event: Any) -> None:
            events.write(json.dumps(event) + "\n")
            events.flush()

        module, function = message["job"].split(":")
        try:
            job = getattr(importlib.import_module(module), function)
            send(result=job(message["request"], lambda text: send(progress=text)))
        except Exception as error:  # whatever a library raises must reach the user as a message
            send(error=errors.as_error(error, message["what"]).to_json())
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # the work is done; tearing TensorRT down takes time and can itself crash
