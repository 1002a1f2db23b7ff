"""What `deploy` does where the bundle lies, whether its board is this machine or another."""

import os
import re
from typing import Optional

from ..base.child import Progress
from ..base.errors import Error, UnavailableError, UsageError, as_error
from ..base.json_types import Json
from ..formats import manifest, samples_file
from ..verify import Verification
from . import recording
from .admission import Policy, unchecked
from .recording import Checked

DEFAULT_FOLDER = "~/engines"


def bundle_folder(path: str) -> str:
    folder = manifest.bundle_of(path)
    if folder is None:
        fix = "name artifacts/NAME/TARGET; to roll back without one, give the model's name, and over SSH --target"
        raise UsageError(f"{path} is not a bundle", fix=fix)
    return folder


def is_model_name(path: str) -> bool:
    return "/" not in path and manifest.bundle_of(path) is None


def model_home(folder: str, name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise UsageError(f"'{name}' cannot name a model's folder", fix="give the `name` of its recipe")
    return f"{folder.rstrip('/')}/{name}"


def changed_meanwhile(folder: str) -> UsageError:
    return UsageError(f"{folder} changed while it was being verified", fix="try again when its build has ended")


def samples_needed(
    folder: str, content: Json, found: Verification, policy: Policy, given: Optional[str]
) -> Optional[str]:
    """The samples file, if the board may have to compare the engine's answers. `given` is `--samples`."""
    has_record = os.path.exists(os.path.join(folder, manifest.RECORD))  # it may be of another GPU
    if found.answers_checked and not has_record:
        return None
    try:
        return samples_file.find(folder, content, given)
    except UnavailableError as absence:
        if found.answers_checked or policy.allow_unchecked:
            return None
        raise unchecked(folder, absence) from absence


def record_failure(folder: str, checked: Checked, progress: Progress) -> None:
    try:
        if recording.is_worth_recording(folder, checked):
            recording.record(folder, checked)
            progress(f"warning: the failure is recorded in {os.path.join(folder, manifest.RECORD)}")
    except (Error, OSError) as error:  # as in a bundle that is read-only; the failure itself is still to be told
        progress(f"warning: the failure could not be recorded in {folder}: {as_error(error).message}")


def warn_of_samples_left_out(folder: str, progress: Progress) -> None:
    if os.path.exists(os.path.join(folder, samples_file.REFERENCES)):
        progress(f"warning: {samples_file.LEFT_OUT}")
