"""The hosts file: which SSH destination builds and runs each target. It belongs to a user or a CI, not to a recipe."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..board.base.errors import UnavailableError, UsageError
from ..board.base.strict_json import unique_keys
from ..board.base.text import did_you_mean, read_text

_KEYS = ("ssh", "ssh_config", "python", "env", "deploy")
_EXAMPLE = "write `hosts: {TARGET: user@board}`"


@dataclass(frozen=True)
class Host:
    ssh: str  # whatever `ssh` takes: an alias, user@host or ssh://user@host:port
    ssh_config: str | None = None
    python: str = "python3"
    env: dict[str, str] = field(default_factory=dict)
    deploy: str = "~/engines"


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
        data = _mapping(_parse(read_text(str(path), "a hosts file")), "the file", ("hosts",))
        entries = _mapping(data.get("hosts"), "hosts")
        hosts = unique_keys((name.lower(), _host(entry, f"hosts.{name}", path)) for name, entry in entries.items())
    except ValueError as error:
        raise UsageError(f"{path}: {error}", fix=_EXAMPLE) from error
    return Hosts(path, hosts)


def _parse(text: str) -> Any:
    import yaml

    class Loader(yaml.BaseLoader):  # all values are text
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return unique_keys((_text(key, "a key"), value) for key, value in self.construct_pairs(node, deep))

    try:
        return yaml.load(text, Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError("is not YAML: " + " ".join(str(error).replace('"<unicode string>", ', "").split())) from error


def _mapping(value: Any, where: str, keys: tuple[str, ...] = ()) -> dict[str, Any]:
    if value in (None, ""):
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a mapping of keys to values")
    for key in value if keys else ():
        if key not in keys:
            raise ValueError(
                f"{where} has the unknown key '{key}'{did_you_mean(key, keys)} (allowed: {', '.join(keys)})"
            )
    return value


def _text(value: Any, where: str) -> str:
    if not isinstance(value, str) or re.search(r"[\x00-\x1f]", value):
        raise ValueError(f"{where} must be one line of text")
    return value


def _host(entry: Any, where: str, path: Path) -> Host:
    given = dict(_mapping({"ssh": entry} if isinstance(entry, str) else entry, where, _KEYS))
    env = {name: _text(v, f"{where}.env.{name}") for name, v in _mapping(given.pop("env", ""), f"{where}.env").items()}
    values = {key: value for key, value in given.items() if _text(value, f"{where}.{key}")}
    # ssh would take a leading dash for an option, and hands a host's name to the shell of a ProxyCommand.
    if not re.fullmatch(r"[\w\[][\w.@:/%+\[\]-]*", values.get("ssh", "")):
        raise ValueError(f"{where} needs an SSH destination; a port, key or jump host belongs in your ssh_config")
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{where}.env: '{name}' cannot name a variable")
    if re.search(r"^-|=", values.get("python", "")):
        raise ValueError(f"{where}.python must be a program's name or path; variables go under `env`")
    if "ssh_config" in values:
        values["ssh_config"] = str(path.parent / os.path.expanduser(values["ssh_config"]))
    return Host(**values, env=env)
