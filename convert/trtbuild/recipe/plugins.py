"""An entry of a recipe's `plugins`."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from ..board.base.errors import Error
from ..board.toolchain.spec import PluginSpec, validate
from .fields import LocalPath, Model, existing, locate, one_or_list, short_for
from .targets import as_mistake

BUILTIN = "builtin"

_Words = Annotated[list[str], one_or_list(str)]
_BUILD_TYPES = {name.lower(): name for name in ("Release", "RelWithDebInfo", "MinSizeRel", "Debug")}


def _spell_build_type(value: Any) -> Any:
    return _BUILD_TYPES.get(value.strip().lower(), value) if isinstance(value, str) else value


class PluginEntry(Model):
    source: str = Field(
        description="A CMake project's folder, a git URL with `commit`, a prebuilt .so, or `builtin` for our library."
    )
    commit: str | None = Field(None, description="All 40 digits.")
    subdirectory: str = Field("", description="Where in the source CMakeLists.txt is.")
    build_type: Annotated[str, BeforeValidator(_spell_build_type)] = "Release"
    cxx_flags: _Words = Field([], description="They follow the build type's own flags, and so overrule them.")
    cuda_flags: _Words = Field([], description="Likewise, for nvcc.")
    definitions: Annotated[dict[str, str], Field(json_schema_extra={"additionalProperties": True})] = Field(
        {}, description="CMake variables."
    )
    cmake_targets: _Words = Field([], description="Default: every shared library of the project.")
    headers: LocalPath | None = Field(
        None, description="TensorRT's headers. Default: TENSORRT_ROOT, else the system's."
    )
    toolchain_file: LocalPath | None = Field(None, description="For `build-engine plugins` to cross-compile with.")
    differential: bool = Field(True, description="On a GPU, compare the answers with those of an -O0 build.")
    sanitize: bool = Field(False, description="On a GPU, also run under compute-sanitizer.")

    @model_validator(mode="after")
    def _is_buildable(self, info: ValidationInfo) -> "PluginEntry":
        try:
            validate(self._spec(self.source, None))
        except Error as error:
            raise as_mistake(error) from error
        if self.commit is None and self.source != BUILTIN:
            existing(self.source, info)
        return self

    def spec(self, folder: Path) -> PluginSpec:
        """With absolute paths, for a recipe in `folder`."""
        if self.source == BUILTIN:
            from ..plugin_ops.library import library_sources

            return self._spec(str(library_sources()), folder)
        is_url = re.match(r"\w+://|[\w.-]+@[\w.-]+:", self.source)
        path = locate(self.source, folder)
        path = path if path.exists() else locate(self.source.replace("\\", "/"), folder)
        return self._spec(self.source if is_url else str(path.resolve()), folder)

    def _spec(self, source: str, folder: Path | None) -> PluginSpec:
        headers, toolchain_file = (
            str(locate(path, folder).resolve()) if path and folder else None
            for path in (self.headers, self.toolchain_file)
        )
        flags = (tuple(self.cxx_flags), tuple(self.cuda_flags), tuple(self.definitions.items()))
        rest = (tuple(self.cmake_targets), headers, toolchain_file)
        return PluginSpec(source, self.commit, self.subdirectory, self.build_type, *flags, *rest)


PluginField = Annotated[PluginEntry, short_for("source", str | PluginEntry)]
