"""Calls a user's task, and words whatever goes wrong in it as theirs, with its file and line."""

import contextlib
import functools
import math
import os
import sys
import traceback
from typing import Any, Iterator, Mapping, Optional, Tuple

import numpy as np

from ...base.errors import UsageError
from ...base.text import did_you_mean
from ...formats import task_files
from ..interface import Task
from .importing import Importer

_SAMPLE_LIMIT = 10  # times the limit of the mean; rounding alone leaves the worst of many samples at 3 to 5 times it


class TaskError(UsageError):
    """A fault in the user's code."""


class LoadedTask:
    """`head` has the task's `module`, `class` and `arguments`."""

    def __init__(self, head: Mapping[str, Any], importer: Importer) -> None:
        self.name: str = head["class"]
        self._folder = os.path.join(importer.folder, "")
        with self._blamed("as it was imported"):
            module = importer.import_module(head["module"])
        self._file = str(module.__file__)[len(self._folder) :]
        kind = getattr(module, self.name, None)
        if not (isinstance(kind, type) and issubclass(kind, Task)):
            problem = "does not derive from trtbuild.Task" if kind else "is not there"
            suggestion = "" if kind else did_you_mean(self.name, dir(module))
            raise TaskError(f"{self.name} in {self._file} {problem}{suggestion}", fix="correct it, or `head.use`")
        with self._blamed("as it was made", "correct it, or `head.arguments`"):
            self.task: Task = kind(**head["arguments"])
            limit = getattr(self.task, "limit", None)
            sample_limit = self.task.sample_limit
        for method in ("decode", "loss"):
            if not self.has(method):
                raise TaskError(f"{self.name} in {self._file} has no `{method}`", fix="see docs/guides/write-a-task.md")
        self.limit = self._limit("limit", limit)
        self.sample_limit = _SAMPLE_LIMIT * self.limit
        if sample_limit is not None:
            self.sample_limit = self._limit("sample_limit", sample_limit)

    def has(self, method: str) -> bool:
        return getattr(type(self.task), method) is not getattr(Task, method)

    def call(self, method: str, *arguments: Any) -> Any:
        with self._blamed(f"in `{method}`", method=method):
            answer = getattr(self.task, method)(*arguments)
            return list(answer) if isinstance(answer, Iterator) else answer  # a generator's body runs only now

    def loss(self, reference: Any, result: Any, where: str) -> float:
        value = self.call("loss", reference, result)
        number = as_number(value)
        if number is None or number < 0:
            raise self.wrong_answer("loss", f"{value!r:.80} ({where})", "one number, 0 or more")
        return number

    def wrong_answer(self, method: str, given: str, wanted: str) -> TaskError:
        details = [("at", self._definition(method)), ("returned", given)]
        return TaskError(f"your task {self.name} gave a wrong value from `{method}`", details, f"return {wanted}")

    def _limit(self, name: str, value: Any) -> float:
        number = as_number(value)
        if number is None or not 0 <= number < math.inf:
            stated = f"no `{name}`" if value is None else f"`{name} = {value!r}`"
            raise TaskError(
                f"{self.name} in {self._file} has {stated}",
                fix=f"set `{name}` to the largest loss that passes: a finite number, 0 or more",
            )
        return number

    def _definition(self, method: str) -> str:
        code = getattr(getattr(self.task, method), "__code__", None)
        is_own = code and code.co_filename.startswith(self._folder)
        return f"{code.co_filename[len(self._folder) :]}:{code.co_firstlineno}" if code and is_own else self._file

    @contextlib.contextmanager
    def _blamed(self, when: str, fix: str = "correct it", method: str = "") -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            details = [("cause", f"{type(error).__name__}: {error}".replace(self._folder, ""))]
            place = self._place(error)
            if place or method:
                details.insert(0, ("at", place or self._definition(method)))
            raise TaskError(f"your task {self.name} failed {when}", details, _fix_for(error) or fix) from error

    def _place(self, error: BaseException) -> Optional[str]:
        """The innermost line of the user's own."""
        places = [(frame.filename, frame.lineno, frame.line) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno, (error.text or "").strip()))
        for file, number, line in reversed(places):
            if file.startswith(self._folder):
                return f"{file[len(self._folder) :]}:{number}" + (f": {line}" if line else "")
        return None


def _fix_for(error: BaseException) -> Optional[str]:
    if isinstance(error, FileNotFoundError):
        return "open a data file as Path(__file__).parent / NAME, and name it in the task's `files`"
    if isinstance(error, ImportError):
        return "install it; a module of your own must lie beside the task's, and be named in an `import` statement"
    return None


def as_number(value: Any) -> Optional[float]:
    """None for NaN, text, and all else that is not one real number."""
    if not isinstance(value, (int, float, np.generic, np.ndarray)):
        return None
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        return None
    number = float(array.ravel()[0])
    return None if math.isnan(number) else number


def load_task(head: Mapping[str, Any]) -> LoadedTask:
    """From the bytes that a build or a verification has read. Each call makes a new instance."""
    wanted = tuple(head["python"])
    if sys.version_info < wanted:
        here = ".".join(map(str, sys.version_info[:2]))
        message = f"your task {head['class']} needs Python {wanted[0]}.{wanted[1]}, and this is {here}"
        raise TaskError(message, fix="use a later Python here, or write the task for this one")
    files = head["files"]
    return LoadedTask(head, _importer(task_files.unpack(files), tuple(files.items())))


@functools.lru_cache(maxsize=None)
def _importer(folder: str, files: Tuple[Tuple[str, str], ...]) -> Importer:
    return Importer(folder, task_files.contents(dict(files)))
