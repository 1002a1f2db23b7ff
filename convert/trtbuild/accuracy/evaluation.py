"""A model's figures on labelled data, with the files that hold them for each sample. A bundle keeps both."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ..board.base.errors import Error
from ..board.base.json_types import Json
from ..board.formats.accuracy import SCORES, SOURCE_SCORES
from ..store.digests import Hashed, stamp
from .figures import Figures


@dataclass(frozen=True)
class Evaluation:
    figures: Figures
    card: Hashed | None  # a scorecard. None: a stored bundle, which has only its class figures.
    source_card: Hashed | None = None  # the FP32 model's

    @property
    def files(self) -> dict[str, Hashed]:
        """By their names in a bundle."""
        cards = {SCORES: self.card, SOURCE_SCORES: self.source_card}
        return {name: card for name, card in cards.items() if card}


def recorded_in(folder: str, content: Json) -> Evaluation | None:
    """Of a bundle that has been verified. `content` is its manifest."""
    if not content.get("accuracy"):
        return None
    try:
        figures = Figures.model_validate(content["accuracy"])
    except ValidationError as error:
        raise Error(f"the figures that {folder} records cannot be read", fix="build it again") from error

    def card(name: str) -> Hashed | None:
        listed = content["files"].get(name)
        return Hashed(Path(folder, name), listed["sha256"], stamp(Path(folder, name))) if listed else None

    return Evaluation(figures, card(SCORES), card(SOURCE_SCORES))
