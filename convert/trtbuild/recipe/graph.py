"""The recipe's `inputs`, `outputs` and `passes`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from .fields import AnyCase, Count, Model, existing, numbers, short_for

Dtype = Literal["float32", "float16", "int32", "int64", "uint8", "bool"]


class Output(Model):
    name: str | None = Field(None, min_length=1, description="Its name in the engine.")
    dtype: Annotated[Dtype, AnyCase] | None = Field(None, description="Its type in the engine.")
    layout: Annotated[Literal["nchw"], AnyCase] | None = Field(None, description="Transposes a model's NHWC tensor.")


class Input(Output):
    shape: list[Count | Literal["?"]] | None = Field(
        None, description="In the model's own layout; '?' is dynamic. Fixes dynamic sizes, or gives a cut its shape."
    )
    value: Any = Field(None, description="A number or a list. The input becomes this constant, and leaves the engine.")

    @field_validator("value")
    @classmethod
    def _is_numbers(cls, value: Any) -> Any:
        return None if value is None else numbers(value)


class Pass(Model):
    """One of: a built-in pass by name, {run: FILE.py:FUNCTION}, or {plugin: OPERATOR, inputs, outputs}."""

    use: Annotated[Literal["fold_constants", "free_batch", "fixed_nms"], AnyCase] | None = None
    candidates: Count | None = Field(None, le=3839, description="Boxes of each class that enter `fixed_nms`; 512.")
    rounds: Count | None = Field(None, le=3839, description="The longest chain of suppressions that it settles; 16.")
    run: str | None = Field(None, description="Your function. It is given the GraphSurgeon graph to change.")
    changes_answers: bool = Field(False, description="It does so on purpose, so its result is the reference.")
    plugin: str | None = Field(None, description="The plugin that replaces all between `inputs` and `outputs`.")
    inputs: list[str] = Field([])
    outputs: list[str] = Field([])
    version: str = "1"
    attributes: dict[str, Any] = Field({}, description="The plugin's fields. 1 is an integer and 1.0 a float.")

    @field_validator("run")
    @classmethod
    def _is_function(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        file, _, function = value.rpartition(":")
        if not file.endswith(".py") or not function.isidentifier():
            raise ValueError("must look like my_pass.py:function")
        return f"{existing(file, info)}:{function}"

    @field_validator("attributes")
    @classmethod
    def _are_typed(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: _attribute(key, value) for key, value in values.items()}

    @model_validator(mode="after")
    def _is_one_thing(self) -> "Pass":
        if [self.use, self.run, self.plugin].count(None) != 2:
            raise ValueError("needs exactly one of a built-in pass's name, `run` and `plugin`")
        if self.plugin and not (self.inputs and self.outputs):
            raise ValueError("`plugin` needs the `inputs` and `outputs` of the subgraph that it replaces")
        if not self.plugin and (self.inputs or self.outputs or self.attributes):
            raise ValueError("`inputs`, `outputs` and `attributes` go with `plugin`")
        if self.changes_answers and not self.run:
            raise ValueError("`changes_answers` goes with `run`; the other passes have to keep the answers")
        if self.use != "fixed_nms" and (self.candidates or self.rounds):
            raise ValueError("`candidates` and `rounds` go with `use: fixed_nms`")
        return self


def _attribute(key: str, value: Any) -> Any:
    if isinstance(value, list) and value and not any(isinstance(item, list | dict) for item in value):
        items = [_attribute(key, item) for item in value]
        if all(isinstance(item, int | float) for item in items):
            return items if all(isinstance(item, int) for item in items) else [float(item) for item in items]
    if not isinstance(value, str | int | float):
        raise ValueError(f"{key} must be a number, text or a list of numbers")
    text = str(value)
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else text


def _renamed(value: Any) -> Any:
    return {} if value is None else {"name": value} if isinstance(value, str) and value else value


def _by_name(value: Any) -> Any:
    return dict.fromkeys(value) if isinstance(value, list) and all(isinstance(v, str) for v in value) else value


def _changes_come_first(passes: list[Pass]) -> list[Pass]:
    """A pass ahead of one that changes the answers would become part of the reference, and never be checked."""
    last = max((index for index, step in enumerate(passes) if step.changes_answers), default=0)
    for step in passes[:last]:
        if (step.run and not step.changes_answers) or step.use == "fixed_nms":
            raise ValueError(
                f"{step.run or step.use} cannot be checked ahead of a pass with `changes_answers`; put it after"
            )
    return passes


Inputs = dict[str, Annotated[Input, BeforeValidator(_renamed, json_schema_input_type=str | Input | None)]]
_Outputs = dict[str, Annotated[Output, BeforeValidator(_renamed, json_schema_input_type=str | Output | None)]]
Outputs = Annotated[_Outputs, BeforeValidator(_by_name, json_schema_input_type=list[str] | _Outputs)]
Passes = Annotated[list[Annotated[Pass, short_for("use", str | Pass)]], AfterValidator(_changes_come_first)]
