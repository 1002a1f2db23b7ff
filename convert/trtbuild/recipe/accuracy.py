"""The recipe's `accuracy`: labelled data, and what the model has to reach on it."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo, model_validator

from .fields import LocalPath, Model, existing

_Places = str | dict[str, str]


def _path_or_slices(value: Any, info: ValidationInfo) -> _Places:
    """A union would report what is wrong for each of its forms."""
    if isinstance(value, str):
        return existing(value, info)
    if isinstance(value, dict):
        return TypeAdapter(dict[str, LocalPath]).validate_python(value, context=info.context)
    raise ValueError("expected a path, or a path for each slice's name")


class Accuracy(Model):
    """Scores the model on labelled data. Limits are in the metric's unit. Most run from 0 to 1: one point is 0.01."""

    data: Annotated[_Places, PlainValidator(_path_or_slices, json_schema_input_type=_Places)] = Field(
        description="A labelled data set, as its task reads it, or several by name. Each name is judged as a slice."
    )
    classes: dict[str, str | None] = Field(
        default_factory=dict, description="The model's class for each of the data's that differs. null ignores one."
    )
    max_drop: float | None = Field(None, ge=0, description="The most that may be lost against the FP32 model.")
    at_least: float | None = Field(None, ge=0, description="The lowest value that passes, where higher is better.")
    at_most: float | None = Field(None, ge=0, description="The highest value that passes, where lower is better.")
    class_at_least: dict[str, float] = Field(
        default_factory=dict, description="The lowest value that passes, for each class that is named."
    )
    baseline: LocalPath | None = Field(
        None, description="The last release's bundle or recipe. A clear regression against it fails the build."
    )
    max_regression: float | None = Field(
        None, ge=0, description="What may be lost against `baseline`, overall and in a slice. Default: 1% of its value."
    )

    @model_validator(mode="after")
    def _names_a_slice(self) -> "Accuracy":
        if self.data == {}:
            raise ValueError("`data` is empty: give a path, or a path for each slice's name")
        return self

    @property
    def places(self) -> dict[str, str]:
        """By slice. One path alone has the empty name."""
        return self.data if isinstance(self.data, dict) else {"": self.data}
