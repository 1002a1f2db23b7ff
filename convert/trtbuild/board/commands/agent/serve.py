"""Answers the host's calls, and ends whatever is running when the host goes away."""

import contextlib
import json
import os
import select
import shutil
import signal
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from ...base.errors import as_error
from ...base.workspace import run_folder
from .calls import Calls

_SECONDS_TO_CLEAN_UP = 5
_POLLRDHUP = 0x2000


def serve(cache: str) -> None:
    # The connection moves to descriptors that no library prints to and no child inherits.
    incoming, outgoing = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(OSError):  # it already leads its group
        os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, _interrupt)
    signal.signal(signal.SIGHUP, _interrupt)
    threading.Thread(target=_watch, args=(incoming.fileno(),), daemon=True).start()

    def send(**message: Any) -> None:
        outgoing.write(json.dumps(message).encode() + b"\n")
        outgoing.flush()

    with contextlib.suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
        try:
            with run_folder(Path(cache, "work")) as work:
                calls = Calls(cache, str(work), incoming, lambda text: send(progress=text))
                send(result={})
                for line in iter(incoming.readline, b""):
                    _answer(calls, line, send, outgoing)
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
        except OSError as error:
            send(error=as_error(error).to_json())
    os._exit(0)


def _answer(calls: Calls, line: bytes, send: Any, outgoing: BinaryIO) -> None:
    if not line.endswith(b"\n"):
        raise EOFError
    message = json.loads(line.decode())
    try:
        result = getattr(calls, message["call"])(**message["request"])
    except EOFError:
        raise
    except Exception as error:  # else the host would take it for a lost connection
        send(error=as_error(error, message["call"]).to_json())
    else:
        send(result=result)
        if "attach" in result:
            with open(result["attach"], "rb") as file:
                shutil.copyfileobj(file, outgoing)
            outgoing.flush()


def _interrupt(_number: int, _frame: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # once is enough; a second would break off the cleaning up
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _watch(descriptor: int) -> None:
    """With no terminal, sshd signals nothing. All that shows of Ctrl-C or a lost link is the end of our input."""
    poll = select.poll()
    poll.register(descriptor, _POLLRDHUP)
    poll.poll()
    os.killpg(0, signal.SIGTERM)
    time.sleep(_SECONDS_TO_CLEAN_UP)
    os.killpg(0, signal.SIGKILL)
