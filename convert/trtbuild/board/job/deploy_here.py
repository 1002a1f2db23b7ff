"""Deploys a bundle that lies on its board already, by the steps of a deployment over SSH."""

import os
import tempfile
from pathlib import Path
from typing import Optional

from ..base.child import Progress
from ..base.json_types import Json
from ..formats import manifest, samples_file
from ..formats.enclosing import refuse_inside_bundle
from ..verify import verify
from . import delivery
from .admission import ChecksFailedError, Policy
from .deploy import deploy, roll_back
from .recording import Checked


def deploy_here(
    path: str, into: str, policy: Policy, key: Optional[str], samples: Optional[str], progress: Progress
) -> Json:
    """The manifest is read before the verification, so a file that changes later is refused once it is copied."""
    folder = delivery.bundle_folder(path)
    own = {name: Path(folder, name).read_bytes() for name in manifest.UNLISTED if Path(folder, name).is_file()}
    found = verify(folder, key=key, strict=policy.strict, allow_untrained=policy.allow_untrained)
    error = found.error()
    if error:
        raise error
    content = manifest.read(folder)
    if any(Path(folder, name).read_bytes() != data for name, data in own.items()):
        raise delivery.changed_meanwhile(folder)
    home = _home(into, content["name"])
    samples = delivery.samples_needed(folder, content, found, policy, samples)
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        shipped = Path(scratch, "bundle")
        for name in samples_file.shipped_files(content):
            (shipped / name).parent.mkdir(parents=True, exist_ok=True)
            (shipped / name).symlink_to(Path(folder, name).resolve())
        for name, data in own.items():
            (shipped / name).write_bytes(data)
        if samples:
            os.symlink(samples, samples_file.beside(str(shipped)))
        try:
            state = deploy(str(shipped), home, policy, progress)
        except ChecksFailedError as failure:
            checked = Checked.from_json(failure.checked.to_json(), folder)
            delivery.record_failure(folder, checked, progress)
            raise ChecksFailedError(folder, checked) from None
    delivery.warn_of_samples_left_out(folder, progress)
    return state


def roll_back_here(path: str, into: str, policy: Policy, progress: Progress) -> Json:
    """`path` is a model's name, or a bundle, which only tells that name."""
    name = path if delivery.is_model_name(path) else manifest.read(delivery.bundle_folder(path))["name"]
    return roll_back(_home(into, name), policy, progress)


def _home(into: str, name: str) -> str:
    home = delivery.model_home(os.path.abspath(os.path.expanduser(into)), name)
    refuse_inside_bundle(Path(home))
    return home
