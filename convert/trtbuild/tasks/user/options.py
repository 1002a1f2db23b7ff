"""The family of a user's task, and its keys of `head`."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from ...board.base.text import did_you_mean
from ...board.formats.public_manifest import holds_secret, is_secret_name
from ...recipe.fields import Model, existing
from ...recipe.sources import FACTORY, Arguments
from ..family import Family

NAME = "user"
ENTRY_POINTS = "trtbuild.tasks"
FAMILIES = {NAME: Family("family", NAME, "whatever its `decode` takes", ("use", "arguments"))}


def installed_tasks() -> dict[str, set[str]]:
    """MODULE:CLASS by each entry point's name. Two packages may offer one name."""
    from importlib.metadata import entry_points

    found: dict[str, set[str]] = {}
    for entry in entry_points(group=ENTRY_POINTS):
        found.setdefault(entry.name, set()).add(f"{entry.module}:{entry.attr}")
    return found


def with_name(head: Any, families: Collection[str]) -> Any:
    """`use` needs no name, and a name that is none of the `families` may be an installed task's."""
    if not isinstance(head, dict):
        return head
    name = head.get("name")
    if name is None and "use" not in head:
        raise ValueError("`name` is required, or `use` for a task of your own")
    is_foreign = isinstance(name, str) and name.strip().lower() not in families
    if is_foreign and "use" not in head and name in installed_tasks():
        return {**head, "name": NAME, "use": name}
    return head


class HeadOptions(Model):
    use: str | None = Field(None, description="Your own task: FILE.py:CLASS, MODULE:CLASS or an installed one's name.")
    arguments: Arguments | None = Field(None, description="Keyword arguments for that class.")

    @field_validator("use")
    @classmethod
    def _is_there(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text is None:
            return None
        if reference := FACTORY.fullmatch(text):
            if not reference["module"].endswith(".py"):
                return text
            if not re.fullmatch(r"[^.]+\.py", os.path.basename(reference["module"])):
                raise ValueError("Python cannot import a file with a second dot in its name; rename it")
            return f"{existing(reference['module'], info)}:{reference['function']}"
        if text.endswith(".py"):
            raise ValueError(f"name the class too, as in {text}:Steering")
        installed = installed_tasks()
        if text not in installed:
            raise ValueError(
                f"no installed package offers the task '{text}'{did_you_mean(text, installed)}; "
                "install it, or write FILE.py:CLASS"
            )
        if len(installed[text]) > 1:
            raise ValueError(f"several packages offer '{text}'; write one of {', '.join(sorted(installed[text]))}")
        return text

    @field_validator("arguments")
    @classmethod
    def _can_ship(cls, arguments: dict[str, Any] | None) -> dict[str, Any] | None:
        """A board makes the task with these very values, so the manifest cannot withhold one."""
        for name, value in _leaves("", arguments):
            text = value if isinstance(value, str) else ""
            if is_secret_name(name) or holds_secret(text):
                raise ValueError(f"`{name}` is a secret, and every bundle would carry it; remove it")
            if len(text) > 1 and text.startswith(("/", "~")) and os.path.exists(os.path.expanduser(text)):
                raise ValueError(f"`{name}` is a path of this machine; name the file from the task's folder")
        return arguments


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    else:
        yield name, value
