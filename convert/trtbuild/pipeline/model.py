"""An ONNX model as the stages pass it on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..sources.exported import MODEL
from ..store.cache import Entry, Json
from ..store.digests import Hashed, digest_of


@dataclass(frozen=True)
class Model:
    path: Path
    files: dict[str, Hashed]  # the ONNX file and its external data, by name beside it
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    operators: list[str] | None = None  # with `opset`, known of a user's file that no stage has changed
    opset: int | None = None

    @classmethod
    def of(cls, entry: Entry) -> "Model":
        return cls(entry.folder / MODEL, entry.files, entry.result["inputs"], entry.result["outputs"])

    @property
    def digest(self) -> str:
        return digest_of([file.sha256 for file in self.files.values()])

    def require_unchanged(self) -> None:
        for file in self.files.values():
            file.require_unchanged()


def describe(path: Path) -> Json:
    from ..graph import files, skeleton, types

    model = skeleton.read_skeleton(path)
    inputs, outputs = types.signature(model)
    return {"inputs": inputs, "outputs": outputs, "data": files.data_files(model, path)}
