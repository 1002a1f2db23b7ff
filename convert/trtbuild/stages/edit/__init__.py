"""Applies the recipe's `inputs`, `outputs`, `passes` and `state` to the exported model, in FP32."""

from dataclasses import dataclass, field

from ...board.base.json_types import Json
from ...graph.lineage import Lineage
from ...graph.outline import Outline
from ...recipe.graph import Input, Output, Pass
from ...recipe.schema import Profile
from ...recipe.state import State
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
    state: dict[str, str] = field(default_factory=dict)  # each input that holds some, and the output that feeds it


@dataclass(frozen=True)
class EditInputs(Inputs[EditResult]):
    stage = "edit"

    model: Model
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    passes: dict[int, Pass]  # by their place in the recipe
    your_passes: dict[int, Hashed]
    state: dict[str, State] = field(default_factory=dict)
    first_values: dict[str, Hashed] = field(default_factory=dict)  # of `state`, where they are files
    profiles: dict[str, Profile] = field(default_factory=dict)  # only with `state`, whose shapes follow from them

    @property
    def runs_user_code(self) -> bool:
        return bool(self.your_passes)

    def key_parts(self) -> Json:
        """The order of `inputs` and `outputs` counts, since it is the engine's."""
        parts = super().key_parts()
        return parts | {name: list(parts[name].items()) for name in ("inputs", "outputs")}
