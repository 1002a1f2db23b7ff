"""Runs jobs side by side, as many as the cores and the memory allow. A process that dies takes only its own job."""

import contextlib
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait

from ...board.base.errors import Error
from ...stages.context import Options
from ...store.journal import Listener, Step
from ..report import Report
from . import resources
from .jobs import Job
from .process import Process

_MOST_PROCESSES = 64


@dataclass
class _Turn:
    index: int
    job: Job
    memory: int
    listener: Listener
    alone: bool = False
    had_company: bool = False
    stage: str = ""
    steps: list[Step] = field(default_factory=list)


def run_jobs(
    jobs: Sequence[Job], options: Options, listener: Callable[[str], Listener], at_once: int | None
) -> Generator[tuple[Job, Report], None, None]:
    """Yields each job as it ends."""
    pool = _Pool(jobs, options, listener, at_once)
    try:
        while pool.waiting or pool.running:
            yield from pool.start()
            yield from pool.listen()
    finally:
        pool.close()


class _Pool:
    def __init__(
        self, jobs: Sequence[Job], options: Options, listener: Callable[[str], Listener], at_once: int | None
    ) -> None:
        self.jobs = jobs
        self.options = options
        self.cores = at_once or resources.cores()
        self.most = at_once or _MOST_PROCESSES
        self.memory = resources.free_memory()
        self.gpus = [] if options.scheduler else resources.like_gpus()
        cache = options.cache_folder
        turns = [
            _Turn(index, job, resources.memory_needed(job, cache), listener(job.name)) for index, job in enumerate(jobs)
        ]
        # Each recipe's first target goes first, or its others would hold a core while they wait for the shared stages.
        self.waiting = deque(sorted(turns, key=lambda turn: turn.job.column))
        self.running: dict[Process, _Turn] = {}
        self.idle: list[Process] = []
        self.broken: dict[int, Report] = {}  # by the identity of a recipe that failed before any target's own stage
        self.warned: set[tuple[str, str]] = set()

    def start(self) -> Iterator[tuple[Job, Report]]:
        while self.waiting and self._fits(self.waiting[0]):
            turn = self.waiting.popleft()
            if report := self.broken.get(id(turn.job.loaded)):
                yield turn.job, report.model_copy(update={"stages": [], "warnings": []})
                continue
            process = self.idle.pop() if self.idle else Process(self.jobs, self.options, self._quietest_gpu())
            self.running[process] = turn
            for each in self.running.values():
                each.had_company |= len(self.running) > 1
            with contextlib.suppress(OSError):  # `listen` finds that it has died
                process.connection.send(turn.index)

    def listen(self) -> Iterator[tuple[Job, Report]]:
        by_connection = {process.connection: process for process in self.running}
        for connection in wait(list(by_connection)) if by_connection else ():
            process = by_connection[connection]
            turn = self.running[process]
            try:
                kind, *values = process.connection.recv()
            except (EOFError, OSError):
                del self.running[process]
                yield from self._died(turn, process.wait())
                continue
            if kind != "report":
                self._relay(turn, kind, values)
                continue
            del self.running[process]
            self.idle.append(process)
            if values[0].error:
                self.broken[id(turn.job.loaded)] = values[0]
            yield turn.job, values[0]

    def close(self) -> None:
        processes = [*self.idle, *self.running]
        for process in processes:
            process.interrupt()
        for process in processes:
            process.wait()

    def _fits(self, turn: _Turn) -> bool:
        """One job always does, whatever the estimate says."""
        others = self.running.values()
        if not others or turn.alone or any(other.alone for other in others):
            return not others
        working = [other for other in others if not (self.options.scheduler and other.stage.startswith("engine "))]
        memory = sum(other.memory for other in working) + resources.WAITING * (len(others) - len(working))
        return len(working) < self.cores and len(others) < self.most and memory + turn.memory <= self.memory

    def _quietest_gpu(self) -> str | None:
        taken = [process.gpu for process in self.running]
        return min(self.gpus, key=taken.count) if len(self.gpus) > 1 else None

    def _relay(self, turn: _Turn, kind: str, values: list[object]) -> None:
        if kind == "started":
            turn.stage = str(values[0])
        elif isinstance(values[0], Step):
            turn.steps.append(values[0])
        elif kind == "warning":
            warning = (turn.job.loaded.recipe.name, str(values[0]))
            if warning in self.warned:
                return
            self.warned.add(warning)
        getattr(turn.listener, kind)(*values)

    def _died(self, turn: _Turn, status: int) -> Iterator[tuple[Job, Report]]:
        if status == -signal.SIGKILL and turn.had_company:
            turn.listener.warning("it was killed, probably for lack of memory, and will run again with no other job")
            self.waiting.append(_Turn(turn.index, turn.job, turn.memory, turn.listener, alone=True))
            return
        cause = f"it was ended by {signal.Signals(-status).name}" if status < 0 else f"it ended with exit code {status}"
        fix = "try again; if it repeats, report it with what the same command prints under BUILD_ENGINE_DEBUG=1"
        if status == -signal.SIGKILL:
            fix = "the system probably ran out of memory: free some, or build on a larger machine"
        error = Error(f"the job {turn.job.name} crashed", [("stage", turn.stage or "none yet"), ("cause", cause)], fix)
        yield turn.job, turn.job.failed(error, stages=[*turn.steps, Step(turn.stage or "start", "failed")])
