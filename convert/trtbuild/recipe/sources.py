"""The `source` of a recipe, one class per kind."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .fields import Count, File, FileField, Model, WeightsField


class BaseSource(Model):
    def files(self) -> dict[str, File]:
        """Every file that the source reads, by its key in the recipe."""
        return {name: value for name, value in self if isinstance(value, File)}

    def settings(self) -> dict[str, Any]:
        """All the rest. With the files' contents, it decides what the export gives."""
        return self.model_dump(mode="json", exclude=set(self.files()))


class DarknetSource(BaseSource):
    kind: Literal["darknet"]
    cfg: FileField
    weights: WeightsField
    width: Count | None = Field(None, description="Input width, in place of the cfg's.")
    height: Count | None = Field(None, description="Input height, in place of the cfg's.")
    batch_norm_epsilon: float = Field(1e-6, gt=0, description="1e-6 as in OpenCV; AlexeyAB's Darknet uses 1e-5.")


class OnnxSource(BaseSource):
    kind: Literal["onnx"]
    model: FileField


def _lower_kind(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("kind"), str):
        return {**value, "kind": value["kind"].strip().lower()}
    return value


Source = Annotated[DarknetSource | OnnxSource, Field(discriminator="kind"), BeforeValidator(_lower_kind)]
