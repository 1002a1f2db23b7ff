"""The recipe's `state`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from .fields import AnyCase, Model, existing, numbers, short_for


class Part(Model):
    axis: int = -1
    start: int = Field(ge=0)
    stop: int = Field(description="The first index after the part.")

    @model_validator(mode="after")
    def _is_not_empty(self) -> "Part":
        if self.stop <= self.start:
            raise ValueError(f"`stop` must be above `start`; for one channel, write {self.start + 1}")
        return self


class Queue(Model):
    axis: int = Field(description="The input's axis that counts past frames.")
    newest: Annotated[Literal["last", "first"], AnyCase] = "last"


def _queue_of_axis(value: Any) -> Any:
    return {"axis": value} if isinstance(value, str | int) else value


class State(Model):
    source: str = Field(alias="from", min_length=1, description="The output, or any other tensor, that feeds it.")
    take: Part | None = Field(None, description="The part of `from` that is fed back.")
    into: Part | None = Field(None, description="The part of the input that is state. The rest stays an input.")
    queue: Annotated[Queue | None, BeforeValidator(_queue_of_axis, json_schema_input_type=int | Queue | None)] = None
    first: Any = Field(0, description="Its value for a sequence's first frame: a number, a list, or a .npy file.")

    @field_validator("first")
    @classmethod
    def _is_numbers_or_file(cls, value: Any, info: ValidationInfo) -> Any:
        is_file = isinstance(value, str) and value.lower().endswith(".npy")
        return existing(value, info) if is_file else numbers(value)


States = dict[str, Annotated[State, short_for("from", str | State)]]
