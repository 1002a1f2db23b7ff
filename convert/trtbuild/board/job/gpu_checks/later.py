"""`check`: the GPU checks of a bundle that is already built. It changes nothing in the bundle."""

import os

from ...base import cuda
from ...base.check import from_records
from ...base.child import Json, Progress
from ...base.errors import UnavailableError, UsageError
from ...formats import manifest
from ...verify import Verification, verify
from ..gpu_lock import gpu_lock
from ..machine import has_numpy
from . import REFERENCES, run_gpu_checks


def check_bundle(path: str, strict: bool, progress: Progress) -> Verification:
    found = verify(path, allow_untrained=True)
    folder = manifest.bundle_of(path)
    if folder is None:
        raise UsageError(f"{path} is not a bundle, so it has no references", fix="name artifacts/NAME/TARGET")
    if not found:
        return found
    cuda.current_gpu()
    if not has_numpy():
        raise UnavailableError("running an engine needs NumPy", fix="install python3-numpy")
    with gpu_lock(progress):
        results = run_gpu_checks(os.path.abspath(folder), _settings(folder, manifest.read(folder)), progress)
    return Verification(path, None, tuple(from_records(results)), strict)


def _settings(folder: str, content: Json) -> Json:
    recipe = (content.get("recipe") or {}).get("checks") or {}
    return {
        "references": os.path.abspath(os.path.join(folder, REFERENCES)) if REFERENCES in content["files"] else None,
        "checks": [name for name in ("run", "parity", "batch-invariance") if name not in recipe.get("skip", ())],
        "tolerance": {"error": recipe["tolerance"]} if recipe.get("tolerance") else {},
    }
