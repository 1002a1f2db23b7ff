"""Keeps what is made from a bundle out of any bundle, where it would be a stray file."""

import os
from pathlib import Path

from ..base.errors import UsageError
from . import manifest


def refuse_inside_bundle(path: Path) -> None:
    real = Path(os.path.realpath(path))
    for folder in (real, *real.parents):
        if manifest.is_in(str(folder)):
            raise UsageError(
                f"{path} is inside the bundle {folder}, which would then fail `verify`",
                fix="choose a path outside the bundle",
            )
