"""What each way to ONNX gives back to the export stage."""

from dataclasses import dataclass, field

from ...sources.exported import Exported
from ...store.cache import Json
from ...store.digests import Hashed
from ..model import Model


@dataclass(frozen=True)
class Converted:
    model: Model
    facts: Exported
    found: dict[str, tuple[str, Hashed]] = field(default_factory=dict)  # files beyond the recipe's, with their origin
    key: Json | None = None
    request: Json | None = None  # loads the original in its framework
