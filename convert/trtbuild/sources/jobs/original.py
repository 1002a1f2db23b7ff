"""A model that is loaded in its framework, and what all frameworks' loaders share."""

from __future__ import annotations

import contextlib
import re
import shlex
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...board.base.errors import Error, UnavailableError, UsageError
from ...store.user_code import is_installed

OPSET = 17  # the newest that TensorRT 8.5 reads
UNTRAINED = (
    "UNTRAINED WEIGHTS: {}. The engine has the real network and its speed, but seeded weights: its answers mean "
    "nothing, and `verify` fails it. {}."
)
_CAUSE_LINES = 8


@dataclass
class Original:
    run: Callable[[dict[str, Any]], dict[str, Any]]  # arrays by the exported model's names
    export: Callable[[str], list[str]]  # writes the ONNX file and returns warnings
    source_metadata: dict[str, Any] = field(default_factory=dict)  # of `Exported`


def named_leaves(value: Any, is_tensor: Callable[[Any], bool], taken: Sequence[str]) -> dict[str, Any]:
    """The tensors in a nested result, each named for the keys and positions that lead to it."""
    named: dict[str, Any] = {}
    for path, leaf in _leaves(value, ()):
        parts = path if path and isinstance(path[0], str) else ("output", *path)
        name = "_".join(map(str, parts))
        if not is_tensor(leaf):
            raise UsageError(
                f"the model's output '{name}' is a {type(leaf).__name__}, and an engine gives only tensors",
                fix="wrap the model in one that returns tensors, or tuples, lists and dicts of them",
            )
        while name in named or name in taken:
            name += "_out"
        named[name] = leaf
    if not named:
        raise UsageError("the model returns no tensor", fix="check what it returns in inference mode")
    return named


def _leaves(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, Mapping):
        items = list(value.items())
    elif isinstance(value, (tuple, list)):
        keys = getattr(value, "_fields", range(len(value)))
        items = [(keys[index], item) for index, item in enumerate(value)]
    elif hasattr(value, "__dataclass_fields__"):
        items = [(key, getattr(value, key)) for key in value.__dataclass_fields__]
    else:
        if value is not None:
            yield path, value
        return
    for key, item in items:
        yield from _leaves(item, (*path, key))


def refuse(request: dict[str, Any], what: str, *keys: str) -> None:
    """A setting that would have no effect is a mistake."""
    for key in keys:
        if request.get(key):
            raise UsageError(f"`source.{key}` does not apply to {what}", fix="remove it")


def install_command(*packages: str, python: str = "") -> str:
    return f"{shlex.quote(python or sys.executable)} -m pip install {' '.join(packages)}"


@contextlib.contextmanager
def explained(message: str, fix: str, kind: type[Error] = UsageError) -> Iterator[None]:
    """Turns whatever a framework or the user's code raises into an error with a cause, a place and a fix."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        root: BaseException = error
        while root.__cause__ and not isinstance(root, ImportError):
            root = root.__cause__
        if isinstance(root, Error):
            raise root from None
        lines = [line for line in re.sub(r"\x1b\[[0-9;]*m", "", str(root)).splitlines() if line.strip()]
        details = [("cause", f"{type(root).__name__}: " + "\n".join(line[:400] for line in lines[:_CAUSE_LINES]))]
        frames = traceback.extract_tb(root.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith("/") and not is_installed(frame.filename)]
        details += [("at", f"{own[-1].filename}:{own[-1].lineno}")] if own else []
        if isinstance(root, ImportError):
            fix = f"install what it imports into {sys.executable}, or name another interpreter in `source.python`"
            kind = UnavailableError
        raise kind(message, details, fix) from error
