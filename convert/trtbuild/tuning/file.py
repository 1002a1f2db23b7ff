"""The tuning file: what `--tune` chose for each target, which a build replays with no GPU."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ..board.base.atomic import locked, write_atomically
from ..board.base.errors import UsageError
from ..board.base.text import read_text
from ..recipe.schema import Precision
from ..recipe.targets import BuilderOptions
from .choices import Change, Choices

RETUNE = "run the build with --tune on the target, and commit the file that it writes"

_MOST_BYTES = 16 << 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Rewritten(_Strict):
    rewrite: str
    sites: list[str]


class Gain(_Strict):
    name: str
    sites: int = 0  # of a rewrite
    speedup: float | None = None  # of the whole engine, if that was timed with it and without
    region_ms: float | None = None  # that its regions saved, if they were timed


class TargetTuning(_Strict):
    flavor: str
    tensorrt: str | None
    compute_capabilities: list[str]
    gpu: str | None  # that it was timed on
    model: str  # a digest of the source's files
    shapes: str  # a digest of the engine's inputs, outputs and profiles
    precision: Precision
    left_in_fp16: list[str] = []  # the sites that the precision would slow down
    fixed_shapes: bool = False
    options: BuilderOptions = BuilderOptions()
    changes: list[Rewritten] = []
    speedup: float | None = None  # over the model as it came, in the same precision
    gains: list[Gain] = []

    @property
    def choices(self) -> Choices:
        changes = tuple(Change(each.rewrite, tuple(each.sites)) for each in self.changes)
        return Choices(changes, self.options.given, self.fixed_shapes)


class TuningFile(_Strict):
    format: Literal[1]
    targets: dict[str, TargetTuning]


def read(path: Path) -> TuningFile:
    if not path.is_file():
        raise UsageError(f"the tuning file {path} does not exist", fix=f"{RETUNE}; or remove `tuning` from the recipe")
    try:
        return TuningFile.model_validate_json(read_text(str(path), "a tuning file", _MOST_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            raise UsageError(f"{path} is of format {first['input']}", fix="upgrade build-engine") from error
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        fix = f"restore it from version control; or remove it, {RETUNE}"
        raise UsageError(f"{path} is not a tuning file, or is damaged", [("cause", cause)], fix) from error


def write(path: Path, target: str, tuning: TargetTuning) -> None:
    """Keeps the other targets' entries, whose jobs may be writing theirs now."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(str(path.parent)):
        targets = (read(path).targets if path.exists() else {}) | {target: tuning}
        content = TuningFile(format=1, targets=dict(sorted(targets.items()))).model_dump(exclude_defaults=True)
        write_atomically(str(path.resolve()), (json.dumps(content, indent=2) + "\n").encode())
