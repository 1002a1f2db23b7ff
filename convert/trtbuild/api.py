"""The verifier and the runtime as a program calls them. Until `load`, only the standard library is imported."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .board import targets
from .board import verify as verifier
from .board.formats import plan

if TYPE_CHECKING:
    from .board.runtime.engine import Engine

_Path = str | os.PathLike[str]


def inspect(path: _Path) -> plan.Inspection:
    """What a file or a bundle is, as `build-engine inspect` tells it."""
    return plan.inspect(os.fspath(path))


def verify(
    path: _Path,
    target: _Path | None = None,
    *,
    tensorrt: str | None = None,
    compute_capability: str | Sequence[str] | None = None,
    key: _Path | None = None,
    strict: bool = False,
    allow_untrained: bool = False,
    load: bool = False,
) -> verifier.Verification:
    """The result of `build-engine verify` with the same options. It is true only for a pass.

    A bad engine is a result. Only a wrong argument, such as a path that does not exist, raises: a UsageError.
    """
    return verifier.verify(
        os.fspath(path),
        targets.choose(None if target is None else os.fspath(target), tensorrt, compute_capability),
        allow_untrained=allow_untrained,
        strict=strict,
        key=None if key is None else os.fspath(key),
        load=load,
    )


def include_dir() -> str:
    """The folder to put on a C++ include path for `#include <trtbuild/check_plan.hpp>`."""
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "include")


def load(
    bundle: _Path,
    *,
    key: _Path | None = None,
    allow_untrained: bool = False,
    unlisted_gpus: Sequence[str] = (),
    cache: _Path | None = None,
) -> "Engine":
    """Verifies a bundle for this machine, loads its plugins, and deserializes the very bytes that it verified.

    `unlisted_gpus` states compute capabilities that run TensorRT-RTX plans though NVIDIA does not list them.
    """
    from .board.runtime.engine import Engine

    return Engine(
        os.fspath(bundle),
        key=None if key is None else os.fspath(key),
        allow_untrained=allow_untrained,
        unlisted_gpus=tuple(unlisted_gpus),
        cache=None if cache is None else os.fspath(cache),
    )
