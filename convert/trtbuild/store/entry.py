"""A stage's result as the cache hands it out."""

from dataclasses import dataclass
from pathlib import Path

from ..board.base.json_types import Json
from .digests import Hashed


@dataclass(frozen=True)
class Entry:
    """What a stage left: files in `folder`, and a JSON result."""

    home: Path
    files: dict[str, Hashed]
    result: Json
    just_hashed: bool = False  # and not merely remembered from an earlier run

    @property
    def folder(self) -> Path:
        return self.home / "files"

    @property
    def reads(self) -> dict[str, str | None]:
        """The digest of each file that the stage read beyond its inputs, or None for one that it did not find."""
        return dict(self.result.get("reads", {}))
