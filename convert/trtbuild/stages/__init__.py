"""The stages. Each file has `run(inputs, folder)`, which fills the folder and returns a result.

A stage's inputs and result are in `records`, so that a stage whose result is cached is never imported.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ..store.cache import Entry
from ..store.digests import Hashed

Result = TypeVar("Result")


class Inputs(Generic[Result]):
    """`EditInputs` are those of the stage `edit`. Each field is in its key, unless it has `compare=False`."""

    @property
    def runs_user_code(self) -> bool:
        """Such code can read anything, so no key covers it, and the stage runs in every build."""
        return False


@dataclass(frozen=True)
class Done(Generic[Result]):
    result: Result
    entry: Entry

    @property
    def folder(self) -> Path:
        return self.entry.folder

    @property
    def files(self) -> dict[str, Hashed]:
        return self.entry.files
