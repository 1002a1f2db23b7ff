"""A kit's `kit.json`. It has `format`, `order`, `files` and perhaps `tuning`, and is sealed as a manifest is."""

import json
import os
from typing import Any, Dict

from ..base.errors import Error, UnavailableError, UsageError
from . import manifest

FORMAT = 1
INDEX = "kit.json"
PROGRAM = "build-engine.pyz"
TIMINGS = "timings.json"  # which a kit of variants writes, for the host
RECOPY = "copy the whole kit again, or make it again with `build-engine RECIPE`"


def is_kit(folder: str) -> bool:
    """Whole or not."""
    return os.path.isfile(os.path.join(folder, INDEX)) and not manifest.is_in(folder)


def read_index(folder: str) -> Dict[str, Any]:
    path = os.path.join(folder, INDEX)
    if not os.path.isfile(path):
        raise UsageError(f"{folder} is not a kit: it has no {INDEX}", fix="name the kit's folder")
    with open(path, "rb") as file:
        data = file.read()
    try:
        index = dict(json.loads(data.decode()))
        is_whole = manifest.encode(index) == data
    except (ValueError, TypeError):
        is_whole = False
    if not is_whole:
        raise Error(f"{path} was edited or damaged", fix=RECOPY)
    if index["format"] != FORMAT:
        raise UnavailableError(f"{folder} is of a newer format", fix=f"build it with the {PROGRAM} that is in it")
    return index
