"""The hosts file: which SSH destination builds and runs each target. It belongs to a user or a CI, not to a recipe."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_core import ErrorDetails

from ..board.base.errors import UnavailableError, UsageError
from ..board.base.strict_json import unique_keys
from ..board.base.text import did_you_mean, read_text
from ..board.base.yaml_text import Mistake, load_plain
from ..board.job.delivery import DEFAULT_FOLDER
from ..recipe.fields import Model, UnknownKey

_EXAMPLE = "write `hosts: {TARGET: user@board}`"
_LINE = "must be one line of text"
_DESTINATION = "needs an SSH destination; a port, key or jump host belongs in your ssh_config"


def _matching(pattern: str, otherwise: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(otherwise)
        return value

    return AfterValidator(check)


_Line = Annotated[str, _matching(r"[^\x00-\x1f]*", _LINE)]


class Host(Model):
    # ssh would take a leading dash for an option, and hands a host's name to the shell of a ProxyCommand.
    ssh: Annotated[str, _matching(r"[\w\[][\w.@:/%+\[\]-]*", _DESTINATION)]  # alias, user@host or ssh://user@host:port
    ssh_config: _Line | None = None
    python: Annotated[_Line, _matching(r"(?!-)[^=]*", "must be a program; variables go under `env`")] = "python3"
    env: dict[Annotated[str, _matching(r"(?a)[^\W\d]\w*", "cannot name a variable")], _Line] = {}  # noqa: RUF012
    deploy: _Line = DEFAULT_FOLDER

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: Any) -> Any:
        entry = {"ssh": entry} if isinstance(entry, str) else entry
        return {key: value for key, value in entry.items() if value != ""} if isinstance(entry, dict) else entry

    @field_validator("ssh_config")
    @classmethod
    def _locate(cls, value: str, info: ValidationInfo) -> str:
        return os.path.join(info.context or "", os.path.expanduser(value))


class _File(Model):
    hosts: Annotated[dict[str, Host], BeforeValidator(lambda value: value or {})] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Hosts:
    path: Path
    by_target: dict[str, Host]

    def find(self, *names: str | None) -> Host | None:
        return next((self.by_target[n.lower()] for n in names if n and n.lower() in self.by_target), None)

    def advice(self, target: str) -> str:
        return f"add `hosts: {{{target}: user@board}}` to {self.path}{did_you_mean(target, self.by_target)}"

    def require(self, target: str, preset: str | None = None) -> Host:
        host = self.find(target, preset)
        if host is None:
            raise UnavailableError(f"no board is known for {target}", fix=self.advice(target))
        return host


def is_offline() -> bool:
    return os.environ.get("BUILD_ENGINE_OFFLINE", "").lower() not in ("", "0", "false", "no", "off")


def read_hosts(path: Path | None) -> Hosts:
    """From `path`, else BUILD_ENGINE_HOSTS, else the user's configuration folder, where it need not exist."""
    named = path or os.environ.get("BUILD_ENGINE_HOSTS")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "build-engine", "hosts.yaml")
    path = Path(os.path.expanduser(named or usual))
    if not named and not os.path.lexists(path):
        return Hosts(path, {})
    try:
        file = _File.model_validate(load_plain(read_text(str(path), "a hosts file")) or {}, context=path.parent)
        return Hosts(path, unique_keys((name.lower(), host) for name, host in file.hosts.items()))
    except ValidationError as error:
        raise UsageError(f"{path}: {_worded(error.errors()[-1])}", fix=_EXAMPLE) from error
    except Mistake as error:
        raise UsageError(f"{path} is not YAML that can be read", [("cause", str(error))], _EXAMPLE) from error
    except ValueError as error:
        raise UsageError(f"{path}: {error}", fix=_EXAMPLE) from error


def _worded(found: ErrorDetails) -> str:
    where = [str(part) for part in found["loc"] if part != "[key]"]
    value = found["input"]
    if isinstance(value, UnknownKey):
        key = where.pop()
        problem = f"has the unknown key '{key}'{did_you_mean(key, value.allowed)} (allowed: {', '.join(value.allowed)})"
    else:
        problem = {"missing": _DESTINATION, "string_type": _LINE}.get(found["type"], "must be a mapping")
    return f"{'.'.join(where) or 'the file'} {found.get('ctx', {}).get('error', problem)}"
