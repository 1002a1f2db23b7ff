"""An entry of a recipe's `targets`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from ..board import targets
from ..board.errors import Error
from ..board.targets.file import parse_gpus
from ..board.versions import parse_version
from .fields import Model, listed


def _as_mistake(error: Error) -> ValueError:
    return ValueError("; ".join([error.message, *(text for _, text in error.details), *filter(None, [error.fix])]))


class TargetEntry(Model):
    target: str = Field(description="A preset (see `build-engine targets`), or a target file's path.")
    tensorrt: str | None = Field(None, description="The target's TensorRT version, in place of the preset's.")
    compute_capabilities: (
        Annotated[list[str], BeforeValidator(listed, json_schema_input_type=str | float | list[str | float])] | None
    ) = Field(None, description="The target's GPUs, in place of the preset's.")

    @field_validator("target", "tensorrt", "compute_capabilities")
    @classmethod
    def _is_known(cls, value: Any, info: ValidationInfo) -> Any:
        try:
            if info.field_name == "target" and info.context:
                targets.resolve(value, str(info.context["folder"]))
            elif info.field_name != "target" and value is not None:
                (parse_version if info.field_name == "tensorrt" else parse_gpus)(value)
        except Error as error:
            raise _as_mistake(error) from error
        return value


def _spell_out_target(value: Any) -> Any:
    return {"target": value} if isinstance(value, str) else value


TargetField = Annotated[TargetEntry, BeforeValidator(_spell_out_target, json_schema_input_type=str | TargetEntry)]
