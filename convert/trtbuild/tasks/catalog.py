"""Every task's families and keys, as the recipe has them."""

from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from ..board.base.text import did_you_mean
from ..recipe.fields import AnyCase, Count, Model, short_for, switch
from .boxes import options as boxes
from .boxes3d import options as boxes3d
from .classifier import options as classifier
from .dense import options as dense
from .dense.options import Dense
from .embedding import options as embedding
from .family import Family, Section
from .keypoints import options as top_down
from .semantic import options as semantic
from .text import options as text
from .user import options as user

_TASKS = (dense, boxes, top_down, text, embedding, semantic, classifier, boxes3d, user)  # in the order of `init`

FAMILIES: dict[str, Family] = {name: family for task in _TASKS for name, family in task.FAMILIES.items()}
SECTIONS: dict[str, Section] = {task.SECTION.key: task.SECTION for task in _TASKS if hasattr(task, "SECTION")}

_NAMES = {alias: name for name, family in FAMILIES.items() for alias in (name, *family.aliases)}


class Head(
    boxes.HeadOptions,
    semantic.HeadOptions,
    boxes3d.HeadOptions,
    dense.HeadOptions,
    top_down.HeadOptions,
    text.HeadOptions,
    user.HeadOptions,
):
    """What the model's outputs mean."""

    name: Annotated[str, AnyCase] = Field(user.NAME, json_schema_extra={"examples": [*_NAMES]})
    classes: Count | None = Field(None, description="How many, where neither the shapes nor `labels` tell.")
    check_sense: bool | None = Field(None, description="false accepts results that look like a wrong head's.")

    @model_validator(mode="before")
    @classmethod
    def _finds_a_users_task(cls, data: Any) -> Any:
        return user.with_name(data, _NAMES)

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in _NAMES:
            raise ValueError(f"'{name}' is not allowed{did_you_mean(name, _NAMES)} (allowed: {', '.join(FAMILIES)})")
        return _NAMES[name]

    @model_validator(mode="after")
    def _has_only_its_own_options(self) -> "Head":
        for key in self.options.keys() - {"classes", "check_sense", *FAMILIES[self.name].options}:
            raise ValueError(f"`{key}` does not apply to {self.name}; remove it")
        return self

    @property
    def options(self) -> dict[str, Any]:
        given = {key: value for key, value in self if key != "name" and value is not None}
        return {
            key: value.model_dump(exclude_defaults=True) if isinstance(value, Model) else value
            for key, value in given.items()
        }

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {key: value for key, value in dump(self).items() if value is not None} if self.options else self.name


def _on_or_off(section: type[Model]) -> BeforeValidator:
    return BeforeValidator(switch({}, None), json_schema_input_type=bool | section | None)


class TaskKeys(Model):
    head: Annotated[Head | None, short_for("name", str | Head | None)] = Field(
        None, description="What the outputs mean. Default: what the source or its metadata says."
    )
    segment: Annotated[semantic.Segment | None, _on_or_off(semantic.Segment)] = None
    detect: Annotated[boxes.Detect | None, _on_or_off(boxes.Detect)] = None
    detect3d: Annotated[boxes3d.Detect3d | None, _on_or_off(boxes3d.Detect3d)] = None
    dense: Annotated[Dense | None, _on_or_off(Dense)] = None
    embed: Annotated[embedding.Embed | None, _on_or_off(embedding.Embed)] = None
    keypoints: Annotated[top_down.Keypoints | None, _on_or_off(top_down.Keypoints)] = None
    ocr: Annotated[text.Ocr | None, _on_or_off(text.Ocr)] = None

    @property
    def sections(self) -> list[str]:
        """The keys by which this recipe asks for decoding in the engine."""
        return [key for key in SECTIONS if getattr(self, key)]
