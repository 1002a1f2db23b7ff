"""Applies the recipe's `inputs`, `outputs` and `passes` to the exported model, in FP32."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.lineage import Lineage
from ...graph.outline import Outline
from ...recipe.graph import Input, Output, Pass
from ...store.digests import Hashed
from .. import Inputs
from ..network import Model

GIVEN = "given.onnx"


@dataclass(frozen=True)
class Amended:
    """The model after the edits that change it on purpose, as the file `GIVEN`."""

    outline: Outline
    inputs: dict[str, str]  # as in a `Lineage` from the exported model


@dataclass(frozen=True)
class EditResult:
    outline: Outline | None
    lineage: Lineage | None  # from the `amended` model, or else the exported one; None if nothing was edited
    image: Json  # defaults of the recipe's `image` that follow from the edits
    amended: Amended | None = None


@dataclass(frozen=True)
class EditInputs(Inputs[EditResult]):
    stage = "edit"

    model: Model
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    passes: dict[int, Pass]  # by their place in the recipe
    your_passes: dict[int, Hashed]

    @property
    def runs_user_code(self) -> bool:
        return bool(self.your_passes)

    def key_parts(self) -> Json:
        """The order of `inputs` and `outputs` counts, since it is the engine's."""
        parts = super().key_parts()
        return parts | {name: list(parts[name].items()) for name in ("inputs", "outputs")}
