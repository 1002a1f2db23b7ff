"""The `source` of a recipe, one class per kind."""

import contextlib
import json
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, ValidationInfo, model_validator

from .fields import AnyCase, Count, File, FileField, Model, WeightsField, locate, one_or_list, short_for
from .formats import RETIRED

FACTORY = re.compile(r"(?!\w+://)(?P<module>.+\.py|[\w.]+):(?P<function>[^\W\d][\w.]*)")
NAMED = re.compile(
    r"(?P<library>torchvision|timm|hf(?=://[^/]+/))://(?P<name>[\w.-]+(/[\w.-]+)?)(@(?P<version>[^/]+))?"
)


class BaseSource(Model):
    def files(self) -> dict[str, File]:
        """Every file that the source reads, by its key in the recipe."""
        return {name: value for name, value in self if isinstance(value, File)}

    def settings(self) -> dict[str, Any]:
        """All the rest. With the files' contents, it decides what the export gives."""
        return self.model_dump(mode="json", exclude={*self.files(), "python"})

    @property
    def key(self) -> dict[str, Any]:
        return self.settings()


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
    data: Annotated[list[FileField], one_or_list(FileField)] = Field(
        [], description="The model's external data, where it does not lie beside the model."
    )
    encoder: FileField | None = Field(None, description="With `lidar`: the encoder of pillars, if it is a second file.")


def _dimension(value: Any) -> int | str:
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"([A-Za-z_]\w*=)?[1-9][0-9]{0,8}|[A-Za-z_]\w*", text) or value is None:
        raise ValueError(f"'{value}' must be a size, or for a dynamic one a name such as N or height=480")
    return int(text) if text.isdigit() else text


class SourceInput(Model):
    shape: list[Annotated[int | str, BeforeValidator(_dimension)]] = Field(
        description="Sizes. A name is a dynamic size; NAME=SIZE also gives the size to export with."
    )
    dtype: Annotated[Literal["float32", "float16", "int64", "int32", "int8", "uint8", "bool"], AnyCase] | None = Field(
        None, description="Default: the model's own, else float32."
    )


def _typed(value: Any) -> Any:
    """A recipe's scalars arrive as text, and a function's arguments have no schema to type them."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str) and value not in ("NaN", "Infinity", "-Infinity"):
        with contextlib.suppress(ValueError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def is_reference(value: Any) -> bool:
    """Whether a `model` is a factory or a library's model, and so no file."""
    return isinstance(value, str) and bool(FACTORY.fullmatch(value) or NAMED.fullmatch(value))


def _existing_factory(text: str, info: ValidationInfo) -> str:
    factory = FACTORY.fullmatch(text)
    if factory and factory["module"].endswith(".py") and info.context:
        path = locate(factory["module"], info.context["folder"])
        if not path.is_file():
            raise ValueError(f"{path} does not exist (paths are relative to the recipe)")
    return text


InputField = Annotated[SourceInput, short_for("shape", list[int | str] | SourceInput, list)]
ModelField = Annotated[
    Annotated[str, AfterValidator(_existing_factory), Tag("reference")] | Annotated[FileField, Tag("file")],
    Discriminator(lambda value: "reference" if is_reference(value) else "file"),
    Field(json_schema_extra=lambda schema: schema.update(anyOf=schema.pop("oneOf"))),  # text fits both
]
Arguments = Annotated[dict[str, Any], AfterValidator(_typed)]


class FrameworkSource(BaseSource):
    python: str | None = Field(
        None,
        min_length=1,
        description="Exports the model. Default: BUILD_ENGINE_FRAMEWORK_PYTHON, else build-engine's.",
    )
    opset: int | None = Field(None, ge=11, le=99, description="Default: 17, and 18 with the dynamo exporter.")


class PytorchSource(FrameworkSource):
    kind: Literal["pytorch"]
    model: ModelField = Field(
        description="FILE.py:FUNCTION, MODULE:FUNCTION, torchvision://NAME, timm://NAME, hf://OWNER/NAME, "
        "a Transformers folder, or a TorchScript or .pt2 file."
    )
    weights: FileField | None = Field(None, description="A state dict or safetensors, loaded weights-only.")
    arguments: Arguments = Field({}, description="Keyword arguments for what makes the model.")
    inputs: dict[str, InputField] = Field({}, description="By name: a shape, or {shape, dtype}.")
    dynamic_batch: bool = Field(True, description="`false` keeps the first size of `inputs` as it is written.")
    exporter: Annotated[Literal["torchscript", "dynamo"], AnyCase] | None = Field(
        None, description="Default: torchscript, and dynamo for a .pt2 file."
    )

    @model_validator(mode="after")
    def _names_its_weights(self) -> "PytorchSource":
        named = NAMED.fullmatch(self.model) if isinstance(self.model, str) else None
        if named and named["library"] != "hf" and "/" in named["name"]:
            raise ValueError(f"'{self.model}' must be one name, as in {named['library']}://resnet18")
        if named and named["version"] and self.weights:
            raise ValueError(f"both '@{named['version']}' and `weights` choose the weights; keep one")
        if named and named["library"] == "timm" and "." not in named["name"] and not self.weights:
            raise ValueError(f"'{self.model}' names no weights; add their tag, as in resnet18.a1_in1k, or `weights`")
        return self


class TensorflowSource(FrameworkSource):
    kind: Literal["tensorflow"]
    model: ModelField = Field(
        description="A SavedModel folder, a .pb, .keras, .h5 or .tflite file, FILE.py:FUNCTION or MODULE:FUNCTION."
    )
    signature: str | None = Field(None, description="Of a SavedModel. Default: serving_default, or the only one.")
    inputs: dict[str, InputField] = Field({}, description="By name: a shape, in place of the model's own.")
    outputs: Annotated[list[str], one_or_list(str)] = Field(
        [], description="Of a frozen graph. Default: the nodes that feed no other."
    )

    @model_validator(mode="after")
    def _is_no_pytorch_name(self) -> "TensorflowSource":
        if isinstance(self.model, str) and NAMED.fullmatch(self.model):
            raise ValueError(f"'{self.model}' names no file; name one, or for a PyTorch model write `kind: pytorch`")
        return self


class UltralyticsSource(FrameworkSource):
    kind: Literal["ultralytics"]
    model: FileField = Field(description="A .pt checkpoint or a model YAML.")
    weights: FileField | None = Field(None, description="For a model YAML: a state dict or safetensors.")
    width: Count | None = Field(None, description="Default: the size it was trained at, else 640.")
    height: Count | None = Field(None, description="Default: the size it was trained at, else 640.")


def _lower_kind(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("kind"), str):
        value = {**value, "kind": value["kind"].strip().lower()}
        if value["kind"] in RETIRED:
            raise ValueError(f"TensorRT no longer reads {value['kind']} models; {RETIRED[value['kind']]}")
    return value


Source = Annotated[
    DarknetSource | OnnxSource | PytorchSource | TensorflowSource | UltralyticsSource,
    Field(discriminator="kind"),
    BeforeValidator(_lower_kind),
]
