"""With the zipapp on `sys.path`, this is `trtbuild`."""

import os
from typing import Any

from .. import __version__, targets
from .. import verify as verifier
from ..base.check import Check
from ..base.device_array import DeviceArray
from ..base.errors import Error, UnavailableError, UsageError
from ..formats import plan
from ..formats.plan import Inspection
from ..verify import Verification

__all__ = ["Check", "Error", "Inspection", "UnavailableError", "UsageError", "Verification", "__version__"]
__all__ += ["DeviceArray", "inspect", "load", "verify"]


def inspect(path: Any) -> Inspection:
    return plan.inspect(os.fspath(path))


def verify(
    path: Any, target: Any = None, *, tensorrt: Any = None, compute_capability: Any = None, **options: Any
) -> Verification:
    chosen = targets.choose(target and os.fspath(target), tensorrt, compute_capability)
    return verifier.verify(os.fspath(path), chosen, **options)


def load(bundle: Any, **options: Any) -> Any:
    from ..runtime.engine import Engine  # only this needs NumPy

    return Engine(os.fspath(bundle), **options)
