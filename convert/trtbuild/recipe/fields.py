"""The building blocks of the schema: its base class, words in any case, and files."""

import contextlib
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..board.base.text import did_you_mean


@dataclass(frozen=True)
class UnknownKey:
    """Takes the place of an unknown key's value, and so carries the allowed keys into pydantic's error."""

    allowed: tuple[str, ...]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, data: Any) -> Any:
        if data == "":  # a key with nothing after it
            return {}
        if not isinstance(data, dict):
            return data
        allowed = tuple(field.alias or name for name, field in cls.model_fields.items())
        return {key: value if key in allowed else UnknownKey(allowed) for key, value in data.items()}


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", value):
        raise ValueError(f"'{value}' must be up to 100 letters, digits and . _ + -, and start with a letter or digit")
    return value


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def one_or_list(item: Any) -> Any:
    """Lets a list of one be written without brackets."""
    return BeforeValidator(listed, json_schema_input_type=item | list[item])


def short_for(key: str, written: Any, short: type = str) -> Any:
    """Lets a mapping be written as the value of its `key` alone. `written` is both forms, for the JSON schema."""
    return BeforeValidator(lambda v: {key: v} if isinstance(v, short) else v, json_schema_input_type=written)


def switch(on: Any, off: Any) -> Any:
    """Lets a section be written as `true` or `false`."""
    words = {**dict.fromkeys(("true", "on", "yes"), on), **dict.fromkeys(("false", "off", "no"), off)}
    return lambda value: words.get(str(value).lower(), value) if isinstance(value, str | bool) else value


def numbers(value: Any) -> Any:
    """A number, or lists of them of one length. YAML gives them as text."""
    if isinstance(value, list):
        items = [numbers(item) for item in value]
        if len({re.sub(r"[^][,]", "", str(item)) for item in items}) != 1:
            raise ValueError("needs lists of one length, with a number in each place")
        return items
    text = str(value).strip().lower()
    if text in ("true", "false"):
        return int(text == "true")
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    with contextlib.suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise ValueError("must be a number, or a list of numbers")


AnyCase = BeforeValidator(_lower)
Name = Annotated[str, AfterValidator(_name)]
Count = Annotated[int, Field(ge=1, lt=2**31)]


def locate(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)


def existing(text: str, info: ValidationInfo) -> str:
    if not text or "\0" in text:
        raise ValueError("needs a path")
    if not info.context:
        return text
    folder = info.context["folder"]
    for spelling in (text, text.replace("\\", "/")):
        if os.path.exists(locate(spelling, folder)):
            return spelling
    path = locate(text, folder)
    siblings = os.listdir(path.parent) if os.access(path.parent, os.R_OK) and os.path.isdir(path.parent) else []
    raise ValueError(f"{path} does not exist (paths are relative to the recipe){did_you_mean(path.name, siblings)}")


LocalPath = Annotated[str, AfterValidator(existing)]


class File(Model):
    """A path relative to the recipe, a URL with its SHA-256, or hf://owner/name/file."""

    path: LocalPath | None = None
    url: str | None = None
    sha256: Annotated[str, AnyCase] | None = None

    @field_validator("sha256")
    @classmethod
    def _is_digest(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[0-9a-f]{64}", value):
            raise ValueError("must be the 64 hexadecimal digits that `sha256sum FILE` prints")
        return value

    @field_validator("url")
    @classmethod
    def _is_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        parts = urlsplit(value)
        if parts.scheme == "hf" and not re.fullmatch(r"hf://[\w.-]+/[\w.-]+(@[^/]+)?/.+", value):
            raise ValueError("must look like hf://owner/name/file or hf://owner/name@revision/file")
        if parts.scheme not in ("http", "https", "hf") or not parts.hostname:
            raise ValueError("must start with https://, http:// or hf://")
        if "@" in parts.netloc:
            raise ValueError("holds credentials, which would be copied into every bundle; put them in ~/.netrc")
        return value

    @model_validator(mode="after")
    def _is_one_pinned_place(self) -> "File":
        if (self.path is None) == (self.url is None):
            raise ValueError("needs either `path` or `url`")
        if self.url and not self.sha256 and not self.url.startswith("hf://"):
            raise ValueError("a download must be pinned: write {url: ..., sha256: ...}, from `sha256sum FILE`")
        return self

    @property
    def origin(self) -> str:
        """For messages and records, and so without a URL's query and fragment, which may hold a secret."""
        return self.path or re.split("[?#]", self.url or "")[0]

    @property
    def file_name(self) -> str:
        name = Path(self.path or unquote(urlsplit(self.url or "").path)).name
        return name if name.strip(".") and "\0" not in name else "file"


class WeightsFile(File):
    if_unreachable: Annotated[Literal["fail", "untrained"], AnyCase] = Field(
        "fail", description="`untrained` builds with seeded weights where the URL cannot be reached."
    )


def spell_out_file(value: Any) -> Any:
    if isinstance(value, str):
        return {"url" if re.match(r"[A-Za-z][A-Za-z0-9+]+://", value) else "path": value}
    return value


FileField = Annotated[File, BeforeValidator(spell_out_file, json_schema_input_type=str | File)]
WeightsField = Annotated[WeightsFile, BeforeValidator(spell_out_file, json_schema_input_type=str | WeightsFile)]
