"""The factory of a module that was live in the process which called `trtbuild.build`."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import torch


def load(path: str) -> Any:
    """The caller has just written both files, in a private folder. Its classes are found where it found them."""
    sys.path[:0] = json.loads(Path(path).with_suffix(".json").read_text())
    return torch.load(path, map_location="cpu", weights_only=False)
