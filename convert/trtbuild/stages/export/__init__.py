"""From a source to ONNX. The kind `NAME` is exported by `sources/NAME`, unless it takes a framework."""

from dataclasses import dataclass, field

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...recipe.sources import BaseSource
from ...sources.exported import Exported
from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class ExportResult:
    outline: Outline
    source_metadata: Exported


@dataclass(frozen=True)
class ExportInputs(Inputs[ExportResult]):
    stage = "export"

    source: BaseSource
    files: dict[str, Hashed]
    framework: Json = field(default_factory=dict)  # its versions, and the model's name in it
    request: Json | None = field(default=None, compare=False)  # where that framework and the files are

    @property
    def runs_user_code(self) -> bool:
        return self.request is not None and self.request["form"] == "factory"

    def key_parts(self) -> Json:
        """Each file is a part, so that a rebuild says which one changed."""
        parts = super().key_parts()
        files: Json = parts.pop("files")
        return parts | files
