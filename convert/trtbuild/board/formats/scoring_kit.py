"""A scoring kit: a bundle and prepared inputs for a board with no SSH, and the results that come back. No labels.

`scoring.json` lists the parts in `inputs/`. The board writes `results/`, whose `results.json` comes last. Both are
sealed as a manifest is, and each part and its results are named by that part's SHA-256.
"""

import hashlib
import os
from typing import Any, Dict, Mapping, NamedTuple, Tuple

from ..base.errors import Error, UsageError
from ..base.files import open_regular
from ..base.json_types import Json
from . import manifest

FORMAT = 1
INDEX = "scoring.json"
INPUTS = "inputs"
RESULTS = "results"
RESULTS_INDEX = f"{RESULTS}/results.json"

_RECOPY = "copy the kit's folder again"
_INDEX_SHAPE = {"subject": {"*": str}, "data_sha256": str, "decoding": {}, "parts": [str]}
_RAN_SHAPE = {"subject": {"*": str}, "machine": {"gpu": str, "compute_capability": str}}
_RESULTS_SHAPE = {
    "index_sha256": str,
    "checked": {"checks": [{"id": str, "status": str}], "ran": _RAN_SHAPE},
    "digests": {"*": str},
}


class Index(NamedTuple):
    subject: Mapping[str, str]  # the bundle, as a check record names it
    data_sha256: str  # of the labelled data
    decoding: Json
    parts: Tuple[str, ...]


class Results(NamedTuple):
    index_sha256: str
    checked: Json  # the GPU checks, as `Checked.to_json` gives them
    digests: Mapping[str, str]  # of each part's results


def encode(fields: Mapping[str, Any]) -> bytes:
    return manifest.encode({"format": FORMAT, **fields})


def read_index(folder: str) -> Tuple[Index, str]:
    """With the SHA-256 of its file."""
    if not os.path.isfile(os.path.join(folder, INDEX)):
        fix = "`build-engine check BUNDLE --kit DIR` makes one in a new folder"
        raise UsageError(f"{folder} is not a scoring kit: it has no {INDEX}", fix=fix)
    content, digest = _read(os.path.join(folder, INDEX), _INDEX_SHAPE)
    return Index(content["subject"], content["data_sha256"], content["decoding"], tuple(content["parts"])), digest


def read_results(folder: str) -> Results:
    content, _ = _read(os.path.join(folder, RESULTS_INDEX), _RESULTS_SHAPE)
    return Results(content["index_sha256"], content["checked"], content["digests"])


def require_whole(path: str, digest: str) -> None:
    if not os.path.isfile(path) or manifest.sha256_file(path) != digest:
        raise Error(f"{path} is missing or damaged", fix=_RECOPY)


def _read(path: str, shape: Dict[str, Any]) -> Tuple[Json, str]:
    with open_regular(path) as file:
        data = file.read(manifest.LIMIT + 1)
    try:
        return manifest.decode(data, path, FORMAT, shape), hashlib.sha256(data).hexdigest()
    except ValueError as error:
        raise Error(f"{path} is damaged", [("cause", str(error))], _RECOPY) from error
