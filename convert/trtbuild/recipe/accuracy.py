"""The recipe's `accuracy`: labelled data, and what the model has to reach on it."""

from pydantic import Field

from .fields import LocalPath, Model


class Accuracy(Model):
    """Scores the model on labelled data. Metrics run from 0 to 1, so one point is 0.01."""

    data: LocalPath = Field(
        description="Ultralytics' data.yaml, a COCO JSON file, or a folder with labels, masks or a folder per class."
    )
    max_drop: float | None = Field(None, ge=0, lt=1, description="The most that may be lost against the FP32 model.")
    at_least: float | None = Field(None, ge=0, le=1, description="The lowest value that passes.")
