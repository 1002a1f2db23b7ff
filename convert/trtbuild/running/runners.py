"""What `run` runs: a bundle's engine in a child process, or a recipe's final graph on the CPU."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Protocol

from ..board.base import cuda
from ..board.base.child import Progress, run_job
from ..board.base.errors import UnavailableError
from ..board.base.json_types import Json
from ..board.runtime import ipc
from ..board.runtime.queue import DEPTH

Arrays = dict[str, Any]


class Runner(Protocol):
    @property
    def processor(self) -> str: ...

    def infer(self, inputs: Arrays) -> Arrays: ...

    def reset(self) -> None:
        """The next frame starts a sequence."""

    def map(self, frames: Iterable[Arrays]) -> Iterator[Arrays]: ...


class OnCpu:
    processor = "cpu"

    def __init__(self, infer: Callable[[Arrays], Arrays], reset: Callable[[], None] = lambda: None) -> None:
        self._infer = infer
        self._reset = reset

    def reset(self) -> None:
        self._reset()

    def infer(self, inputs: Arrays) -> Arrays:
        return self._infer(inputs)

    def map(self, frames: Iterable[Arrays]) -> Iterator[Arrays]:
        return map(self._infer, frames)


class OnGpu:
    """The child starts with the first input, so that a wrong input is reported as that even where there is no GPU."""

    processor = "gpu"
    job = "trtbuild.board.runtime.jobs:serve_job"

    def __init__(self, folder: Path, profile: str | None, progress: Progress, *, has_state: bool = False) -> None:
        self._request = {"bundle": str(folder), "profile": profile, "has_state": has_state}
        self._progress = progress
        self._line, self._theirs = Pipe()
        self._child: Future[Json] | None = None
        self._waiter = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._line.close()  # at which the child ends
        self._waiter.shutdown()
        self._theirs.close()

    def reset(self) -> None:
        if self._child is not None:
            with self._talking() as connection:
                ipc.send(connection, ipc.RESET, {})

    def infer(self, inputs: Arrays) -> Arrays:
        return self._ask(ipc.INFER, inputs)

    def map(self, frames: Iterable[Arrays]) -> Iterator[Arrays]:
        """The GPU works on the frames in flight while the next is decoded and the last is drawn."""
        flying = 0
        for frame in frames:
            with self._talking() as connection:
                ipc.send(connection, ipc.SUBMIT, frame)
            if flying < DEPTH - 1:
                flying += 1
            else:
                yield self._ask(ipc.COLLECT, {})
        for _ in range(flying):
            yield self._ask(ipc.COLLECT, {})

    def _ask(self, word: str, arrays: Arrays) -> Arrays:
        with self._talking() as connection:
            ipc.send(connection, word, arrays)
            return ipc.receive(connection)[1]

    @contextlib.contextmanager
    def _talking(self) -> Iterator[Connection]:
        if self._child is None:
            _require_gpu()
            self._child = self._waiter.submit(self._serve)
        try:
            yield self._line
        except (EOFError, OSError):
            self._child.result()  # raises why it has ended
            raise

    def _serve(self) -> Json:
        with self._theirs:  # closing it tells a reader that the child has ended
            request = {**self._request, "descriptor": self._theirs.fileno()}
            return run_job(self.job, request, "the inference", self._progress, shared=[self._theirs.fileno()])


def _require_gpu() -> None:
    try:
        cuda.current_gpu()
    except UnavailableError as error:
        fix = f"{error.fix}; or give `run` the recipe in place of the bundle, which runs on the CPU"
        raise UnavailableError(error.message, error.details, fix) from error
