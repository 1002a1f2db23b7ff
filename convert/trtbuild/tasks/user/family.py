"""Any outputs fit a user's task. Fitting it finds the files that it is made of."""

import os
import pickle
import sys
import tempfile
from pathlib import Path

from ...board.base.child import run_job
from ...board.base.errors import UsageError
from ...board.base.json_types import Json
from ...board.formats import task_files
from ...board.tasks.user.task import split_rows
from ...store.journal import note_read
from ..raw import RawModel, described
from .locating import Location, own_modules
from .portability import parse_version, too_new


def fit(raw: RawModel) -> Json | None:
    if "use" not in raw.options:
        return None
    location = Location(Path(raw.options["folder"]), *raw.options["location"])
    answer = raw.answer()
    head: Json = {
        "module": location.module,
        "class": location.name,
        "arguments": raw.options.get("arguments") or {},
        "unbatched": [name for name, values in answer.items() if values.shape[:1] != (raw.batch,)],
    }
    modules = own_modules(location)
    tried = _try(head, location, modules, [split_rows(answer, head["unbatched"])[0], answer])
    files = _trusted(location, sorted({*modules, *tried["data"]}))
    for folder in tried["folders"]:
        note_read(folder)
    python = parse_version(tried["python"], location.name)
    sources = task_files.contents({name: files[name] for name in modules})
    # An output that `decode` does not ask for is compared as it would be with no head.
    decoded = [output for output in raw.outputs if output.name in tried["outputs"]] or raw.outputs
    return described(
        decoded,
        raw.options.get("classes"),
        **head,
        files=files,
        limit=tried["limit"],
        python=list(python),
        needs_python=too_new(sources, python),
        needs_package=tried["missing_package"],
    )


def _try(head: Json, location: Location, modules: list[str], readings: list[Json]) -> Json:
    """`readings` are one sample's outputs without their first axis, and with it: it may prove to be no batch."""
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        sample = os.path.join(scratch, "outputs")
        Path(sample).write_bytes(pickle.dumps(readings))
        request = {
            "head": head,
            "folder": str(location.folder),
            "within": location.module.partition(".")[0] if location.is_installed else "",
            "modules": modules,
            "sample": sample,
            "scratch": os.path.realpath(scratch),
            "path": [os.path.abspath(entry) for entry in sys.path if entry],
        }
        return run_job("trtbuild.tasks.user.trial:job", request, f"your task {location.name}", python=sys.executable)


def _trusted(location: Location, names: list[str]) -> dict[str, str]:
    paths = {name: location.folder / name for name in names}
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    if sum(sizes.values()) > task_files.MOST_BYTES:
        raise UsageError(
            f"the files of your task {location.name} have over {task_files.MOST_BYTES >> 20} MiB",
            [("largest", max(sizes, key=sizes.__getitem__))],
            "keep large tables in the model, as constants",
        )
    for path in paths.values():
        note_read(str(path))
    return {name: task_files.trust(str(path)) for name, path in paths.items()}


def resembles(_raw: RawModel) -> bool:
    return False


def pictures(_head: Json) -> Json:
    return {}
