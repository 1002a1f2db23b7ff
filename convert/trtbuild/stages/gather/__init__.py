"""Links an ONNX file and its external data into one folder, where its readers look for them."""

from dataclasses import dataclass

from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class GatherInputs(Inputs[None]):
    stage = "gather"

    files: dict[str, Hashed]
