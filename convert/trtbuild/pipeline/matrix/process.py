"""A process of the pool. It runs one job after another, so that it imports the heavy libraries once."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from ...board.base.child import die_with_parent
from ...stages.context import Options
from ...store.journal import Listener, Step
from .jobs import Job, build_job

_SECONDS_TO_END = 10


class Process:
    """Is sent a job's index. Answers with the calls that the job makes on its listener, and then with its report."""

    def __init__(self, jobs: Sequence[Job], options: Options, gpu: str | None) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.gpu = gpu
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, jobs, options, gpu, os.getpid()))
        self._process.start()
        theirs.close()

    def interrupt(self) -> None:
        self._process.terminate()

    def wait(self) -> int:
        self._process.join(_SECONDS_TO_END)
        self._process.kill()
        self._process.join()
        self.connection.close()
        return int(self._process.exitcode)


class _Relay(Listener):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def started(self, stage: str) -> None:
        self._connection.send(("started", stage))

    def progress(self, text: str, done: int | None = None, total: int | None = None) -> None:
        self._connection.send(("progress", text, done, total))

    def finished(self, step: Step) -> None:
        self._connection.send(("finished", step))

    def warning(self, text: str) -> None:
        self._connection.send(("warning", text))


def _serve(connection: Connection, jobs: Sequence[Job], options: Options, gpu: str | None, parent: int) -> None:
    die_with_parent()
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    with contextlib.suppress(KeyboardInterrupt, EOFError):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGINT, lambda *_: None)  # the parent passes Ctrl-C on, once
        while os.getppid() == parent:
            report = build_job(jobs[connection.recv()], options, _Relay(connection))
            connection.send(("report", report))
    os._exit(0)  # as nothing is left to save, the libraries need not be torn down
